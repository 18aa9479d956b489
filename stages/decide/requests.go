package decide

import (
	"fmt"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/stages/ticket"
)

// withRequests puts what people have said about a pull request before the work that its verdict calls for.
func (d decider) withRequests(work Action) Action {
	pull := d.facts.Pull
	wants := slices.Concat(pull.Requests, lists.Map(d.facts.TalkByRun(), d.facts.LocksWantedBy))
	// With no other work to stop, such words are a review comment like any other.
	if pause, asked := pauseOnRequest(d.facts); asked && (work.Step.RunsAgent() || len(wants) > 1) {
		return pause
	}
	if !d.mayWrite() {
		if pull.Unanswered > 0 {
			return Action{Step: Decline, Why: "an approver has commented where no agent may write"}
		}
		return work
	}
	var waiting Action
	ready := 0
	for _, locks := range wants {
		if wait, isHeld := d.waitForLocks(locks); isHeld {
			waiting = wait
		} else {
			ready++
		}
	}
	// What is said on the ticket to get its repairs going again is meant for the agent that repairs.
	isForRepair := work.Step == Repair && d.state.Pull.Resumed && len(pull.Requests) == 0 && len(d.state.Pull.Wants) == 0
	switch {
	case ready > 0 && d.policy.Wants(Address) && (!isForRepair || d.policy.byHand()):
		return Action{Step: Address, Why: "it has " + plaintext.Plural(ready, "review comment") + " to address"}
	case waiting.Step == Wait && !work.Due():
		return waiting
	}
	return work
}

// waitForLocks returns the wait for the first of some locks that another ticket holds. They are given by their names.
func (d decider) waitForLocks(names []string) (waiting Action, isHeld bool) {
	for _, lock := range d.policy.Config.Scope.Locks {
		if holder := d.outlook.Locks[lock]; holder != "" && holder != d.facts.ID && slices.Contains(names, ticket.LockName(lock)) {
			why := fmt.Sprintf("a review comment needs the lock on %s, which ticket %s holds until its pull request ends", lock, holder)
			return wait(OnTicket, why).held(lockHold(holder, lock)), true
		}
	}
	return waiting, false
}
