package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
)

const actionsApp = "github-actions"

// Checks implements tracker.Reviews, from commit statuses, check runs and workflow runs.
func (g *GitHub) Checks(ctx context.Context, commit string) ([]tracker.Check, error) {
	checks, err := g.statuses(ctx, commit)
	if err != nil {
		return nil, err
	}
	workflows, superseded, err := g.workflowRuns(ctx, commit)
	if err != nil {
		return nil, err
	}
	runs, err := g.checkRuns(ctx, commit)
	if refused(err, http.StatusForbidden, "personal access token") {
		// A fine-grained token can be given no right to check runs, but it can read Actions' own.
		runs, err = g.jobs(ctx, workflows)
	}
	if err != nil {
		return nil, err
	}
	bySuite := map[int64]*sdk.WorkflowRun{}
	for _, run := range workflows {
		bySuite[run.GetCheckSuiteID()] = run
	}
	shown := map[int64][]tracker.CheckState{}
	for _, run := range newestRuns(runs) {
		if suite := run.GetCheckSuite().GetID(); !superseded[suite] {
			check := toCheck(run, bySuite[suite])
			checks = append(checks, check)
			shown[suite] = append(shown[suite], check.State)
		}
	}
	for _, run := range workflows {
		state := stateOf(run.GetStatus(), run.GetConclusion())
		jobs := shown[run.GetCheckSuiteID()]
		if run.GetConclusion() == "action_required" {
			state = tracker.CheckPending // It waits for a person to allow it.
		}
		// A job that needs another has no check run yet, and a workflow that could not start has none at all.
		if state == tracker.CheckPending && !slices.Contains(jobs, state) || state != tracker.CheckPassed && len(jobs) == 0 {
			checks = append(checks, tracker.Check{
				Name:     run.GetName(),
				State:    state,
				URL:      run.GetHTMLURL(),
				Summary:  run.GetConclusion(),
				Workflow: run.GetName(),
				Attempt:  run.GetRunAttempt(),
				Job:      actionsJob{run: run.GetID()}.String(),
			})
		}
	}
	return checks, nil
}

func stateOf(status, conclusion string) tracker.CheckState {
	switch {
	case status != "completed":
		return tracker.CheckPending
	case conclusion == "success" || conclusion == "neutral":
		return tracker.CheckPassed
	case conclusion == "skipped":
		return tracker.CheckSkipped
	case conclusion == "cancelled" || conclusion == "stale":
		return tracker.CheckCancelled
	}
	return tracker.CheckFailed
}

// toCheck takes the workflow run that the check belongs to, which may be nil.
func toCheck(run *sdk.CheckRun, workflow *sdk.WorkflowRun) tracker.Check {
	check := tracker.Check{
		Name:    run.GetName(),
		State:   stateOf(run.GetStatus(), run.GetConclusion()),
		URL:     cmp.Or(run.GetHTMLURL(), run.GetDetailsURL()),
		Summary: strings.TrimSpace(run.GetOutput().GetTitle() + "\n" + run.GetOutput().GetSummary()),
	}
	if run.GetApp().GetSlug() == actionsApp {
		check.Job = actionsJob{workflow.GetID(), run.GetID()}.String()
		check.Workflow = workflow.GetName()
		check.Attempt = workflow.GetRunAttempt()
	}
	return check
}

// statuses lists the commit's statuses. It ignores their combined state, which is "pending" when there are none.
func (g *GitHub) statuses(ctx context.Context, commit string) (checks []tracker.Check, err error) {
	statuses, err := allPages(func(page sdk.ListOptions) ([]*sdk.RepoStatus, *sdk.Response, error) {
		combined, resp, err := g.rest.Repositories.GetCombinedStatus(ctx, g.repo.Owner(), g.repo.Base(), commit, &page)
		return cmp.Or(combined, &sdk.CombinedStatus{}).Statuses, resp, err
	})
	for _, status := range statuses {
		state := tracker.CheckPending
		if status.GetState() != "pending" {
			state = stateOf("completed", status.GetState())
		}
		checks = append(checks, tracker.Check{
			Name:    status.GetContext(),
			State:   state,
			URL:     status.GetTargetURL(),
			Summary: status.GetDescription(),
		})
	}
	return checks, err
}

