package decide

import (
	"testing"

	"threadsmith/stages/ticket"
)

// Stored threads hold these keys. With any other, an upgrade would post the note again.
func TestTheKeyOfTheStuckNoteNeverChanges(t *testing.T) {
	waitsFor := func(reason ticket.StuckReason) *ticket.Facts {
		return &ticket.Facts{Awaited: []ticket.Dependency{{ID: "3", Stuck: reason}}}
	}
	for want, facts := range map[string]*ticket.Facts{
		"once-1ea308d5d0efcd9e5405": waitsFor(ticket.StuckMissing),
		"once-7805495690303ce0ed30": waitsFor(ticket.StuckCancelled),
		"once-eca08a7388d4cbca8e12": waitsFor(ticket.StuckClosed),
		"once-c057480290d8a3e561f7": waitsFor(ticket.StuckInNoProject),
		"once-db3b7ad822a23e68a080": waitsFor(ticket.StuckUndisclosed),
		"once-6a407220cbbfec537112": {Cycle: []string{"1", "3", "1"}},
	} {
		if note, _ := stuck(facts); note.Report.Record.Key != want {
			t.Errorf("%q has the key %s, want %s", note.Report.Gist, note.Report.Record.Key, want)
		}
	}
}
