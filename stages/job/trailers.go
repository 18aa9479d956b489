package job

import (
	"encoding/json"
	"fmt"
	"strings"

	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
	"threadsmith/stages/ticket"
)

// A commit's trailers say what it serves, which is how the work of an interrupted run is found again.
// These are read by more than one package. Any other stands beside its one reader, and docs/forging.md lists all that are published.
const (
	// PlanTrailer holds the Stamp.
	PlanTrailer = "Threadsmith-Plan"
	// RepairTrailer holds the commit that was repaired.
	RepairTrailer = "Threadsmith-Repair"
	// NothingRepaired is its value in a merge of the base that took no agent, and so counts as no round.
	NothingRepaired = "none"
	// CommentTrailer holds the id of the review comment that asked for the commit.
	CommentTrailer = "Threadsmith-Comment"
	// HeardTrailer names the approvers' remarks that the forge was given, if there were any.
	HeardTrailer = "Threadsmith-Heard"
	// BaseTrailer holds the branch and the commit of the base, in a commit that has that one for a parent.
	BaseTrailer = "Threadsmith-Base"
	// IgnoredTrailer holds, as JSON, the files that the agent made and an ignore rule kept out of the commit.
	IgnoredTrailer = "Threadsmith-Ignored"
)

// IgnoredIn reads a commit's IgnoredTrailer.
func IgnoredIn(commit workspace.Commit) (paths []string) {
	_ = json.Unmarshal([]byte(commit.Trailer(IgnoredTrailer)), &paths) // Most commits have none.
	return paths
}

// Stamp names one forge of one plan, as it was approved, or one trial.
func (j *Job) Stamp() string {
	state := &j.Ticket.State
	approved := digest.Of(state.Plan.Comment, j.Ticket.PlanText(), j.Tools.Checkout.Base.Branch, state.Pull.Forged.Comment)
	return fmt.Sprintf("ticket %s v%d %s%s", j.Ticket.ID, state.Plan.Version, approved, j.trialSuffix())
}

// trialSuffix tells a trial from a forge of the plan that it follows, and from any other trial. It is empty for other jobs.
func (j *Job) trialSuffix() string {
	if !j.Ticket.State.IsTrying() {
		return ""
	}
	return " trial " + j.Ticket.State.Trial.Leave.Comment
}

// IsFor reports whether a commit has the stamp of any forge of a ticket.
func IsFor(id string, commit workspace.Commit) bool {
	return strings.HasPrefix(commit.Trailer(PlanTrailer), "ticket "+id+" v")
}

// RemarksGiven is the value of the HeardTrailer.
func (j *Job) RemarksGiven() string {
	byApprovers := lists.Keep(j.Ticket.AllRequests(), func(request ticket.Request) bool { return request.ByApprover })
	return strings.Join(lists.Map(byApprovers, ticket.Request.ID), " ")
}

// HeardIn returns the newest remark on the ticket that such a value names, for a report's record.
func HeardIn(given string) (heard string) {
	for id := range strings.FieldsSeq(given) {
		if comment, onTicket := strings.CutPrefix(id, ticket.TicketPrefix); onTicket {
			heard = comment
		}
	}
	return heard
}
