// Package stats sums up how tickets went, from their threads alone. It does no I/O.
package stats

import (
	"slices"

	"threadsmith/markers"
)

// Event is a comment by someone trusted, with only the markers that counted.
type Event struct {
	markers.Comment
	markers.Reading
}

// Decides reports whether the comment made a decision.
func (e Event) Decides(kinds ...markers.Kind) bool {
	return slices.ContainsFunc(e.Decisions, func(m markers.Marker) bool { return slices.Contains(kinds, m.Kind) })
}

// Events lists what a thread's state was folded from, up to its end. A repeated
// report keeps only its record, since the run was paid for all the same.
func Events(thread markers.Thread, state markers.State) []Event {
	ignored := map[[2]string]bool{}
	for _, marker := range state.Ignored {
		ignored[[2]string{marker.Comment, marker.Marker}] = true
	}
	var events []Event
	for _, comment := range thread.Comments {
		if !comment.Trusted() {
			continue
		}
		e := Event{comment, markers.Parse(comment.Body)}
		lost := func(m markers.Marker) bool { return ignored[[2]string{comment.ID, m.String()}] }
		if !comment.Reports(e.Reading) {
			e.Report, e.Record = markers.Marker{}, nil
		} else if lost(e.Report) {
			e.Report = markers.Marker{}
		}
		if !comment.Approver || e.conflicts() {
			e.Decisions = nil
		}
		e.Decisions = slices.DeleteFunc(e.Decisions, lost)
		events = append(events, e)
		if e.Report.Kind == markers.Metta {
			break
		}
	}
	return events
}

func (e Event) conflicts() bool {
	return len(e.Decisions) > 1 && slices.ContainsFunc(e.Decisions, func(m markers.Marker) bool {
		spec, _ := markers.Lookup(string(m.Kind))
		return e.Decides(spec.Conflicts...)
	})
}
