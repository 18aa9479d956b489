package project

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/lease"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// Ledger knows what a project has spent beyond what its threads say: on runs that are under way or not yet reported,
// here or in other processes, and on learning. It is safe for concurrent use, and its zero value is ready.
type Ledger struct {
	mu sync.Mutex
	// totals holds all that each ticket has ever cost, reported or not. As reports tell of it, the difference
	// shrinks by itself, so there is no moment at which a cost counts twice or not at all.
	totals map[string]total
	// elsewhere holds the totals that other processes have reached or reserved, as of the last SyncSpending.
	elsewhere map[string]float64
	// sinceShared is what this process has spent since then.
	sinceShared float64
	// learned is what the journal said at journalTip.
	learned    []markers.Charge
	journalTip string

	// syncing is held during SyncSpending, so that an older reading never replaces a newer one.
	syncing sync.Mutex
}

type total struct {
	usd float64
	at  time.Time
}

// Add notes more spending on a ticket, which is known to have cost at least before until now. It returns the new total.
func (l *Ledger) Add(id string, before, usd float64) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.totals == nil {
		l.totals = map[string]total{}
	}
	if id == Learning {
		before = markers.Sum(l.learned)
	}
	l.totals[id] = total{usd: max(l.totals[id].usd, before) + usd, at: time.Now()}
	l.sinceShared += usd
	return l.totals[id].usd
}

// SinceShared returns what this process has spent since it last learned what others spend.
func (l *Ledger) SinceShared() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sinceShared
}

// HasElsewhere reports whether other processes were last seen spending. If so, the ledger goes stale until SyncSpending.
func (l *Ledger) HasElsewhere() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.elsewhere) > 0
}

// SyncSpending has the ledger count what the leases of other processes tell of. It calls readThreads after it has read
// the leases, so a run that ends in between is found in one or the other.
func (p *Project) SyncSpending(ctx context.Context, readThreads func(context.Context) error) error {
	l := &p.Ledger
	l.syncing.Lock()
	defer l.syncing.Unlock()
	spentBefore := l.SinceShared()
	others, leaseErr := lease.SpendingElsewhere(ctx, p.Mirror)
	if err := cmp.Or(readThreads(ctx), leaseErr); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sinceShared -= spentBefore
	l.elsewhere = map[string]float64{}
	for _, other := range others {
		if other.Project == p.Config.Name {
			l.elsewhere[other.Account] = max(other.Spent, other.Reserved)
		}
	}
	return nil
}

// Accounts names the tickets that Beyond needs, each once.
func (l *Ledger) Accounts() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	ids := slices.AppendSeq(slices.Collect(maps.Keys(l.totals)), maps.Keys(l.elsewhere))
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Beyond returns what was spent in the last day that these tickets do not show.
func (l *Ledger) Beyond(tickets []*ticket.Facts, now time.Time) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.totals, func(_ string, t total) bool { return now.Sub(t.at) >= decide.Day })
	totals := map[string]float64{}
	maps.Copy(totals, l.elsewhere)
	for id, t := range l.totals {
		totals[id] = max(totals[id], t.usd)
	}
	told := map[string]float64{Learning: markers.Sum(l.learned)}
	for _, f := range tickets {
		if _, known := totals[f.ID]; known {
			told[f.ID] = markers.Sum(f.State.Charges)
		}
	}
	spent := decide.SpentInDay(l.learned, now)
	for id, total := range totals {
		spent += Untold(total, told[id])
	}
	return spent
}

// Untold returns the part of a total that reports have not told of. They round to a millionth of a dollar.
func Untold(total, told float64) float64 {
	if total-told < 1e-4 {
		return 0
	}
	return total - told
}
