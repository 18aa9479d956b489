package gitea

import (
	"context"
	"path"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

const (
	// requestCost is about how many comments Gitea lists in the time that one more request takes.
	requestCost = 100
	// fewThreads is as many as are always read one by one.
	fewThreads = 10
	// window is about how many comments one reply should hold.
	window = 2000
)

// addThreads adds the issues to changes as tickets. Where that is cheaper, it
// takes their threads from a list of all the repository's comments, of which there are total.
func (g *Gitea) addThreads(ctx context.Context, changes *tracker.Changes, issues map[string]*sdk.Issue, total int) error {
	threads := map[string][]tracker.Comment{}
	for id, issue := range issues {
		if issue.Comments > 0 {
			threads[id] = nil
		}
	}
	if len(threads) > max(fewThreads, total/requestCost) {
		if err := g.fillThreads(ctx, threads, total); err != nil {
			return err
		}
	}
	var rest []string
	for id, issue := range issues {
		if len(threads[id]) != issue.Comments {
			rest = append(rest, id)
			continue
		}
		slices.SortFunc(threads[id], oldestFirst)
		ticket, err := g.credited(ctx, issue, threads[id])
		if err != nil {
			return err
		}
		if err := g.disownMigrated(ctx, ticket.Comments); err != nil {
			return err
		}
		changes.Tickets = append(changes.Tickets, ticket)
	}
	changes.ReadEach(ctx, rest, func(ctx context.Context, id string) (tracker.Ticket, error) {
		comments, err := g.comments(ctx, id)
		if err != nil {
			return tracker.Ticket{}, g.orAbsent(ctx, id, err)
		}
		return g.credited(ctx, issues[id], comments)
	})
	return nil
}

// fillThreads goes by spans of time, since a page holds 50 comments and a span any number.
func (g *Gitea) fillThreads(ctx context.Context, threads map[string][]tracker.Comment, total int) error {
	var from time.Time
	for position := window; ; position += window {
		var until time.Time
		if position < total {
			edge, err := checked(g.api(ctx).ListRepoIssueComments(g.owner, g.name, sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{Page: position, PageSize: 1}}))
			if err != nil {
				return err
			}
			if len(edge) == 0 || edge[0].Created.Before(from) {
				continue
			}
			until = edge[0].Created
		}
		comments, err := g.commentsBetween(ctx, from, until)
		for _, c := range comments {
			id := path.Base(c.IssueURL)
			if thread, wanted := threads[id]; wanted {
				threads[id] = append(thread, toComment(c))
			}
		}
		if err != nil || until.IsZero() {
			return err
		}
		from = until.Add(time.Second)
	}
}

// commentsBetween goes by the time of the last change. Both ends count, and a zero one is open.
// Its callers compare it with other counts, which shows when it is short.
func (g *Gitea) commentsBetween(ctx context.Context, from, until time.Time) ([]*sdk.Comment, error) {
	return checked(g.api(ctx).ListRepoIssueComments(g.owner, g.name, sdk.ListIssueCommentOptions{ListOptions: unpaged, Since: from, Before: until}))
}

func (g *Gitea) countComments(ctx context.Context, until time.Time) (count int, now time.Time, err error) {
	_, resp, err := g.api(ctx).ListRepoIssueComments(g.owner, g.name, sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{PageSize: 1}, Before: until})
	if err != nil {
		return 0, now, explain(resp, err)
	}
	count, err = totalOf(resp)
	if err != nil {
		return 0, now, err
	}
	now, err = httpapi.ServerTime(resp.Response)
	return count, now, err
}
