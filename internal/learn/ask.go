package learn

import (
	"context"
	"io"

	"threadsmith/internal/agent"
	"threadsmith/markers"
	"threadsmith/stages/gates"
	"threadsmith/stages/prompt"
	"threadsmith/stages/transcript"
)

func (l *learner) openTranscript(why string) *transcript.Writer {
	log, err := transcript.Open(l.project.TranscriptFile(string(agent.Learn)), "learn: "+why)
	if err != nil {
		l.project.Log.Warn("no transcript is kept", "error", err)
	}
	return log
}

// ask runs a read-only agent. All the agents of one learner together stay within usd, limits.ticket_tokens and the day's limit.
func ask[A agent.Answer](ctx context.Context, l *learner, asked prompt.Prompt, usd float64, log io.Writer) (answer A, err error) {
	p := l.project
	limits := p.Config.Limits
	text, _, err := asked.Render(limits.Context)
	if err != nil {
		return answer, err
	}
	before := l.result.Usage
	budget := agent.Budget{USD: usd - before.Charged(), Tokens: limits.TicketTokens - before.Uncached()}
	if budget.USD <= 0 || budget.Tokens <= 0 {
		return answer, agent.ErrBudget
	}
	bounded, cancel := gates.StartClock(limits.JobTimeout).Bound(ctx)
	defer cancel()
	budget.DayLeft = func() float64 { return l.allowance.Left(bounded) }
	p.AnnounceAgent(agent.Learn)
	answer, usage, err := agent.Ask[A](bounded, p.Agents, agent.Request{
		Job: agent.Learn, Workspace: l.checkout.Files.Sandbox(false), Prompt: text, Transcript: log, Budget: budget,
		OnUsage: func(run markers.Usage) {
			total := before.Plus(run).Charged()
			l.allowance.Spend(0, total-l.entry.usd)
			l.entry.usd = total
		},
	})
	l.result.Usage = before.Plus(usage)
	return answer, err
}
