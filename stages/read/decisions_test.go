package read

import (
	"testing"
	"time"

	"threadsmith/markers"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

func TestADecisionCountsFromTheSecondInWhichTheNewFormatBegan(t *testing.T) {
	comments := conversation("ann: [CANCEL]")
	typed := comments[0].Created
	for since, want := range map[time.Time]int{{}: 0, typed: 1, typed.Add(300 * time.Millisecond): 1, typed.Add(time.Second): 0} {
		reader := &Reader{onPull: &roles{trusted: new(project.Trusted), people: everyoneWrites{}}}
		facts := &ticket.Facts{State: markers.State{HearsSince: since}, Pull: &ticket.Pull{State: tracker.PullOpen}}
		decisions, err := reader.pullDecisions(t.Context(), tracker.Feedback{Conversation: comments}, facts)
		if err != nil || len(decisions) != want {
			t.Errorf("since %s, the decisions are %+v (%v)", since, decisions, err)
		}
	}
}
