package stages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/internal/scope"
	"threadsmith/markers"
)

const lockLease = "lock-"

// IsLock tells the lease on a glob of scope.locks from that on a ticket.
func IsLock(lease string) bool { return strings.HasPrefix(lease, lockLease) }

// locksOf lists the globs that a ticket's plan touches, and those that its pull request
// was built under, which a new plan does not give up. A plan with no files may touch anything.
func locksOf(f *Facts, globs []string) []string {
	touched := scope.Touching(globs, f.Files)
	return slices.DeleteFunc(slices.Clone(globs), func(glob string) bool {
		return len(f.Files) > 0 && !slices.Contains(touched, glob) && !slices.Contains(f.State.Pull.Locks, lockName(glob))
	})
}

// heldLocks are those of the ticket's open pull request. One that a bot reported holds all that its plan touches.
func (f *Facts) heldLocks() []string {
	return slices.DeleteFunc(slices.Clone(f.Locks), func(glob string) bool {
		return !f.Pull.IsOpen() || f.State.Phase != markers.PhaseForged && !slices.Contains(f.State.Pull.Locks, lockName(glob))
	})
}

// WantedLocks are those that a forge must take first.
func (f *Facts) WantedLocks() []string { return without(f.Locks, f.heldLocks()) }

func lockName(glob string) string { return digest(glob)[:8] }

func lockNames(globs []string) (names []string) {
	for _, glob := range globs {
		names = append(names, lockName(glob))
	}
	return names
}

// takeLocks keeps other scanners from forging on the same locked paths. Once a
// pull request is open, that holds the lock in place of the lease.
func (j *job) takeLocks(ctx context.Context) error {
	wanted := j.WantedLocks()
	if len(wanted) == 0 {
		return nil
	}
	for _, glob := range slices.Sorted(slices.Values(wanted)) {
		lease, err := j.Mirror.Claim(ctx, lockLease+lockName(glob), j.Config.Limits.Lease)
		if err != nil {
			return err
		}
		j.cleanUp = append(j.cleanUp, func() { j.release(ctx, lease) })
	}
	if err := j.Ledger.Sync(ctx); err != nil {
		return err
	}
	shares := func(globs []string) bool { return len(without(wanted, globs)) < len(wanted) }
	for _, rival := range j.Ledger.Tickets() {
		if rival.ID == j.ID || !shares(rival.Locks) || finished(rival) || rival.State.Approval == nil && rival.Pull == nil {
			continue
		}
		// A feed may lag, and the last holder has only just let go.
		fresh, err := j.Project.Read(ctx, rival.ID)
		if errors.Is(err, ErrGone) {
			continue
		} else if err != nil {
			return err
		}
		j.Ledger.Record(&fresh.Facts)
		if shares(fresh.heldLocks()) {
			return &staleError{"ticket " + rival.ID + " holds a lock that it needs"}
		}
	}
	return nil
}
