package markers

import (
	"fmt"
	"time"

	"threadsmith/internal/plaintext"
)

// Usage is what agent runs consumed.
type Usage struct {
	Runs   int   `json:"runs"`
	Tokens int64 `json:"tokens"`
	// Cached counts those of the tokens that were read from the provider's cache.
	Cached int64 `json:"cached_tokens,omitempty"`
	// Subagents counts those that the runs started, and SubagentTokens is their part of the tokens.
	Subagents      int   `json:"subagents,omitempty"`
	SubagentTokens int64 `json:"subagent_tokens,omitempty"`
	// USD adds up the costs that are known.
	USD float64 `json:"usd"`
	// Unpriced counts the runs whose cost is not known.
	Unpriced int `json:"unpriced"`
	// Estimate is what those runs count for against limits, in dollars.
	Estimate float64 `json:"estimated_usd,omitempty"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(more Usage) Usage {
	return Usage{
		Runs: u.Runs + more.Runs, Tokens: u.Tokens + more.Tokens, Cached: u.Cached + more.Cached,
		Subagents: u.Subagents + more.Subagents, SubagentTokens: u.SubagentTokens + more.SubagentTokens,
		USD: u.USD + more.USD, Unpriced: u.Unpriced + more.Unpriced, Estimate: u.Estimate + more.Estimate,
	}
}

// Charged is what counts against a limit of dollars.
func (u Usage) Charged() float64 { return u.USD + u.Estimate }

// Uncached is what counts against a limit of tokens. Each turn of a model reads the whole conversation again from the cache.
func (u Usage) Uncached() int64 { return max(u.Tokens-u.Cached, 0) }

// String never passes an unknown cost off as zero, nor an estimate as a cost.
func (u Usage) String() string {
	runs, cost := "runs", fmt.Sprintf("$%.2f", u.USD)
	if u.Runs == 1 {
		runs = "run"
	}
	switch {
	case u.Runs > 0 && u.Unpriced >= u.Runs:
		cost = "cost unknown"
	case u.Unpriced > 0:
		cost += fmt.Sprintf(" and %d of unknown cost", u.Unpriced)
	}
	if u.Estimate >= 0.005 {
		cost += fmt.Sprintf(", counted as an estimated $%.2f", u.Charged())
		if u.USD > 0 {
			cost += " in all"
		}
	}
	return fmt.Sprintf("%d agent %s, %s, %s", u.Runs, runs, u.DescribeTokens(), cost)
}

// DescribeTokens counts the tokens, and says how many of them sub-agents used.
func (u Usage) DescribeTokens() string {
	if u.Subagents == 0 {
		return fmt.Sprintf("%d tokens", u.Tokens)
	}
	return fmt.Sprintf("%d tokens (%d by %s)", u.Tokens, u.SubagentTokens, plaintext.Plural(u.Subagents, "sub-agent"))
}

// Effort is the size of a plan, and what its forge takes. Zero is unknown.
type Effort struct {
	Files int
	USD   float64
	Time  time.Duration
}

// Charge is the cost in one report.
type Charge struct {
	At  time.Time
	USD float64
	// Estimate is what the runs of unknown cost count for.
	Estimate float64 `json:",omitempty"`
	// Runs, Unpriced and Tokens are as in Usage.
	Runs, Unpriced int   `json:"-"`
	Tokens         int64 `json:"-"`
}

// Usage is what the charge was for.
func (c Charge) Usage() Usage {
	return Usage{Runs: c.Runs, Tokens: c.Tokens, USD: c.USD, Unpriced: c.Unpriced, Estimate: c.Estimate}
}

// Used is all that the ticket has consumed. Unlike Spent, it includes what came before the last [RESUME].
func (s State) Used() (used Usage) {
	for _, charge := range s.Charges {
		used = used.Plus(charge.Usage())
	}
	return used
}

// Sum adds up what some charges count for against limits.
func Sum(charges []Charge) (usd float64) {
	for _, charge := range charges {
		usd += charge.Usage().Charged()
	}
	return usd
}
