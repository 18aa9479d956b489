package gitea

import (
	"context"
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
	seen := map[string]bool{}
	for _, status := range statuses {
		if !seen[status.Context] {
			seen[status.Context] = true
			checks = append(checks, g.toCheck(commit, status))
		}
	}
	return checks, err
}

func (g *Gitea) toCheck(commit string, status *sdk.Status) tracker.Check {
	check := tracker.Check{Name: status.Context, State: tracker.CheckFailed, URL: status.TargetURL, Summary: status.Description}
	switch status.State {
	case sdk.StatusPending:
		check.State = tracker.CheckPending
	case sdk.StatusSuccess, sdk.StatusWarning, "skipped":
		check.State = tracker.CheckPassed
	}
	// Only Actions gives a page as a path, with no server before it.
	if server, err := url.Parse(g.url); err == nil && strings.HasPrefix(check.URL, "/") {
		check.URL = server.Scheme + "://" + server.Host + check.URL
		if job := actionsJob.FindString(check.URL); job != "" {
			check.Job = commit + " " + job
		}
	}
	return check
}

var logTime = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z `)

// CheckLog implements tracker.Reviews. A status names its job only by its page, whose numbers are not the API's.
func (g *Gitea) CheckLog(ctx context.Context, check tracker.Check) (string, error) {
	noLog := fmt.Errorf("log of %s: %w", check.Name, tracker.ErrNotFound)
	commit, page, _ := strings.Cut(check.Job, " ")
	pages := actionsJob.FindStringSubmatch(page)
	if pages == nil {
		return "", noLog
	}
	runs, err := g.actionRuns(ctx, commit)
	if httpapi.HasStatus(err, http.StatusForbidden) {
		return "", fmt.Errorf("gitea lists Actions runs only to a repository's owners: %w", noLog)
	} else if err != nil {
		return "", err
	}
	run := slices.IndexFunc(runs, func(run *sdk.ActionWorkflowRun) bool { return strings.HasSuffix(run.HTMLURL, pages[1]) })
	if run < 0 {
		return "", noLog
	}
	jobs, err := g.actionJobs(ctx, runs[run].ID)
	if err != nil {
		return "", err
	}
	job := slices.IndexFunc(jobs, func(job *sdk.ActionWorkflowJob) bool { return strings.HasSuffix(job.HTMLURL, page) })
	if job < 0 {
		return "", noLog
	}
	log, err := checked(g.api(ctx).GetRepoActionJobLogs(g.owner, g.name, jobs[job].ID))
	if err != nil {
		return "", err
	}
	return ansi.Strip(logTime.ReplaceAllString(string(log), "")), nil
}

func (g *Gitea) actionRuns(ctx context.Context, commit string) ([]*sdk.ActionWorkflowRun, error) {
	runID := func(run *sdk.ActionWorkflowRun) int64 { return run.ID }
	return allPages(runID, func(page sdk.ListOptions) ([]*sdk.ActionWorkflowRun, *sdk.Response, error) {
		options := sdk.ListRepoActionRunsOptions{ListOptions: page, HeadSHA: commit}
		list, resp, err := g.api(ctx).ListRepoActionRuns(g.owner, g.name, options)
		return list.WorkflowRuns, withTotal(resp, list.TotalCount), err
	})
}

func (g *Gitea) actionJobs(ctx context.Context, run int64) ([]*sdk.ActionWorkflowJob, error) {
	jobID := func(job *sdk.ActionWorkflowJob) int64 { return job.ID }
	return allPages(jobID, func(page sdk.ListOptions) ([]*sdk.ActionWorkflowJob, *sdk.Response, error) {
		list, resp, err := g.api(ctx).ListRepoActionRunJobs(g.owner, g.name, run, sdk.ListRepoActionJobsOptions{ListOptions: page})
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
