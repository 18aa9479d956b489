// Package forge has the stages that change code.
//
// Forge (forge.go) builds an approved plan, on the branch that branch.go finds, and opens the pull request that
// report.go tells of. base.go has what it does about a base that is red. Repair (repair.go) mends a pull request that is
// held or conflicts, or whose title is refused (retitle.go), unless its checks pass after all (recheck.go). Address (address.go
// and replies.go) turns review comments into commits and replies, and batch.go proves those together and takes their locks.
// trouble.go and remarks.go say what these two stages tell the agent, and undoing.go keeps a repair off people's work.
//
// Try (trial.go) builds the work of an experiment, which a forge adopts once its plan is approved.
// Decline (decline.go) answers the review comments that no agent may act on.
//
// All but that use a writer (writer.go), which takes a task (task.go) and makes a change (change.go).
// It sends an agent's work back until that is within bounds (bounds.go) and passes the gates (mend.go), and then commits it
// (commits.go) in the agent's words (words.go). No work is paid for twice: kept.go keeps it however a job ends, as drafts.go
// does for review comments, and widen.go asks for the files that it needs beyond the plan. ignored.go notes the files that
// an ignore rule keeps out, and trailers.go has what a kept commit says of itself.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/commitmsg"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/pulltext"
)

// forger builds one approved plan.
type forger struct {
	writer *writer
	branch branch
	// head is the finished work.
	head string
	made change
	// heard names the remarks that its agent was given.
	heard string
	// ofTrial says what became of the work of an experiment, if the plan was written from one.
	ofTrial markdown.Text
}

// Forge commits, pushes, opens the pull request and reports, in that order.
// If the base is force-pushed meanwhile, or the host refuses a branch that is behind it, the work is moved onto its new tip
// and proved again.
func Forge(ctx context.Context, j *job.Job) (markers.Report, error) {
	for {
		f := &forger{writer: newWriter(j)}
		report, err := f.forge(ctx)
		if !errors.Is(err, job.ErrBaseRewritten) && !errors.Is(err, job.ErrBehindBase) {
			return orOtherReport(report, err)
		}
		if err := j.Tools.FollowBase(ctx); err != nil {
			return report, err
		}
	}
}

func (f *forger) forge(ctx context.Context) (report markers.Report, err error) {
	if err := f.writer.mayWrite(); err != nil {
		return report, err
	}
	f.branch, err = f.writer.findBranch(ctx)
	if err != nil {
		return report, err
	}
	if err := f.writer.tools.Checkout.NameBranch(f.branch.name); err != nil {
		return report, err
	}
	adopted, err := f.adopt(ctx)
	if err == nil && !adopted {
		err = f.build(ctx)
	}
	if err != nil {
		return report, err
	}
	j := f.writer.job
	work, err := j.Proposal(ctx, f.head)
	if err != nil {
		return report, err
	}
	if err := j.Push(ctx, f.head, f.branch.name, f.branch.tip); err != nil {
		return report, err
	}
	opening, err := f.propose(ctx, work)
	report = f.report(work, opening)
	report.Record.Heard = job.HeardIn(f.heard)
	return report, err
}

// adopt takes the work that an interrupted run has pushed, if there is any.
func (f *forger) adopt(ctx context.Context) (adopted bool, err error) {
	w := f.writer
	if f.branch.tip == "" {
		return false, nil
	}
	pushed, err := w.findStamped(ctx, f.branch.tip)
	if pushed == nil || err != nil {
		return false, err
	}
	f.head = f.branch.tip
	f.heard = pushed.Trailer(job.HeardTrailer)
	f.made.words = w.wordsOf(*pushed)
	if pushed.ID != f.head {
		// A later commit may have undone what it tells of.
		f.made.words = words{Message: commitmsg.Message{Subject: f.made.words.Message.Subject}}
	}
	isReported := pushed.Trailer(paidTrailer) != "" || w.ticket.History.HasCostOf(pushed.ID, w.ticket.State.Plan.Comment)
	if !isReported && w.tools.Memo.Usage.Runs == 0 {
		// The run was on another machine, or is forgotten.
		w.tools.Memo.Charge(markers.Usage{Runs: 1, Unpriced: 1})
	}
	return true, nil
}

