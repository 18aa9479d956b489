package ticket

import (
	"cmp"
	"fmt"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/tracker"
)

// Request is something that was said about a pull request, and waits for the bridge.
type Request struct {
	// Discussion is the zero value for a review's body or a plain comment. OnTicket is set for a comment on the ticket.
	Discussion tracker.Discussion
	OnTicket   bool
	// Comments are those of approvers, bots and the bridge. The last is the one to answer.
	Comments []tracker.Comment
	// Joined counts those just before the last that were made together with it, and share its answer.
	Joined int
	// ByApprover is false when only bots have spoken.
	ByApprover bool
	// Review holds the body and the other remarks of the review that it came with.
	Review []Remark
	// Deferred is set once a reply has said why it must wait. Wants names the locks that it waits for, if that is why.
	Deferred bool
	Wants    []string
}

// Remark is one comment, with the thread that it is in, if any.
type Remark struct {
	Comment tracker.Comment
	In      tracker.Discussion
}

// Said is what trusted people have written on a pull request.
type Said struct {
	// Requests wait for the bridge.
	Requests []Request
	// Asked holds all that approvers have written there, answered or not, less praise.
	Asked []Remark
	// Edited holds their comments that have changed since they were answered.
	Edited []tracker.Comment
	// Feedback is all that the host had, or nil if it was not read.
	Feedback *tracker.Feedback
}

// TicketPrefix keeps the id of a comment on the ticket apart from those on the pull request.
const TicketPrefix = "ticket-"

// Newest is the comment to answer.
func (r Request) Newest() tracker.Comment { return r.Comments[len(r.Comments)-1] }

// Open lists the comments that wait for this answer. The newest is the last.
func (r Request) Open() []tracker.Comment { return r.Comments[len(r.Comments)-1-r.Joined:] }

// ID names the newest comment in records and trailers.
func (r Request) ID() string { return r.IDOf(r.Newest()) }

// IDOf is ID for any of the request's comments.
func (r Request) IDOf(comment tracker.Comment) string {
	if r.OnTicket {
		return TicketPrefix + comment.ID
	}
	return comment.ID
}

// Where says what the request is about, as in "on cart.go:12".
func (r Request) Where() string {
	if r.OnTicket {
		return "on the ticket"
	}
	return Remark{In: r.Discussion}.Where()
}

// Where says what the remark is about.
func (r Remark) Where() string {
	switch line := cmp.Or(r.In.Line, r.In.OriginalLine); {
	case r.In.Path == "":
		return "on the whole change"
	case line == 0:
		return "on " + r.In.Path
	default:
		return fmt.Sprintf("on %s:%d", r.In.Path, line)
	}
}

func (r Request) String() string {
	return "the comment by " + r.Newest().Author.Login + " " + r.Where()
}

// AllRequests lists those on the pull request, and then the talk on the ticket.
func (t *Whole) AllRequests() []Request {
	requests := slices.Clone(t.Said.Requests)
	for _, run := range t.TalkByRun() {
		requests = append(requests, Request{
			OnTicket: true, Comments: lists.Map(run, t.Remark), Joined: len(run) - 1, ByApprover: true, Wants: t.LocksWantedBy(run),
		})
	}
	return requests
}

// Unanswered lists the requests whose approvers have heard nothing. Those from before plain comments counted are left as they were.
func (f *Facts) Unanswered(requests []Request) []Request {
	return lists.Keep(requests, func(r Request) bool {
		return r.ByApprover && !r.Deferred && f.State.Hears(r.Newest().Created)
	})
}
