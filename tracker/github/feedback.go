package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// reviewText is the body of a review, or a comment in one. Its writer sees it while it is still pending.
type reviewText struct {
	comment
	State       string
	PublishedAt time.Time
}

const reviewTextFields = commentFields + ` state publishedAt`

// toComment puts the kind before the id, since each kind of comment is numbered by itself.
func (s reviewText) toComment(kind string) tracker.Comment {
	c := s.comment.toComment()
	c.ID = kind + "-" + c.ID
	c.Created = cmp.Or(s.PublishedAt, c.Created)
	if c.Edited.Before(c.Created) {
		c.Edited = time.Time{} // Nobody else saw the draft.
	}
	return c
}

type reviewThread struct {
	ID, Path   string
	Line       int
	IsResolved bool
	Comments   page[reviewText]
}

// Feedback implements tracker.Reviews, in one request for up to 100 of each kind.
func (g *GitHub) Feedback(ctx context.Context, id string) (tracker.Feedback, error) {
	var (
		ofThread = connection[reviewText]{"PullRequestReviewThread", "comments", reviewTextFields}
		threads  = connection[reviewThread]{"PullRequest", "reviewThreads", `id path line isResolved ` + ofThread.first()}
		reviews  = connection[reviewText]{"PullRequest", "reviews", reviewTextFields}
		comments = connection[comment]{"PullRequest", "comments", commentFields}
	)
	pull, err := queryByNumber[struct {
		ID            string
		ReviewThreads page[reviewThread]
		Reviews       page[reviewText]
		Comments      page[comment]
	}](ctx, g, "pullRequest", id, `id `+threads.first()+reviews.first()+comments.first())
	if err != nil {
		return tracker.Feedback{}, err
	}
	allThreads, threadsErr := threads.readAll(ctx, g, pull.ID, pull.ReviewThreads)
	allReviews, reviewsErr := reviews.readAll(ctx, g, pull.ID, pull.Reviews)
	allComments, commentsErr := comments.readAll(ctx, g, pull.ID, pull.Comments)
	if err := cmp.Or(threadsErr, reviewsErr, commentsErr); err != nil {
		return tracker.Feedback{}, err
	}
	feedback := toFeedback(allReviews, allComments)
	for _, thread := range allThreads {
		said, err := ofThread.readAll(ctx, g, thread.ID, thread.Comments)
		if err != nil {
			return tracker.Feedback{}, err
		}
		discussion := tracker.Discussion{ID: thread.ID, Path: thread.Path, Line: thread.Line, Resolved: thread.IsResolved}
		for _, s := range submitted(said) {
			discussion.Comments = append(discussion.Comments, s.toComment("remark"))
		}
		if len(discussion.Comments) > 0 {
			feedback.Discussions = append(feedback.Discussions, discussion)
		}
	}
	slices.SortStableFunc(feedback.Discussions, func(a, b tracker.Discussion) int { return byAge(a.Comments[0], b.Comments[0]) })
	return feedback, nil
}

// submitted leaves out what is pending, and orders the rest as others came to see it.
func submitted(texts []reviewText) []reviewText {
	texts = slices.DeleteFunc(texts, func(s reviewText) bool { return s.State == "PENDING" })
	slices.SortStableFunc(texts, func(a, b reviewText) int { return byAge(a.toComment(""), b.toComment("")) })
	return texts
}

func byAge(a, b tracker.Comment) int { return a.Created.Compare(b.Created) }

// toFeedback separates the requests for changes that still stand from the rest of the conversation.
func toFeedback(reviews []reviewText, comments []comment) (feedback tracker.Feedback) {
	reviews = submitted(reviews)
	lastApproval := map[actor]int{}
	for i, review := range reviews {
		if review.State == "APPROVED" {
			lastApproval[review.Author] = i
		}
	}
	for i, review := range reviews {
		switch {
		case strings.TrimSpace(review.Body) == "":
		case review.State == "CHANGES_REQUESTED" && lastApproval[review.Author] <= i:
			feedback.Requests = append(feedback.Requests, review.toComment("review"))
		default:
			feedback.Conversation = append(feedback.Conversation, review.toComment("review"))
		}
	}
	for _, c := range comments {
		feedback.Conversation = append(feedback.Conversation, c.toComment())
	}
	slices.SortStableFunc(feedback.Conversation, byAge)
	return feedback
}

// Reply implements tracker.Reviews.
func (g *GitHub) Reply(ctx context.Context, id string, in tracker.Discussion, body string) error {
	if in.ID == "" {
		return g.Post(ctx, id, body)
	}
	const mutation = `mutation($thread: ID!, $body: String!) {
		reply: addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $thread, body: $body}) { comment { state } } }`
	var data struct{ Reply struct{ Comment reviewText } }
	if err := g.graph.Mutate(ctx, mutation, httpapi.Variables{"thread": in.ID, "body": body}, &data); err != nil {
		return err
	}
	if data.Reply.Comment.State == "PENDING" {
		const advice = "submit or discard that review"
		return fmt.Errorf("the reply is hidden in a review that this token's account has begun on #%s: %s", id, advice)
	}
	return nil
}
