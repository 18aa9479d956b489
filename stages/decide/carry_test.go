package decide

import (
	"testing"

	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

func TestACarriedDecisionIsReadBackWithItsWords(t *testing.T) {
	for text, decided := range map[string]string{"": "[REJECT]", "Use the old table.\n\nIt is smaller.": "[REJECT] text"} {
		said := ticket.PullDecision{Comment: "7", Author: "ann", Markers: []markers.Marker{{Kind: markers.Reject}}, Text: text}
		body, err := carryFromPull(&in(markers.PhaseForged).facts, said).Report.Render(tracker.Traits{Fits: tracker.UpTo(65535)})
		if err != nil {
			t.Fatal(err)
		}
		note := markers.Comment{Comment: tracker.Comment{ID: "1", Body: body}, Role: markers.Role{Self: true}}
		history, err := markers.Fold(markers.Thread{Labelled: true, Comments: []markers.Comment{note}})
		event := history.Event("1")
		if err != nil || !event.Decides(markers.Reject) || event.Record.Decided != decided || event.CarriedText() != text {
			t.Errorf("the words are %q, and the record has %q (%v), from:\n%s", event.CarriedText(), event.Record.Decided, err, body)
		}
	}
}
