package scanner

import (
	"iter"
	"slices"
	"strings"
	"time"

	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// Row is one ticket and what comes next for it, as status and the board show it.
type Row struct {
	// Facts has only the id if the ticket has never been read whole.
	Facts *ticket.Facts
	Next  decide.Action
	// Error says why the ticket could not be read, or why its last turn ended early.
	Error string
	// Unread is set in the first case, in which the facts are those of an earlier reading.
	Unread bool
	// Running is the step that is being taken for this process, if any, and Since is when the turn began.
	Running decide.Step
	Since   time.Time
	// Elsewhere is set while another bridge was last seen to hold the ticket.
	Elsewhere bool
}

// Rows yields the tickets, oldest first. A Row is large, so each is made only when its turn comes.
func (p *Project) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		v := p.view()
		for _, f := range slices.SortedFunc(v.everyTicket, func(a, b *ticket.Facts) int { return markers.CompareIDs(a.ID, b.ID) }) {
			if !yield(v.row(f)) {
				return
			}
		}
	}
}

// UnsortedRows yields the tickets in no order, for a caller that has an order of its own.
func (p *Project) UnsortedRows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		v := p.view()
		for f := range v.everyTicket {
			if !yield(v.row(f)) {
				return
			}
		}
	}
}

// Find returns one ticket, if the project knows of it.
func (p *Project) Find(id string) (Row, bool) {
	v := p.view()
	for f := range v.everyTicket {
		if f.ID == id {
			return v.row(f), true
		}
	}
	return Row{}, false
}

// everyTicket yields the known tickets, and then a stand-in for each one that has never been read whole.
func (v *view) everyTicket(yield func(*ticket.Facts) bool) {
	hasFacts := map[string]bool{}
	for _, f := range v.tickets {
		if v.isUnread(f.ID) {
			hasFacts[f.ID] = true
		}
		if !yield(f) {
			return
		}
	}
	for id := range v.unread {
		if !hasFacts[id] && !yield(&ticket.Facts{ID: id}) {
			return
		}
	}
}

func (v *view) row(f *ticket.Facts) Row {
	row := Row{Facts: f, Elsewhere: v.backoff.delays[f.ID].heldElsewhere}
	if why, unread := v.unread[f.ID]; unread {
		row.Error = why
		row.Unread = true
		row.Next = decide.Action{Step: decide.Wait, On: decide.OnOperator, Why: "it could not be read: " + why}
		return row
	}
	row.Error = v.lastError(f.ID)
	row.Next = decide.Next(f, v.policy, v.outlook)
	if row.Next.On == decide.OnPerson && f.Reason != "" {
		row.Next.Why = withReason(f)
	}
	row.Running = v.running[f.ID].step
	row.Since = v.running[f.ID].since
	return row
}

// withReason says why a ticket waits to someone who does not have its thread before them.
func withReason(f *ticket.Facts) string {
	if f.State.Blocked {
		return strings.TrimSuffix(f.Reason, ".") + ". [RESUME] goes on."
	}
	return "the planner asks: " + f.Reason
}
