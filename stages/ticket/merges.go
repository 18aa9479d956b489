package ticket

import (
	"cmp"
	"time"

	"threadsmith/markers"
)

// Touches lists the paths of the ticket's pull request as a report last saw them, or else those of its plan.
// It has none that must not be named outside the ticket.
func (f *Facts) Touches() []string {
	hasPull := f.State.Phase == markers.PhaseForged || f.State.Phase == markers.PhaseDone
	switch {
	case f.HasParts:
		return nil
	case hasPull && len(f.State.Pull.Changed) > 0:
		return f.State.Pull.Changed
	case f.FilesAreRestricted:
		return nil
	}
	return f.Files
}

// IsMerge reports whether the ticket ended with a pull request of which other tickets may have to hear.
// What the first release finished does not count, so that an upgrade writes to no ticket.
func (f *Facts) IsMerge() bool {
	state := &f.State
	return state.Phase == markers.PhaseDone && state.Pull.ID != "" && !state.IsFormat1() && len(f.Touches()) > 0
}

// Moment is a point in the time of a tracker.
type Moment struct {
	At time.Time
	// Comment orders the moments of a tracker that tells time in whole seconds.
	Comment string
}

// Compare orders two moments.
func (m Moment) Compare(other Moment) int {
	return cmp.Or(m.At.Compare(other.At), markers.CompareIDs(m.Comment, other.Comment))
}

// MergedAt is the moment of the ticket's [METTA].
func (f *Facts) MergedAt() Moment { return Moment{At: f.State.Finished, Comment: f.State.Turn} }

// SawBaseAt is when the job began that wrote the ticket's pull request, or else its plan. It knew of no later merge.
// Work that was adopted, such as an experiment's, may be as old as its plan.
func (f *Facts) SawBaseAt() Moment {
	plan := &f.State.Plan
	saw := beginningOf(plan.Origin, plan.Took)
	wasForged := f.State.Phase == markers.PhaseForged && !f.State.Pull.Adopted
	if forge := beginningOf(f.State.Pull.Forged, plan.Actual.Time); wasForged && forge.Compare(saw) > 0 {
		return forge
	}
	return saw
}

// beginningOf errs on the late side, since a record rounds to seconds and a part is planned at once after the merge before it.
func beginningOf(report markers.Origin, took time.Duration) Moment {
	return Moment{At: report.At.Add(-max(took-time.Second, 0)), Comment: report.Comment}
}

// MergedHandoff is the card of a merged ticket, for the agents of another. It lacks the title and the description,
// which no approver need have written or seen as they now stand.
func (t *Whole) MergedHandoff() Handoff {
	card := t.Handoff()
	card.Task = "Ticket " + t.ID
	card.Known = t.known(t.visiblePlan())
	return card
}
