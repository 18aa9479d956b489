package scanner

import "sync/atomic"

// decisionsPerDispatch is about how many tickets a dispatch decides, on average. So a project with no more is always
// decided whole, and the cost of working through a larger one grows with its size, and not with the square of that.
const decisionsPerDispatch = 64

// backlog is what the last dispatch left of a project's due tickets. A turn decides its ticket again before it does
// anything, so a backlog that is out of date can only change the order.
type backlog struct {
	// outdated is set when tickets have been read, or delays have ended. Only the goroutine that dispatches uses the rest.
	outdated      atomic.Bool
	jobs, notices []Candidate
	// usesLeft counts the dispatches that may still go by it.
	usesLeft int
}

// due is view.due, which it calls only if need be.
func (b *backlog) due(currentView func() *view) (jobs, notices []Candidate) {
	isOutdated := b.outdated.Swap(false)
	if !isOutdated && b.usesLeft > 0 && len(b.jobs)+len(b.notices) > 0 {
		b.usesLeft--
		return b.jobs, b.notices
	}
	v := currentView()
	b.usesLeft = len(v.tickets) / decisionsPerDispatch
	return v.due()
}

// keep takes the tickets that found no slot.
func (b *backlog) keep(jobs, notices []Candidate) { b.jobs, b.notices = jobs, notices }
