package decide

import (
	"slices"
	"strings"

	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// StateLabel is the label that shows a state. Labels only mirror the thread, and never grant anything.
func StateLabel(state markers.Phase) string { return tracker.StateLabelPrefix + string(state) }

// IsStateLabel reports whether a label shows any state.
func IsStateLabel(label string) bool {
	name, hasPrefix := strings.CutPrefix(strings.ToLower(label), tracker.StateLabelPrefix)
	return hasPrefix && slices.Contains(markers.Phases(), markers.Phase(name))
}

// LabelChanges lists what would bring a ticket's labels in line with its thread.
func (p Policy) LabelChanges(f *ticket.Facts) (add, remove []string) {
	has := func(label string) bool { return tracker.ContainsFold(f.Labels, label) }
	state := f.State.Name()
	underWay := f.State.Enrolled() && !f.Closed && state != markers.PhaseDone && state != markers.PhaseCancelled
	// A person who takes the label off approved work means to stop it.
	staysOff := f.LabelTakenOff && (pausesWithoutLabel(&f.State) || f.State.Label == markers.LabelTakenOff)
	if underWay && !staysOff && !has(p.Config.Label) {
		add = append(add, p.Config.Label)
	}
	if !p.Config.StateLabels {
		return add, nil
	}
	for _, label := range f.Labels {
		if IsStateLabel(label) && !strings.EqualFold(label, StateLabel(state)) {
			remove = append(remove, label)
		}
	}
	if f.State.Enrolled() && !has(StateLabel(state)) {
		add = append(add, StateLabel(state))
	}
	return add, remove
}

// mislabelled is false for a ticket that merely has no state label, so that a first scan does not relabel every old ticket.
func (p Policy) mislabelled(f *ticket.Facts) bool {
	if f.Closed && p.Config.Tracker.MayFreezeClosed() {
		return false
	}
	add, remove := p.LabelChanges(f)
	return len(f.Routes) == 1 && (len(remove) > 0 || slices.Contains(add, p.Config.Label))
}
