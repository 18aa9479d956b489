package job

import (
	"context"
	"errors"
	"slices"

	"threadsmith/stages/read"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
)

// TakeLocks keeps other scanners from forging on the same locked paths, until the job is closed.
// By then the pull request is open, and holds the locks in place of the leases.
func (j *Job) TakeLocks(ctx context.Context, wanted []string) error {
	if len(wanted) == 0 {
		return nil
	}
	// Everyone takes them in the same order, so two forges cannot each hold what the other wants.
	for _, glob := range slices.Sorted(slices.Values(wanted)) {
		held, err := j.Project.Claim(ctx, ticket.LockLeasePrefix+ticket.LockName(glob))
		if err != nil {
			return err
		}
		j.locks = append(j.locks, held)
	}
	return j.checkRivals(ctx, wanted)
}

// checkRivals reads afresh every ticket that might hold one of some locks. A feed may lag, and the last holder
// of the lease may have opened its pull request only a moment ago.
func (j *Job) checkRivals(ctx context.Context, wanted []string) error {
	if err := j.Index.Sync(ctx); err != nil {
		return err
	}
	isWanted := func(glob string) bool { return slices.Contains(wanted, glob) }
	for _, rival := range j.Index.Tickets() {
		mayHavePull := !rival.Finished() && (rival.State.Approval != nil || rival.Pull != nil)
		// A review comment can win it any lock.
		mayWant := slices.ContainsFunc(rival.Locks, isWanted) || rival.Pull.IsOpen() && len(rival.Pull.Requests)+len(rival.State.Talk) > 0
		if rival.ID == j.Ticket.ID || !mayHavePull || !mayWant {
			continue
		}
		fresh, err := read.Ticket(ctx, j.Project, rival.ID)
		if errors.Is(err, read.ErrGone) {
			continue
		}
		if err != nil {
			return err
		}
		j.Index.Record(fresh.Facts)
		if slices.ContainsFunc(fresh.HeldLocks(), isWanted) {
			return setback.Stale("ticket " + rival.ID + " holds a lock that it needs")
		}
	}
	return nil
}
