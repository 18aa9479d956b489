package stages

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/tracker"
)

// Labels and statuses mirror the thread. They are never read as state.

// labelChanges lists what would bring a ticket's labels in line with its thread.
func (p Policy) labelChanges(f *Facts) (add, remove []string) {
	held, state := tracker.Draft{Labels: f.Labels}, f.State.Name()
	if f.State.Enrolled() && !f.Closed && state != markers.PhaseDone && state != markers.PhaseCancelled && !held.HasLabel(p.Label) {
		add = append(add, p.Label)
	}
	if !p.StateLabels {
		return add, nil
	}
	for _, label := range f.Labels {
		if name, ours := strings.CutPrefix(strings.ToLower(label), stateLabel); ours && name != string(state) && slices.Contains(markers.Phases(), markers.Phase(name)) {
			remove = append(remove, label)
		}
	}
	if f.State.Enrolled() && !held.HasLabel(stateLabel+string(state)) {
		add = append(add, stateLabel+string(state))
	}
	return add, remove
}

const stateLabel = "threadsmith:"

// mislabelled is false for a ticket that merely has no state label, so that a first scan relabels no archive.
func (p Policy) mislabelled(f *Facts) bool {
	add, remove := p.labelChanges(f)
	return len(f.Routes) == 1 && (len(remove) > 0 || slices.Contains(add, p.Label))
}

// mirror shows a ticket's state on it, and returns its labels. moved says that
// its state changed in this turn. The status goes first, so that after a fault a lagging label redoes both.
func (p *Project) mirror(ctx context.Context, f *Facts, moved bool) ([]string, error) {
	if len(f.Routes) != 1 {
		return f.Labels, nil
	}
	add, remove := p.Policy().labelChanges(f)
	statuses := map[markers.Phase]string{markers.PhaseApproved: p.Config.Status.Approved, markers.PhaseForged: p.Config.Status.Forged, markers.PhaseDone: p.Config.Status.Done}
	state := f.State.Name()
	if p.Config.StateLabels {
		moved = slices.Contains(add, stateLabel+string(state))
	}
	var moveErr error
	switch status := statuses[state]; {
	case status == "" || !moved:
	case p.Tracker.Traits().Statuses || strings.EqualFold(status, tracker.Closed):
		if err := p.Tracker.Move(ctx, f.ID, status); err != nil {
			moveErr = fmt.Errorf("move it to %q: %w", status, err)
		}
		if tracker.IsTemporary(moveErr) {
			return f.Labels, moveErr
		}
	default:
		// Boards without statuses have a label to a column.
		add = append(add, status)
		for _, other := range statuses {
			if other != status && (tracker.Draft{Labels: f.Labels}).HasLabel(other) {
				remove = append(remove, other)
			}
		}
	}
	if len(add)+len(remove) > 0 {
		if err := p.Tracker.Relabel(ctx, f.ID, add, remove); err != nil {
			return f.Labels, fmt.Errorf("label it: %w", err)
		}
	}
	return append(slices.DeleteFunc(slices.Clone(f.Labels), tracker.Draft{Labels: remove}.HasLabel), add...), moveErr
}

// showMeanwhile shows the state in which a job runs. A job that ends in moments
// is not worth a label, though its status is still passed through.
func (j *job) showMeanwhile(ctx context.Context) (stop func()) {
	delay := watchEvery
	if j.Config.Status != (config.Status{}) {
		delay = 0
	}
	shown, done := *j.Case, make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		if err := j.show(ctx, &shown); err != nil {
			j.Log.Warn("the ticket does not show its state", "ticket", j.ID, "error", err)
		}
	})
	return func() {
		if delay == 0 || !timer.Stop() {
			<-done
		}
	}
}
