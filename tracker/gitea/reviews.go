package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/errgroup"

	"threadsmith/tracker"
)

// reviewPrefix starts the id of a review's body, since reviews are numbered apart from comments.
const reviewPrefix = "review-"

// PostReview implements tracker.Reviews.
func (g *Gitea) PostReview(ctx context.Context, id string, review tracker.Review) error {
	options := sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, CommitID: review.Commit, Body: review.Body}
	for _, remark := range review.Remarks {
		// Gitea counts the lines of the old file below zero.
		options.Comments = append(options.Comments, sdk.CreatePullReviewComment{
			Path:       remark.Path,
			Body:       remark.Body,
			NewLineNum: int64(max(remark.Line, 0)),
			OldLineNum: int64(max(-remark.Line, 0)),
		})
	}
	_, err := checked(g.api(ctx).CreatePullReview(g.repo.Owner(), g.repo.Base(), numberOf(id), options))
	return err
}

// Reply implements tracker.Reviews. Gitea's API has no replies, so it is a remark on the same line of the same commit.
func (g *Gitea) Reply(ctx context.Context, id string, in tracker.Discussion, body string) error {
	if in.ID == "" {
		return g.Post(ctx, id, body)
	}
	place := strings.SplitN(in.ID, ":", 3)
	if len(place) != 3 {
		return fmt.Errorf("discussion %q: %w", in.ID, tracker.ErrNotFound)
	}
	commit, line, path := place[0], place[1], place[2]
	remark := tracker.Remark{Path: path, Line: int(numberOf(line)), Body: body}
	return g.PostReview(ctx, id, tracker.Review{Commit: commit, Remarks: []tracker.Remark{remark}})
}

// Feedback implements tracker.Reviews.
func (g *Gitea) Feedback(ctx context.Context, id string) (tracker.Feedback, error) {
	reviewID := func(review *sdk.PullReview) int64 { return review.ID }
	reviews, err := allPages(reviewID, func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return g.api(ctx).ListPullReviews(g.repo.Owner(), g.repo.Base(), numberOf(id), sdk.ListPullReviewsOptions{ListOptions: page})
	})
	if err != nil {
		return tracker.Feedback{}, err
	}
	reviews = slices.DeleteFunc(reviews, func(review *sdk.PullReview) bool { return review.State == sdk.ReviewStatePending })
	var feedback tracker.Feedback
	feedback.Discussions, err = g.discussions(ctx, id, reviews)
	if err != nil {
		return tracker.Feedback{}, err
	}
	feedback.Conversation, err = g.comments(ctx, id)
	if err != nil {
		return tracker.Feedback{}, err
	}
	dismissed, err := g.dismissed(ctx, id, reviews)
	if err != nil {
		return tracker.Feedback{}, err
	}
	var bodies []tracker.Comment
	approved := map[string]bool{}
	for _, review := range slices.Backward(reviews) {
		body := tracker.Comment{
			ID:      reviewPrefix + idOf(review.ID),
			URL:     review.HTMLURL,
			Author:  toAccount(review.Reviewer),
			Body:    review.Body,
			Created: review.Submitted,
		}
		approved[body.Author.ID] = approved[body.Author.ID] || review.State == sdk.ReviewStateApproved
		withdrawn := approved[body.Author.ID] || review.Dismissed && dismissed[review.ID]
		switch {
		case strings.TrimSpace(review.Body) == "":
		case review.State == sdk.ReviewStateRequestChanges && !withdrawn:
			feedback.Requests = append(feedback.Requests, body)
		default:
			bodies = append(bodies, body)
		}
	}
	if err := cmp.Or(g.clearMigratedAuthors(ctx, feedback.Requests), g.clearMigratedAuthors(ctx, bodies)); err != nil {
		return tracker.Feedback{}, err
	}
	for _, body := range slices.Concat(feedback.Requests, bodies) {
		feedback.AddReview(body.ID, body)
	}
	slices.Reverse(feedback.Requests)
	slices.Reverse(bodies)
	feedback.Conversation = append(feedback.Conversation, bodies...)
	// A review's page ends in its number among the comments, which orders those of one second.
	slices.SortStableFunc(feedback.Conversation, func(a, b tracker.Comment) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(commentNumber(a.URL), commentNumber(b.URL)))
	})
	return feedback, nil
}

