package stages

import (
	"context"
	"errors"
	"fmt"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/silence"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/address"
	"threadsmith/stages/decide"
	"threadsmith/stages/forge"
	"threadsmith/stages/job"
	"threadsmith/stages/parts"
	"threadsmith/stages/plan"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/repair"
	"threadsmith/stages/review"
	"threadsmith/stages/setback"
	"threadsmith/stages/status"
	"threadsmith/stages/ticket"
)

// stageOf has a stage for each row of decide's table of steps. Any other step only posts the report that its action carries.
var stageOf = map[decide.Step]job.Stage{
	decide.Plan:          plan.Plan,
	decide.Answer:        plan.Answer,
	decide.Relay:         parts.Relay,
	decide.Check:         parts.Check,
	decide.Split:         parts.Split,
	decide.Experiment:    plan.Experiment(forge.Try),
	decide.Forge:         forge.Forge,
	decide.Repair:        repair.Repair,
	decide.Address:       address.Address,
	decide.Decline:       address.Decline,
	decide.Review:        review.Review,
	decide.UpdateVerdict: review.UpdateVerdict,
}

// perform takes one step on a ticket as it was just read, and posts its report.
func (t *turn) perform(ctx context.Context, seen *ticket.Whole, action decide.Action) error {
	t.project.Log.Info("starting to "+action.Step.Words(), "ticket", seen.ID, "action", string(action.Step), "why", action.Why)
	t.outcome.TookStep = true
	stage, hasStage := stageOf[action.Step]
	if hasStage {
		return t.runStage(ctx, seen, action, stage)
	}
	action.Report.Record.Discarded = t.discardWork(ctx, seen, action.Step)
	action.Report.Follow(seen.Source.Comments, seen.State)
	if err := t.tellPull(ctx, seen.Pull, action.OnPull, action.Report.Record.Key); err != nil {
		return err
	}
	return t.post(ctx, seen, seen, action.Report, Posted{Step: action.Step})
}

// runStage does a step as a job, and publishes its report or its setback if the ticket still calls for that step.
func (t *turn) runStage(ctx context.Context, seen *ticket.Whole, action decide.Action, stage job.Stage) error {
	began := time.Now()
	j := &job.Job{
		Project: t.project, Ticket: seen, Action: action, Lease: t.lease, Index: t.order.Index, Memo: t.memo, Nudges: t.order.Nudges,
		Progress: new(status.Progress), OnLook: func(now *ticket.Whole) { t.status.See(ctx, now) },
	}
	defer j.Close(ctx)
	posted := Posted{Step: action.Step}
	report, err := t.run(ctx, j, stage)
	if back := job.SetbackOf(t.project, err); back != nil {
		report = back.Report
		j.NameRefusedHosts(&report)
		// A trial that rules something out has come off, and the planner follows in this turn.
		posted.Failed = report.Record.Trial == ""
		err = nil
	}
	if err == nil && report.Marker.Kind == "" {
		return nil
	}
	var now *ticket.Whole
	if err == nil {
		now, err = j.Confirm(ctx)
	}
	if stale, ok := errors.AsType[*setback.StaleError](err); ok {
		t.project.Log.Info("stopped; nothing was published", "ticket", seen.ID, "why", stale.Why)
		return t.reportUnlanded(ctx, seen, j.Unlanded)
	}
	if errors.Is(err, agent.ErrDay) {
		// The next decision finds the day spent too, and waits.
		t.project.Log.Info("stopped; nothing was published", "ticket", seen.ID, "why", agent.ErrDay)
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", action.Step, err)
	}
	completeSetback(&report, action.Step, now.State.Failures)
	posted.Took = time.Since(began)
	return t.publish(ctx, j, now, report, posted)
}

// completeSetback adds what no stage can, since a setback may also come before its stage begins. Other reports stay as they are.
func completeSetback(report *markers.Report, step decide.Step, earlierFailures int) {
	if report.Marker.Kind == markers.Failed && report.Record.Trial == "" {
		report.Next = adviceAfterFailure(earlierFailures + 1)
		// A round of repairs that fails has no review to count it.
		report.Record.EndsRepairRound = step == decide.Repair
	}
	if report.Marker.Kind == markers.Blocked && step == decide.Repair {
		report.Record.ByVerdict = true
	}
}

