package stages

import (
	"context"
	"time"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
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
	key := costKey(t.lease.ID())
	t.memo.Posting(key)
	if err := t.noteCost(ctx, key, t.memo.Usage); err != nil {
		return err
	}
	t.memo.Told()
	return nil
}

// costKey names the note about what was spent under one claim. Its holder and its successor may both post that, and it counts once.
func costKey(claim string) string { return "cost-" + claim }

// takeOverCosts tells what a dead holder of the lease had spent, as far as the lease says, unless this machine's memo
// has that already. It returns the ticket as it is afterwards.
func (t *turn) takeOverCosts(ctx context.Context, now *ticket.Whole) (*ticket.Whole, error) {
	claim, spending := t.lease.Inherited()
	key := costKey(claim)
	inMemo := t.memo.CostKey == key && t.memo.Usage.Runs > 0
	t.memo.CostKey = costKey(t.lease.ID())
	untold := project.Untold(spending.Spent, markers.Sum(now.State.Charges))
	if untold == 0 || inMemo || now.History.Keys[key] || spending.Project != t.project.Config.Name {
		return now, nil
	}
	// The run may have gone on after the lease was last renewed.
	if err := t.noteCost(ctx, key, markers.Usage{Runs: 1, Unpriced: 1, Estimate: untold}); err != nil {
		return nil, err
	}
	return t.reread(ctx)
}

func (t *turn) noteCost(ctx context.Context, key string, usage markers.Usage) error {
	report := markers.Report{
		Marker: markers.Marker{Kind: markers.Note},
		Gist:   markdown.Sprintf("Work on this ticket ended before it had a result, after %s.", markdown.Line(usage.String())),
		Next:   "nothing. This note only counts that cost.",
		Record: markers.Record{Key: key, OnlyCost: true, Usage: usage},
	}
	body, err := report.Render(t.project.Tracker.Traits())
	if err != nil {
		return err
	}
	if err := t.project.Tracker.Post(ctx, t.order.Seen.ID, body); err != nil {
		return err
	}
	t.addPosted(Posted{Step: decide.Note}.with(t.project, report))
	return nil
}
