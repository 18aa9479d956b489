package ticket

import (
	"time"

	"threadsmith/tracker"
)

// CI sums up the checks on a commit. The empty value means that there are none to wait for.
type CI string

// The states of CI.
const (
	// CIUnstarted means that the repository has CI, which has not yet reported on this commit.
	CIUnstarted CI = "unstarted"
	CIPending   CI = "pending"
	CIPassed    CI = "passed"
	CIFailed    CI = "failed"
	// CISilent is what a verdict rests on when the wait ran out.
	CISilent CI = "silent"
)

// SetChecks takes the newest result of each CI job. With none, CI stays as it was.
func (p *Pull) SetChecks(checks []tracker.Check) {
	p.Checks = checks
	switch {
	case len(p.ChecksIn(tracker.CheckPending)) > 0:
		p.CI = CIPending
	case len(p.ChecksIn(tracker.CheckFailed)) > 0:
		p.CI = CIFailed
	case len(checks) > 0:
		p.CI = CIPassed
	}
}

// ChecksIn lists the CI jobs that are in a state.
func (p *Pull) ChecksIn(state tracker.CheckState) []tracker.Check {
	var found []tracker.Check
	for _, check := range p.Checks {
		if check.State == state {
			found = append(found, check)
		}
	}
	return found
}

// AwaitsCI reports whether checks may still arrive in time, and so are worth polling.
func (p *Pull) AwaitsCI(limit time.Duration, now time.Time) bool {
	if !p.IsOpen() || !now.Before(p.Updated.Add(limit)) {
		return false
	}
	// Hosts start no checks on a branch that conflicts.
	return p.CI == CIPending || p.CI == CIUnstarted && !p.Conflicted
}

// SettledCI is what a verdict rests on, once the wait is over.
func (p *Pull) SettledCI() CI {
	switch {
	case len(p.ChecksIn(tracker.CheckFailed)) > 0:
		return CIFailed
	case p.CI == CIPending || p.CI == CIUnstarted:
		return CISilent
	}
	return p.CI
}
