package stages

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
)

// costNoteTimeout bounds the wait for a tracker, since the bridge may be stopping.
const costNoteTimeout = 10 * time.Second

// tellCost ends a turn by putting on the thread what its runs have cost and no report has told.
// It needs no lease and no disk, since the loss of either may be why there was no report, and the note decides nothing.
func (t *turn) tellCost(ctx context.Context) {
	if t.memo.Usage.Runs == 0 || t.outcome.Gone {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), costNoteTimeout)
	defer cancel()
	if err := t.postCost(ctx); err != nil {
		t.project.Log.Warn("a run's cost is not on its ticket yet", "ticket", t.order.Seen.ID, "error", err)
	}
}

func (t *turn) postCost(ctx context.Context) error {
	id := t.order.Seen.ID
	if t.memo.Key != "" {
		// A report was sent, and may have arrived although its reply did not.
		now, err := t.reread(ctx)
		if err != nil {
			return err
		}
		t.memo.Settle(now.History)
		if t.memo.Usage.Runs == 0 {
			return nil
		}
	}
	report := markers.Report{
		Marker: markers.Marker{Kind: markers.Note},
		Gist:   markdown.Sprintf("Work on this ticket ended before it had a result, after %s.", markdown.Line(t.memo.Usage.String())),
		Next:   "nothing. This note only counts that cost.",
		Record: markers.Record{Key: "cost-" + strings.ToLower(rand.Text()[:10]), OnlyCost: true, Usage: t.memo.Usage},
	}
	body, err := report.Render(t.project.Tracker.Traits())
	if err != nil {
		return err
	}
	t.memo.Posting(report.Record.Key)
	if err := t.project.Tracker.Post(ctx, id, body); err != nil {
		return err
	}
	t.memo.Told()
	t.outcome.Did = append(t.outcome.Did, Posted{Step: decide.Note}.with(t.project, report))
	return nil
}
