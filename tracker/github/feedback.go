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

	// The rest is read for remarks only.
	DiffHunk          string
	OriginalCommit    struct{ OID string }
	PullRequestReview struct{ FullDatabaseID string }
}

const (
	reviewTextFields = commentFields + ` state publishedAt`
	remarkFields     = reviewTextFields + ` diffHunk originalCommit { oid } pullRequestReview { fullDatabaseId }`
	threadFields     = `id path line originalLine originalStartLine diffSide isResolved resolvedBy { __typename login databaseId } `

	// The kinds of reviewText.
	reviewKind = "review"
	remarkKind = "remark"
)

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
	ID, Path                              string
	Line, OriginalLine, OriginalStartLine int
	DiffSide                              string
	IsResolved                            bool
	ResolvedBy                            *actor
	Comments                              page[reviewText]
}

// toDiscussion takes the thread's submitted remarks, of which there is at least one.
func (t reviewThread) toDiscussion(remarks []reviewText) tracker.Discussion {
	first := remarks[0]
	discussion := tracker.Discussion{
		ID:           t.ID,
		Path:         t.Path,
		Line:         t.Line,
		Resolved:     t.IsResolved,
		Commit:       first.OriginalCommit.OID,
		OldSide:      t.DiffSide == "LEFT",
		OriginalLine: t.OriginalLine,
		StartLine:    t.OriginalStartLine,
		Hunk:         first.DiffHunk,
	}
	if review := first.PullRequestReview.FullDatabaseID; review != "" {
		discussion.Review = reviewKind + "-" + review
	}
	if t.IsResolved && t.ResolvedBy != nil {
		discussion.ResolvedBy = t.ResolvedBy.account()
	}
	for _, remark := range remarks {
		discussion.Comments = append(discussion.Comments, remark.toComment(remarkKind))
	}
	return discussion
}

// Feedback implements tracker.Reviews, in one request for up to 100 of each kind.
func (g *GitHub) Feedback(ctx context.Context, id string) (tracker.Feedback, error) {
	var (
		ofThread = connection[reviewText]{on: "PullRequestReviewThread", name: "comments", fields: remarkFields}
		threads  = connection[reviewThread]{on: "PullRequest", name: "reviewThreads", fields: threadFields + ofThread.first()}
		reviews  = connection[reviewText]{on: "PullRequest", name: "reviews", fields: reviewTextFields}
		comments = connection[comment]{on: "PullRequest", name: "comments", fields: commentFields}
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
		if remarks := submitted(said); len(remarks) > 0 {
			feedback.Discussions = append(feedback.Discussions, thread.toDiscussion(remarks))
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
		if strings.TrimSpace(review.Body) == "" {
			continue
		}
		body := review.toComment(reviewKind)
		feedback.AddReview(body.ID, body)
		if review.State == "CHANGES_REQUESTED" && lastApproval[review.Author] <= i {
			feedback.Requests = append(feedback.Requests, body)
		} else {
			feedback.Conversation = append(feedback.Conversation, body)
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