func (g *GitHub) checkRuns(ctx context.Context, commit string) ([]*sdk.CheckRun, error) {
	return allPages(func(page sdk.ListOptions) ([]*sdk.CheckRun, *sdk.Response, error) {
		options := &sdk.ListCheckRunsOptions{Filter: new("latest"), ListOptions: page}
		found, resp, err := g.rest.Checks.ListCheckRunsForRef(ctx, g.repo.Owner(), g.repo.Base(), commit, options)
		return cmp.Or(found, &sdk.ListCheckRunsResults{}).CheckRuns, resp, err
	})
}

// newestRuns keeps one run of each name for each app. Actions has a suite for
// each workflow, and two workflows may both have a job named test.
func newestRuns(runs []*sdk.CheckRun) []*sdk.CheckRun {
	type job struct {
		app, name string
		suite     int64
	}
	slices.SortFunc(runs, func(a, b *sdk.CheckRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	seen := map[job]bool{}
	runs = slices.DeleteFunc(runs, func(run *sdk.CheckRun) bool {
		key := job{app: run.GetApp().GetSlug(), name: run.GetName()}
		if key.app == actionsApp {
			key.suite = run.GetCheckSuite().GetID()
		}
		older := seen[key]
		seen[key] = true
		return older
	})
	slices.Reverse(runs)
	return runs
}

// workflowRuns returns the newest run of each workflow for each event, and
// the suites of the others, whose old results stay on the commit for good.
func (g *GitHub) workflowRuns(ctx context.Context, commit string) ([]*sdk.WorkflowRun, map[int64]bool, error) {
	runs, err := allPages(func(page sdk.ListOptions) ([]*sdk.WorkflowRun, *sdk.Response, error) {
		options := &sdk.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: page}
		found, resp, err := g.rest.Actions.ListRepositoryWorkflowRuns(ctx, g.repo.Owner(), g.repo.Base(), options)
		return cmp.Or(found, &sdk.WorkflowRuns{}).WorkflowRuns, resp, err
	})
	if errors.Is(err, tracker.ErrNotFound) {
		return nil, nil, nil // An Enterprise Server may be without Actions.
	}
	slices.SortFunc(runs, func(a, b *sdk.WorkflowRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	// Runs of one workflow in one concurrency group cancel each other, as those for a push and its pull request do.
	ran := map[int64]bool{}
	for _, run := range runs {
		if conclusion := run.GetConclusion(); conclusion != "cancelled" && conclusion != "skipped" {
			ran[run.GetWorkflowID()] = true
		}
	}
	var current []*sdk.WorkflowRun
	superseded := map[int64]bool{}
	seen := map[string]bool{}
	for _, run := range runs {
		key := fmt.Sprint(run.GetWorkflowID(), run.GetEvent())
		if seen[key] || run.GetConclusion() == "cancelled" && ran[run.GetWorkflowID()] {
			superseded[run.GetCheckSuiteID()] = true
		} else {
			seen[key] = true
			current = append(current, run)
		}
	}
	return current, superseded, err
}

// jobs gives the jobs of workflow runs as the check runs that they are.
func (g *GitHub) jobs(ctx context.Context, workflows []*sdk.WorkflowRun) (runs []*sdk.CheckRun, err error) {
	for _, workflow := range workflows {
		jobs, err := allPages(func(page sdk.ListOptions) ([]*sdk.WorkflowJob, *sdk.Response, error) {
			options := &sdk.ListWorkflowJobsOptions{ListOptions: page}
			found, resp, err := g.rest.Actions.ListWorkflowJobs(ctx, g.repo.Owner(), g.repo.Base(), workflow.GetID(), options)
			return cmp.Or(found, &sdk.Jobs{}).Jobs, resp, err
		})
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			runs = append(runs, &sdk.CheckRun{
				ID:         job.ID,
				Name:       job.Name,
				Status:     job.Status,
				Conclusion: job.Conclusion,
				HTMLURL:    job.HTMLURL,
				App:        &sdk.App{Slug: new(actionsApp)},
				CheckSuite: &sdk.CheckSuite{ID: workflow.CheckSuiteID},
			})
		}
	}
	return runs, nil
}
