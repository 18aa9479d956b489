package github

import (
	"context"
	"fmt"
	"net/http"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// actionsJob is what Check.Job holds. Its job is 0 for a workflow run that has none.
type actionsJob struct{ run, job int64 }

func (j actionsJob) String() string { return fmt.Sprint(j.run, " ", j.job) }

// jobOf returns the zero value for a check that Actions did not run.
func jobOf(check tracker.Check) (j actionsJob) {
	if _, err := fmt.Sscan(check.Job, &j.run, &j.job); err != nil {
		return actionsJob{}
	}
	return j
}

// Rerun implements tracker.Reviews. It restarts all the failed and cancelled jobs of the check's workflow run
// together, since GitHub restarts no job while another of its run is under way.
func (g *GitHub) Rerun(ctx context.Context, check tracker.Check) error {
	at := jobOf(check)
	if at.run == 0 {
		return fmt.Errorf("rerunning %s, which is no job of Actions: %w", check.Name, tracker.ErrUnsupported)
	}
	run, err := checked(g.rest.Actions.GetWorkflowRunByID(ctx, g.repo.Owner(), g.repo.Base(), at.run))
	switch {
	case err != nil:
		return err
	case run.GetRunAttempt() > check.Attempt:
		return nil // It was restarted with another job of its run.
	case run.GetStatus() != "completed":
		return fmt.Errorf("rerunning %s before its workflow has ended: %w", check.Name, tracker.ErrUnavailable)
	}
	rerun := g.rest.Actions.RerunFailedJobsByID
	if at.job == 0 {
		rerun = g.rest.Actions.RerunWorkflowByID
	}
	err = explain(rerun(ctx, g.repo.Owner(), g.repo.Base(), at.run))
	if httpapi.HasStatus(err, http.StatusForbidden) {
		// The token may not write to Actions, or the run is too old or never started.
		return fmt.Errorf("%w: %w", tracker.ErrUnsupported, err)
	}
	return err
}
