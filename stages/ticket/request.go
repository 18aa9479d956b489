package ticket

import (
	"fmt"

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

// Newest is the comment to answer.
func (r Request) Newest() tracker.Comment { return r.Comments[len(r.Comments)-1] }

// Where says what the request is about, as in "on cart.go:12".
func (r Request) Where() string {
	switch discussion := r.Discussion; {
	case discussion.Path == "":
		return "on the whole change"
	case discussion.Line == 0:
		return "on " + discussion.Path
	default:
		return fmt.Sprintf("on %s:%d", discussion.Path, discussion.Line)
	}
}

func (r Request) String() string {
	return "the comment by " + r.Newest().Author.Login + " " + r.Where()
}
