package toolkit

import (
	"context"
	"sync"

	"threadsmith/internal/lease"
	"threadsmith/stages/decide"
	"threadsmith/stages/project"
)

// Spending knows what a project's tickets have cost today.
type Spending interface {
	Outlook() decide.Outlook
	// SyncSpending reads the tickets afresh, after which the Outlook also counts the runs that are under way in other processes.
	SyncSpending(ctx context.Context) error
}

// Allowance holds the work under one lease to limits.daily_usd, together with the work of every other process.
//
// Jobs in one process count each other's turns as they end. To do so across machines would take a push and a fetch for
// each turn. Instead, a job reserves a slice of the day on its lease, and then reads the leases of the others, whose
// slices it counts as spent. Since each one writes before it reads, no two can miss each other.
// A job's first turn needs no slice, so one that takes a single turn pushes nothing. It is safe for concurrent use.
type Allowance struct {
	project *project.Project
	index   Spending
	lease   *lease.Lease

	// mu guards spending.
	mu       sync.Mutex
	spending lease.Spending
}

// NewAllowance takes the account under which the project's Ledger knows the work.
func NewAllowance(p *project.Project, index Spending, held *lease.Lease, account string) *Allowance {
	return &Allowance{project: p, index: index, lease: held, spending: lease.Spending{Project: p.Config.Name, Account: account}}
}

// Spend books more spending on an account that is known to have cost at least before until now.
func (a *Allowance) Spend(before, usd float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spending.Spent = a.project.Ledger.Add(a.spending.Account, before, usd)
	a.lease.SetSpending(a.spending)
}

// Left is asked before each turn of a model, and says how much of the day is left. It may wait for the host and the tracker.
// If they fail, the next turn asks again. The work goes on meanwhile, since stopping would waste what is paid for.
func (a *Allowance) Left(ctx context.Context) float64 {
	if err := a.agree(ctx); err != nil && ctx.Err() == nil {
		a.project.Log.Warn("what other processes spend today is not known", "error", err)
	}
	return a.left()
}

func (a *Allowance) left() float64 { return a.project.Config.Limits.DailyUSD - a.index.Outlook().Spent }

// agree reserves the next slice if the last is used up, and learns what others spend if that is due.
func (a *Allowance) agree(ctx context.Context) error {
	ledger := &a.project.Ledger
	if a.left() <= 0 && ledger.HasElsewhere() {
		// The others may have ended with less spent than they had reserved.
		if err := a.index.SyncSpending(ctx); err != nil {
			return err
		}
	}
	// Slices shrink as the day runs out, so that little of it stays reserved and unused.
	slice := min(a.project.Config.Limits.DailyUSD/50, a.left()/4)
	switch {
	case slice <= 0:
		return nil
	case a.isUsedUp():
		return a.reserve(ctx, slice)
	case !a.hasSpent() && ledger.SinceShared() >= slice:
		// First turns add up, in a process that runs many short jobs.
		return a.index.SyncSpending(ctx)
	}
	return nil
}

func (a *Allowance) hasSpent() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.spending.Spent > 0
}

func (a *Allowance) isUsedUp() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.spending.Spent > 0 && a.spending.Spent >= a.spending.Reserved
}

func (a *Allowance) reserve(ctx context.Context, slice float64) error {
	a.setSlice(slice)
	err := a.lease.Renew(ctx)
	if err == nil {
		err = a.index.SyncSpending(ctx)
	}
	if err != nil {
		a.setSlice(0)
	}
	return err
}

func (a *Allowance) setSlice(slice float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spending.Reserved = a.spending.Spent + slice
	a.lease.SetSpending(a.spending)
}
