package writer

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

// Earlier is the work of an earlier try, on the parent of the task at hand.
type Earlier struct {
	Tree     string
	words    Words
	needs    []agent.Need
	Ignored  []string
	disputes []agent.Dispute
	// Finished says that an agent ended with it, and that nothing has been asked since.
	Finished bool
	// Red says that a gate fails on it, and that its repairs are spent.
	Red bool
	// Lost names the files whose changes could not be moved onto that parent.
	Lost []string
	// Tried says that it is the very commit of the trial that the plan was written from.
	Tried bool
}

// Keeper holds a task's work until that is published. A writer is the keeper of a forge or a repair.
type Keeper interface {
	// Store takes a tree or commit that holds no secret.
	Store(ctx context.Context, t Task, made Change, treeish string, finished bool) error
	Drop(ctx context.Context) error
}

// keep saves the work so far, less the files that hold a secret.
func (w *Writer) keep(ctx context.Context, t Task, made Change, finished bool) error {
	work := w.Gates.Work()
	leaks, err := w.Mirror.Leaks(ctx, made.From, work)
	if err == nil && len(leaks) > 0 {
		finished = false
		work, err = w.withoutLeaks(ctx, made.From, work, leaks)
	}
	if err != nil {
		return err
	}
	isEmpty, err := w.IsSameTree(ctx, made.From, work)
	if err != nil {
		return err
	}
	if isEmpty {
		return t.Keeper.Drop(ctx)
	}
	return t.Keeper.Store(ctx, t, made, work, finished)
}

// withoutLeaks undoes the changes to some files, whose names come with any secret in them masked.
func (w *Writer) withoutLeaks(ctx context.Context, from, work string, leaks []string) (tree string, err error) {
	changes, err := w.Mirror.Changes(ctx, from, work)
	if err != nil {
		return "", err
	}
	isLeak := func(name string) bool { return slices.Contains(leaks, w.Job.Project.Secrets.Redact(name)) }
	return w.Mirror.Overlay(ctx, work, from, lists.Keep(workspace.Paths(changes), isLeak))
}

// Drop gives up what this machine has kept of the ticket.
func (w *Writer) Drop(ctx context.Context) error {
	w.LastKept = ""
	return w.Mirror.Drop(ctx, w.Ticket.ID)
}

// IsSameTree reports whether two trees or commits hold the same files.
func (w *Writer) IsSameTree(ctx context.Context, a, b string) (bool, error) {
	treeA, err := w.Mirror.Tree(ctx, a)
	if err != nil {
		return false, err
	}
	treeB, err := w.Mirror.Tree(ctx, b)
	return treeA == treeB, err
}

// Store makes a tree the ticket's kept commit.
func (w *Writer) Store(ctx context.Context, t Task, made Change, treeish string, finished bool) (err error) {
	made.Tree, err = w.Mirror.Tree(ctx, treeish)
	if err != nil {
		return err
	}
	trailers := w.keptTrailers(t, made, finished)
	name := keptName(made, trailers)
	if name == w.LastKept {
		return nil
	}
	id, err := w.CommitUnpublished(ctx, made, w.Parents(t), trailers...)
	if err != nil {
		return err
	}
	return w.KeepCommit(ctx, id, name)
}

// keptTrailers hold what the next try needs, besides the files and the words.
func (w *Writer) keptTrailers(t Task, made Change, finished bool) []workspace.Trailer {
	kept := keptWork{state: Unfinished, needs: w.publicNeeds(made.needs), notes: t.Notes}
	if finished {
		kept.state = finishedFor(w.wishes())
	}
	if t.Job == agent.Repair {
		kept.repaired = t.Parent
	}
	// An objection may quote the ticket.
	if !w.Ticket.Confidential() {
		kept.disputes = made.Disputes
	}
	return kept.trailers()
}

// keptName is the same for two commits that would keep the same.
func keptName(made Change, trailers []workspace.Trailer) string {
	texts := lists.Map(trailers, workspace.Trailer.String)
	return digest.Of(append(texts, made.Tree, made.Words.AsUnpublished(), strings.Join(made.Ignored, "\n"))...)
}

// KeepCommit makes a commit all that is kept of the ticket. By its name, the same work is not stored twice.
func (w *Writer) KeepCommit(ctx context.Context, commit, name string) error {
	if err := w.Mirror.Keep(ctx, w.Ticket.ID, commit); err != nil {
		return err
	}
	w.LastKept = name
	return nil
}

func (w *Writer) publicNeeds(needs []agent.Need) []agent.Need {
	if !w.Ticket.Confidential() {
		return needs
	}
	return lists.Map(needs, func(need agent.Need) agent.Need { return agent.Need{Path: need.Path} })
}

// wishes lists all that approvers have said for the agent to follow, besides the plan. For a repair that includes dismissals.
func (w *Writer) wishes() []string {
	texts := lists.Map(w.Job.ApproversWords(), func(section prompt.Section) string { return section.Text })
	if w.Job.Action.Step == decide.Repair {
		texts = append(texts, w.Ticket.DismissedInHold()...)
	}
	if w.Ticket.State.IsTrying() {
		// A trial has no plan, and is built from these.
		texts = append(texts, w.Ticket.TitleDigest(), w.Ticket.DescriptionDigest())
	}
	return texts
}

