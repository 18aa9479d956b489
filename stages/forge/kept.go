package forge

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
)

// earlier is the work of an earlier try, on the parent of the task at hand.
type earlier struct {
	tree     string
	words    words
	needs    []agent.Need
	ignored  []string
	disputes []agent.Dispute
	// finished says that an agent ended with it, and that nothing has been asked since.
	finished bool
	// red says that a gate fails on it, and that its repairs are spent.
	red bool
	// lost names the files whose changes could not be moved onto that parent.
	lost []string
	// tried says that it is the very commit of the trial that the plan was written from.
	tried bool
}

// keeper holds a task's work until that is published. A writer is the keeper of a forge or a repair.
type keeper interface {
	// store takes a tree or commit that holds no secret.
	store(ctx context.Context, t task, made change, treeish string, finished bool) error
	drop(ctx context.Context) error
}

// keep saves the work so far, less the files that hold a secret.
func (w *writer) keep(ctx context.Context, t task, made change, finished bool) error {
	work := w.gates.Work()
	leaks, err := w.mirror.Leaks(ctx, made.from, work)
	if err == nil && len(leaks) > 0 {
		finished = false
		work, err = w.withoutLeaks(ctx, made.from, work, leaks)
	}
	if err != nil {
		return err
	}
	isEmpty, err := w.isSameTree(ctx, made.from, work)
	if err != nil {
		return err
	}
	if isEmpty {
		return t.keeper.drop(ctx)
	}
	return t.keeper.store(ctx, t, made, work, finished)
}

// withoutLeaks undoes the changes to some files, whose names come with any secret in them masked.
func (w *writer) withoutLeaks(ctx context.Context, from, work string, leaks []string) (tree string, err error) {
	changes, err := w.mirror.Changes(ctx, from, work)
	if err != nil {
		return "", err
	}
	isLeak := func(name string) bool { return slices.Contains(leaks, w.job.Project.Secrets.Redact(name)) }
	return w.mirror.Overlay(ctx, work, from, lists.Keep(workspace.Paths(changes), isLeak))
}

func (w *writer) drop(ctx context.Context) error {
	w.lastKept = ""
	return w.mirror.Drop(ctx, w.ticket.ID)
}

func (w *writer) isSameTree(ctx context.Context, a, b string) (bool, error) {
	treeA, err := w.mirror.Tree(ctx, a)
	if err != nil {
		return false, err
	}
	treeB, err := w.mirror.Tree(ctx, b)
	return treeA == treeB, err
}

// store makes a tree the ticket's kept commit.
func (w *writer) store(ctx context.Context, t task, made change, treeish string, finished bool) (err error) {
	made.tree, err = w.mirror.Tree(ctx, treeish)
	if err != nil {
		return err
	}
	trailers := w.keptTrailers(t, made, finished)
	name := keptName(made, trailers)
	if name == w.lastKept {
		return nil
	}
	id, err := w.commitUnpublished(ctx, made, w.parents(t), trailers...)
	if err != nil {
		return err
	}
	return w.keepCommit(ctx, id, name)
}

// keptTrailers hold what the next try needs, besides the files and the words.
func (w *writer) keptTrailers(t task, made change, finished bool) []workspace.Trailer {
	kept := keptWork{state: unfinished, needs: w.publicNeeds(made.needs), notes: t.notes}
	if finished {
		kept.state = finishedFor(w.wishes())
	}
	if t.job == agent.Repair {
		kept.repaired = t.parent
	}
	// An objection may quote the ticket.
	if !w.ticket.Confidential() {
		kept.disputes = made.disputes
	}
	return kept.trailers()
}

// keptName is the same for two commits that would keep the same.
func keptName(made change, trailers []workspace.Trailer) string {
	texts := lists.Map(trailers, workspace.Trailer.String)
	return digest.Of(append(texts, made.tree, made.words.asUnpublished(), strings.Join(made.ignored, "\n"))...)
}

// keepCommit makes a commit all that is kept of the ticket. By its name, the same work is not stored twice.
func (w *writer) keepCommit(ctx context.Context, commit, name string) error {
	if err := w.mirror.Keep(ctx, w.ticket.ID, commit); err != nil {
		return err
	}
	w.lastKept = name
	return nil
}

func (w *writer) publicNeeds(needs []agent.Need) []agent.Need {
	if !w.ticket.Confidential() {
		return needs
	}
	return lists.Map(needs, func(need agent.Need) agent.Need { return agent.Need{Path: need.Path} })
}

// wishes lists all that approvers have said for the agent to follow, besides the plan. For a repair that includes dismissals.
func (w *writer) wishes() []string {
	texts := lists.Map(w.job.ApproversWords(), func(section prompt.Section) string { return section.Text })
	if w.job.Action.Step == decide.Repair {
		texts = append(texts, w.ticket.DismissedInHold()...)
	}
	if w.ticket.State.IsTrying() {
		// A trial has no plan, and is built from these.
		texts = append(texts, w.ticket.TitleDigest(), w.ticket.DescriptionDigest())
	}
	return texts
}

