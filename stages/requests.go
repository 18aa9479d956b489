package stages

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"threadsmith/markers"
	"threadsmith/tracker"
)

// Request is a review thread, or a request for changes, that waits for the bridge.
type Request struct {
	// Discussion is the zero value for a request for changes.
	Discussion tracker.Discussion
	// Comments are those of approvers, bots and the bridge. The last is the one to answer.
	Comments []tracker.Comment
	// ByApprover is false when only bots have spoken.
	ByApprover bool
}

func (r Request) newest() tracker.Comment { return r.Comments[len(r.Comments)-1] }

// praise is what is not worth an agent's reading.
var praise = regexp.MustCompile(`(?i)^(?:[\s.,!👍👌👏🙏🙌🎉🚀✅💯❤🔥😊🙂\x{1F3FB}-\x{1F3FF}\x{FE0F}]|:(?:\+1|thumbsup|tada|rocket|heart|clap|100|smile):|\+1|\b(?:lgtm|looks good(?: to me)?|(?:very )?(?:nice|good|great)(?: one| work| job| catch)?|thanks|thank you|perfect|neat|love it)\b)*$`)

func (r *Reader) requests(ctx context.Context, pull string, seen []string) ([]Request, error) {
	feedback, err := r.Host.Feedback(ctx, pull)
	if err != nil {
		return nil, err
	}
	settled := map[string]bool{}
	for _, id := range seen {
		settled[id] = true
	}
	var requests []Request
	for _, discussion := range feedback.Discussions {
		if discussion.Resolved {
			continue
		}
		comments, err := r.heard(ctx, discussion.Comments, settled)
		if err != nil {
			return nil, err
		}
		comments = upToOpen(comments, settled)
		if len(comments) > 0 {
			requests = append(requests, r.request(ctx, discussion, comments))
		}
	}
	if len(feedback.Requests) == 0 {
		return requests, nil
	}
	replies := slices.DeleteFunc(feedback.Conversation, func(c tracker.Comment) bool { return recordOf(c) == nil })
	if _, err := r.heard(ctx, replies, settled); err != nil {
		return nil, err
	}
	asked, err := r.heard(ctx, feedback.Requests, settled)
	for _, comment := range asked {
		if comments := upToOpen([]tracker.Comment{comment}, settled); len(comments) > 0 {
			requests = append(requests, r.request(ctx, tracker.Discussion{}, comments))
		}
	}
	return requests, err
}

func (r *Reader) request(ctx context.Context, in tracker.Discussion, heard []tracker.Comment) Request {
	return Request{in, heard, slices.ContainsFunc(heard, func(comment tracker.Comment) bool {
		role, _ := r.onPull.of(ctx, comment.Author) // It is known already.
		return role.Approver && recordOf(comment) == nil
	})}
}

// heard drops the comments of strangers, and notes which ones the bridge's replies have read.
func (r *Reader) heard(ctx context.Context, comments []tracker.Comment, settled map[string]bool) ([]tracker.Comment, error) {
	var kept []tracker.Comment
	for _, comment := range comments {
		role, err := r.onPull.of(ctx, comment.Author)
		if err != nil {
			return nil, err
		}
		record := recordOf(comment)
		if record != nil && role.Trusted() {
			settled[record.Read] = true
		}
		if comment.Audience == "" && (role.Approver || role.Bot || role.Self && record != nil) {
			kept = append(kept, comment)
		}
	}
	return kept, nil
}

// upToOpen returns the comments up to the newest that asks something of the bridge, or none.
func upToOpen(comments []tracker.Comment, settled map[string]bool) []tracker.Comment {
	for i, comment := range slices.Backward(comments) {
		if settled[comment.ID] {
			break
		}
		if text, err := markers.Visible(comment.Body); err == nil && recordOf(comment) == nil && !praise.MatchString(text) {
			return comments[:i+1]
		}
	}
	return nil
}

// recordOf returns the record of a comment by a bridge, or nil.
func recordOf(comment tracker.Comment) *markers.Record {
	const tail = 2 << 10
	if !strings.Contains(comment.Body[max(len(comment.Body)-tail, 0):], "`threadsmith ") {
		return nil
	}
	if _, err := markers.Visible(comment.Body); err != nil {
		return nil
	}
	return markers.Parse(comment.Body).Record
}
