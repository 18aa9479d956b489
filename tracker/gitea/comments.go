package gitea

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
)

// Edit implements tracker.Tracker. Gitea mails nobody about an edit.
func (g *Gitea) Edit(ctx context.Context, _, comment, body string) error {
	options := sdk.EditIssueCommentOption{Body: body}
	_, err := checked(g.api(ctx).EditIssueComment(g.repo.Owner(), g.repo.Base(), numberOf(comment), options))
	return err
}

// React implements tracker.Reactor.
func (g *Gitea) React(ctx context.Context, _, comment string) error {
	_, err := checked(g.api(ctx).PostIssueCommentReaction(g.repo.Owner(), g.repo.Base(), numberOf(comment), tracker.Eyes))
	return err
}

// ReactOnPull implements tracker.PullReactor. A review's body is a comment too, whose number only its page tells.
func (g *Gitea) ReactOnPull(ctx context.Context, pull, comment string) error {
	if id, isReview := strings.CutPrefix(comment, reviewPrefix); isReview {
		review, err := checked(g.api(ctx).GetPullReview(g.repo.Owner(), g.repo.Base(), numberOf(pull), numberOf(id)))
		if err != nil {
			return err
		}
		comment = idOf(commentNumber(review.HTMLURL))
	}
	return g.React(ctx, pull, comment)
}

// Resolve implements tracker.Reviews. Gitea has the API from version 1.26.
func (g *Gitea) Resolve(ctx context.Context, _ string, in tracker.Discussion) error {
	if len(in.Comments) == 0 {
		return fmt.Errorf("discussion %q: %w", in.ID, tracker.ErrNotFound)
	}
	resp, err := g.api(ctx).ResolvePullReviewComment(g.repo.Owner(), g.repo.Base(), numberOf(in.Comments[0].ID))
	return orUnsupported(resp, err)
}

// orUnsupported explains the result of a call that older servers do not have.
func orUnsupported(resp *sdk.Response, err error) error {
	err = explain(resp, err)
	if err != nil && resp != nil && (resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusMethodNotAllowed) {
		return fmt.Errorf("%w before Gitea 1.26", tracker.ErrUnsupported)
	}
	return err
}
