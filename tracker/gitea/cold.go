package gitea

import (
	"context"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
)

// coldIssues lists the recent tickets, and then the older ones with the label.
// One that is updated in between is left to the next step of the feed.
func (g *Gitea) coldIssues(ctx context.Context, label string, now time.Time) (map[string]*sdk.Issue, error) {
	labels, err := g.labels(ctx)
	if err != nil {
		return nil, err
	}
	edge := now.Add(-tracker.Recent)
	queries := []sdk.ListIssueOption{{Since: edge}}
	spellings := slices.DeleteFunc(namesOf(labels), func(name string) bool { return !strings.EqualFold(name, label) })
	switch {
	case len(spellings) == 0: // Gitea would ignore the filter, and list the whole archive.
	case len(spellings) == 1 && !strings.Contains(label, ","):
		queries = append(queries, sdk.ListIssueOption{Before: edge, Labels: spellings})
	default: // Gitea would look for tickets that have every one of them.
		queries = append(queries, sdk.ListIssueOption{Before: edge})
	}
	issues := map[string]*sdk.Issue{}
	for _, query := range queries {
		query.State = sdk.StateAll
		query.Type = sdk.IssueTypeIssue
		found, _, err := g.issues(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, issue := range found {
			if query.Before.IsZero() || tracker.ContainsFold(namesOf(issue.Labels), label) {
				issues[idOf(issue.Index)] = issue
			}
		}
	}
	return issues, nil
}