// FindEarlier returns the kept work that a task goes on from, or nil. With none, it takes a commit that is stranded on a branch.
func (w *Writer) FindEarlier(ctx context.Context, t Task, stranded *workspace.Commit) (*Earlier, error) {
	commit, err := w.KeptFor(ctx, t)
	if commit == nil {
		commit = stranded
	}
	if err != nil {
		return nil, err
	}
	if commit == nil {
		return nil, w.Drop(ctx)
	}
	kept := keptWorkIn(*commit)
	found := &Earlier{
		Tree: commit.Tree, words: w.WordsOf(*commit), Ignored: job.IgnoredIn(*commit), Finished: w.isFinished(*commit),
		needs: kept.needs, disputes: kept.disputes,
	}
	if t.isTrial() && kept.notes != nil {
		*t.Notes = *kept.notes
	}
	w.Job.RecallProof(*commit)
	found.Tried = commit.ID == w.Ticket.State.Trial.Work
	if found.Finished && commit.Parents[0] == t.Parent && w.isShownInPlan(*commit) && commit.ID == w.Tools.Memo.Shared {
		// The plan names this commit, and the host has it. To stamp it anew would cost a push, and keep nothing more.
		asKept := Change{Tree: found.Tree, Words: found.words, Ignored: found.Ignored}
		w.LastKept = keptName(asKept, w.keptTrailers(t, asKept, true))
	}
	if commit.Parents[0] != t.Parent {
		if err := w.move(ctx, *commit, t.Parent, found); err != nil {
			return nil, err
		}
		if err := w.Store(ctx, t, Change{
			Words: found.words, needs: found.needs, Ignored: found.Ignored,
		}, found.Tree, found.Finished); err != nil {
			return nil, err
		}
	}
	isEmpty, err := w.IsSameTree(ctx, found.Tree, t.Parent)
	if err == nil && isEmpty && len(found.Lost) == 0 && !t.Merging {
		return nil, w.Drop(ctx)
	}
	return found, err
}

// KeptFor returns the kept commit if it was made for this very task, or is the one that the plan was written from.
func (w *Writer) KeptFor(ctx context.Context, t Task) (*workspace.Commit, error) {
	kept, err := w.Job.KeptCommit(ctx)
	if kept == nil {
		return nil, err
	}
	commit := *kept
	fits := w.isForged(commit) || w.isShownInPlan(commit)
	if t.Job == agent.Repair {
		sameParents := strings.Join(commit.Parents, " ") == strings.Join(w.Parents(t), " ")
		fits = w.IsStamped(commit) && commit.Trailer(job.RepairTrailer) == t.Parent && sameParents
	}
	if !fits {
		return nil, nil
	}
	return &commit, nil
}

// PlanRecord is the record of the ticket's newest plan.
func (w *Writer) PlanRecord() markers.Record {
	return w.Ticket.PlanEvent().Record
}

func (w *Writer) isShownInPlan(commit workspace.Commit) bool {
	state := &w.Ticket.State
	isWidened := w.PlanRecord().Widens != "" && w.PlanRecord().Kept == markers.ShortCommit(commit.ID)
	// A new trial starts afresh.
	return !state.IsTrying() && (isWidened || commit.ID == state.Trial.Work)
}

func (w *Writer) isFinished(commit workspace.Commit) bool {
	state := DraftStateIn(commit)
	if w.isShownInPlan(commit) {
		isAsPosted := w.Ticket.PlanEvent().Comment.Edited.IsZero()
		return state != Unfinished && isAsPosted && len(w.wishes()) == 0
	}
	if state == "" && commit.Trailer(job.RepairTrailer) != "" {
		// A commit that was ready for its push does not say which dismissals its agent knew of.
		return len(w.Ticket.DismissedInHold()) == 0
	}
	if state == "" {
		return commit.Trailer(job.HeardTrailer) == w.Job.RemarksGiven()
	}
	return state == finishedFor(w.wishes())
}

// move puts a commit's changes on another parent. An agent must make again those that conflict.
func (w *Writer) move(ctx context.Context, commit workspace.Commit, parent string, found *Earlier) error {
	tree, conflicts, err := w.Mirror.Transplant(ctx, commit.Parents[0], commit.ID, parent)
	if err != nil {
		return err
	}
	found.Tree = tree
	onlyGrew, err := w.Mirror.Contains(ctx, parent, commit.Parents[0])
	if err == nil && !onlyGrew {
		// What the base has dropped must not come back by way of an agent that remembers it.
		err = w.Tools.ForgetSession()
	}
	if err != nil || len(conflicts) == 0 {
		return err
	}
	found.Finished = false
	found.Lost = conflicts
	return nil
}

// sections tells an agent that it does not start from nothing.
func (e *Earlier) sections() []prompt.Section {
	const text = "An earlier try at this job ended before its work was published. That work is in the files, uncommitted, " +
		"less any file that held a secret or could not be committed. Go on from it, or undo what is no longer wanted. " +
		"In your answer, describe the whole change."
	const lost = "files that others have changed as well: they are as those left them, so make your change to them again"
	return []prompt.Section{
		{Title: "work that is there already", Text: text, Rank: prompt.Essential},
		{Title: lost, Text: plaintext.Clip(plaintext.Bullets(e.Lost), 8<<10), Rank: prompt.Essential},
	}
}

// CommitUnpublished makes a commit that is only ever kept, and so needs no signature.
func (w *Writer) CommitUnpublished(ctx context.Context, made Change, parents []string, trailers ...workspace.Trailer) (string, error) {
	return w.Mirror.Commit(ctx, w.UnpublishedCommit(made, parents, trailers...))
}

// UnpublishedCommit is what CommitUnpublished would commit. Its message holds all the words, for the next try.
func (w *Writer) UnpublishedCommit(made Change, parents []string, trailers ...workspace.Trailer) workspace.Commit {
	message := w.Public(made.Words).AsUnpublished()
	made.Words = Words{}
	commit := w.newCommit(made, parents, trailers...)
	commit.Message = message
	commit.Unsigned = true
	return commit
}
