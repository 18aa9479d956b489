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
	// fewThreads is the number of threads up to which they are always read one by one.
	fewThreads = 10
	// commentsPerReply is about how many comments one reply should hold.
	commentsPerReply = 2000
)

// addThreads adds the issues to changes as tickets. Where that is cheaper, it
// takes their threads from a list of all the repository's comments, of which there are total,
// and then returns the ledger of that list.
func (g *Gitea) addThreads(
	ctx context.Context, changes *tracker.Changes, issues map[string]*sdk.Issue, total int,
) (listed ledger, err error) {
	threads := map[string][]tracker.Comment{}
	for id, issue := range issues {
		if issue.Comments > 0 {
			threads[id] = nil
		}
	}
	if len(threads) > max(fewThreads, total/requestCost) {
		listed, err = g.fillThreads(ctx, threads, total)
		if err != nil {
			return nil, err
		}
	}
	var rest []string
	for id, issue := range issues {
		if len(threads[id]) != issue.Comments {
			rest = append(rest, id)
			continue
		}
		slices.SortFunc(threads[id], oldestFirst)
		ticket, err := g.toTicketWithAuthor(ctx, issue, threads[id])
		if err != nil {
			return nil, err
		}
		if err := g.clearMigratedAuthors(ctx, ticket.Comments); err != nil {
			return nil, err
		}
		changes.Tickets = append(changes.Tickets, ticket)
	}
	changes.ReadEach(ctx, rest, func(ctx context.Context, id string) (tracker.Ticket, error) {
		comments, err := g.comments(ctx, id)
		if err != nil {
			return tracker.Ticket{}, g.orNotFound(ctx, id, err)
		}
		return g.toTicketWithAuthor(ctx, issues[id], comments)
	})
	return listed, nil
}

// fillThreads reads all the repository's comments, and keeps those of the tickets in threads.
// It asks for spans of time, since a page holds only 50 comments and a span any number.
func (g *Gitea) fillThreads(ctx context.Context, threads map[string][]tracker.Comment, total int) (ledger, error) {
	var entries []datedEntry
	var from time.Time
	for position := commentsPerReply; ; position += commentsPerReply {
		var until time.Time
		if position < total {
			// A page of one comment tells the time at which this span should end.
			options := sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{Page: position, PageSize: 1}}
			edge, err := checked(g.api(ctx).ListRepoIssueComments(g.repo.Owner(), g.repo.Base(), options))
			if err != nil {
				return nil, err
			}
			if len(edge) == 0 || edge[0].Created.Before(from) {
				continue
			}
			until = edge[0].Created
		}
		comments, err := g.commentsBetween(ctx, from, until)
		for _, c := range comments {
			entries = append(entries, entryOf(c))
			id := path.Base(c.IssueURL)
			if thread, wanted := threads[id]; wanted {
				threads[id] = append(thread, toComment(c))
			}
		}
		if err != nil || until.IsZero() {
			return ledgerOf(entries), err
		}
		from = until.Add(time.Second)
	}
}

// commentsBetween lists the comments that last changed between two times. Both ends count, and a zero one is open.
// Its callers compare it with other counts, which shows when it is short.
func (g *Gitea) commentsBetween(ctx context.Context, from, until time.Time) ([]*sdk.Comment, error) {
	options := sdk.ListIssueCommentOptions{ListOptions: unpaged, Since: from, Before: until}
	return checked(g.api(ctx).ListRepoIssueComments(g.repo.Owner(), g.repo.Base(), options))
}

func (g *Gitea) countComments(ctx context.Context, until time.Time) (count int, now time.Time, err error) {
	options := sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{PageSize: 1}, Before: until}
	_, resp, err := g.api(ctx).ListRepoIssueComments(g.repo.Owner(), g.repo.Base(), options)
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
