package gitlab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Checks implements tracker.Reviews. A commit's statuses are its CI jobs and what other services report.
func (g *GitLab) Checks(ctx context.Context, commit string) ([]tracker.Check, error) {
	pipeline, err := g.headPipeline(ctx, commit)
	if err != nil {
		return nil, err
	}
	statuses, err := g.statuses(ctx, commit)
	if err != nil {
		return nil, err
	}
	if pipeline != nil && pipeline.SHA != commit {
		merged, err := g.statuses(ctx, pipeline.SHA)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, merged...)
	}

	statuses, err = g.withChildJobs(ctx, statuses)
	if err != nil {
		return nil, err
	}
	return withPipeline(g.toChecks(statuses), pipeline), nil
}

// withPipeline adds the pipeline's own result where no job shows it, as when its definition is broken or it has no jobs yet.
func withPipeline(checks []tracker.Check, pipeline *sdk.Pipeline) []tracker.Check {
	if pipeline == nil {
		return checks
	}
	own := tracker.Check{Name: "pipeline", State: stateOf(pipeline.Status, false), URL: pipeline.WebURL, Summary: pipeline.YamlErrors}
	if pipeline.YamlErrors != "" {
		own.State = tracker.CheckFailed
	}
	explained := slices.ContainsFunc(checks, func(check tracker.Check) bool {
		return check.State == tracker.CheckFailed || check.State == tracker.CheckCancelled
	})
	if own.State == tracker.CheckFailed && !explained || own.State != tracker.CheckPassed && len(checks) == 0 {
		return append(checks, own)
	}
	return checks
}

// toChecks keeps the newest run of each job. If that was cancelled, a run in another pipeline counts in its place,
// since the pipelines of a branch and of its merge request may cancel each other.
func (g *GitLab) toChecks(statuses []*sdk.CommitStatus) []tracker.Check {
	type job struct {
		name     string
		pipeline int
	}
	slices.SortFunc(statuses, func(a, b *sdk.CommitStatus) int { return b.ID - a.ID })
	runs := map[job]int{}
	var newest []*sdk.CommitStatus
	for _, s := range statuses {
		runs[job{s.Name, s.PipelineId}]++
		if runs[job{s.Name, s.PipelineId}] == 1 {
			newest = append(newest, s)
		}
	}
	var checks []tracker.Check
	positions := map[string]int{}
	for _, s := range newest {
		check := tracker.Check{
			Name:    s.Name,
			State:   stateOf(s.Status, s.AllowFailure),
			URL:     g.jobPage(s),
			Summary: s.Description,
			Attempt: runs[job{s.Name, s.PipelineId}],
			Job:     strconv.Itoa(s.ID),
		}
		at, seen := positions[s.Name]
		if !seen {
			positions[s.Name] = len(checks)
			checks = append(checks, check)
		} else if checks[at].State == tracker.CheckCancelled && check.State != tracker.CheckSkipped {
			checks[at] = check
		}
	}
	return checks
}

// Rerun implements tracker.Reviews. A status that another service has reported is no job, and is not found.
func (g *GitLab) Rerun(ctx context.Context, check tracker.Check) error {
	err := errorOf(g.api.Jobs.RetryJob(g.repo.String(), numberOf(check.Job), sdk.WithContext(ctx)))
	if errors.Is(err, tracker.ErrNotFound) || httpapi.HasStatus(err, http.StatusForbidden) {
		return fmt.Errorf("rerunning %s: %w", check.Name, tracker.ErrUnsupported)
	}
	return err
}

// statuses lists every run of every job, so that they can be counted.
func (g *GitLab) statuses(ctx context.Context, commit string) ([]*sdk.CommitStatus, error) {
	return allPages(func(page sdk.ListOptions) ([]*sdk.CommitStatus, *sdk.Response, error) {
		options := &sdk.GetCommitStatusesOptions{ListOptions: page, All: new(true)}
		return g.api.Commits.GetCommitStatuses(g.repo.String(), commit, options, sdk.WithContext(ctx))
	})
}

func (g *GitLab) jobPage(status *sdk.CommitStatus) string {
	if status.TargetURL != "" {
		return status.TargetURL
	}
	return fmt.Sprintf("%s/-/pipelines/%d", g.page(), status.PipelineId)
}

// headPipeline finds the pipeline of the merge request that a commit heads, if there is one.
// It may run on a trial merge of the commit, and just after a push it is still the former head's.
func (g *GitLab) headPipeline(ctx context.Context, commit string) (*sdk.Pipeline, error) {
	requests, err := checked(g.api.Commits.ListMergeRequestsByCommit(g.repo.String(), commit, sdk.WithContext(ctx)))
	i := slices.IndexFunc(requests, func(r *sdk.MergeRequest) bool { return r.State == "opened" && r.SHA == commit })
	if err != nil || i < 0 {
		return nil, err
	}
	request, err := g.mergeRequest(ctx, requests[i].IID)
	if err != nil || request.HeadPipeline == nil {
		return nil, err
	}
	pipeline := request.HeadPipeline
	if pipeline.SHA == commit {
		return pipeline, nil
	}
	tested, err := checked(g.api.Commits.GetCommit(g.repo.String(), pipeline.SHA, nil, sdk.WithContext(ctx)))
	if err != nil || len(tested.ParentIDs) != 2 || tested.ParentIDs[1] != commit {
		return nil, err
	}
	return pipeline, nil
}

func stateOf(status string, mayFail bool) tracker.CheckState {
	switch {
	case status == "skipped", status == "manual" && mayFail:
		return tracker.CheckSkipped
	case mayFail, status == "success":
		return tracker.CheckPassed
	case status == "canceled":
		return tracker.CheckCancelled
	case status == "failed":
		return tracker.CheckFailed
	}
	return tracker.CheckPending
}

// logMarkup matches colours and the marks of folding sections.
var logMarkup = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|section_(?:start|end):\d+:[^\r\n]*\r`)

// A runner may start each line with its time and stream. A plus after them says that it goes on with the line before.
const stamp = `\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE]`

var logStamps = regexp.MustCompile(`(?m)\n?^` + stamp + `\+|^` + stamp + ` `)

// CheckLog implements tracker.Reviews.
func (g *GitLab) CheckLog(ctx context.Context, check tracker.Check) (string, error) {
	trace, err := checked(g.api.Jobs.GetTraceFile(g.repo.String(), numberOf(check.Job), sdk.WithContext(ctx)))
	if err != nil {
		return "", err
	}
	raw, err := io.ReadAll(trace)
	if err == nil && len(raw) == 0 {
		return "", fmt.Errorf("the log of %s: %w", check.Name, tracker.ErrNotFound)
	}
	var log strings.Builder
	for line := range strings.Lines(logMarkup.ReplaceAllString(logStamps.ReplaceAllString(string(raw), ""), "")) {
		line = strings.TrimRight(line, "\r\n")
		// A terminal shows only what follows the last carriage return, as in a progress bar.
		log.WriteString(line[strings.LastIndexByte(line, '\r')+1:] + "\n")
	}
	return log.String(), err
}