func (f *forger) build(ctx context.Context) error {
	w := f.writer
	t, err := f.task(ctx)
	if err != nil {
		return err
	}
	if t.earlier == nil {
		if err := f.checkFit(ctx, t.parent); err != nil {
			return err
		}
		if err := w.tools.ForgetSession(); err != nil {
			return err
		}
	}
	if t.earlier == nil || !t.earlier.finished {
		if err := w.job.Project.Agents.Check(ctx, agent.Forge); err != nil {
			return err
		}
		if err := f.tryBase(ctx, t); err != nil {
			return err
		}
	}
	w.gates.SetWork(t.parent)
	f.made, err = w.write(ctx, t)
	if err != nil {
		return err
	}
	if f.made.tree == "" {
		return nothingChanged(f.made)
	}
	if red := gates.With(gates.RedOnBase, f.made.results.Gates); len(red) > 0 && t.waitsForBase {
		return f.awaitBase(ctx, t, red[0])
	}
	f.ofTrial = w.trialRemark(t.earlier)
	var trailers []workspace.Trailer
	f.heard = w.job.RemarksGiven()
	if f.heard != "" {
		trailers = append(trailers, workspace.Trailer{Key: job.HeardTrailer, Value: f.heard})
	}
	if w.tools.Memo.Usage.Runs == 0 {
		trailers = append(trailers, workspace.Trailer{Key: paidTrailer, Value: "earlier"})
	}
	f.head, err = w.commit(ctx, f.made, w.parents(t), trailers...)
	return err
}

func (f *forger) task(ctx context.Context) (t task, err error) {
	w := f.writer
	t = task{
		job: agent.Forge, parent: cmp.Or(f.branch.tip, w.base.Tip), brief: w.job.Approved(), bounds: w.planBounds(),
		acceptance: w.job.Acceptance(), keeper: w, waitsForBase: f.mayWaitForBase(),
	}
	t.subject, err = pulltext.PullTitle(ctx, w.job.Project, w.ticket)
	if err != nil {
		return t, err
	}
	if w.ticket.State.Setback.Comment != "" || f.branch.tip != "" {
		t.brief = append(t.brief, w.handoffSection())
	}
	// A plan that a repair has widened goes on with that repair, which may change all that the pull request does.
	if w.planRecord().Widens != "" && f.branch.tip != "" {
		t.bounds, err = w.pullBounds(ctx)
		if err != nil {
			return t, err
		}
	}
	t.earlier, err = w.findEarlier(ctx, t, f.branch.stranded)
	return t, err
}

// checkFit asks a question if the plan no longer fits the commit that it would be built on.
func (f *forger) checkFit(ctx context.Context, parent string) error {
	t := f.writer.ticket
	if len(t.Files) == 0 || f.branch.tip != "" && !t.Pull.IsOpen() {
		return nil
	}
	files, err := f.writer.mirror.Files(ctx, parent)
	misfits := t.Plan.Misfits(files)
	if err != nil || len(misfits) == 0 {
		return err
	}
	const question = "Plan v%d does not fit the code as it is now, so nothing was built. Shall I plan again?\n\n%s"
	return &otherReport{markers.NewQuestion(fmt.Sprintf(question, t.State.Plan.Version, plaintext.Bullets(misfits)))}
}

// otherReport ends a job early with a report that is no setback: a question, or a wider plan.
type otherReport struct{ report markers.Report }

func (e *otherReport) Error() string { return string(e.report.Gist) }

func orOtherReport(report markers.Report, err error) (markers.Report, error) {
	if other, ok := errors.AsType[*otherReport](err); ok {
		return other.report, nil
	}
	return report, err
}