// publish posts a job's report, or records it quietly. now is the ticket as the job has confirmed it.
func (t *turn) publish(ctx context.Context, j *job.Job, now *ticket.Whole, report markers.Report, posted Posted) error {
	seen, step := j.Ticket, j.Action.Step
	report.Record.MarkEdits(seen.Source.Comments)
	if job.IsNoReply(report) {
		return t.recordQuietRun(ctx, now, markers.QuietRun{Heard: report.Record.Heard, Edit: report.Record.Edit})
	}
	if j.Tools != nil {
		report.Agent = t.project.Agents.Describe(agent.Job(step))
	}
	if step.RunsAgent() {
		report.Record.Took = posted.Took
	}
	if report.Quiet {
		return t.withhold(ctx, now, report, posted)
	}
	return t.post(ctx, seen, now, report, posted)
}

func (t *turn) run(ctx context.Context, j *job.Job, stage job.Stage) (markers.Report, error) {
	step := j.Action.Step.Info()
	if step.OpensPull {
		if err := j.TakeLocks(ctx, j.Ticket.WantedLocks()); err != nil {
			return markers.Report{}, err
		}
	}
	if step.RunsAgent {
		wait := t.showStateMeanwhile(silence.InBackground(ctx), &j.Ticket.Facts)
		defer wait()
		t.ranJob = true
		running := status.Running{Step: step.Step, Since: time.Now(), Progress: j.Progress, NextEdit: t.order.NextEdit}
		stop := t.status.Follow(silence.InBackground(ctx), running)
		defer stop()
	}
	return j.Run(ctx, stage, t.ahead)
}

// discardWork deletes the kept work of a ticket that has ended, or of a trial that was sent back. It reports
// whether the thread told of any. A host that refuses must not keep a ticket from ending, so a failure is only logged.
func (t *turn) discardWork(ctx context.Context, seen *ticket.Whole, step decide.Step) bool {
	isForGood := step == decide.Finish || seen.State.Trial.Rejected
	if !isForGood && !seen.Closed && !seen.State.Cancelled {
		return false
	}
	if err := job.DiscardWork(ctx, t.project, t.lease, seen.ID, t.memo, isForGood); err != nil {
		t.project.Log.Warn("kept work was not deleted", "ticket", seen.ID, "error", err)
	}
	return seen.State.HasKeptWork
}

func adviceAfterFailure(failures int) markdown.Text {
	if failures >= markers.MaxFailures {
		const advice = "this was failure %d in a row, so the ticket is blocked. Fix the cause and " + markers.ThenResume
		return markdown.Text(fmt.Sprintf(advice, failures))
	}
	const advice = "nothing; a later scan tries again (failure %d of %d). `[RESUME]` tries at once."
	return markdown.Text(fmt.Sprintf(advice, failures, markers.MaxFailures))
}

// reportUnlanded says what did not land, if a job was stopped by the end of its pull request.
func (t *turn) reportUnlanded(ctx context.Context, seen *ticket.Whole, unlanded []string) error {
	if len(unlanded) == 0 {
		return nil
	}
	now, err := read.Ticket(ctx, t.project, seen.ID)
	if err != nil || now.Pull == nil || now.Pull.IsOpen() {
		return err
	}
	const gist = "The pull request was %s while an agent worked on it, so this did not land:"
	report := markers.Report{
		Marker:   markers.Marker{Kind: markers.Note},
		Gist:     markdown.Sprintf(gist, markdown.Line(string(now.Pull.State))),
		Passages: []markers.Passage{{Text: plaintext.Bullets(unlanded)}},
		Next:     "if it is still wanted, open a new ticket for it.",
	}
	return t.post(ctx, seen, now, report, Posted{Step: decide.Note})
}

// post publishes the report of a step, with all that was spent on it. The step had read the ticket as seen.
func (t *turn) post(ctx context.Context, seen, now *ticket.Whole, report markers.Report, posted Posted) error {
	report.Follow(seen.Source.Comments, now.State)
	report.Record.Labelled = now.Thread.Labelled
	report.Record.Usage = t.memo.Usage
	report.Record.Took += t.withheld.took
	t.memo.Posting(report.Record.Key)
	if err := job.Post(ctx, t.project, t.lease, seen.ID, report); err != nil {
		return err
	}
	t.addPosted(posted.with(t.project, report))
	t.memo.Posted()
	t.withheld = withheld{}
	return nil
}

// with adds what a report says.
func (posted Posted) with(p *project.Project, report markers.Report) Posted {
	posted.Marker = report.Marker.String()
	posted.Gist = p.Secrets.Redact(string(report.Gist))
	posted.Usage = report.Record.Usage
	return posted
}
