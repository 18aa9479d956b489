package ticket

import (
	"slices"

	"threadsmith/markers"
)

// PullDecision is an approver's comment on the pull request that holds decisions, which no note has yet carried to the ticket.
type PullDecision struct {
	Comment, Author string
	Markers         []markers.Marker
	// Text is what follows the markers. It is empty if not everyone may read it.
	Text string
}

// Halts reports whether one of its decisions stops approved work.
func (d PullDecision) Halts() bool { return slices.ContainsFunc(d.Markers, markers.Marker.Halts) }

// PartProgress is how far one part of a split ticket has come.
type PartProgress struct {
	ID       string
	State    markers.Phase
	Finished bool
	// Plan is the comment of the parent's plan that it is a part of.
	Plan string
	// PausedByParent and Carried are as in the part's state.
	PausedByParent bool
	Carried        []string
}

// IsDropped reports whether an approver has cancelled the part.
func (p PartProgress) IsDropped() bool { return p.State == markers.PhaseCancelled }
