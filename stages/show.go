package stages

import (
	"context"
	"errors"

	"threadsmith/internal/agent"
	"threadsmith/internal/workspace"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// showStatus renews the status comment of a ticket on which nothing runs, if need be, and reports whether it did.
func (t *turn) showStatus(ctx context.Context, facts *ticket.Facts, hold decide.Hold) (wrote bool, err error) {
	report, stale := decide.Status(facts, t.policy, t.order.Index.Outlook().Merges, hold)
	if !stale {
		return false, nil
	}
	return true, t.status.Show(ctx, report)
}

// showHold says on the ticket what keeps its job from running. It only tries, since the cause is reported elsewhere too.
func (t *turn) showHold(ctx context.Context, hold decide.Hold) {
	now, err := t.reread(ctx)
	wrote := false
	if err == nil && decide.Next(&now.Facts, t.policy, t.order.Index.Outlook()).Due() {
		wrote, err = t.showStatus(ctx, &now.Facts, hold)
	}
	if err == nil && wrote {
		_, err = t.reread(ctx)
	}
	if err != nil && ctx.Err() == nil {
		t.project.Log.Warn("the status comment could not be written", "ticket", t.order.Seen.ID, "error", err)
	}
}

// holdOf returns the hold that an error amounts to, if people on the ticket would otherwise wait in vain.
func holdOf(err error) (hold decide.Hold, found bool) {
	if outage, _ := agent.Outage(err); outage != "" {
		return decide.NoAgent, true
	}
	if errors.As(err, new(*workspace.RefusedError)) {
		return decide.NoPush, true
	}
	return hold, false
}
