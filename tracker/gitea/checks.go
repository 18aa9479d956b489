package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/charmbracelet/x/ansi"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// actionsJob matches the page of a Gitea Actions job, and within that the page of its run.
var actionsJob = regexp.MustCompile(`(/actions/runs/\d+)/jobs/\d+$`)

// Checks implements tracker.Reviews. Gitea Actions reports through commit statuses too.
func (g *Gitea) Checks(ctx context.Context, commit string) ([]tracker.Check, error) {
	// The SDK cannot page the combined status, nor ask for an order without ties.
	statusID := func(status *sdk.Status) int64 { return status.ID }
	statuses, err := allPages(statusID, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		path := fmt.Sprintf("/commits/%s/statuses?sort=highestindex&page=%d&limit=%d", url.PathEscape(commit), page.Page, page.PageSize)
		return call[[]*sdk.Status](ctx, g, http.MethodGet, path, nil)
	})
	slices.SortFunc(statuses, func(a, b *sdk.Status) int { return int(b.ID - a.ID) })
	var checks []tracker.Check
	positions := map[string]int{}
	// newer holds the state that followed the status at hand, for each check.
	newer := map[string]sdk.StatusState{}
	for _, status := range statuses {
		at, seen := positions[status.Context]
		switch {
		case !seen:
			positions[status.Context] = len(checks)
			checks = append(checks, g.toCheck(commit, status))
		case checks[at].Attempt > 0 && status.State != sdk.StatusPending && newer[status.Context] == sdk.StatusPending:
			// Gitea may write one result twice, so only a result after which the job waited again is an earlier run.
			checks[at].Attempt++
		}
		newer[status.Context] = status.State
	}
	return withoutTwins(checks), err
}

// trigger ends the name of an Actions job: the event that started it.
var trigger = regexp.MustCompile(` \(\w+\)$`)

// withoutTwins leaves out a cancelled job that another event also started, as a push and its pull request both do.
func withoutTwins(checks []tracker.Check) []tracker.Check {
	ran := map[string]bool{}
	for _, check := range checks {
		if check.State != tracker.CheckCancelled && check.State != tracker.CheckSkipped {
			ran[trigger.ReplaceAllString(check.Name, "")] = true
		}
	}
	return slices.DeleteFunc(checks, func(check tracker.Check) bool {
		return check.State == tracker.CheckCancelled && ran[trigger.ReplaceAllString(check.Name, "")]
	})
}

// stateOf also reads the description, since Gitea has no state for a cancelled job, and had none for a skipped one before 1.25.
func stateOf(status *sdk.Status) tracker.CheckState {
	switch {
	case status.State == sdk.StatusPending:
		return tracker.CheckPending
	case status.State == "skipped", status.State == sdk.StatusSuccess && status.Description == "Has been skipped":
		return tracker.CheckSkipped
	case status.State == sdk.StatusSuccess, status.State == sdk.StatusWarning:
		return tracker.CheckPassed
	case status.Description == "Has been cancelled":
		return tracker.CheckCancelled
	}
	return tracker.CheckFailed
}

func (g *Gitea) toCheck(commit string, status *sdk.Status) tracker.Check {
	check := tracker.Check{Name: status.Context, State: stateOf(status), URL: status.TargetURL, Summary: status.Description}
	// Only Actions gives a page as a path, with no server before it.
	if server, err := url.Parse(g.url); err == nil && strings.HasPrefix(check.URL, "/") {
		check.URL = server.Scheme + "://" + server.Host + check.URL
		if job := actionsJob.FindString(check.URL); job != "" {
			check.Job = commit + " " + job
			check.Workflow, _, _ = strings.Cut(check.Name, " / ")
			check.Attempt = 1
		}
	}
	return check
}

