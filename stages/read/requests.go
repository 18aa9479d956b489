package read

import (
	"context"
	"regexp"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// praise matches a comment that is made of nothing but thanks and applause, which is not worth an agent's reading.
var praise = regexp.MustCompile(`(?i)^(?:[\s.,!👍👌👏🙏🙌🎉🚀✅💯❤🔥😊🙂\x{1F3FB}-\x{1F3FF}\x{FE0F}]` +
	`|:(?:\+1|thumbsup|tada|rocket|heart|clap|100|smile):|\+1` +
	`|\b(?:lgtm|looks good(?: to me)?|(?:very )?(?:nice|good|great)(?: one| work| job| catch)?` +
	`|thanks|thank you|perfect|neat|love it)\b)*$`)

// requestFinder goes through what was said on one pull request.
type requestFinder struct {
	roles *roles
	// settled holds the comments that a reply has read, or that were found to need none.
	settled map[string]bool
	// byApprover holds the comments that an approver wrote, and not a bridge with an approver's account.
	byApprover map[string]bool
}

// requests lists the discussions and the requests for changes that wait for the bridge.
func (r *Reader) requests(ctx context.Context, feedback tracker.Feedback, seen []string) ([]ticket.Request, error) {
	finder := requestFinder{roles: r.onPull, settled: map[string]bool{}, byApprover: map[string]bool{}}
	for _, id := range seen {
		finder.settled[id] = true
	}
	var requests []ticket.Request
	for _, discussion := range feedback.Discussions {
		if discussion.Resolved {
			continue
		}
		comments, err := finder.trusted(ctx, discussion.Comments)
		if err != nil {
			return nil, err
		}
		requests = finder.appendOpen(requests, discussion, comments)
	}
	if len(feedback.Requests) == 0 {
		return requests, nil
	}
	// The replies to a request for changes are in the pull request's conversation.
	replies := lists.Keep(feedback.Conversation, func(c tracker.Comment) bool { return markers.RecordOf(c) != nil })
	if _, err := finder.trusted(ctx, replies); err != nil {
		return nil, err
	}
	asked, err := finder.trusted(ctx, feedback.Requests)
	for _, comment := range asked {
		requests = finder.appendOpen(requests, tracker.Discussion{}, []tracker.Comment{comment})
	}
	return requests, err
}

// trusted drops the comments of strangers, and notes which ones the bridge's replies have read.
func (f requestFinder) trusted(ctx context.Context, comments []tracker.Comment) ([]tracker.Comment, error) {
	var kept []tracker.Comment
	for _, comment := range comments {
		role, err := f.roles.of(ctx, comment.Author)
		if err != nil {
			return nil, err
		}
		record := markers.RecordOf(comment)
		if record != nil && role.Trusted() {
			f.settled[record.Read] = true
		}
		f.byApprover[comment.ID] = role.Approver && record == nil
		if comment.Audience == "" && (role.Approver || role.Bot || role.Self && record != nil) {
			kept = append(kept, comment)
		}
	}
	return kept, nil
}

// appendOpen adds a request with the comments up to the newest that asks something of the bridge, if one does.
func (f requestFinder) appendOpen(requests []ticket.Request, in tracker.Discussion, comments []tracker.Comment) []ticket.Request {
	for i, comment := range slices.Backward(comments) {
		if f.settled[comment.ID] {
			break
		}
		if text, err := markers.Visible(comment.Body); err != nil || markers.RecordOf(comment) != nil || praise.MatchString(text) {
			continue
		}
		request := ticket.Request{Discussion: in, Comments: comments[:i+1]}
		request.ByApprover = slices.ContainsFunc(request.Comments, func(c tracker.Comment) bool { return f.byApprover[c.ID] })
		return append(requests, request)
	}
	return requests
}