func commentNumber(page string) int64 {
	_, number, _ := strings.Cut(page, "#issuecomment-")
	return numberOf(number)
}

// dismissed tells which reviews a person dismissed. It reads the timeline,
// since Gitea also calls a request dismissed when its author makes another.
func (g *Gitea) dismissed(ctx context.Context, id string, reviews []*sdk.PullReview) (map[int64]bool, error) {
	if !slices.ContainsFunc(reviews, func(review *sdk.PullReview) bool { return review.Dismissed }) {
		return nil, nil
	}
	timeline, err := g.timeline(ctx, id)
	dismissed := map[int64]bool{}
	for _, e := range timeline {
		if e.Type == "dismiss_review" {
			dismissed[e.Review] = true
		}
	}
	return dismissed, err
}

// discussions groups remarks by the commit under review, the line and the file, since Gitea gives threads no ids.
func (g *Gitea) discussions(ctx context.Context, id string, reviews []*sdk.PullReview) ([]tracker.Discussion, error) {
	remarks := make([][]*sdk.PullReviewComment, len(reviews))
	var group errgroup.Group
	group.SetLimit(4)
	for i, review := range reviews {
		if review.CodeCommentsCount > 0 {
			group.Go(func() (err error) {
				remarks[i], err = checked(g.api(ctx).ListPullReviewComments(g.repo.Owner(), g.repo.Base(), numberOf(id), review.ID))
				if err == nil && len(remarks[i]) < review.CodeCommentsCount {
					return fmt.Errorf("%s gave %d of %d remarks", review.HTMLURL, len(remarks[i]), review.CodeCommentsCount)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var discussions []tracker.Discussion
	positions := map[string]int{}
	for i, review := range reviews {
		for _, c := range remarks[i] {
			place := fmt.Sprintf("%s:%d:%s", review.CommitID, int64(c.LineNum)-int64(c.OldLineNum), c.Path)
			if _, known := positions[place]; !known {
				positions[place] = len(discussions)
				discussions = append(discussions, tracker.Discussion{
					ID:           place,
					Path:         c.Path,
					Line:         int(c.LineNum),
					Commit:       review.CommitID,
					OldSide:      c.OldLineNum > 0,
					OriginalLine: int(max(c.LineNum, c.OldLineNum)),
					Hunk:         c.DiffHunk,
					Review:       reviewPrefix + idOf(review.ID),
				})
			}
			d := &discussions[positions[place]]
			if c.Resolver != nil {
				d.Resolved = true
				d.ResolvedBy = toAccount(c.Resolver)
			}
			comment := &sdk.Comment{
				ID:      c.ID,
				HTMLURL: c.HTMLURL,
				Poster:  c.Reviewer,
				Body:    c.Body,
				Created: c.Created,
				Updated: c.Updated,
			}
			d.Comments = append(d.Comments, toComment(comment))
		}
	}
	for _, d := range discussions {
		if err := g.clearMigratedAuthors(ctx, d.Comments); err != nil {
			return nil, err
		}
		slices.SortFunc(d.Comments, oldestFirst)
	}
	slices.SortFunc(discussions, func(a, b tracker.Discussion) int { return oldestFirst(a.Comments[0], b.Comments[0]) })
	return discussions, nil
}

// RequestReview implements tracker.Reviews.
func (g *Gitea) RequestReview(ctx context.Context, id string, who tracker.Account) error {
	options := sdk.PullReviewRequestOptions{Reviewers: []string{who.Login}}
	return explain(g.api(ctx).CreateReviewRequests(g.repo.Owner(), g.repo.Base(), numberOf(id), options))
}
