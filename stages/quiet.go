package stages

import (
	"context"
	"time"

	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// withheld sums up the quiet notes since the last report.
type withheld struct {
	notes        int
	took         time.Duration
	pushedRepair bool
}

// withhold takes the place of posting a quiet note. Its cost goes into the next report of the turn, which is usually
// a review. Only what must be known before that is written at once.
func (t *turn) withhold(ctx context.Context, now *ticket.Whole, report markers.Report, posted Posted) error {
	posted = posted.with(t.project, report)
	posted.Quiet = true
	t.withheld.notes++
	t.withheld.took += report.Record.Took
	t.withheld.pushedRepair = t.withheld.pushedRepair || report.Record.PushedRepair
	if len(report.Record.Seen) > 0 || report.Record.Heard != "" {
		posted.Usage = t.memo.Usage
		record := report.Record
		run := markers.QuietRun{Heard: record.Heard, Read: now.State.Turn, At: time.Now(), Edit: record.Edit, Seen: record.Seen}
		if err := t.recordQuietRun(ctx, now, run); err != nil {
			return err
		}
	}
	t.addPosted(posted)
	return nil
}

// recordWithheld ends a turn in which no report has followed a quiet note, and returns the ticket as it then is.
func (t *turn) recordWithheld(ctx context.Context, now *ticket.Whole) (*ticket.Whole, error) {
	if t.withheld.notes == 0 || t.memo.Usage.Runs == 0 {
		return now, nil
	}
	t.outcome.Did[len(t.outcome.Did)-1].Usage = t.memo.Usage
	if err := t.recordQuietRun(ctx, now, markers.QuietRun{Read: now.State.Turn, At: time.Now()}); err != nil {
		return nil, err
	}
	return t.reread(ctx)
}

// recordQuietRun notes a job that calls for no report, with all that was spent. Only the status comment tells of it.
func (t *turn) recordQuietRun(ctx context.Context, now *ticket.Whole, run markers.QuietRun) error {
	run.Usage = t.memo.Usage
	run.PushedRepair = t.withheld.pushedRepair
	// What it shows is put right when the turn ends.
	report, _ := decide.Status(&now.Facts, t.policy, decide.Merges{}, decide.Hold{
		What: "The newest comments and reviews were dealt with.", Next: now.State.Advice(),
	})
	if err := t.status.Show(ctx, report, run); err != nil {
		return err
	}
	t.memo.Posted()
	t.withheld = withheld{}
	return nil
}
