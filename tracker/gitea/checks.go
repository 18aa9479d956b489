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
	statuses, err := all(func(status *sdk.Status) int64 { return status.ID }, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return call[[]*sdk.Status](ctx, g, http.MethodGet, fmt.Sprintf("/commits/%s/statuses?sort=highestindex&page=%d&limit=%d", url.PathEscape(commit), page.Page, page.PageSize), nil)
	})
	slices.SortFunc(statuses, func(a, b *sdk.Status) int { return int(b.ID - a.ID) })
	var checks []tracker.Check
	seen := map[string]bool{}
	for _, status := range statuses {
		if !seen[status.Context] {
			seen[status.Context], checks = true, append(checks, g.toCheck(commit, status))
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
	// Only Actions gives its pages without the server.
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
	api := g.api(ctx)
	runs, err := all(func(run *sdk.ActionWorkflowRun) int64 { return run.ID }, func(page sdk.ListOptions) ([]*sdk.ActionWorkflowRun, *sdk.Response, error) {
		list, resp, err := api.ListRepoActionRuns(g.owner, g.name, sdk.ListRepoActionRunsOptions{ListOptions: page, HeadSHA: commit})
		return list.WorkflowRuns, counting(resp, list.TotalCount), err
	})
	if httpapi.HasStatus(err, http.StatusForbidden) {
		return "", fmt.Errorf("gitea lists Actions runs only to a repository's owners: %w", noLog)
	} else if err != nil {
		return "", err
	}
	run := slices.IndexFunc(runs, func(run *sdk.ActionWorkflowRun) bool { return strings.HasSuffix(run.HTMLURL, pages[1]) })
	if run < 0 {
		return "", noLog
	}
	jobs, err := all(func(job *sdk.ActionWorkflowJob) int64 { return job.ID }, func(page sdk.ListOptions) ([]*sdk.ActionWorkflowJob, *sdk.Response, error) {
		list, resp, err := api.ListRepoActionRunJobs(g.owner, g.name, runs[run].ID, sdk.ListRepoActionJobsOptions{ListOptions: page})
		return list.Jobs, counting(resp, list.TotalCount), err
	})
	if err != nil {
		return "", err
	}
	job := slices.IndexFunc(jobs, func(job *sdk.ActionWorkflowJob) bool { return strings.HasSuffix(job.HTMLURL, page) })
	if job < 0 {
		return "", noLog
	}
	log, err := checked(api.GetRepoActionJobLogs(g.owner, g.name, jobs[job].ID))
	if err != nil {
		return "", err
	}
	return ansi.Strip(logTime.ReplaceAllString(string(log), "")), nil
}

// counting moves a total to where Gitea's other lists have it.
func counting(resp *sdk.Response, total int64) *sdk.Response {
	if resp != nil {
		resp.Header.Set("X-Total-Count", idOf(total))
	}
	return resp
}
