package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
)

// newReviewFollows ends the report of a commit on an open pull request.
const newReviewFollows = "nothing yet; a new review follows."

// objectionIsHeard ends the report of a dispute.
const objectionIsHeard = "nothing yet. The reviewer hears an objection once, and after that a person decides."

// repairer does one round of repairs.
type repairer struct {
	writer *writer
	// review is the verdict on the commit that is repaired. It is the zero value if there is none.
	review markers.Reviewed
	// redCI is set once failingCI has read the logs.
	redCI redCI
}

// Repair is one round on a pull request that is held or conflicts. It only ever adds a commit.
func Repair(ctx context.Context, j *job.Job) (report markers.Report, err error) {
	w := newWriter(j)
	if err := w.mayWrite(); err != nil {
		return report, err
	}
	review, _ := j.Ticket.State.Pull.ReviewOf(w.start)
	r := &repairer{writer: w, review: review}
	j.Unlanded = append([]string{"a repair, since " + j.Action.Why}, review.Open...)
	if passes, err := r.passesUnchanged(ctx); err != nil || passes {
		return passedUnchanged(), err
	}
	commit, made, err := r.repair(ctx)
	disputed, reasons := r.objections(made.disputes)
	if errors.As(err, new(*otherReport)) && len(disputed) > 0 {
		err = cmp.Or(r.postObjections(ctx, disputed, reasons), err)
	}
	if err != nil {
		return orOtherReport(report, err)
	}
	title := r.betterTitle(made)
	if commit == "" && len(disputed) == 0 && title == "" {
		// The agent has found no fault, so a check may have failed by chance.
		w.gates.Memory.ForgetFailures()
		if passes, err := r.passesUnchanged(ctx); err != nil || passes {
			return passedUnchanged(), err
		}
		return report, nothingToRepair(made)
	}
	report = repairNote(commit, made, disputed, reasons)
	if title != "" {
		// The title changes first, so that the CI of a new commit sees it.
		if err := r.retitle(ctx, title, &report); err != nil {
			return report, err
		}
	}
	// The agent was given all talk, but what waits for a lock is a request that a batch must still answer.
	j.Ticket.SettleTalk(&report.Record, func(comment string) bool { return j.Ticket.State.Pull.Wants[ticket.TicketPrefix+comment] == nil })
	// The commit and the next review tell the rest. A confidential ticket's commit says nothing.
	report.Quiet = len(disputed)+len(made.lessons)+len(j.Ticket.OpenTalk()) == 0 && report.Body == "" && !j.Ticket.Confidential()
	if commit == "" {
		return report, nil
	}
	return report, j.Push(ctx, commit, j.Ticket.Pull.Branch, w.start)
}

// repairNote takes an empty commit for a repair that changes no file.
func repairNote(commit string, made change, disputed []string, reasons markers.Passage) markers.Report {
	report := markers.Report{
		Marker:   markers.Marker{Kind: markers.Note},
		Body:     made.leftOutRemark(),
		Passages: []markers.Passage{reasons},
		Next:     newReviewFollows,
		Record:   markers.Record{Commit: markers.ShortCommit(commit), Disputed: disputed},
	}
	if commit == "" {
		report.Gist = markdown.Sprintf("The repair changed nothing, and disputes %s.", markdown.Count(len(disputed), "finding"))
		report.Next = objectionIsHeard
		// No new commit's review will count this round.
		report.Record.EndsRepairRound = true
		return report
	}
	gist, rest := markdown.Lead(made.words.Summary)
	report.Gist = markdown.Sprintf("Repaired in commit %s. %s", markdown.Code(markers.ShortCommit(commit)), gist)
	report.Passages = append(report.Passages, markers.Passage{Title: "Details", Text: rest}, markers.LessonsPassage(made.lessons))
	report.Record.PushedRepair = true
	return report
}

