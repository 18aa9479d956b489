package ticket

import (
	"slices"
	"strings"

	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/markers"
)

// Tickets whose plans touch the same glob of scope.locks go one at a time. While a ticket is forged, a lease holds
// the lock. From then on its open pull request holds it, until that is merged or closed.

// LockLeasePrefix starts the name of every lease that is not on a ticket.
const LockLeasePrefix = "lock-"

// IsLockLease tells the lease on a lock from that on a ticket.
func IsLockLease(name string) bool { return strings.HasPrefix(name, LockLeasePrefix) }

// LockName is how leases and records name a glob.
func LockName(glob string) string { return digest.Of(glob)[:8] }

// LocksAmong lists the globs that the ticket's plan touches, and those that its pull request was built under,
// which a new plan does not give up. A plan with no files may touch anything, so it needs them all.
func (f *Facts) LocksAmong(globs []string) []string {
	touched := scope.Touching(globs, f.Files)
	return lists.Keep(globs, func(glob string) bool {
		return len(f.Files) == 0 || slices.Contains(touched, glob) || f.pullWasBuiltUnder(glob)
	})
}

func (f *Facts) pullWasBuiltUnder(glob string) bool {
	return slices.Contains(f.State.Pull.Locks, LockName(glob))
}

// HeldLocks are those of the ticket's open pull request. A bot's report names no locks,
// so a forged ticket holds all that its plan touches.
func (f *Facts) HeldLocks() []string {
	if !f.Pull.IsOpen() {
		return nil
	}
	return lists.Keep(f.Locks, func(glob string) bool { return f.State.Phase == markers.PhaseForged || f.pullWasBuiltUnder(glob) })
}

// WantedLocks are those that a forge must take first.
func (f *Facts) WantedLocks() []string { return lists.Without(f.Locks, f.HeldLocks()) }
