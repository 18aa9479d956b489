package decide

import (
	"fmt"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
)

const readyToMerge = "the pull request is ready for a person to merge"

// pullWork is what a forged ticket's pull request calls for.
func (d decider) pullWork() Action {
	pull := d.facts.Pull
	if !pull.IsOpen() {
		return d.afterClosing()
	}
	if pull.Requests > 0 && d.mayWrite() && d.policy.Wants(Address) {
		return Action{Step: Address, Why: plaintext.Plural(pull.Requests, "review comment") + " to address"}
	}
	head := markers.ShortCommit(pull.Head)
	review, reviewed := d.state.Pull.ReviewOf(pull.Head)
	// A verdict that gave up on CI does not wait for it a second time.
	if pull.AwaitsCI(d.policy.Config.Limits.CIWait, d.outlook.Now) && ticket.CI(review.CI) != ticket.CISilent {
		return WaitForCI(pull)
	}
	switch ci := pull.SettledCI(); {
	case !reviewed:
		return Action{Step: Review, Why: "commit " + head + " has no verdict"}
	case review.Verdict == markers.Refuse:
		return wait(OnPerson, "the reviewer refused the approach; merge, close or [REJECT] with text")
	case ciOverturns(review, ci):
		return Action{Step: UpdateVerdict, Why: fmt.Sprintf("CI has now %s on %s", ci, head)}
	case review.Verdict == markers.Hold:
		return d.repairing("the verdict on "+head+" is Hold", review)
	case pull.Conflicted:
		return d.repairing("the branch conflicts with "+pull.Base, review)
	}
	return wait(OnPerson, readyToMerge)
}

// WaitForCI is the action for a pull request whose checks may still arrive.
func WaitForCI(pull *ticket.Pull) Action {
	return wait(OnCI, "CI has not finished on "+markers.ShortCommit(pull.Head))
}

// ciOverturns reports whether CI's result has changed since a review in a way that changes its verdict.
func ciOverturns(review markers.Reviewed, ci ticket.CI) bool {
	if review.Verdict == markers.Merge {
		return ci == ticket.CIFailed
	}
	heldByCIAlone := review.Verdict == markers.Hold && review.Held == 0 && ticket.CI(review.CI) == ticket.CIFailed
	return heldByCIAlone && ci == ticket.CIPassed
}

// afterClosing blocks once for each closing. A ticket that is resumed after that is forged afresh.
func (d decider) afterClosing() Action {
	switch {
	case d.state.Pull.Closed != d.facts.Pull.Closing():
		return closedUnmerged(d.facts)
	case d.state.Approval == nil:
		return wait(OnPerson, "its pull request was closed; [APPROVE] the plan, or [REJECT] it with text, to forge afresh")
	}
	return d.forging()
}

// mayWrite reports whether an agent may add to the pull request.
func (d decider) mayWrite() bool {
	return d.state.Approval != nil && d.policy.agentsWrite() && !d.facts.Pull.FromFork()
}

func (d decider) repairing(why string, review markers.Reviewed) Action {
	rounds, most := d.state.Repairs, d.policy.Config.Limits.Repairs
	switch {
	case d.state.Approval == nil:
		return wait(OnPerson, why+", and no agent repairs it without an approved plan")
	case !d.mayWrite():
		return wait(OnPerson, why+", which is for its author to repair")
	case rounds >= most:
		return repairsSpent(why, rounds, review)
	case d.policy.Config.Autonomy == config.AutonomyAsk && !d.state.Pull.Resumed && !d.policy.byHand():
		return repairNeedsConsent(why)
	}
	return Action{Step: Repair, Why: fmt.Sprintf("%s; round %d of %d", why, rounds+1, most)}
}
