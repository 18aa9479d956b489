package agent

import (
	"fmt"
	"slices"
	"sync"

	"threadsmith/internal/model"
	"threadsmith/markers"
)

// Budget is what a job may still spend. A zero field sets no bound.
type Budget struct {
	// USD counts estimates too, and Tokens leaves out those read from a cache.
	USD    float64
	Tokens int64
	Runs   int
	// DayLeft says what the whole project may still spend, once Request.OnUsage has been told of this job's part.
	DayLeft func() float64
}

// check returns an error if some usage leaves nothing for another turn of the model.
func (b Budget) check(used markers.Usage) error {
	switch {
	case b.Tokens > 0 && used.Uncached() >= b.Tokens:
		return fmt.Errorf("%w: the job used %d tokens, and %d were left", ErrBudget, used.Uncached(), b.Tokens)
	case b.USD > 0 && used.Charged() >= b.USD:
		return fmt.Errorf("%w: the job cost $%.2f, and $%.2f was left", ErrBudget, used.Charged(), b.USD)
	case b.DayLeft != nil && b.DayLeft() <= 0:
		return ErrDay
	}
	return nil
}

// checkAnotherRun is check for a job that would start its agent again.
func (b Budget) checkAnotherRun(used markers.Usage) error {
	if b.Runs > 0 && used.Runs >= b.Runs {
		return ErrBudget
	}
	return b.check(used)
}

// Agents cut a tool's output, and compact their context, at about these sizes.
const (
	maxRead    = 40 << 10
	maxContext = 800 << 10
)

// meter measures one run. What the route has charged is the truth. The rest is the agent's own word, or a guess
// from its text, and counts only for an agent that reached its model some other way.
type meter struct {
	prices model.Prices
	model  string

	// mu guards charged and subagents, which the route's goroutines write.
	mu        sync.Mutex
	charged   markers.Usage
	subagents []string

	// modelRan is set once the model is known to have worked. Until then the run has cost nothing.
	modelRan bool
	// context is the size of the conversation, in bytes.
	context int
	// resent is the size of all earlier requests together, in bytes.
	resent int
	// tokens is what the agent reported, and cached is part of that.
	tokens, cached int64
	usd            float64
	priced         bool
	// earlierTokens and earlierUSD are what a resumed agent reports again of its earlier runs.
	earlierTokens int64
	earlierUSD    float64
}

// addText adds text to the conversation.
func (m *meter) addText(text string) { m.context += min(len(text), maxRead) }

// addToolCall notes a call of a tool, after which the whole conversation is sent again.
func (m *meter) addToolCall() { m.resent += min(m.context, maxContext) }

// setCost records the conversation's cost so far. Agents report zero for a model whose price they do not know.
func (m *meter) setCost(usd float64) {
	if usd > m.earlierUSD {
		m.usd = usd - m.earlierUSD
		m.priced = true
	}
}

// add books a request, and returns the run's total.
func (m *meter) add(charge model.Charge) markers.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.charged.Runs = 1
	m.charged.Tokens += charge.Tokens.Total()
	m.charged.Cached += charge.Tokens.Cached
	if charge.Subagent != "" {
		if !slices.Contains(m.subagents, charge.Subagent) {
			m.subagents = append(m.subagents, charge.Subagent)
		}
		m.charged.Subagents = len(m.subagents)
		m.charged.SubagentTokens += charge.Tokens.Total()
	}
	// One request of unknown cost makes that of the whole run an estimate.
	if charge.Estimated || m.charged.Unpriced > 0 {
		m.charged.Estimate = m.charged.Charged() + charge.USD
		m.charged.USD = 0
		m.charged.Unpriced = 1
	} else {
		m.charged.USD += charge.USD
	}
	return m.charged
}

// onRoute may be called from any goroutine.
func (m *meter) onRoute() markers.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.charged
}

func (m *meter) usage() markers.Usage {
	if charged := m.onRoute(); charged.Runs > 0 || !m.modelRan {
		return charged
	}
	usage := markers.Usage{Runs: 1, Tokens: m.tokens, Cached: m.cached, USD: m.usd}
	if usage.Tokens <= 0 {
		usage.Tokens = int64(m.resent+m.context+model.BytesPerToken-1) / model.BytesPerToken
	}
	if !m.priced {
		usage.Unpriced = 1
		usage.Estimate = m.prices.Estimate(model.Tokens{Input: usage.Uncached(), Cached: usage.Cached}, m.model)
	}
	return usage
}

// charge is told by the route what a request came to.
func (r *run) charge(charge model.Charge) { r.tell(r.meter.add(charge)) }

// tell passes the run's usage so far on to the caller, as part of the job's.
func (r *run) tell(usage markers.Usage) {
	r.telling.Lock()
	defer r.telling.Unlock()
	if r.request.OnUsage != nil && usage != r.told {
		r.told = usage
		r.request.OnUsage(r.before.Plus(usage))
	}
}

// admit is asked by the route before each turn of the model, and stops a run that may have no more.
func (r *run) admit() error {
	err := r.request.Budget.check(r.before.Plus(r.meter.onRoute()))
	if err != nil {
		r.stop(err)
	}
	return err
}

// noteProgress is told that the model has done something. It stops a run that has spent its budget off the route.
func (r *run) noteProgress() {
	r.meter.modelRan = true
	r.retries = 0
	if r.route.Reached() {
		return
	}
	usage := r.meter.usage()
	r.tell(usage)
	if err := r.request.Budget.check(r.before.Plus(usage)); err != nil {
		r.stop(err)
	}
}
