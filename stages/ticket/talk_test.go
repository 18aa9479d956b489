package ticket

import (
	"fmt"
	"testing"

	"threadsmith/internal/lists"
	"threadsmith/markers"
)

func TestTalkIsGroupedByRun(t *testing.T) {
	for want, pull := range map[string]markers.Pull{
		"[[1 2 3] [4]]":   {},
		"[[4]]":           {Seen: []string{"ticket-3"}},
		"[[2 3] [4]]":     {Seen: []string{"ticket-1"}},
		"[[1 2] [3] [4]]": {Wants: map[string][]string{"ticket-2": {"db"}}},
		"[[1 2] [4]]":     {Wants: map[string][]string{"ticket-2": {"db"}}, Seen: []string{"ticket-3"}},
	} {
		talk := []markers.Origin{{Comment: "1"}, {Comment: "2"}, {Comment: "3"}, {Comment: "4"}}
		facts := Facts{State: markers.State{Talk: talk, Continuing: []string{"2", "3"}, Pull: pull}}
		got := fmt.Sprint(lists.Map(facts.TalkByRun(), func(run []markers.Origin) []string {
			return lists.Map(run, func(said markers.Origin) string { return said.Comment })
		}))
		if got != want {
			t.Errorf("with %+v: got %s, want %s", pull, got, want)
		}
	}
}
