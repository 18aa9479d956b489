// Package forge has the stages that build a ticket's work, with a writer from package writer.
//
// Forge (forge.go) builds an approved plan, on the branch that branch.go finds, and opens the pull request that
// report.go tells of. base.go has what it does about a base that is red.
// Try (trial.go) builds the work of an experiment, which a forge adopts once its plan is approved.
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
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/setback"
	"threadsmith/stages/writer"
)

// paidTrailer marks kept work that a forge published with no agent run, so that whoever adopts it counts none.
const paidTrailer = "Threadsmith-Paid"

// forger builds one approved plan.
type forger struct {
	writer *writer.Writer
	branch branch
	// head is the finished work.
	head string
	made writer.Change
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
		f := &forger{writer: writer.New(j)}
		report, err := f.forge(ctx)
		if !errors.Is(err, job.ErrBaseRewritten) && !errors.Is(err, job.ErrBehindBase) {
			return writer.OrOtherReport(report, err)
		}
		if err := j.Tools.FollowBase(ctx); err != nil {
			return report, err
		}
	}
}

func (f *forger) forge(ctx context.Context) (report markers.Report, err error) {
	if err := f.writer.MayWrite(); err != nil {
		return report, err
	}
	f.branch, err = f.findBranch(ctx)
	if err != nil {
		return report, err
	}
	if err := f.writer.Tools.Checkout.NameBranch(f.branch.name); err != nil {
		return report, err
	}
	adopted, err := f.adopt(ctx)
	if err == nil && !adopted {
		err = f.build(ctx)
	}
	if err != nil {
		return report, err
	}
	j := f.writer.Job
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
	pushed, err := w.FindStamped(ctx, f.branch.tip)
	if pushed == nil || err != nil {
		return false, err
	}
	f.head = f.branch.tip
	f.heard = pushed.Trailer(job.HeardTrailer)
	f.made.Words = w.WordsOf(*pushed)
	if pushed.ID != f.head {
		// A later commit may have undone what it tells of.
		f.made.Words = writer.Words{Message: commitmsg.Message{Subject: f.made.Words.Message.Subject}}
	}
	isReported := pushed.Trailer(paidTrailer) != "" || w.Ticket.History.HasCostOf(pushed.ID, w.Ticket.State.Plan.Comment)
	if !isReported && w.Tools.Memo.Usage.Runs == 0 {
		// The run was on another machine, or is forgotten.
		w.Tools.Memo.Charge(markers.Usage{Runs: 1, Unpriced: 1})
	}
	return true, nil
}

func (f *forger) build(ctx context.Context) error {
	w := f.writer
	t, err := f.task(ctx)
	if err != nil {
		return err
	}
	if t.Earlier == nil {
		if err := f.checkFit(ctx, t.Parent); err != nil {
			return err
		}
		if err := w.Tools.ForgetSession(); err != nil {
			return err
		}
	}
	if t.Earlier == nil || !t.Earlier.Finished {
		if err := w.Job.Project.Agents.Check(ctx, agent.Forge); err != nil {
			return err
		}
		if err := f.tryBase(ctx, t); err != nil {
			return err
		}
	}
	w.Gates.SetWork(t.Parent)
	f.made, err = w.Write(ctx, t)
	if err != nil {
		return err
	}
	if f.made.Tree == "" {
		return nothingChanged(f.made)
	}
	if red := gates.With(gates.RedOnBase, f.made.Results.Gates); len(red) > 0 && t.WaitsForBase {
		return f.awaitBase(ctx, t, red[0])
	}
	f.ofTrial = f.trialRemark(t.Earlier)
	var trailers []workspace.Trailer
	f.heard = w.Job.RemarksGiven()
	if f.heard != "" {
		trailers = append(trailers, workspace.Trailer{Key: job.HeardTrailer, Value: f.heard})
	}
	if w.Tools.Memo.Usage.Runs == 0 {
		trailers = append(trailers, workspace.Trailer{Key: paidTrailer, Value: "earlier"})
	}
	f.head, err = w.Commit(ctx, f.made, w.Parents(t), trailers...)
	return err
}

func (f *forger) task(ctx context.Context) (t writer.Task, err error) {
	w := f.writer
	t = writer.Task{
		Job: agent.Forge, Parent: cmp.Or(f.branch.tip, w.Base.Tip), Brief: w.Job.Approved(), Bounds: w.PlanBounds(),
		Acceptance: w.Job.Acceptance(), Keeper: w, WaitsForBase: f.mayWaitForBase(),
	}
	t.Subject, err = pulltext.PullTitle(ctx, w.Job.Project, w.Ticket)
	if err != nil {
		return t, err
	}
	if w.Ticket.State.Setback.Comment != "" || f.branch.tip != "" {
		t.Brief = append(t.Brief, w.HandoffSection())
	}
	// A plan that a repair has widened goes on with that repair, which may change all that the pull request does.
	if w.PlanRecord().Widens != "" && f.branch.tip != "" {
		t.Bounds, err = w.PullBounds(ctx)
		if err != nil {
			return t, err
		}
	}
	t.Earlier, err = w.FindEarlier(ctx, t, f.branch.stranded)
	return t, err
}

// checkFit asks a question if the plan no longer fits the commit that it would be built on.
func (f *forger) checkFit(ctx context.Context, parent string) error {
	t := f.writer.Ticket
	if len(t.Files) == 0 || f.branch.tip != "" && !t.Pull.IsOpen() {
		return nil
	}
	files, err := f.writer.Mirror.Files(ctx, parent)
	misfits := t.Plan.Misfits(files)
	if err != nil || len(misfits) == 0 {
		return err
	}
	const question = "Plan v%d does not fit the code as it is now, so nothing was built. Shall I plan again?\n\n%s"
	return &writer.OtherReport{Report: markers.NewQuestion(fmt.Sprintf(question, t.State.Plan.Version, plaintext.Bullets(misfits)))}
}

func nothingChanged(made writer.Change) error {
	said := markers.Passage{Title: "What it said", Text: made.Words.Summary}
	const gist = "The agent ended without changing anything, so there was nothing to push."
	return setback.Failed(markdown.Join([]markdown.Text{gist, evidence.Ignored(made.Ignored)}, " "), said)
}
