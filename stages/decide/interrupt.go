package decide

import (
	"slices"

	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// TicketInterrupts says why a step that began on one reading of a ticket must not go on after a later one.
// It is empty if the step may go on.
func TicketInterrupts(step Step, then, now *ticket.Whole) string {
	was, is := &then.State, &now.State
	switch {
	case now.Closed:
		return "the ticket was closed"
	case is.Halted() && !goesOnWhileHalted(step, was, is), is.Phase == markers.PhaseDone:
		return "the ticket is now " + string(is.Name())
	case !slices.Equal(then.Routes, now.Routes):
		return "the ticket was routed elsewhere"
	case then.Thread.Labelled && !now.Thread.Labelled && pausesWithoutLabel(is):
		return "its label was taken off"
	case step.Info().NeedsPull && is.ToldToStop.Comment != "" && is.ToldToStop.Comment != was.ToldToStop.Comment:
		return is.ToldToStop.Author + " asked to stop"
	case step == Answer && len(is.Asks)+len(is.Talk) == 0:
		return "the question is gone"
	case step == Answer:
		return ""
	case is.Phase != was.Phase:
		return "the ticket is now " + string(is.Phase)
	case is.Trial.Leave.Comment != was.Trial.Leave.Comment:
		return "an experiment was asked for, or withdrawn"
	case is.Base != was.Base || is.HeldBase != was.HeldBase:
		return "the base changed"
	case is.Plan.Comment != was.Plan.Comment || now.PlanText() != then.PlanText():
		return "the plan changed"
	case is.Pull.Forged.Comment != was.Pull.Forged.Comment:
		return "another pull request was reported"
	case len(is.WaitsFor()) > 0 && !slices.Equal(is.After, was.After):
		return "it now comes after other tickets"
	case step == Repair && len(now.DismissedInHold()) > len(then.DismissedInHold()):
		return "a finding was dismissed"
	case step.Info().NeedsApproval && !sameApproval(then, now):
		return "the approval changed"
	}
	return ""
}

// goesOnWhileHalted is for the steps that see to the halt itself: they try to lift it, or tell of it.
func goesOnWhileHalted(step Step, was, is *markers.State) bool {
	switch step {
	case UpdateVerdict:
		return is.BlockedByVerdict()
	case Decline:
		return was.Name() == is.Name()
	}
	return was.WaitsForBase() && is.WaitsForBase()
}

func sameApproval(then, now *ticket.Whole) bool {
	was, is := then.State.Approval, now.State.Approval
	sameText := func(a, b markers.Origin) bool { return then.History.Text(a.Comment) == now.History.Text(b.Comment) }
	return was != nil && is != nil && was.Comment == is.Comment && slices.EqualFunc(was.Notes, is.Notes, sameText)
}

// PullInterrupts is TicketInterrupts for the pull request that was open when the step began.
func PullInterrupts(step Step, then, now *ticket.Pull) string {
	switch {
	case now.State != tracker.PullOpen:
		return "the pull request was " + string(now.State)
	case now.Base != then.Base:
		return "the pull request now goes into " + now.Base
	case slices.ContainsFunc(now.Decisions, ticket.PullDecision.Halts):
		return "it was stopped on the pull request"
	case now.ToldToStop.Comment != "" && now.ToldToStop.Comment != then.ToldToStop.Comment:
		return now.ToldToStop.Author + " asked on the pull request to stop"
	case (step == Review || step == Repair) && slices.ContainsFunc(now.Decisions, ticket.PullDecision.Dismisses):
		// It must reach the ticket before another review gives its numbers to other findings.
		return "a finding was dismissed on the pull request"
	case step.Info().WritesCode && !now.FromFork() && now.Head != then.Head:
		return "someone else pushed to the branch"
	}
	return ""
}