// repair returns no commit if the agent changed nothing.
func (r *repairer) repair(ctx context.Context) (commit string, made change, err error) {
	w := r.writer
	if err := w.job.Project.Agents.Check(ctx, agent.Repair); err != nil {
		return "", made, err
	}
	later, err := w.job.Later(ctx, w.start)
	if err != nil {
		return "", made, err
	}
	t, err := r.repairTask(ctx, later)
	if err != nil {
		return "", made, err
	}
	t.keeper = w
	t.earlier, err = w.findEarlier(ctx, t, nil)
	if err != nil {
		return "", made, err
	}
	repaired := w.start
	if t.earlier == nil && len(t.conflicts) == 0 && r.onlyLacksBase() {
		merged := w.gates.Work()
		made = change{from: merged, tree: merged}
		made.words.take(t, agent.ForgeAnswer{Summary: "The base is green again, and was merged in."}, true)
		made, err = w.mend(ctx, t, made)
		if made.tree == merged {
			repaired = job.NothingRepaired
		}
	} else {
		made, err = w.write(ctx, t)
	}
	if err == nil {
		made, err = r.keepPeoplesWork(ctx, t, made, later.PeoplesCommits(ctx))
	}
	if err == nil && len(made.beyond) > 0 {
		err = w.widen(ctx, t, made)
	}
	if err != nil || made.tree == "" {
		return "", made, err
	}
	commit, err = w.commit(ctx, made, w.parents(t), workspace.Trailer{Key: job.RepairTrailer, Value: repaired})
	return commit, made, err
}

// onlyLacksBase reports whether all that holds the pull request is CI that was red on the base, which has since been mended.
func (r *repairer) onlyLacksBase() bool {
	pull := r.writer.ticket.Pull
	return r.review.Held == 0 && pull.SettledCI() == ticket.CIInherited && pull.BaseCI.Mended
}

// repairTask gathers all that is wrong, and leaves in the checkout what the agent starts from.
func (r *repairer) repairTask(ctx context.Context, later job.Later) (t task, err error) {
	w := r.writer
	t = task{job: agent.Repair, parent: w.start, acceptance: later.Acceptance()}
	t.brief = slices.Concat(w.job.Approved(), []prompt.Section{w.handoffSection()}, later.Sections())
	t.bounds, err = w.pullBounds(ctx)
	if err != nil {
		return t, err
	}
	if r.review.Verdict == markers.Hold && !r.onlyLacksBase() {
		t.trouble, err = r.reasonsToHold(ctx, t.acceptance)
		if err != nil {
			return t, err
		}
	}
	tree := w.start
	if w.ticket.Pull.Conflicted || w.ticket.Pull.BaseCI.Mended {
		tree, err = r.mergeBaseIn(ctx, &t)
		if err != nil {
			return t, err
		}
	}
	if len(t.trouble) == 0 {
		return t, setback.Stale("the branch has the base already")
	}
	setup, err := w.gates.Prepare(ctx, tree)
	if setup.Result == gates.Failed {
		t.trouble = append(t.trouble, evidence.Sections(setup)...)
	}
	return t, err
}

// mergeBaseIn merges the base in, unless the branch has it already, and returns the tree to start from.
func (r *repairer) mergeBaseIn(ctx context.Context, t *task) (tree string, err error) {
	w := r.writer
	fork, err := w.mirror.MergeBase(ctx, w.base.Tip, w.start)
	if err != nil || fork == w.base.Tip {
		return w.start, err
	}
	w.gates.Touch()
	t.merging = true
	t.subject = "Merge " + w.base.Branch + " into " + w.ticket.Pull.Branch
	t.conflicts, err = w.tools.Checkout.Files.Merge(ctx, w.start, w.base.Tip)
	if err != nil {
		return "", err
	}
	// A protected file that conflicts is for a person, unless the plan names it.
	for _, name := range t.conflicts {
		if !w.widestBounds().Allows(name) {
			const form = "The branch conflicts with %s in %s, which is protected."
			gist := markdown.Sprintf(form, markdown.Code(w.base.Branch), markdown.Code(name))
			return "", setback.Blocked(gist, "merge the base in by hand, then "+markers.ThenResume)
		}
	}
	const title = "files in conflict: the base was merged in, so keep the intent of both sides and remove the markers"
	t.trouble = append(t.trouble, prompt.Section{Title: title, Text: plaintext.Bullets(t.conflicts), Rank: prompt.Essential})
	return w.tools.Checkout.Files.Snapshot(ctx)
}
