package read

import (
	"context"
	"slices"
	"testing"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// everyoneWrites makes each account an approver.
type everyoneWrites struct{ tracker.People }

func (everyoneWrites) CanWrite(context.Context, tracker.Account) (bool, error) { return true, nil }

func TestPlainCommentsCountOnlyInTheNewFormat(t *testing.T) {
	upgraded := time.Unix(1e9, 0)
	by := func(id string, at time.Time) []tracker.Comment {
		return []tracker.Comment{{ID: id, Author: tracker.Account{ID: "ann"}, Body: "Rename it.", Created: at}}
	}
	feedback := tracker.Feedback{
		Discussions:  []tracker.Discussion{{ID: "d", Comments: by("remark", upgraded.Add(-time.Hour))}},
		Requests:     by("changes", upgraded.Add(-time.Hour)),
		Conversation: slices.Concat(by("old", upgraded.Add(-time.Minute)), by("new", upgraded.Add(time.Minute))),
	}
	for since, want := range map[time.Time][]string{{}: {"remark", "changes"}, upgraded: {"remark", "changes", "new"}} {
		reader := &Reader{onPull: &roles{people: everyoneWrites{}}}
		said, err := reader.said(t.Context(), feedback, &markers.State{HearsSince: since})
		if got := lists.Map(said.Requests, ticket.Request.ID); err != nil || !slices.Equal(got, want) {
			t.Errorf("since %s, the requests are %q (%v)", since, got, err)
		}
	}
}
