package markers

import (
	"slices"
	"time"
)

// A deleted comment leaves a thread that reads as if it had never been written. That must never give an agent more leave
// than it had, so records name the comments that they rest on, and this file holds the thread to them.

// namedStop is a stop that a note has acknowledged. Its kind is empty in format 1.
type namedStop struct {
	comment string
	kind    Kind
}

// findNamedStops files each under the position that its note had read up to, where it is known to have been in force.
func (f *foldState) findNamedStops() {
	f.namedStops = map[int][]namedStop{}
	for i := range f.entries {
		e := &f.entries[i]
		if e.Report.Kind != Note || e.Record == nil || !e.Trusted() {
			continue
		}
		for n, comment := range e.Record.Stops {
			stop := namedStop{comment: comment}
			if n < len(e.Record.StopKinds) {
				stop.kind = Kind(e.Record.StopKinds[n])
			}
			position := max(f.readUpTo(e), min(f.positionOf(comment), e.position), 0)
			f.namedStops[position] = append(f.namedStops[position], stop)
		}
	}
}

// restoreStops puts back the stops whose comments have been deleted, or edited to say something else.
func (f *foldState) restoreStops(at *entry) {
	for _, stop := range f.namedStops[at.position] {
		if f.done || f.stillStops(stop) {
			continue
		}
		switch stop.kind {
		case Cancel:
			f.Approval = nil
			f.Cancelled = true
		case Pause:
			f.Paused = true
		case After, "":
			f.pausedInDoubt = f.pausedInDoubt || !f.Paused
			f.Paused = true
		default:
			f.Approval = nil
			if f.IsTrying() && f.positions[f.Trial.Leave.Comment] <= f.positionOf(stop.comment) {
				f.Trial.Leave = Origin{}
			}
		}
	}
}

func (f *foldState) stillStops(stop namedStop) bool {
	position, exists := f.positions[stop.comment]
	if !exists {
		return false
	}
	e := &f.entries[position]
	if stop.kind == "" {
		return e.Edited.IsZero() || slices.ContainsFunc(e.countedDecisions, Marker.Halts)
	}
	return Has(e.countedDecisions, stop.kind) && (stop.kind != After || len(f.After) > 0)
}

// endDoubt lifts a pause that stood in for a lost stop, since what has now come shows that the work went on with leave.
func (f *foldState) endDoubt() {
	if f.pausedInDoubt {
		f.unpause()
	}
}

// checkGrounds compares the standing approval with what a report saw it cover.
func (f *foldState) checkGrounds(record Record, written time.Time) {
	if f.Approval == nil || record.Approval != f.Approval.Comment {
		return
	}
	if record.Plan == f.Plan.Comment && (record.OnBase == f.HeldBase || f.HeldBase == "" && record.OnBase != "" && !record.BaseAsked) {
		f.approvalConfirmed = true
		return
	}
	if record.Plan != f.Plan.Comment || record.BaseAsked {
		f.voidApproval("the plan or the `[BASE]` that it was for has been deleted", written)
	}
}

// checkDeletions voids an approval that may have been given to a plan which was deleted since.
// One that names its version cannot have moved, and nor can one that a report has confirmed.
func (f *foldState) checkDeletions() {
	// A status comment may be older than what it names, so its turn comes last.
	if position, exists := f.positions[f.Status.Comment]; exists {
		f.checkGrounds(*f.entries[position].Record, f.entries[position].Created)
	}
	if len(f.thread.Deletions) == 0 || f.approvalConfirmed || f.phase() != PhaseApproved {
		return
	}
	if newest := latest(f.thread.Deletions...); !newest.Before(f.hints.approval.Created) {
		f.voidApproval("a comment was deleted afterwards, and it may have been the plan that was meant", newest)
	}
}

// voidApproval owes a hint until a note comes after that time.
func (f *foldState) voidApproval(why string, when time.Time) {
	approval := f.hints.approval
	ignored := f.ignore(approval, Marker{Kind: Approve}, why+"; read the plan that stands, then approve again")
	f.owe(approval, ignored, when)
	f.Approval = nil
}
