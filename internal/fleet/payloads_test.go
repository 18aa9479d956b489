package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/lease"
	"threadsmith/scanner"
	"threadsmith/stages"
	"threadsmith/stages/decide"
)

func TestAResultKeepsTheKindOfEndingAndNoText(t *testing.T) {
	const private = "salaries"
	posted := stages.Posted{Step: decide.Forge, Marker: "[FORGED: " + private + "]", Gist: private, Took: time.Minute}
	for want, turn := range map[ending]scanner.Turn{
		endedDone:   {},
		endedFailed: {Err: errors.New(private)},
		endedGone:   {Err: errors.New(private), Outcome: stages.Outcome{Gone: true}},
		endedOutage: {Err: &agent.UnavailableError{Reason: private}},
		endedHeld:   {Err: fmt.Errorf("%s: %w", private, &lease.HeldError{})},
	} {
		turn.Outcome.Did = []stages.Posted{posted}
		sent, err := json.Marshal(resultOf(turn))
		if err != nil || strings.Contains(string(sent), private) {
			t.Fatalf("%s is sent as %s, %v", want, sent, err)
		}
		var received result
		if err := json.Unmarshal(sent, &received); err != nil {
			t.Fatal(err)
		}
		var back scanner.Turn
		back.Outcome, back.Err = received.outcome("box:1")
		wantPosted := stages.Posted{Step: decide.Forge, Marker: "[FORGED]", Gist: "by worker box:1", Took: time.Minute}
		if resultOf(back).Ending != want || back.Outcome.Did[0] != wantPosted {
			t.Errorf("%s comes back as %+v", want, back)
		}
	}
}
