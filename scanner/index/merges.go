package index

import (
	"maps"
	"slices"

	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// mergeList holds the merged tickets. It sorts them by their paths only after one of them has changed.
type mergeList struct {
	tickets map[string]*ticket.Facts
	sorted  *decide.Merges
}

func (l *mergeList) put(f *ticket.Facts) {
	l.remove(f.ID)
	if !f.IsMerge() {
		return
	}
	if l.tickets == nil {
		l.tickets = map[string]*ticket.Facts{}
	}
	l.tickets[f.ID] = f
	l.sorted = nil
}

func (l *mergeList) remove(id string) {
	if l.tickets[id] != nil {
		delete(l.tickets, id)
		l.sorted = nil
	}
}

// Merges returns the project's merged tickets.
func (x *Index) Merges() decide.Merges {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.merges.sorted == nil {
		x.merges.sorted = new(decide.NewMerges(slices.Collect(maps.Values(x.merges.tickets))))
	}
	return *x.merges.sorted
}
