package writer

import (
	"reflect"
	"testing"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
)

func TestKeptWorkIsReadAsItWasWritten(t *testing.T) {
	for name, kept := range map[string]keptWork{
		"a forge":  {state: Unfinished, needs: []agent.Need{{Path: "a.go"}}},
		"a repair": {state: finishedFor([]string{"A wish."}), repaired: "abc", disputes: []agent.Dispute{{Finding: 1, Why: "No."}}},
		"a trial":  {state: finishedFor(nil), notes: &agent.TrialNotes{Learned: []string{"Two  spaces."}}},
	} {
		if got := keptWorkIn(workspace.Commit{Trailers: kept.trailers()}); !reflect.DeepEqual(got, kept) {
			t.Errorf("%s: got %+v from %q", name, got, lists.Map(kept.trailers(), workspace.Trailer.String))
		}
	}
}
