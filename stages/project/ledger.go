package project

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

const (
	// JournalBranch is where learn, which has no ticket, notes what it has seen and spent.
	JournalBranch = "threadsmith/learned"
	// Learning is the name under which a Ledger knows learn. No ticket has such an id.
	Learning = "(learn)"

	costTrailer = "Threadsmith-Cost"
)

// Ledger knows what a project has spent beyond what its threads say: on runs that are under way or not yet reported,
// and on learning. It is safe for concurrent use, and its zero value is ready.
type Ledger struct {
	mu sync.Mutex
	// totals holds all that each ticket has ever cost, reported or not. As reports tell of it, the difference
	// shrinks by itself, so there is no moment at which a cost counts twice or not at all.
	totals map[string]total
	// learned is what the journal said at journalTip.
	learned    []markers.Charge
	journalTip string
}

type total struct {
	usd float64
	at  time.Time
}

// Add notes more spending on a ticket, which is known to have cost at least before until now.
func (l *Ledger) Add(id string, before, usd float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.totals == nil {
		l.totals = map[string]total{}
	}
	if id == Learning {
		before = markers.Sum(l.learned)
	}
	l.totals[id] = total{usd: max(l.totals[id].usd, before) + usd, at: time.Now()}
}

// Beyond returns what was spent in the last day that these tickets do not show.
func (l *Ledger) Beyond(tickets []*ticket.Facts, now time.Time) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.totals, func(_ string, t total) bool { return now.Sub(t.at) >= decide.Day })
	told := map[string]float64{Learning: markers.Sum(l.learned)}
	for _, f := range tickets {
		if _, known := l.totals[f.ID]; known {
			told[f.ID] = markers.Sum(f.State.Charges)
		}
	}
	spent := decide.SpentInDay(l.learned, now)
	for id, t := range l.totals {
		// Reports round to a millionth of a dollar.
		if untold := t.usd - told[id]; untold > 1e-4 {
			spent += untold
		}
	}
	return spent
}

// CostTrailer is how the journal tells of a run.
func CostTrailer(usd float64, at time.Time) workspace.Trailer {
	return workspace.Trailer{Key: costTrailer, Value: fmt.Sprintf("%.6f %d", usd, at.Unix())}
}

// ReadJournal has the ledger count the runs of learn on any machine. Both commits have just been fetched, and tip may be empty.
func (p *Project) ReadJournal(ctx context.Context, baseTip, tip string) error {
	l := &p.Ledger
	l.mu.Lock()
	known := tip == "" || tip == l.journalTip
	l.mu.Unlock()
	if known {
		return nil
	}
	commits, err := p.Mirror.Log(ctx, baseTip, tip)
	if err != nil {
		return err
	}
	var learned []markers.Charge
	for _, commit := range commits {
		var (
			usd     float64
			seconds int64
		)
		if _, err := fmt.Sscan(commit.Trailer(costTrailer), &usd, &seconds); err == nil && usd > 0 {
			learned = append(learned, markers.Charge{At: time.Unix(seconds, 0), USD: usd})
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.learned = learned
	l.journalTip = tip
	return nil
}
