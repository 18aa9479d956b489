package github

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

func commentNumber(id string) (int64, error) {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not the number of a comment: %w", id, tracker.ErrNotFound)
	}
	return number, nil
}

// Edit implements tracker.Tracker. GitHub notifies only those whom the new text mentions for the first time.
func (g *GitHub) Edit(ctx context.Context, _, comment, body string) error {
	number, err := commentNumber(comment)
	if err != nil {
		return err
	}
	_, err = checked(g.rest.Issues.EditComment(ctx, g.repo.Owner(), g.repo.Base(), number, &sdk.IssueComment{Body: &body}))
	return err
}

// React implements tracker.Reactor.
func (g *GitHub) React(ctx context.Context, _, comment string) error {
	number, err := commentNumber(comment)
	if err != nil {
		return err
	}
	_, err = checked(g.rest.Reactions.CreateIssueCommentReaction(ctx, g.repo.Owner(), g.repo.Base(), number, tracker.Eyes))
	return err
}

// ReactOnPull implements tracker.PullReactor.
func (g *GitHub) ReactOnPull(ctx context.Context, pull, comment string) error {
	kind, id, hasKind := strings.Cut(comment, "-")
	if !hasKind {
		return g.React(ctx, pull, comment)
	}
	number, err := commentNumber(id)
	if err != nil {
		return err
	}
	if kind == reviewKind {
		return g.reactOnReview(ctx, pull, number)
	}
	_, err = checked(g.rest.Reactions.CreatePullRequestCommentReaction(ctx, g.repo.Owner(), g.repo.Base(), number, tracker.Eyes))
	return err
}

// reactOnReview uses GraphQL, since REST has no reactions for reviews.
func (g *GitHub) reactOnReview(ctx context.Context, pull string, id int64) error {
	number, err := numberOf(pull)
	if err != nil {
		return err
	}
	review, err := checked(g.rest.PullRequests.GetReview(ctx, g.repo.Owner(), g.repo.Base(), number, id))
	if err != nil {
		return err
	}
	const mutation = `mutation($id: ID!) { addReaction(input: {subjectId: $id, content: EYES}) { clientMutationId } }`
	return g.graph.Mutate(ctx, mutation, httpapi.Variables{"id": review.GetNodeID()}, nil)
}

// Resolve implements tracker.Reviews.
func (g *GitHub) Resolve(ctx context.Context, _ string, in tracker.Discussion) error {
	const mutation = `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }`
	return g.graph.Mutate(ctx, mutation, httpapi.Variables{"id": in.ID}, nil)
}
