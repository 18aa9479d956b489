package github

import (
	"context"
	"errors"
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

// InspectCI implements tracker.CIInspector. It restarts a run that does not exist, since GitHub looks at the token's rights first.
func (g *GitHub) InspectCI(ctx context.Context) ([]tracker.Obstacle, error) {
	const noRun = 1<<53 - 1
	err := explain(g.rest.Actions.RerunFailedJobsByID(ctx, g.repo.Owner(), g.repo.Base(), noRun))
	switch {
	case httpapi.HasStatus(err, http.StatusForbidden):
		const what = "the token may not rerun a job that was cancelled or flaked"
		return []tracker.Obstacle{{What: what, Fix: "give it write access to Actions", Minor: true}}, nil
	case errors.Is(err, tracker.ErrNotFound):
		return nil, nil
	}
	return nil, err
}
