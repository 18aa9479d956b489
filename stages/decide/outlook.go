package decide

import (
	"cmp"
	"iter"
	"time"

	"threadsmith/markers"
	"threadsmith/stages/ticket"
)

// Outlook is what one ticket's action depends on, beyond its own facts.
type Outlook struct {
	Now time.Time
	// Spent is the project's cost in the last day.
	Spent float64
	// Outage says why no agent can run, if so.
	Outage string
	// Locks gives the ticket that holds each glob of scope.locks.
	Locks map[string]string
	// Relaying gives the parent of each part that is still owed a note of its parent's decision.
	Relaying map[string]string
	Merges   Merges
}

// Survey sums up a project's tickets. working tells which have a job running.
func Survey(tickets iter.Seq[*ticket.Facts], working func(id string) bool, now time.Time) Outlook {
	outlook := Outlook{Now: now, Locks: map[string]string{}, Relaying: map[string]string{}}
	forging := map[string]string{}
	for f := range tickets {
		outlook.Spent += SpentInDay(f.State.Charges, now)
		for _, note := range PartNotes(f) {
			outlook.Relaying[note.Part] = f.ID
		}
		giveToOldest(outlook.Locks, f.HeldLocks(), f.ID)
		if len(f.Locks) > 0 && f.State.Name() == markers.PhaseApproved && working(f.ID) {
			giveToOldest(forging, f.Locks, f.ID)
		}
	}
	// An open pull request goes before a forge that is still running.
	for lock, id := range forging {
		outlook.Locks[lock] = cmp.Or(outlook.Locks[lock], id)
	}
	return outlook
}

// HeedParents adds to Relaying what the tickets of another project owe to their parts in this one.
func (o Outlook) HeedParents(project string, tickets []*ticket.Facts) {
	for _, f := range tickets {
		for _, note := range PartNotes(f) {
			if part := markers.ParseRef(note.Part); part.Project == project {
				o.Relaying[part.ID] = note.Report.Record.Parent
			}
		}
	}
}

// BearsOnOthers is false for a ticket that Survey would pass over, now and later.
func BearsOnOthers(f *ticket.Facts, now time.Time) bool {
	return len(f.Locks)+len(f.Parts) > 0 || SpentInDay(f.State.Charges, now) > 0
}

// Day is how long a cost counts against limits.daily_usd.
const Day = 24 * time.Hour

// SpentInDay adds up the charges of the last Day, estimates included.
func SpentInDay(charges []markers.Charge, now time.Time) (usd float64) {
	for _, charge := range charges {
		if now.Sub(charge.At) < Day {
			usd += charge.Usage().Charged()
		}
	}
	return usd
}

// giveToOldest makes a ticket the holder of each lock that no older ticket holds.
func giveToOldest(holders map[string]string, locks []string, id string) {
	for _, lock := range locks {
		if other, held := holders[lock]; !held || markers.CompareIDs(id, other) < 0 {
			holders[lock] = id
		}
	}
}
