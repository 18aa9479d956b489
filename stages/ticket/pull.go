package ticket

import (
	"strconv"
	"time"

	"threadsmith/markers"
	"threadsmith/tracker"
)

// Pull is what decisions need of a pull request. The fields that it shares with tracker.Pull mean the same.
type Pull struct {
	ID, URL string
	State   tracker.PullState
	Draft   bool
	// Branch is empty when the commits live in a fork.
	Base, Branch string
	// Head is the newest commit, and HeadRef the ref to fetch it by.
	Head, HeadRef   string
	Conflicted      bool
	Updated, Closed time.Time

	CI     CI
	Checks []tracker.Check
	BaseCI BaseCI
	// Rerun is when the bridge started CI again on the head, and Retitled when it changed the title for CI's sake, if it did.
	Rerun, Retitled time.Time
	// Resolved lists the findings of the newest review whose threads an approver has resolved.
	Resolved []markers.Dismissal
	// Requests has an entry for each review comment that waits for the bridge.
	Requests []WantedLocks
	// Unanswered counts those of them whose approvers have heard nothing.
	Unanswered int
	// Decisions are those that were typed on it and have not reached the ticket.
	Decisions []PullDecision
	// ToldToStop is a comment that waits among the requests, and can only be meant to stop the work. It may be the zero value.
	ToldToStop PullDecision
}

// WantedLocks names the locks that one request waits for. It is empty for a request that waits for none.
type WantedLocks []string

// NewPull takes a pull request as the host has it.
func NewPull(from tracker.Pull) *Pull {
	pull := &Pull{
		ID: from.ID, URL: from.URL, State: from.State, Draft: from.Draft, Base: from.Base, Branch: from.Branch,
		Head: from.Head, HeadRef: from.HeadRef, Conflicted: from.Conflicted, Updated: from.Updated, Closed: from.Closed,
	}
	// Hosts update their own ref a little later than the branch.
	if from.Branch != "" {
		pull.HeadRef = "refs/heads/" + from.Branch
	}
	return pull
}

// IsOpen is false for a nil Pull.
func (p *Pull) IsOpen() bool { return p != nil && p.State == tracker.PullOpen }

// IsClosedUnmerged is false for a pull request that is gone, since nothing can be said on that. Only such a one has no base.
func (p *Pull) IsClosedUnmerged() bool {
	return p != nil && p.State == tracker.PullClosed && p.Base != ""
}

// FromFork reports whether the commits live in another repository, which the bridge cannot push to.
func (p *Pull) FromFork() bool { return p.Branch == "" }

// Closing tells one closing of the pull request from the next.
func (p *Pull) Closing() string { return strconv.FormatInt(max(p.Closed.Unix(), 1), 10) }
