package read

import (
	"context"
	"slices"

	"threadsmith/markers"
	"threadsmith/stages/ticket"
)

// unentitled names someone who has tried to move a waiting ticket and may well have thought that they could:
// a writer who is no approver and approves, or the ticket's author who answers the planner. Other strangers get no reply.
func (r *Reader) unentitled(ctx context.Context, t *ticket.Whole) string {
	const mostLookups = 3
	state := &t.State
	phase := state.Name()
	if state.IsFormat1() || phase != markers.PhasePlanned && phase != markers.PhaseAsking {
		return ""
	}
	lookups := 0
	for _, event := range slices.Backward(t.History.Events) {
		author := event.Comment.Author
		approves := markers.Has(event.Written.Decisions, markers.Approve)
		switch {
		case event.Comment.ID == state.Plan.Comment, event.Comment.ID == state.Question.Comment,
			event.Comment.Created.Before(state.HearsSince):
			return ""
		case event.Comment.Trusted() || author.App || author.ID == "":
		case phase == markers.PhaseAsking && author.ID == t.Source.Author.ID:
			return author.Login
		case phase == markers.PhasePlanned && approves && len(r.project.Config.Trust.Approvers) > 0 && lookups < mostLookups:
			lookups++
			// Some trackers cannot tell, and then nobody is answered.
			if canWrite, _ := r.project.Tracker.CanWrite(ctx, author); canWrite {
				return author.Login
			}
		}
	}
	return ""
}