var logTime = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z `)

// CheckLog implements tracker.Reviews.
func (g *Gitea) CheckLog(ctx context.Context, check tracker.Check) (string, error) {
	job, err := g.findJob(ctx, check)
	if err != nil {
		return "", err
	}
	log, err := checked(g.api(ctx).GetRepoActionJobLogs(g.repo.Owner(), g.repo.Base(), job.ID))
	if err != nil {
		return "", err
	}
	return ansi.Strip(logTime.ReplaceAllString(string(log), "")), nil
}

// Rerun implements tracker.Reviews. Gitea has the API from version 1.26.
func (g *Gitea) Rerun(ctx context.Context, check tracker.Check) error {
	job, err := g.findJob(ctx, check)
	if errors.Is(err, tracker.ErrNotFound) {
		return fmt.Errorf("rerunning %s: %w", check.Name, tracker.ErrUnsupported)
	} else if err != nil {
		return err
	}
	_, resp, err := g.api(ctx).RerunRepoActionJob(g.repo.Owner(), g.repo.Base(), job.RunID, job.ID)
	return orUnsupported(resp, err)
}

// findJob looks for the Actions job behind a check. A status names it only by its page, whose numbers are not the API's.
func (g *Gitea) findJob(ctx context.Context, check tracker.Check) (*sdk.ActionWorkflowJob, error) {
	noJob := fmt.Errorf("the job of %s: %w", check.Name, tracker.ErrNotFound)
	commit, page, _ := strings.Cut(check.Job, " ")
	pages := actionsJob.FindStringSubmatch(page)
	if pages == nil {
		return nil, noJob
	}
	runs, err := g.actionRuns(ctx, commit)
	if httpapi.HasStatus(err, http.StatusForbidden) {
		return nil, fmt.Errorf("gitea lists Actions runs only to a repository's owners: %w", noJob)
	} else if err != nil {
		return nil, err
	}
	run := slices.IndexFunc(runs, func(run *sdk.ActionWorkflowRun) bool { return strings.HasSuffix(run.HTMLURL, pages[1]) })
	if run < 0 {
		return nil, noJob
	}
	jobs, err := g.actionJobs(ctx, runs[run].ID)
	if err != nil {
		return nil, err
	}
	job := slices.IndexFunc(jobs, func(job *sdk.ActionWorkflowJob) bool { return strings.HasSuffix(job.HTMLURL, page) })
	if job < 0 {
		return nil, noJob
	}
	return jobs[job], nil
}

func (g *Gitea) actionRuns(ctx context.Context, commit string) ([]*sdk.ActionWorkflowRun, error) {
	runID := func(run *sdk.ActionWorkflowRun) int64 { return run.ID }
	return allPages(runID, func(page sdk.ListOptions) ([]*sdk.ActionWorkflowRun, *sdk.Response, error) {
		options := sdk.ListRepoActionRunsOptions{ListOptions: page, HeadSHA: commit}
		list, resp, err := g.api(ctx).ListRepoActionRuns(g.repo.Owner(), g.repo.Base(), options)
		return list.WorkflowRuns, withTotal(resp, list.TotalCount), err
	})
}

func (g *Gitea) actionJobs(ctx context.Context, run int64) ([]*sdk.ActionWorkflowJob, error) {
	jobID := func(job *sdk.ActionWorkflowJob) int64 { return job.ID }
	return allPages(jobID, func(page sdk.ListOptions) ([]*sdk.ActionWorkflowJob, *sdk.Response, error) {
		list, resp, err := g.api(ctx).ListRepoActionRunJobs(g.repo.Owner(), g.repo.Base(), run,
			sdk.ListRepoActionJobsOptions{ListOptions: page})
		return list.Jobs, withTotal(resp, list.TotalCount), err
	})
}

// withTotal puts a total in the header where Gitea's other lists have it, and where allPages looks for it.
func withTotal(resp *sdk.Response, total int64) *sdk.Response {
	if resp != nil {
		resp.Header.Set("X-Total-Count", idOf(total))
	}
	return resp
}
