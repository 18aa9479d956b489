package ticket

import (
	"regexp"
	"slices"
	"time"

	"threadsmith/internal/lists"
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
	// CISkipped means that every job was skipped, so that nothing was checked.
	CISkipped CI = "skipped"
	// CICancelled means that no job failed, but one was stopped before it had a result.
	CICancelled CI = "cancelled"
	// CIInherited means that each job that failed is red on the base too, or was when the work left it.
	CIInherited CI = "inherited"
	// CISilent is what a verdict rests on when the wait ran out.
	CISilent CI = "silent"
)

// Holds reports whether the result keeps a verdict from being Merge.
func (ci CI) Holds() bool { return ci == CIFailed || ci == CICancelled || ci == CIInherited }

// BaseCI is what the base's own checks say of the jobs that fail on a pull request.
type BaseCI struct {
	// Red names the jobs that the base accounts for.
	Red []string
	// Mended is set when the base has gained commits on which all of those pass.
	Mended bool
	// Pending is set while one of the jobs is still running on the commit that the work started from.
	Pending bool
}

// SetChecks takes the newest result of each CI job. With none, CI stays as it was.
func (p *Pull) SetChecks(checks []tracker.Check) {
	p.Checks = checks
	p.BaseCI = BaseCI{}
	switch {
	case len(p.ChecksIn(tracker.CheckPending)) > 0:
		p.CI = CIPending
	case len(p.ChecksIn(tracker.CheckFailed)) > 0:
		p.CI = CIFailed
	case len(p.ChecksIn(tracker.CheckCancelled)) > 0:
		p.CI = CICancelled
	case len(p.ChecksIn(tracker.CheckPassed)) > 0:
		p.CI = CIPassed
	case len(checks) > 0:
		p.CI = CISkipped
	}
}

// ChecksIn lists the CI jobs that are in a state.
func (p *Pull) ChecksIn(state tracker.CheckState) []tracker.Check {
	return lists.Keep(p.Checks, func(check tracker.Check) bool { return check.State == state })
}

// OwnFailures lists the jobs that fail, less those that the base accounts for.
func (p *Pull) OwnFailures() []tracker.Check {
	return lists.Keep(p.ChecksIn(tracker.CheckFailed), func(check tracker.Check) bool { return !slices.Contains(p.BaseCI.Red, check.Name) })
}

// WorthRerunning lists the jobs that may have failed by chance, or were cancelled, and have not had a second run.
func (p *Pull) WorthRerunning() []tracker.Check {
	ended := slices.Concat(p.OwnFailures(), p.ChecksIn(tracker.CheckCancelled))
	return lists.Keep(ended, func(check tracker.Check) bool { return check.Attempt < 2 })
}

// BaseChecks are the results on a pull request's base.
type BaseChecks struct {
	// AtFork is of the newest commit that the base and the pull request share, and AtTip of the base's newest.
	AtFork, AtTip []tracker.Check
	// Ahead is set when those are two commits.
	Ahead bool
	// WasRed is set when an earlier verdict put this commit's failures down to the base. A host may run CI on a trial
	// merge, so the cause can have come and gone between those two commits.
	WasRed bool
}

// CompareWithBase finds the failures that the change did not cause.
func (p *Pull) CompareWithBase(base BaseChecks) {
	var found BaseCI
	mended := 0
	for _, check := range p.ChecksIn(tracker.CheckFailed) {
		atFork, atTip := stateIn(base.AtFork, check.Name), stateIn(base.AtTip, check.Name)
		// The earlier verdict cannot have been about a job that the base does not run. A tip with no results may yet run it.
		mayRunOnBase := atFork != "" || atTip != "" || len(base.AtTip) == 0
		wasRed := atFork == tracker.CheckFailed || base.WasRed && mayRunOnBase
		switch {
		case wasRed && atTip == tracker.CheckPassed && base.Ahead:
			mended++
			found.Red = append(found.Red, check.Name)
		case atTip == tracker.CheckFailed, wasRed && atTip != tracker.CheckPassed:
			found.Red = append(found.Red, check.Name)
		case atFork == tracker.CheckPending:
			found.Pending = true
		}
	}
	found.Mended = mended > 0 && mended == len(found.Red)
	p.BaseCI = found
}

// eventInName matches what CI services add to a job's name to say what started it.
var eventInName = regexp.MustCompile(` \((?:push|pull_request\w*)\)$|/(?:push|pr|pr-merge|pr-head|branch)(?:/|$)`)

// stateIn returns the state of the job of that name, whatever started it. It is empty if there is no such job.
func stateIn(checks []tracker.Check, name string) (state tracker.CheckState) {
	for _, check := range checks {
		sameJob := eventInName.ReplaceAllString(check.Name, "/") == eventInName.ReplaceAllString(name, "/")
		if sameJob && state != tracker.CheckFailed {
			state = check.State
		}
	}
	return state
}

func isFirstRun(check tracker.Check) bool { return check.Attempt == 1 }

// rerunLag is how long a host may go on showing a job's old result after it was given cause to run it again.
const rerunLag = time.Minute

// AwaitsCI reports whether checks may still arrive in time.
func (p *Pull) AwaitsCI(limit time.Duration, now time.Time) bool {
	if !p.IsRecent(limit, now) {
		return false
	}
	rerunUnseen := now.Before(p.Rerun.Add(rerunLag)) && slices.ContainsFunc(p.WorthRerunning(), isFirstRun)
	titleUnseen := now.Before(p.Retitled.Add(rerunLag)) && p.CI == CIFailed
	// Hosts start no checks on a branch that conflicts.
	return p.CI == CIPending || p.CI == CIUnstarted && !p.Conflicted || p.BaseCI.Pending || rerunUnseen || titleUnseen
}

// WorthPolling reports whether CI's result may soon change: it is awaited, or is one that people answer with a rerun.
func (p *Pull) WorthPolling(limit time.Duration, now time.Time) bool {
	return p.AwaitsCI(limit, now) || p.IsRecent(limit, now) && (p.CI.Holds() || p.CI == CISkipped && !p.Draft)
}

// IsRecent reports whether the pull request is open, and something has happened on it within a limit.
func (p *Pull) IsRecent(limit time.Duration, now time.Time) bool {
	return p.IsOpen() && (now.Before(p.Updated.Add(limit)) || now.Before(p.Rerun.Add(limit)))
}

// SettledCI is what a verdict rests on, once the wait is over.
func (p *Pull) SettledCI() CI {
	switch {
	case len(p.OwnFailures()) > 0:
		return CIFailed
	case len(p.BaseCI.Red) > 0:
		return CIInherited
	case len(p.ChecksIn(tracker.CheckCancelled)) > 0:
		return CICancelled
	case p.CI == CIPending || p.CI == CIUnstarted:
		return CISilent
	}
	return p.CI
}
