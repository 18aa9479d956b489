package agent

import (
	"fmt"

	"threadsmith/markers"
)

// Budget is what a job may still spend. A zero field sets no bound.
type Budget struct {
	USD    float64
	Tokens int64
	Runs   int
	// DayLeft says what the whole project may still spend, once Request.OnUsage has been told of this job's part.
	DayLeft func() float64
}

// after returns the budget less some usage, and whether any is left.
func (b Budget) after(used markers.Usage) (Budget, bool) {
	usd, hasUSD := subtract(b.USD, used.Charged())
	tokens, hasTokens := subtract(b.Tokens, used.Uncached())
	runs, hasRuns := subtract(b.Runs, used.Runs)
	return Budget{USD: usd, Tokens: tokens, Runs: runs, DayLeft: b.DayLeft}, hasUSD && hasTokens && hasRuns
}

func (b Budget) dayIsSpent() bool { return b.DayLeft != nil && b.DayLeft() <= 0 }

func subtract[N int | int64 | float64](bound, used N) (N, bool) {
	if bound == 0 {
		return 0, true
	}
	return bound - used, bound > used
}

// These shape the estimate for an agent that reports no tokens.
const (
	bytesPerToken = 4
	// Agents cut a tool's output, and compact their context, at about these sizes.
	maxRead    = 40 << 10
	maxContext = 800 << 10
)

// meter measures one run.
type meter struct {
	budget Budget
	// modelRan is set once the model is known to have worked. Until then the run has cost nothing.
	modelRan bool
	// context is the size of the conversation, in bytes.
	context int
	// resent is the size of all earlier requests together, in bytes.
	resent int
	// tokens is what the agent reported.
	tokens int64
	usd    float64
	priced bool
}

// addText adds text to the conversation.
func (m *meter) addText(text string) { m.context += min(len(text), maxRead) }

// addToolCall notes a call of a tool, after which the whole conversation is sent again.
func (m *meter) addToolCall() { m.resent += min(m.context, maxContext) }

// setCost records the run's cost so far. Agents report zero for a model whose price they do not know.
func (m *meter) setCost(usd float64) {
	if usd > 0 {
		m.usd = usd
		m.priced = true
	}
}

func (m *meter) usage() markers.Usage {
	if !m.modelRan {
		return markers.Usage{}
	}
	usage := markers.Usage{Runs: 1, Tokens: m.tokens, USD: m.usd}
	if usage.Tokens <= 0 {
		usage.Tokens = int64(m.resent+m.context+bytesPerToken-1) / bytesPerToken
	}
	if !m.priced {
		usage.Unpriced = 1
	}
	return usage
}

// check returns an error once the run has gone over its budget.
func (m *meter) check() error {
	used := m.usage()
	switch {
	case m.budget.Tokens > 0 && used.Tokens > m.budget.Tokens:
		return fmt.Errorf("%w: the run used %d tokens, and %d were left", ErrBudget, used.Tokens, m.budget.Tokens)
	case m.budget.USD > 0 && used.USD > m.budget.USD:
		return fmt.Errorf("%w: the run cost $%.2f, and $%.2f was left", ErrBudget, used.USD, m.budget.USD)
	}
	return nil
}
