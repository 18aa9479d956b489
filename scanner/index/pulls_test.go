package index

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

func TestRechecksArePacedAndTakeTheOldestFirst(t *testing.T) {
	now := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	read := func(id string, state tracker.PullState, age time.Duration) *ticket.Facts {
		return &ticket.Facts{ID: id, ReadAt: now.Add(-age), Pull: &ticket.Pull{State: state}}
	}
	tickets := []*ticket.Facts{
		read("fresh", tracker.PullOpen, time.Minute),
		read("old", tracker.PullOpen, 10*time.Minute),
		read("oldest", tracker.PullOpen, time.Hour),
		read("merged", tracker.PullMerged, 2*time.Hour),
		{ID: "unforged"},
	}
	for name, c := range map[string]struct {
		sinceLast time.Duration
		all       bool
		want      string
	}{
		"too soon":               {sinceLast: recheckPace - time.Second},
		"time for one":           {sinceLast: recheckPace, want: "oldest"},
		"time for many":          {sinceLast: time.Hour, want: "old oldest"},
		"a clock set back":       {sinceLast: -time.Hour},
		"a host that lost track": {all: true, want: "fresh merged old oldest"},
	} {
		picked := pickRechecks(tickets, c.all, now.Add(-c.sinceLast), now)
		if got := strings.Join(slices.Sorted(maps.Keys(picked)), " "); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
