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
		return Action{Step: Relabel, Why: "its labels lag behind its thread"}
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
	case d.state.Phase == markers.PhaseDone:
		return rest("it is done")
	case len(d.facts.Routes) != 1:
		return d.unroutable()
	case d.isMerged():
		return merged(d.facts)
	case d.state.Phase == markers.PhaseSplit && len(d.state.Parts) > 0 && len(d.facts.Awaited) == 0:
		return partsDone(d.facts)
	case d.facts.Closed:
		return rest("the ticket is closed")
	case len(d.state.Hints)+len(d.state.Stops) > 0:
		return hintsAndStops(d.facts)
	case d.state.Cancelled:
		return rest("it was cancelled; [START] restarts it")
	case d.state.Paused:
		return wait(OnPerson, "it is paused; [RESUME] goes on")
	case d.facts.InReview() && d.state.Blocked && d.verdictUpdate().Due():
		return d.verdictUpdate()
	case d.state.Blocked:
		return wait(OnPerson, "it is blocked; see the last [BLOCKED] or [FAILED], then [RESUME]")
	}
	work := d.work()
	// A question goes before any job, but not before a step that only posts.
	if len(d.state.Asks) > 0 && (work.Step.RunsAgent() || !work.Due()) && d.policy.Wants(Answer) {
		work = Action{Step: Answer, Why: d.state.Asks[0].Author + " asked a question"}
	}
	if !work.Step.RunsAgent() {
		return work
	}
	return d.withinLimits(work)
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
		return wait(OnTicket, "it waits for its parts: "+d.awaited())
	case markers.PhaseForged:
		return d.pullWork()
	case markers.PhaseApproved:
		return d.forging()
	}
	return d.planning()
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
			return wait(OnTicket, fmt.Sprintf("ticket %s holds the lock on %s until its pull request is merged or closed", holder, lock))
		}
	}
	return Action{Step: Forge, Why: approved}
}

// planIsForSibling reports whether the ticket was routed to another repository when its plan was made.
func (d decider) planIsForSibling() bool {
	madeFor := d.state.Plan.Project
	exists := slices.ContainsFunc(d.policy.Siblings, func(sibling config.Project) bool { return sibling.Name == madeFor })
	return madeFor != "" && madeFor != d.policy.Config.Name && exists
}
