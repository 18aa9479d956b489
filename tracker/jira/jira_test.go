package jira_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/fake/jiratest"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const (
	enrol  = "threadsmith"
	writer = trackertest.Writer
)

var cart = tracker.Draft{Title: "Cart", Labels: []string{enrol}}

func step(t *testing.T, adapter tracker.Tracker, cursor string) tracker.Changes {
	t.Helper()
	changes, err := adapter.Changes(t.Context(), enrol, cursor)
	if err != nil || len(changes.Unread) > 0 {
		t.Fatal(err, changes.Unread)
	}
	return changes
}

func read(t *testing.T, adapter tracker.Tracker, id string) tracker.Ticket {
	t.Helper()
	ticket, err := adapter.Ticket(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	return ticket
}

func comments(changes tracker.Changes, id string) int {
	for _, ticket := range changes.Tickets {
		if ticket.ID == id {
			return len(ticket.Comments)
		}
	}
	return -1
}

func TestIndexLagLosesNothing(t *testing.T) {
	for name, newer := range map[string]int{"BehindAFew": 3, "BehindABurst": 60} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, fresh starter) {
				server := fresh(t)
				server.Seed(1, time.Hour, cart)
				changes := step(t, server.Tracker(), "")
				server.Lag("SHOP-1")
				server.Comment(writer, "SHOP-1", "[APPROVE]")
				server.Advance(time.Minute)
				server.Seed(newer, 0, cart)
				server.Advance(time.Minute)
				changes = step(t, server.Tracker(), changes.Cursor)
				if comments(changes, "SHOP-1") == 1 {
					t.Fatal("the index did not lag")
				}
				server.CatchUp()
				server.Advance(5 * time.Minute)
				changes = step(t, server.Tracker(), changes.Cursor)
				if comments(changes, "SHOP-1") != 1 {
					t.Error("the comment was lost")
				}
			})
		})
	}
}

func TestATicketThatVanishesFromTheIndexIsStillRead(t *testing.T) {
	server := jiratest.NewCloud(t)
	id := server.Open(writer, cart)
	service := server.Config()
	server.Intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		if strings.Contains(req.URL.Query().Get("jql"), "labels") {
			server.Unindex(id)
		}
		return false
	})
	service.Filter = "issuetype = Task"
	adapter, _ := open(service)
	if changes := step(t, adapter, ""); comments(changes, id) != 0 {
		t.Errorf("got %+v", changes)
	}
}

func TestShortPagesAndCutThreadsLoseNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh starter) {
		server := fresh(t)
		server.SetQuirks(jiratest.Quirks{ShortPages: true})
		server.MakeServiceDesk()
		server.Seed(30, 0, cart)
		server.Seed(1, 0, cart, slices.Repeat([]string{"Hello"}, 21)...)
		if changes := step(t, server.Tracker(), ""); len(changes.Tickets) != 31 || comments(changes, "SHOP-31") != 21 {
			t.Errorf("read %d tickets and %d comments", len(changes.Tickets), comments(changes, "SHOP-31"))
		}
	})
}

func TestATokenThatExpiresMidwayIsAnError(t *testing.T) {
	for name, quirks := range map[string]jiratest.Quirks{"WithHeader": {}, "Silently": {NoLoginReason: true}} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, fresh starter) {
				server := fresh(t)
				server.SetQuirks(quirks)
				server.Seed(1, time.Hour, cart)
				server.Intercept(func(_ http.ResponseWriter, req *http.Request) bool {
					if strings.Contains(req.URL.Query().Get("jql"), "labels") {
						server.ExpireTokens()
					}
					return false
				})
				_, listing := server.Tracker().Changes(t.Context(), enrol, "")
				_, reading := server.Tracker().Ticket(t.Context(), "SHOP-1")
				for _, err := range []error{listing, reading} {
					if err == nil || errors.Is(err, tracker.ErrNotFound) || !strings.Contains(err.Error(), "expired") {
						t.Errorf("got %v", err)
					}
				}
			})
		})
	}
}

func TestAScopedTokenGoesThroughTheGateway(t *testing.T) {
	server := jiratest.NewCloud(t)
	id := server.Open(writer, cart)
	service := server.Config()
	service.URL += jiratest.GatewayPath
	adapter, _ := open(service)
	if got := read(t, adapter, id).URL; got != server.URL+"/browse/"+id {
		t.Errorf("people are sent to %s", got)
	}
	if got, _ := adapter.TicketID("https://example.atlassian.net/browse/" + id); got != id {
		t.Errorf("the site's own URL gave %q", got)
	}
	service.URL = "https://example.atlassian.net"
	service.User = ""
	if _, err := open(service); err == nil || !strings.Contains(err.Error(), "user is required") {
		t.Errorf("Cloud without a user: %v", err)
	}
}

func TestWhatCloudShowsOfAddresses(t *testing.T) {
	server := jiratest.NewCloud(t)
	who := read(t, server.Tracker(), server.Open(writer, cart)).Author
	refusals := map[jiratest.Quirks]string{
		{}:                         "",
		{ShowsEmail: true}:         "",
		{FindsEmailByPrefix: true}: "by account id",
		{NoBrowsing: true}:         "browse users",
	}
	for quirks, refusal := range refusals {
		server.SetQuirks(quirks)
		named, err := server.Tracker().Named(t.Context(), who, "writer@example.test")
		if named != (refusal == "") || !named && (err == nil || !strings.Contains(err.Error(), refusal)) {
			t.Errorf("with %+v: %v, %v", quirks, named, err)
		}
		if named, _ := server.Tracker().Named(t.Context(), who, "writer@example.te"); named {
			t.Errorf("with %+v, the start of an address counts", quirks)
		}
	}
}

func TestFitsMeasuresTheNativeForm(t *testing.T) {
	onBoth(t, func(t *testing.T, fresh starter) {
		server := fresh(t)
		adapter := server.Tracker()
		id := server.Open(writer, cart)
		bodies := map[string]bool{
			strings.Repeat("顧", 30_000):  true,
			strings.Repeat("`{` ", 6000): false,
			strings.Repeat("🎉", 20_000):  false,
		}
		for body, want := range bodies {
			if fits, err := adapter.Traits().Fits(body), adapter.Post(t.Context(), id, body); fits != want || (err == nil) != want {
				t.Errorf("%.9q: fits %v, and posting gave %v", body, fits, err)
			}
		}
	})
}

func TestAnOversizedCommentLeavesTheTicketReadable(t *testing.T) {
	server := jiratest.NewDataCenter(t)
	id := server.Open(writer, cart)
	server.Store(trackertest.Stranger, id, polledtest.Comment{Body: strings.Repeat("{quote}[*", 250_000)})
	server.Comment(writer, id, "[APPROVE]")
	if got := read(t, server.Tracker(), id).Comments; len(got) != 2 || got[1].Body != "[APPROVE]" {
		t.Errorf("read %d comments", len(got))
	}
}

func TestAMovedTicketIsNamedByItsOldKey(t *testing.T) {
	server := jiratest.NewDataCenter(t)
	id := server.Open(writer, cart)
	var inbox trackertest.Inbox
	server.SendHooks(&inbox, "secret")
	server.Update(id, func(ticket *polledtest.Ticket) { ticket.Project = "OTHER" })
	delivery := inbox.Take()[0]
	touched, err := server.Tracker().(tracker.Hooked).Hook(delivery.Header, delivery.Body, "secret")
	if err != nil || !slices.Equal(touched.Tickets, []string{id}) {
		t.Errorf("got %+v, %v", touched, err)
	}
}
