package stages

import (
	"context"
	"errors"
	"fmt"
	"time"

	"threadsmith/markers"
)

// ReviewAlone reviews a pull request that no ticket names. The verdict goes on the pull request only.
func (p *Project) ReviewAlone(ctx context.Context, id string, ledger Ledger) (Outcome, error) {
	c := &Case{Facts: Facts{ID: "pull-" + id, State: markers.State{Phase: markers.PhaseForged, Pull: markers.Pull{ID: id}}}}
	t := &turn{Project: p, Order: Order{Seen: &c.Facts, Ledger: ledger}, memo: p.openMemo(c.ID)}
	reader, err := p.NewReader(ctx)
	if err != nil {
		return t.Outcome, err
	}
	if err := reader.readPull(ctx, &c.Facts); err != nil {
		return t.Outcome, err
	}
	switch {
	case !c.Pull.IsOpen():
		return t.Outcome, fmt.Errorf("there is no open pull request %s", id)
	case c.Pull.AwaitsCI(p.Config.Limits.CIWait, time.Now()):
		return Outcome{Next: wait(OnCI, "CI has not finished on "+short(c.Pull.Head))}, nil
	}
	t.lease, err = p.Mirror.Claim(ctx, c.ID, p.Config.Limits.Lease)
	if err != nil {
		return t.Outcome, err
	}
	defer t.release(ctx, t.lease)
	j := t.newJob(c, Action{Step: Review, Why: "it was asked for by command"})
	defer j.close()
	t.Next = rest("commit " + short(c.Pull.Head) + " has its verdict")
	if said, err := j.saidOnPull(ctx, "review-"+short(c.Pull.Head)); said != nil || err != nil {
		return t.Outcome, err
	}
	report, err := j.run(ctx, review)
	if back, ok := errors.AsType[*setback](err); ok {
		report, err = back.Report, nil
	}
	if err == nil {
		t.did(Deed{Step: Review, Failed: report.Marker.Kind != markers.Review}, report)
	}
	return t.Outcome, err
}
