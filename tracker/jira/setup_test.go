package jira_test

import (
	"strings"
	"testing"

	"threadsmith/internal/fake/jiratest"
	"threadsmith/tracker"
)

func TestWhatStandsInTheWayIsNamed(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh starter) {
		site := fresh(t)
		tickets := []tracker.Ticket{read(t, site.Tracker(), site.Open(writer, cart))}
		expect := func(want string, minor bool) {
			t.Helper()
			found, err := site.Tracker().(tracker.TicketInspector).InspectTickets(t.Context(), tickets)
			if err != nil || len(found) != min(len(want), 1) ||
				want != "" && (!strings.Contains(found[0].What+found[0].Fix, want) || found[0].Minor != minor) {
				t.Errorf("found %+v, %v; want %q", found, err, want)
			}
		}
		for _, c := range []struct {
			quirks jiratest.Quirks
			want   string
			minor  bool
		}{
			{jiratest.Quirks{Lacks: "ADD_COMMENTS"}, "Add Comments", false},
			{jiratest.Quirks{Lacks: "LINK_ISSUES"}, "Link Issues", true},
			{jiratest.Quirks{NoBrowsing: true}, "browse users", false},
			{jiratest.Quirks{NoLabelsOnEdit: true}, "Labels on the edit screen of the type Task", false},
			{jiratest.Quirks{NoLabelsOnCreate: true}, "", false},
		} {
			site.SetQuirks(c.quirks)
			expect(c.want, c.minor)
		}
		site.RequireArea()
		expect("needs Area", true)
	})
}
