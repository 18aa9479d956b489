// Package repair has the stage that mends a pull request, with a writer from package writer.
//
// Repair (repair.go) is for a pull request that is held or conflicts, or whose title is refused (retitle.go), unless its checks
// pass after all (recheck.go). trouble.go says what the agent is told, and undoing.go keeps it off people's work.
package repair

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
	"threadsmith/stages/writer"
)

// objectionIsHeard ends the report of a dispute.
const objectionIsHeard = "nothing yet. The reviewer hears an objection once, and after that a person decides."

// repairer does one round of repairs.
type repairer struct {
	writer *writer.Writer
	// review is the verdict on the commit that is repaired. It is the zero value if there is none.
	review markers.Reviewed
	// redCI is set once failingCI has read the logs.
	redCI redCI
}

// Repair is one round on a pull request that is held or conflicts. It only ever adds a commit.
func Repair(ctx context.Context, j *job.Job) (report markers.Report, err error) {
	w := writer.New(j)
	if err := w.MayWrite(); err != nil {
		return report, err
	}
	review, _ := j.Ticket.State.Pull.ReviewOf(w.Start)
	r := &repairer{writer: w, review: review}
	j.Unlanded = append([]string{"a repair, since " + j.Action.Why}, review.Open...)
	if passes, err := r.passesUnchanged(ctx); err != nil || passes {
		return passedUnchanged(), err
	}
	commit, made, err := r.repair(ctx)
	disputed, reasons := r.objections(made.Disputes)
	if errors.As(err, new(*writer.OtherReport)) && len(disputed) > 0 {
		err = cmp.Or(r.postObjections(ctx, disputed, reasons), err)
	}
	if err != nil {
		return writer.OrOtherReport(report, err)
	}
	title := r.betterTitle(made)
	if commit == "" && len(disputed) == 0 && title == "" {
		// The agent has found no fault, so a check may have failed by chance.
		w.Gates.Memory.ForgetFailures()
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
	report.Quiet = len(disputed)+len(made.Lessons)+len(j.Ticket.OpenTalk()) == 0 && report.Body == "" && !j.Ticket.Confidential()
	if commit == "" {
		return report, nil
	}
	return report, j.Push(ctx, commit, j.Ticket.Pull.Branch, w.Start)
}

// repairNote takes an empty commit for a repair that changes no file.
func repairNote(commit string, made writer.Change, disputed []string, reasons markers.Passage) markers.Report {
	report := markers.Report{
		Marker:   markers.Marker{Kind: markers.Note},
		Body:     made.LeftOutRemark(),
		Passages: []markers.Passage{reasons},
		Next:     markers.NewReviewFollows,
		Record:   markers.Record{Commit: markers.ShortCommit(commit), Disputed: disputed},
	}
	if commit == "" {
		report.Gist = markdown.Sprintf("The repair changed nothing, and disputes %s.", markdown.Count(len(disputed), "finding"))
		report.Next = objectionIsHeard
		// No new commit's review will count this round.
		report.Record.EndsRepairRound = true
		return report
	}
	gist, rest := markdown.Lead(made.Words.Summary)
	report.Gist = markdown.Sprintf("Repaired in commit %s. %s", markdown.Code(markers.ShortCommit(commit)), gist)
	report.Passages = append(report.Passages, markers.Passage{Title: "Details", Text: rest}, markers.LessonsPassage(made.Lessons))
	report.Record.PushedRepair = true
	return report
}

// repair returns no commit if the agent changed nothing.
func (r *repairer) repair(ctx context.Context) (commit string, made writer.Change, err error) {
	w := r.writer
	if err := w.Job.Project.Agents.Check(ctx, agent.Repair); err != nil {
		return "", made, err
	}
	later, err := w.Job.Later(ctx, w.Start)
	if err != nil {
		return "", made, err
	}
	t, err := r.repairTask(ctx, later)
	if err != nil {
		return "", made, err
	}
	t.Keeper = w
	t.Earlier, err = w.FindEarlier(ctx, t, nil)
	if err != nil {
		return "", made, err
	}
	repaired := w.Start
	if t.Earlier == nil && len(t.Conflicts) == 0 && r.onlyLacksBase() {
		merged := w.Gates.Work()
		made = writer.Change{From: merged, Tree: merged}
		made.Words.Take(t, agent.ForgeAnswer{Summary: "The base is green again, and was merged in."}, true)
		made, err = w.Mend(ctx, t, made)
		if made.Tree == merged {
			repaired = job.NothingRepaired
		}
	} else {
		made, err = w.Write(ctx, t)
	}
	if err == nil {
		made, err = r.keepPeoplesWork(ctx, t, made, later.PeoplesCommits(ctx))
	}
	if err == nil && len(made.Beyond) > 0 {
		err = w.Widen(ctx, t, made)
	}
	if err != nil || made.Tree == "" {
		return "", made, err
	}
	commit, err = w.Commit(ctx, made, w.Parents(t), workspace.Trailer{Key: job.RepairTrailer, Value: repaired})
	return commit, made, err
}

// onlyLacksBase reports whether all that holds the pull request is CI that was red on the base, which has since been mended.
func (r *repairer) onlyLacksBase() bool {
	pull := r.writer.Ticket.Pull
	return r.review.Held == 0 && pull.SettledCI() == ticket.CIInherited && pull.BaseCI.Mended
}

// repairTask gathers all that is wrong, and leaves in the checkout what the agent starts from.
func (r *repairer) repairTask(ctx context.Context, later job.Later) (t writer.Task, err error) {
	w := r.writer
	t = writer.Task{Job: agent.Repair, Parent: w.Start, Acceptance: later.Acceptance()}
	t.Brief = slices.Concat(w.Job.Approved(), []prompt.Section{w.HandoffSection()}, later.Sections())
	t.Bounds, err = w.PullBounds(ctx)
	if err != nil {
		return t, err
	}
	if r.review.Verdict == markers.Hold && !r.onlyLacksBase() {
		t.Trouble, err = r.reasonsToHold(ctx, t.Acceptance)
		if err != nil {
			return t, err
		}
	}
	tree := w.Start
	if w.Ticket.Pull.Conflicted || w.Ticket.Pull.BaseCI.Mended {
		tree, err = r.mergeBaseIn(ctx, &t)
		if err != nil {
			return t, err
		}
	}
	if len(t.Trouble) == 0 {
		return t, setback.Stale("the branch has the base already")
	}
	setup, err := w.Gates.Prepare(ctx, tree)
	if setup.Result == gates.Failed {
		t.Trouble = append(t.Trouble, evidence.Sections(setup)...)
	}
	return t, err
}

// mergeBaseIn merges the base in, unless the branch has it already, and returns the tree to start from.
func (r *repairer) mergeBaseIn(ctx context.Context, t *writer.Task) (tree string, err error) {
	w := r.writer
	fork, err := w.Mirror.MergeBase(ctx, w.Base.Tip, w.Start)
	if err != nil || fork == w.Base.Tip {
		return w.Start, err
	}
	w.Gates.Touch()
	t.Merging = true
	t.Subject = "Merge " + w.Base.Branch + " into " + w.Ticket.Pull.Branch
	t.Conflicts, err = w.Tools.Checkout.Files.Merge(ctx, w.Start, w.Base.Tip)
	if err != nil {
		return "", err
	}
	// A protected file that conflicts is for a person, unless the plan names it.
	for _, name := range t.Conflicts {
		if !w.WidestBounds().Allows(name) {
			const form = "The branch conflicts with %s in %s, which is protected."
			gist := markdown.Sprintf(form, markdown.Code(w.Base.Branch), markdown.Code(name))
			return "", setback.Blocked(gist, "merge the base in by hand, then "+markers.ThenResume)
		}
	}
	const title = "files in conflict: the base was merged in, so keep the intent of both sides and remove the markers"
	t.Trouble = append(t.Trouble, prompt.Section{Title: title, Text: plaintext.Bullets(t.Conflicts), Rank: prompt.Essential})
	return w.Tools.Checkout.Files.Snapshot(ctx)
}

// nothingToRepair goes to a person at once, since another agent would be paid to find the same.
func nothingToRepair(made writer.Change) error {
	gist, rest := markdown.Lead(made.Words.Summary)
	const next = "fix the branch, or merge it as it is; for another try, " + markers.ThenResume
	block := setback.Blocked("The repair found nothing to change. It said: "+gist, next, markers.Passage{Text: rest})
	block.Report.Record.EndsRepairRound = true
	block.Report.Record.ByVerdict = true
	return block
}
