package decide

import (
	"fmt"
	"time"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
)

// withinLimits holds a job back where a limit or the operator says so.
func (d decider) withinLimits(job Action) Action {
	limits := d.policy.Config.Limits
	if block, reached := OverBudget(d.state.Spent, limits); reached {
		return block
	}
	switch retry := d.retryAt(); {
	case (job.Step == Plan || job.Step == Experiment) && d.state.Plans >= limits.Plans:
		return overLimit(fmt.Sprintf("limits.plans: %d", limits.Plans), d.state.Spent)
	case d.outlook.Spent >= limits.DailyUSD:
		const why = "the project spent $%.2f in the last 24 hours, and limits.daily_usd is %g"
		return wait(OnTime, fmt.Sprintf(why, d.outlook.Spent, limits.DailyUSD)).held(dayIsSpent)
	case d.policy.byHand():
		return job
	case d.policy.Config.Autonomy == config.AutonomyOff:
		why := fmt.Sprintf("%s; autonomy is off, so run: threadsmith %s %s", job.Why, job.Step, d.facts.ID)
		return wait(OnOperator, why).held(commandHold(job.Step, d.facts.ID))
	case d.outlook.Outage != "":
		return wait(OnOperator, "the queue is paused: "+d.outlook.Outage).held(NoAgent)
	case d.outlook.Now.Before(retry):
		return wait(OnTime, fmt.Sprintf("the last run failed; the next try is at %s", retry.Local().Format(time.TimeOnly)))
	}
	return job
}

// retryAt waits four times longer after each failure, unless a person has spoken since.
func (d decider) retryAt() time.Time {
	backoff := d.policy.Config.Limits.Backoff
	if d.state.Failures == 0 || d.state.Turn != d.state.Setback.Comment || backoff == 0 {
		return time.Time{}
	}
	return d.state.Setback.At.Add(backoff << (2 * min(d.state.Failures-1, markers.MaxFailures)))
}

// OverBudget returns the block for a ticket that has spent all that its limits allow.
func OverBudget(spent markers.Usage, limits config.Limits) (block Action, reached bool) {
	switch {
	case spent.Charged() >= limits.TicketUSD:
		return overLimit(fmt.Sprintf("limits.ticket_usd: %g", limits.TicketUSD), spent), true
	case spent.Uncached() >= limits.TicketTokens:
		return overLimit(fmt.Sprintf("limits.ticket_tokens: %d", limits.TicketTokens), spent), true
	case spent.Runs >= limits.Runs:
		return overLimit(fmt.Sprintf("limits.runs: %d", limits.Runs), spent), true
	}
	return Action{}, false
}

// Refuses reports whether a rule, rather than a lack of work, keeps a job that was asked for by command from running.
func Refuses(f *ticket.Facts, asked Step, next Action) bool {
	waitsForOthers := next.On == OnTicket && f.State.Phase != markers.PhaseSplit
	switch {
	case f.State.Phase == markers.PhaseDone:
		return false
	case f.Closed || f.State.Halted() && !f.BaseUntried || len(f.Routes) != 1 || next.On == OnTime || waitsForOthers:
		return true
	case asked.Info().NeedsApproval && f.State.Approval == nil, asked == Experiment && !f.State.IsTrying():
		return true
	}
	return asked.Info().NeedsPull && !f.Pull.IsOpen()
}
