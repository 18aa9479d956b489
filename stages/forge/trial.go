package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
	"threadsmith/stages/writer"
)

// Try is the first half of an experiment. It is a forge with no plan to bound it, and it pushes no branch.
// What goes wrong around the work, such as a timeout or a spent budget, leaves the leave standing and the work kept.
func Try(ctx context.Context, j *job.Job, material []prompt.Section) (job.Trial, error) {
	w := writer.New(j)
	t, err := trialTask(ctx, w, material)
	if err != nil {
		return job.Trial{}, err
	}
	if err := prepareTrial(ctx, w, t); err != nil {
		return job.Trial{}, err
	}
	w.Gates.SetWork(t.Parent)
	made, err := w.Write(ctx, t)
	stopped := strings.TrimSpace(made.Said.Blocked) != "" && errors.As(err, new(*setback.Error))
	if err != nil && !made.Refused && !stopped {
		return job.Trial{}, err
	}
	trial := job.Trial{Summary: made.Words.Summary, Notes: *t.Notes, Lessons: made.Lessons}
	trial.Changes, err = w.Mirror.Changes(ctx, t.Parent, w.Gates.Work())
	if err != nil {
		return trial, err
	}
	if why, failures := whyTrialFailed(t, made); why != "" {
		trial.Summary = cmp.Or(strings.TrimSpace(made.Said.Blocked), trial.Summary)
		return trial, j.RuleOut(ctx, trial, why, failures)
	}
	trial.Commit, err = w.Gates.ScratchCommit(ctx, w.DraftCommit(t, made, made.Tree))
	if err != nil {
		return trial, err
	}
	trial.Cautions, err = w.Cautions(ctx, made)
	return trial, err
}

func trialTask(ctx context.Context, w *writer.Writer, material []prompt.Section) (t writer.Task, err error) {
	t = writer.Task{
		Job: agent.Experiment, Parent: w.Start, Brief: material, Keeper: w, Notes: new(agent.TrialNotes),
		// A lock is taken only to publish, by then under a plan that lists each file.
		Bounds:  w.Job.UnprotectedBounds(),
		Subject: pulltext.SubjectOf(w.Ticket, markdown.Unwrap(w.Ticket.Title)),
	}
	// The trial is held to the plan that waits, though not to its way there. One that was built already describes other work.
	if standing := w.Ticket.Plan; !w.Ticket.PlanIsRestricted() && !isPlanBuilt(w.Ticket) {
		t.Notes.Plan = markers.Plan{
			Goal: standing.Goal, Files: standing.Files, Acceptance: standing.Acceptance, Avoid: standing.Avoid, Parts: standing.Parts,
		}
	}
	t.Earlier, err = w.FindEarlier(ctx, t, nil)
	return t, err
}

func isPlanBuilt(t *ticket.Whole) bool {
	for _, event := range slices.Backward(t.History.Events) {
		if event.Report.Kind == markers.Forged || event.Comment.ID == t.State.Plan.Comment {
			return event.Report.Kind == markers.Forged
		}
	}
	return false
}

// prepareTrial makes sure that an agent can start, and that the base is fit to build on, before any model is paid.
func prepareTrial(ctx context.Context, w *writer.Writer, t writer.Task) error {
	if t.Earlier == nil {
		if err := w.Tools.ForgetSession(); err != nil {
			return err
		}
	} else if t.Earlier.Finished {
		return nil
	}
	if err := w.Job.Project.Agents.Check(ctx, agent.Experiment); err != nil {
		return err
	}
	red, err := redPreflight(ctx, w)
	if err != nil || red == nil {
		return err
	}
	return setback.Blocked(redOnBaseAlready(w, *red), "fix the base, then "+markers.ThenResume, evidence.Logs(*red)...)
}

// whyTrialFailed finishes a sentence, or is empty for work that can be planned from. It also returns what is red.
func whyTrialFailed(t writer.Task, made writer.Change) (markdown.Text, []gates.Check) {
	failures := made.Results.Failures()
	switch {
	case strings.TrimSpace(made.Said.Blocked) != "":
		gist, _ := markdown.Lead(made.Said.Blocked)
		return "the agent stopped: " + gist, nil
	case made.Waits:
		return "the agent needs " + markdown.Codes(made.Beyond) + ", and left that unchanged.", nil
	case made.RedGate() != "":
		return "the gate " + markdown.Code(made.RedGate()) + " stayed red.", failures
	case len(failures) > 0:
		return markdown.Sprintf("%s of %s stayed red.", markdown.Number(len(failures)), markdown.Count(len(t.Checks()), "check")), failures
	case made.Tree == "":
		return "the agent changed nothing.", nil
	}
	return "", nil
}

// trialRemark tells what has become of the work that the approved plan was written from. It is empty for any other plan.
func (f *forger) trialRemark(found *writer.Earlier) markdown.Text {
	w := f.writer
	switch {
	case w.PlanRecord().Trial == "":
	case found == nil:
		return "The work of the experiment was no longer kept, so an agent built the plan afresh."
	case found.Tried && w.Tools.Memo.Usage.Runs == 0:
		return "This is the work of the experiment, and no further agent ran."
	}
	return ""
}
