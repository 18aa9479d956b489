package ticket

import (
	"slices"
	"strconv"
	"time"

	"threadsmith/markers"
)

// PullDecision is an approver's comment on the pull request that a note must carry to the ticket, and none has yet.
// It holds decisions, or else words that no review comment's turn will read.
type PullDecision struct {
	Comment, Author string
	Markers         []markers.Marker
	// Text is what follows the markers. It is empty if not everyone may read it.
	Text string
	// InPlainWords says that the comment only asked for a pause, and holds no such marker.
	InPlainWords bool
	// IsRemark says that an agent should read the text.
	IsRemark bool
	// Edited is set, with nothing else to carry, for a comment that was edited after it had been answered.
	Edited time.Time
}

// ID names it in the note.
func (d PullDecision) ID() string {
	if d.Edited.IsZero() {
		return d.Comment
	}
	return d.Comment + "-edit-" + strconv.FormatInt(d.Edited.UnixMilli(), 10)
}

// Halts reports whether one of its decisions stops approved work.
func (d PullDecision) Halts() bool {
	return slices.ContainsFunc(d.Markers, func(m markers.Marker) bool { return m.Halts() && !m.Grants() })
}

// Dismisses reports whether one of its decisions is a [DISMISS].
func (d PullDecision) Dismisses() bool { return markers.Has(d.Markers, markers.Dismiss) }