// findEarlier returns the kept work that a task goes on from, or nil. With none, it takes a commit that is stranded on a branch.
func (w *writer) findEarlier(ctx context.Context, t task, stranded *workspace.Commit) (*earlier, error) {
	commit, err := w.keptFor(ctx, t)
	if commit == nil {
		commit = stranded
	}
	if err != nil {
		return nil, err
	}
	if commit == nil {
		return nil, w.drop(ctx)
	}
	kept := keptWorkIn(*commit)
	found := &earlier{
		tree: commit.Tree, words: w.wordsOf(*commit), ignored: job.IgnoredIn(*commit), finished: w.isFinished(*commit),
		needs: kept.needs, disputes: kept.disputes,
	}
	if t.isTrial() && kept.notes != nil {
		*t.notes = *kept.notes
	}
	w.job.RecallProof(*commit)
	found.tried = commit.ID == w.ticket.State.Trial.Work
	if found.finished && commit.Parents[0] == t.parent && w.isShownInPlan(*commit) && commit.ID == w.tools.Memo.Shared {
		// The plan names this commit, and the host has it. To stamp it anew would cost a push, and keep nothing more.
		asKept := change{tree: found.tree, words: found.words, ignored: found.ignored}
		w.lastKept = keptName(asKept, w.keptTrailers(t, asKept, true))
	}
	if commit.Parents[0] != t.parent {
		if err := w.move(ctx, *commit, t.parent, found); err != nil {
			return nil, err
		}
		if err := w.store(ctx, t, change{
			words: found.words, needs: found.needs, ignored: found.ignored,
		}, found.tree, found.finished); err != nil {
			return nil, err
		}
	}
	isEmpty, err := w.isSameTree(ctx, found.tree, t.parent)
	if err == nil && isEmpty && len(found.lost) == 0 && !t.merging {
		return nil, w.drop(ctx)
	}
	return found, err
}

// keptFor returns the kept commit if it was made for this very task, or is the one that the plan was written from.
func (w *writer) keptFor(ctx context.Context, t task) (*workspace.Commit, error) {
	kept, err := w.job.KeptCommit(ctx)
	if kept == nil {
		return nil, err
	}
	commit := *kept
	fits := w.isForged(commit) || w.isShownInPlan(commit)
	if t.job == agent.Repair {
		sameParents := strings.Join(commit.Parents, " ") == strings.Join(w.parents(t), " ")
		fits = w.isStamped(commit) && commit.Trailer(job.RepairTrailer) == t.parent && sameParents
	}
	if !fits {
		return nil, nil
	}
	return &commit, nil
}

func (w *writer) planRecord() markers.Record {
	return w.ticket.PlanEvent().Record
}

func (w *writer) isShownInPlan(commit workspace.Commit) bool {
	state := &w.ticket.State
	isWidened := w.planRecord().Widens != "" && w.planRecord().Kept == markers.ShortCommit(commit.ID)
	// A new trial starts afresh.
	return !state.IsTrying() && (isWidened || commit.ID == state.Trial.Work)
}

func (w *writer) isFinished(commit workspace.Commit) bool {
	state := draftStateIn(commit)
	if w.isShownInPlan(commit) {
		isAsPosted := w.ticket.PlanEvent().Comment.Edited.IsZero()
		return state != unfinished && isAsPosted && len(w.wishes()) == 0
	}
	if state == "" && commit.Trailer(job.RepairTrailer) != "" {
		// A commit that was ready for its push does not say which dismissals its agent knew of.
		return len(w.ticket.DismissedInHold()) == 0
	}
	if state == "" {
		return commit.Trailer(job.HeardTrailer) == w.job.RemarksGiven()
	}
	return state == finishedFor(w.wishes())
}

// move puts a commit's changes on another parent. An agent must make again those that conflict.
func (w *writer) move(ctx context.Context, commit workspace.Commit, parent string, found *earlier) error {
	tree, conflicts, err := w.mirror.Transplant(ctx, commit.Parents[0], commit.ID, parent)
	if err != nil {
		return err
	}
	found.tree = tree
	onlyGrew, err := w.mirror.Contains(ctx, parent, commit.Parents[0])
	if err == nil && !onlyGrew {
		// What the base has dropped must not come back by way of an agent that remembers it.
		err = w.tools.ForgetSession()
	}
	if err != nil || len(conflicts) == 0 {
		return err
	}
	found.finished = false
	found.lost = conflicts
	return nil
}

// sections tells an agent that it does not start from nothing.
func (e *earlier) sections() []prompt.Section {
	const text = "An earlier try at this job ended before its work was published. That work is in the files, uncommitted, " +
		"less any file that held a secret or could not be committed. Go on from it, or undo what is no longer wanted. " +
		"In your answer, describe the whole change."
	const lost = "files that others have changed as well: they are as those left them, so make your change to them again"
	return []prompt.Section{
		{Title: "work that is there already", Text: text, Rank: prompt.Essential},
		{Title: lost, Text: plaintext.Clip(plaintext.Bullets(e.lost), 8<<10), Rank: prompt.Essential},
	}
}

// commitUnpublished makes a commit that is only ever kept, and so needs no signature.
func (w *writer) commitUnpublished(ctx context.Context, made change, parents []string, trailers ...workspace.Trailer) (string, error) {
	return w.mirror.Commit(ctx, w.unpublishedCommit(made, parents, trailers...))
}

func (w *writer) unpublishedCommit(made change, parents []string, trailers ...workspace.Trailer) workspace.Commit {
	message := w.public(made.words).asUnpublished()
	made.words = words{}
	commit := w.newCommit(made, parents, trailers...)
	commit.Message = message
	commit.Unsigned = true
	return commit
}
