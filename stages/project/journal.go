package project

import (
	"context"
	"fmt"
	"time"

	"threadsmith/internal/workspace"
	"threadsmith/markers"
)

const (
	// JournalBranch is where learn, which has no ticket, notes what it has seen and spent.
	JournalBranch = "threadsmith/learned"
	// Learning is the name under which a Ledger knows learn. No ticket has such an id.
	Learning = "(learn)"

	costTrailer = "Threadsmith-Cost"
)

// Unjournaled returns what the journal lacks of a total that learn has reached.
func (l *Ledger) Unjournaled(total float64) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Untold(total, markers.Sum(l.learned))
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
