package github

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// statement is a review or a comment in one. Its writer sees it while it is still pending.
type statement struct {
	comment
	State       string
	PublishedAt time.Time
}

const statementFields = commentFields + ` state publishedAt`

// neutral prefixes the id, since each kind of comment is numbered by itself.
func (s statement) neutral(kind string) tracker.Comment {
	c := s.comment.neutral()
	c.ID, c.Created = kind+"-"+c.ID, cmp.Or(s.PublishedAt, c.Created)
	if c.Edited.Before(c.Created) {
		c.Edited = time.Time{} // Nobody else saw the draft.
	}
	return c
}

type reviewThread struct {
	ID, Path   string
	Line       int
	IsResolved bool
	Comments   page[statement]
}

// Feedback implements tracker.Reviews, in one request for up to 100 of each kind.
func (g *GitHub) Feedback(ctx context.Context, id string) (tracker.Feedback, error) {
	var (
		ofThread = connection[statement]{"PullRequestReviewThread", "comments", statementFields}
		threads  = connection[reviewThread]{"PullRequest", "reviewThreads", `id path line isResolved ` + ofThread.first()}
		reviews  = connection[statement]{"PullRequest", "reviews", statementFields}
		comments = connection[comment]{"PullRequest", "comments", commentFields}
	)
	pull, err := numbered[struct {
		ID            string
		ReviewThreads page[reviewThread]
		Reviews       page[statement]
		Comments      page[comment]
	}](ctx, g, "pullRequest", id, `id `+threads.first()+reviews.first()+comments.first())
	if err != nil {
		return tracker.Feedback{}, err
	}
	allThreads, threadsErr := threads.whole(ctx, g, pull.ID, pull.ReviewThreads)
	allReviews, reviewsErr := reviews.whole(ctx, g, pull.ID, pull.Reviews)
	allComments, commentsErr := comments.whole(ctx, g, pull.ID, pull.Comments)
	if err := cmp.Or(threadsErr, reviewsErr, commentsErr); err != nil {
		return tracker.Feedback{}, err
	}
	feedback := sortOut(allReviews, allComments)
	for _, thread := range allThreads {
		said, err := ofThread.whole(ctx, g, thread.ID, thread.Comments)
		if err != nil {
			return tracker.Feedback{}, err
		}
		discussion := tracker.Discussion{ID: thread.ID, Path: thread.Path, Line: thread.Line, Resolved: thread.IsResolved}
		for _, s := range submitted(said) {
			discussion.Comments = append(discussion.Comments, s.neutral("remark"))
		}
		if len(discussion.Comments) > 0 {
			feedback.Discussions = append(feedback.Discussions, discussion)
		}
	}
	slices.SortStableFunc(feedback.Discussions, func(a, b tracker.Discussion) int { return byAge(a.Comments[0], b.Comments[0]) })
	return feedback, nil
}

// submitted leaves out what is pending, and orders the rest as others came to see it.
func submitted(statements []statement) []statement {
	statements = slices.DeleteFunc(statements, func(s statement) bool { return s.State == "PENDING" })
	slices.SortStableFunc(statements, func(a, b statement) int { return byAge(a.neutral(""), b.neutral("")) })
	return statements
}

func byAge(a, b tracker.Comment) int { return a.Created.Compare(b.Created) }

func sortOut(reviews []statement, comments []comment) (feedback tracker.Feedback) {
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
			feedback.Requests = append(feedback.Requests, review.neutral("review"))
		default:
			feedback.Conversation = append(feedback.Conversation, review.neutral("review"))
		}
	}
	for _, c := range comments {
		feedback.Conversation = append(feedback.Conversation, c.neutral())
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
	var data struct{ Reply struct{ Comment statement } }
	if err := g.graph.Mutate(ctx, mutation, httpapi.Variables{"thread": in.ID, "body": body}, &data); err != nil {
		return err
	}
	if data.Reply.Comment.State == "PENDING" {
		return errors.New("the reply is hidden in a review that this token's account has begun on #" + id + ": submit or discard that review")
	}
	return nil
}
