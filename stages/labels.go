package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/job"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// showState makes a ticket's labels and status show its state, and returns its labels.
// The status goes first, so that after a fault a label that lags makes a later turn redo both.
func (t *turn) showState(ctx context.Context, f *ticket.Facts) ([]string, error) {
	state := f.State.Name()
	entered := state != t.shown && (state == markers.PhaseApproved || state != t.order.Seen.State.Name())
	t.shown = state
	if len(f.Routes) != 1 {
		return f.Labels, nil
	}
	add, remove := t.policy.LabelChanges(f)
	if t.project.Config.StateLabels {
		entered = slices.Contains(add, decide.StateLabel(state))
	}
	statuses := statusesByState(t.project.Config.Status)
	if len(f.State.Parts) > 0 && f.State.Pull.ID == "" {
		// No merge closes a ticket whose work was done in its parts.
		statuses[markers.PhaseDone] = cmp.Or(statuses[markers.PhaseDone], tracker.Closed)
	}
	var moveErr error
	switch status := statuses[state]; {
	case status == "" || !entered:
	case state == markers.PhaseDone && t.project.Config.Tracker.MayFreezeClosed():
		return t.labelThenMove(ctx, f, add, remove, status)
	case t.project.Tracker.Traits().Statuses || strings.EqualFold(status, tracker.Closed):
		if err := t.project.Tracker.Move(ctx, f.ID, status); err != nil {
			moveErr = fmt.Errorf("move it to %q: %w", status, err)
		}
		if tracker.IsTemporary(moveErr) {
			return f.Labels, moveErr
		}
	default:
		// A board without statuses has a label for each column.
		add = append(add, status)
		for _, other := range statuses {
			if other != status && tracker.ContainsFold(f.Labels, other) {
				remove = append(remove, other)
			}
		}
	}
	if len(add)+len(remove) > 0 {
		if err := t.project.Tracker.Relabel(ctx, f.ID, add, remove); err != nil {
			return f.Labels, fmt.Errorf("label it: %w", err)
		}
	}
	return relabelled(f.Labels, add, remove), moveErr
}

func relabelled(labels, add, remove []string) []string {
	kept := lists.Keep(labels, func(label string) bool { return !tracker.ContainsFold(remove, label) })
	return append(kept, add...)
}

// labelThenMove is for a status that may forbid edits. If the move fails for the moment, the labels are put back to lag.
func (t *turn) labelThenMove(ctx context.Context, f *ticket.Facts, add, remove []string, status string) ([]string, error) {
	if err := t.project.Tracker.Relabel(ctx, f.ID, add, remove); err != nil {
		return f.Labels, fmt.Errorf("label it: %w", err)
	}
	err := t.project.Tracker.Move(ctx, f.ID, status)
	if err != nil {
		err = fmt.Errorf("move it to %q: %w", status, err)
	}
	if tracker.IsTemporary(err) && t.project.Tracker.Relabel(ctx, f.ID, remove, add) == nil {
		return f.Labels, err
	}
	return relabelled(f.Labels, add, remove), err
}

func statusesByState(status config.Status) map[markers.Phase]string {
	return map[markers.Phase]string{
		markers.PhaseApproved: status.Approved, markers.PhaseForged: status.Forged, markers.PhaseDone: status.Done,
	}
}

// showStateMeanwhile shows the state in which a job runs, and returns a function to call when the job has ended.
// A job that ends in moments is not worth a label, though its status is still passed through.
func (t *turn) showStateMeanwhile(ctx context.Context, f *ticket.Facts) (wait func()) {
	delay := job.WatchEvery
	// The enrol label goes on at once, so that the job's report can say that it was there.
	if t.project.Config.Status != (config.Status{}) || !tracker.ContainsFold(f.Labels, t.project.Config.Label) {
		delay = 0
	}
	done := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		if _, err := t.showState(ctx, f); err != nil {
			t.project.Log.Warn("the ticket does not show its state", "ticket", f.ID, "error", err)
		}
	})
	return func() {
		if delay == 0 || !timer.Stop() {
			<-done
		}
	}
}
