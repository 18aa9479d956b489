package job

import (
	"fmt"

	"threadsmith/internal/digest"
)

// A commit's trailers say what it serves, which is how the work of an interrupted run is found again.
const (
	// PlanTrailer holds the Stamp.
	PlanTrailer = "Threadsmith-Plan"
	// RepairTrailer holds the commit that was repaired.
	RepairTrailer = "Threadsmith-Repair"
	// NothingRepaired is its value in a merge of the base that took no agent, and so counts as no round.
	NothingRepaired = "none"
	// CommentTrailer holds the id of the review comment that asked for the commit.
	CommentTrailer = "Threadsmith-Comment"
	// HeardTrailer holds the id of the newest remark on the ticket that the forge was given, if there was any.
	HeardTrailer = "Threadsmith-Heard"
)

// Stamp names one forge of one plan, as it was approved.
func (j *Job) Stamp() string {
	state := &j.Ticket.State
	approved := digest.Of(state.Plan.Comment, j.Ticket.PlanText(), j.Tools.Checkout.Base.Branch, state.Pull.Forged.Comment)
	return fmt.Sprintf("ticket %s v%d %s", j.Ticket.ID, state.Plan.Version, approved)
}
