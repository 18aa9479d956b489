package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/errgroup"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Traits implements tracker.Tracker. Gitea stores more, but nobody reads more.
func (g *Gitea) Traits() tracker.Traits {
	return tracker.Traits{Fits: tracker.UpTo(65535), Folds: true}
}

// TicketID implements tracker.Tracker.
func (g *Gitea) TicketID(ref string) (string, bool) { return g.repo.TicketID(ref, g.url) }

// Ticket implements tracker.Tracker.
func (g *Gitea) Ticket(ctx context.Context, id string) (tracker.Ticket, error) {
	var (
		comments []tracker.Comment
		both     errgroup.Group
	)
	both.Go(func() (err error) {
		comments, err = g.comments(ctx, id)
		return err
	})
	issue, err := checked(g.api(ctx).GetIssue(g.repo.Owner(), g.repo.Base(), numberOf(id)))
	commentsErr := both.Wait()
	switch {
	case err != nil:
		return tracker.Ticket{}, err
	case issue.PullRequest != nil:
		return tracker.Ticket{}, fmt.Errorf("#%s is a pull request, so a ticket of that number was %w", id, tracker.ErrNotFound)
	case commentsErr != nil:
		return tracker.Ticket{}, commentsErr
	}
	return g.toTicketWithAuthor(ctx, issue, comments)
}

func (g *Gitea) comments(ctx context.Context, id string) ([]tracker.Comment, error) {
	listed, err := readUnpaged(func() ([]*sdk.Comment, *sdk.Response, error) {
		return g.api(ctx).ListIssueComments(g.repo.Owner(), g.repo.Base(), numberOf(id), sdk.ListIssueCommentOptions{ListOptions: unpaged})
	})
	if err != nil {
		return nil, err
	}
	var comments []tracker.Comment
	for _, c := range listed {
		comments = append(comments, toComment(c))
	}
	return comments, g.clearMigratedAuthors(ctx, comments)
}

func toComment(c *sdk.Comment) tracker.Comment {
	comment := tracker.Comment{ID: idOf(c.ID), URL: c.HTMLURL, Author: toAccount(c.Poster), Body: c.Body, Created: c.Created}
	if c.Updated.After(c.Created) {
		comment.Edited = c.Updated
	}
	return comment
}

// oldestFirst is Gitea's own order: by time, then by number.
func oldestFirst(a, b tracker.Comment) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(numberOf(a.ID), numberOf(b.ID)))
}

func toTicket(issue *sdk.Issue, comments []tracker.Comment) tracker.Ticket {
	return tracker.Ticket{
		Draft:    tracker.Draft{Title: issue.Title, Description: issue.Body, Labels: namesOf(issue.Labels)},
		ID:       idOf(issue.Index),
		URL:      issue.HTMLURL,
		Author:   toAccount(issue.Poster),
		Closed:   issue.State == sdk.StateClosed,
		Comments: comments,
	}
}

// Create implements tracker.Tracker.
func (g *Gitea) Create(ctx context.Context, draft tracker.Draft) (tracker.Ticket, error) {
	labels, err := g.ensureLabels(ctx, draft.Labels, tracker.StyleOf)
	if err != nil {
		return tracker.Ticket{}, err
	}
	options := sdk.CreateIssueOption{Title: draft.Title, Body: draft.Description, Labels: labels}
	issue, err := checked(g.api(ctx).CreateIssue(g.repo.Owner(), g.repo.Base(), options))
	if err != nil {
		return tracker.Ticket{}, err
	}
	return toTicket(issue, nil), nil
}

// Post implements tracker.Tracker.
func (g *Gitea) Post(ctx context.Context, id, body string) error {
	_, err := checked(g.api(ctx).CreateIssueComment(g.repo.Owner(), g.repo.Base(), numberOf(id), sdk.CreateIssueCommentOption{Body: body}))
	return g.orNotFound(ctx, id, err)
}

// orNotFound returns tracker.ErrNotFound in place of the server error that Gitea gives for the comments of a ticket that does not exist.
func (g *Gitea) orNotFound(ctx context.Context, id string, err error) error {
	if httpapi.HasStatus(err, http.StatusInternalServerError) {
		if _, absent := checked(g.api(ctx).GetIssue(g.repo.Owner(), g.repo.Base(), numberOf(id))); errors.Is(absent, tracker.ErrNotFound) {
			return absent
		}
	}
	return err
}

// Move implements tracker.Tracker. Closing a closed ticket leaves no trace.
func (g *Gitea) Move(ctx context.Context, id, status string) error {
	if !strings.EqualFold(status, tracker.Closed) {
		return fmt.Errorf("gitea has no status %q: the only one is %s", status, tracker.Closed)
	}
	_, err := checked(g.api(ctx).EditIssue(g.repo.Owner(), g.repo.Base(), numberOf(id), sdk.EditIssueOption{State: new(sdk.StateClosed)}))
	return err
}
