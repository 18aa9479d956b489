package gitlab

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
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

	var checks []tracker.Check
	named := map[string]bool{}
	slices.SortFunc(statuses, func(a, b *sdk.CommitStatus) int { return b.ID - a.ID })
	for _, s := range statuses {
		if !named[s.Name] {
			named[s.Name] = true
			checks = append(checks, tracker.Check{
				Name:    s.Name,
				State:   stateOf(s.Status, s.AllowFailure),
				URL:     g.jobPage(s),
				Summary: s.Description,
				Job:     strconv.Itoa(s.ID),
			})
		}
	}
	// A pipeline whose definition is broken has no job to fail.
	if pipeline != nil && pipeline.YamlErrors != "" {
		checks = append(checks, tracker.Check{
			Name:    "pipeline",
			State:   tracker.CheckFailed,
			URL:     pipeline.WebURL,
			Summary: pipeline.YamlErrors,
		})
	}
	return checks, nil
}

func (g *GitLab) statuses(ctx context.Context, commit string) ([]*sdk.CommitStatus, error) {
	return allPages(func(page sdk.ListOptions) ([]*sdk.CommitStatus, *sdk.Response, error) {
		return g.api.Commits.GetCommitStatuses(g.project, commit, &sdk.GetCommitStatusesOptions{ListOptions: page}, sdk.WithContext(ctx))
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
	requests, err := checked(g.api.Commits.ListMergeRequestsByCommit(g.project, commit, sdk.WithContext(ctx)))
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
	tested, err := checked(g.api.Commits.GetCommit(g.project, pipeline.SHA, nil, sdk.WithContext(ctx)))
	if err != nil || len(tested.ParentIDs) != 2 || tested.ParentIDs[1] != commit {
		return nil, err
	}
	return pipeline, nil
}

func stateOf(status string, mayFail bool) tracker.CheckState {
	switch {
	case mayFail, status == "success", status == "skipped":
		return tracker.CheckPassed
	case status == "failed", status == "canceled":
		return tracker.CheckFailed
	}
	return tracker.CheckPending
}

// logMarkup matches colours and the marks of folding sections.
var logMarkup = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|section_(?:start|end):\d+:[^\r\n]*\r`)

// CheckLog implements tracker.Reviews.
func (g *GitLab) CheckLog(ctx context.Context, check tracker.Check) (string, error) {
	trace, err := checked(g.api.Jobs.GetTraceFile(g.project, numberOf(check.Job), sdk.WithContext(ctx)))
	if err != nil {
		return "", err
	}
	raw, err := io.ReadAll(trace)
	if err == nil && len(raw) == 0 {
		return "", fmt.Errorf("the log of %s: %w", check.Name, tracker.ErrNotFound)
	}
	var log strings.Builder
	for line := range strings.Lines(logMarkup.ReplaceAllString(string(raw), "")) {
		line = strings.TrimRight(line, "\r\n")
		// A terminal shows only what follows the last carriage return, as in a progress bar.
		log.WriteString(line[strings.LastIndexByte(line, '\r')+1:] + "\n")
	}
	return log.String(), err
}
