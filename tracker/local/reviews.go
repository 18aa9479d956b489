package local

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"threadsmith/tracker"
)

// Checks implements tracker.Reviews. A folder has no CI.
func (r *Repository) Checks(context.Context, string) ([]tracker.Check, error) { return nil, nil }

// CheckLog implements tracker.Reviews.
func (r *Repository) CheckLog(_ context.Context, check tracker.Check) (string, error) {
	return "", fmt.Errorf("log of %s: %w", check.Name, tracker.ErrNotFound)
}

// Rerun implements tracker.Reviews.
func (r *Repository) Rerun(_ context.Context, check tracker.Check) error {
	return fmt.Errorf("rerunning %s: %w", check.Name, tracker.ErrUnsupported)
}

// placeLine opens a comment on one line of a file.
var placeLine = regexp.MustCompile(`\AOn (\S.*):(\d{1,9}):?[ \t]*\n+`)

// withPlace starts a comment with the line that placeLine matches.
func withPlace(place, body string) string {
	return "On " + strings.ReplaceAll(place, "\n", " ") + "\n\n" + body
}

// Feedback implements tracker.Reviews. Comments on one line form a
// discussion. Any other comment by a person is a request for changes.
func (r *Repository) Feedback(_ context.Context, id string) (tracker.Feedback, error) {
	file, err := r.load(id)
	if err != nil {
		return tracker.Feedback{}, err
	}
	var feedback tracker.Feedback
	positions := map[string]int{}
	for _, c := range file.comments {
		switch place := placeLine.FindStringSubmatch(c.Body); {
		case place != nil:
			key := place[1] + ":" + place[2]
			if _, known := positions[key]; !known {
				line, _ := strconv.Atoi(place[2])
				positions[key] = len(feedback.Discussions)
				feedback.Discussions = append(feedback.Discussions, tracker.Discussion{
					ID: key, Path: place[1], Line: line, OriginalLine: line,
				})
			}
			c.Body = c.Body[len(place[0]):]
			discussion := &feedback.Discussions[positions[key]]
			discussion.Comments = append(discussion.Comments, c)
		case c.Author.App:
			feedback.Conversation = append(feedback.Conversation, c)
		case c.Body != "":
			feedback.Requests = append(feedback.Requests, c)
		}
	}
	return feedback, nil
}

// PostReview implements tracker.Reviews.
func (r *Repository) PostReview(_ context.Context, id string, review tracker.Review) error {
	return r.update(id, func(file *pullFile) {
		for _, remark := range review.Remarks {
			file.add(r.self, withPlace(fmt.Sprint(remark.Path, ":", remark.Line), remark.Body))
		}
		file.add(r.self, review.Body)
	})
}

// Reply implements tracker.Reviews.
func (r *Repository) Reply(_ context.Context, id string, in tracker.Discussion, body string) error {
	if in.ID != "" {
		body = withPlace(in.ID, body)
	}
	return r.update(id, func(file *pullFile) { file.add(r.self, body) })
}

// Resolve implements tracker.Reviews. A file has no mark for it.
func (r *Repository) Resolve(_ context.Context, _ string, in tracker.Discussion) error {
	return fmt.Errorf("resolving the discussion on %s: %w", in.ID, tracker.ErrUnsupported)
}

// RequestReview implements tracker.Reviews. A file reaches nobody.
func (r *Repository) RequestReview(_ context.Context, _ string, who tracker.Account) error {
	return fmt.Errorf("asking %s for a review: %w", who.Login, tracker.ErrUnsupported)
}

// MarkReady implements tracker.Reviews.
func (r *Repository) MarkReady(_ context.Context, id string) error {
	return r.update(id, func(file *pullFile) { file.Draft = false })
}
