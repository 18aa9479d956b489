package decide

import (
	"fmt"
	"slices"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// Next picks a ticket's next action.
func Next(facts *ticket.Facts, policy Policy, outlook Outlook) Action {
	if !policy.Owns(facts) {
		return rest("it belongs to another project")
	}
	d := decider{facts: facts, state: &facts.State, policy: policy, outlook: outlook}
	action := d.next()
	if !action.Due() && policy.mislabelled(facts) {
		action = Action{Step: Relabel, Why: "its labels lag behind its thread"}.held(action.Hold)
	}
	if !action.Due() {
		_, action.StatusIsStale = Status(facts, policy, outlook.Merges, action.Hold)
	}
	return action
}

// decider holds the inputs of one decision.
type decider struct {
	facts   *ticket.Facts
	state   *markers.State
	policy  Policy
	outlook Outlook
}

// next goes from what outranks all else, such as a merge or a stop, down to the work that the phase calls for.
func (d decider) next() Action {
	switch {
	case d.state.Phase == markers.PhaseDone && len(d.state.Hints) > 0 && !d.facts.Closed:
		return hintsAndStops(d.facts)
	case d.state.Phase == markers.PhaseDone:
		return rest("it is done")
	case len(d.facts.Routes) != 1:
		return d.unroutable()
	case d.isMerged():
		return merged(d.facts)
	case len(PartNotes(d.facts)) > 0:
		return Action{Step: Relay, Why: "its parts must follow it"}
	case d.facts.Closed && d.partsAreDone() && !d.state.Halted():
		return partsDoneUnchecked(d.facts)
	case d.facts.Closed && d.state.HasKeptWork:
		return workDiscarded("closed", "nothing.")
	case d.facts.Closed:
		return rest("the ticket is closed")
	case d.facts.Pull != nil && len(d.facts.Pull.Decisions) > 0:
		return carryFromPull(d.facts, d.facts.Pull.Decisions[0])
	case d.facts.LabelTakenOff && pausesWithoutLabel(d.state):
		return labelTakenOff(d.policy.Config.Label)
	case len(d.state.Hints)+len(d.state.Stops) > 0:
		return hintsAndStops(d.facts)
	case d.state.Cancelled && d.state.HasKeptWork:
		return workDiscarded("cancelled", d.state.Advice())
	case d.state.Cancelled:
		return rest("it was cancelled; [START] restarts it")
	case d.state.Trial.Rejected:
		return trialDropped(d.state)
	case d.facts.Pull.IsOpen() && d.facts.Pull.Unanswered > 0 && (d.state.Halted() || awaitsNewPlan(d.state)):
		return Action{Step: Decline, Why: "an approver has commented on its pull request while it is " + string(d.state.Name())}
	case d.state.Paused:
		return wait(OnPerson, "it is paused; [RESUME] goes on")
	case d.facts.InReview() && d.state.Blocked && d.verdictUpdate().Due():
		return d.verdictUpdate()
	case d.state.WaitsForBase():
		return d.awaitingMendedBase()
	case d.state.Blocked:
		return wait(OnPerson, "it is blocked; see the last [BLOCKED] or [FAILED], then [RESUME]")
	case d.outlook.Relaying[d.facts.ID] != "":
		return wait(OnTicket, "a decision on ticket "+d.outlook.Relaying[d.facts.ID]+" is about to reach it")
	}
	work := d.work()
	// A question goes before any job, but not before a step that only posts.
	if len(d.state.Asks) > 0 && (work.Step.RunsAgent() || !work.Due()) && d.policy.Wants(Answer) {
		work = Action{Step: Answer, Why: d.state.Asks[0].Author + " asked a question"}
	}
	if len(d.state.Talk) > 0 && !work.Due() {
		work = d.hearing(work)
	}
	if !work.Step.RunsAgent() {
		return work
	}
	return d.withinLimits(work)
}

// hearing picks the job that reads an approver's talk while the ticket waits. Talk on approved work that has yet
// to start is left for the forge, and talk on a pull request's ticket is taken for a review comment.
func (d decider) hearing(waiting Action) Action {
	why := d.state.Talk[0].Author + " said something"
	switch phase := d.state.Phase; {
	case phase == markers.PhasePlanned, phase == markers.PhaseAsking, phase == markers.PhaseRejected:
		return Action{Step: Plan, Why: why}
	case phase == markers.PhaseSplit, waiting.On == OnBot, d.facts.InReview() && !d.mayWrite():
		return Action{Step: Answer, Why: why}
	}
	return waiting
}

func (d decider) partsAreDone() bool {
	return d.state.Phase == markers.PhaseSplit && len(d.state.Parts) > 0 && len(d.facts.Awaited) == 0
}

func awaitsNewPlan(state *markers.State) bool {
	return state.Phase != markers.PhaseForged && state.Approval == nil
}

// pausesWithoutLabel reports whether there is approved work that taking the enrol label off would stop.
func pausesWithoutLabel(state *markers.State) bool {
	isApproved := state.Phase == markers.PhaseApproved || state.Phase == markers.PhaseSplit || state.Phase == markers.PhaseForged
	return isApproved && !state.Cancelled && state.Label != markers.LabelTakenOff
}

// isMerged is false while a newer plan is under way, since the old pull request does not hold that plan's work.
func (d decider) isMerged() bool {
	if d.facts.Pull == nil || d.facts.Pull.State != tracker.PullMerged {
		return false
	}
	switch d.state.Phase {
	case markers.PhasePlanning, markers.PhaseAsking, markers.PhasePlanned, markers.PhaseApproved, markers.PhaseSplit:
		return d.facts.Closed
	}
	return true
}

func (d decider) unroutable() Action {
	switch {
	case d.facts.Closed || !d.state.Enrolled() && len(d.state.Asks) == 0:
		return rest("it is closed or not enrolled")
	case !slices.Contains(d.facts.Told, unroutedKey):
		return unrouted(d.facts, d.policy.Siblings)
	}
	return wait(OnPerson, "its labels and components lead to no single repository")
}

// work is what the phase calls for.
func (d decider) work() Action {
	if len(d.facts.Awaited) > 0 && d.state.Phase != markers.PhaseRejected {
		if note, isStuck := stuck(d.facts); isStuck && !slices.Contains(d.facts.Told, note.Report.Record.Key) {
			return note
		}
	}
	if d.isRetargeted() {
		return d.awaitingBase()
	}
	switch d.state.Phase {
	case markers.PhaseIdle:
		return rest("it is not enrolled; add the label " + d.policy.Config.Label + ", or comment [START]")
	case markers.PhaseRejected:
		return rest("its plan was rejected; [REJECT] with text, or [START], drafts another")
	case markers.PhaseAsking:
		return wait(OnPerson, "the planner's question needs an answer")
	case markers.PhasePlanned:
		return wait(OnPerson, fmt.Sprintf("plan v%d needs [APPROVE]", d.state.Plan.Version))
	case markers.PhaseSplit:
		return d.followingParts()
	case markers.PhaseForged:
		return d.pullWork()
	case markers.PhaseApproved:
		return d.forging()
	}
	return d.planning()
}

func (d decider) followingParts() Action {
	switch {
	case !d.partsAreDone():
		return wait(OnTicket, "it waits for its parts: "+d.awaited())
	case d.facts.HasChecks && d.state.Approval != nil:
		return Action{Step: Check, Why: "all its parts are done"}
	}
	return partsDoneUnchecked(d.facts)
}

func (d decider) planning() Action {
	switch {
	case len(d.facts.Awaited) > 0:
		return wait(OnTicket, "it comes after "+d.awaited())
	case d.state.MissingPlaybook != "":
		return wait(OnPerson, "its playbook does not exist; [PLAYBOOK: name] takes another, [START] none, and [RESUME] looks again")
	case d.facts.Part.Parent != "" && d.state.Turn == markers.ReadNothing:
		// The note that says what this part waits for has not been posted yet.
		return wait(OnTicket, "ticket "+d.facts.Part.Parent+" is still making its parts")
	case d.state.IsTrying():
		return d.trying()
	case d.state.Plan.Version > 0:
		return Action{Step: Plan, Why: "a new plan was asked for"}
	}
	return Action{Step: Plan, Why: "it has no plan yet"}
}

func (d decider) awaited() string {
	ids := lists.Map(d.facts.Awaited, func(dependency ticket.Dependency) string { return dependency.ID })
	return string(markdown.TicketRefs(ids, ", "))
}

func (d decider) forging() Action {
	approved := fmt.Sprintf("%s approved plan v%d", d.state.Approval.Author, d.state.Plan.Version)
	switch {
	case len(d.facts.Awaited) > 0:
		return wait(OnTicket, "it comes after "+d.awaited())
	case d.planIsForSibling():
		return rerouted(d.facts, d.policy.Config.Name)
	case d.facts.HasParts:
		return Action{Step: Split, Why: approved + ", which has parts"}
	case !d.policy.agentsWrite():
		return wait(OnBot, approved+"; a CI bot forges, and reports [FORGED] or [FAILED]")
	}
	for _, lock := range d.facts.WantedLocks() {
		if holder := d.outlook.Locks[lock]; holder != "" && holder != d.facts.ID {
			why := fmt.Sprintf("ticket %s holds the lock on %s until its pull request is merged or closed", holder, lock)
			return wait(OnTicket, why).held(lockHold(holder, lock))
		}
	}
	return Action{Step: Forge, Why: approved}
}

// isRetargeted reports whether agents would write to a pull request that goes into a base which nobody approved.
func (d decider) isRetargeted() bool {
	pull := d.facts.Pull
	mayWrite := d.state.Approval != nil && d.policy.agentsWrite() && pull.IsOpen() && !pull.FromFork()
	approved := d.facts.ApprovedBase()
	return mayWrite && approved != "" && pull.Base != approved
}

func (d decider) awaitingBase() Action {
	if note := retargeted(d.facts); !slices.Contains(d.facts.Told, note.Report.Record.Key) {
		return note
	}
	return wait(OnPerson, fmt.Sprintf("its pull request goes into %s, and the plan was approved for %s", d.facts.Pull.Base,
		d.facts.ApprovedBase()))
}

// awaitingMendedBase tries the work on each new commit of a base on which a gate was red.
func (d decider) awaitingMendedBase() Action {
	if forge := d.forging(); d.facts.BaseUntried && forge.Step == Forge {
		return d.withinLimits(Action{Step: Forge, Why: d.state.Setback.Base + " has moved since a gate was red on it"})
	}
	return wait(OnPerson, "it is blocked, since a gate is red on "+d.state.Setback.Base+"; mend that, or [RESUME]")
}

// planIsForSibling reports whether the ticket was routed to another repository when its plan was made.
func (d decider) planIsForSibling() bool {
	madeFor := d.state.Plan.Project
	exists := slices.ContainsFunc(d.policy.Siblings, func(sibling config.Project) bool { return sibling.Name == madeFor })
	return madeFor != "" && madeFor != d.policy.Config.Name && exists
}
