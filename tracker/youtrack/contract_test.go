package youtrack_test

import (
	"fmt"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/youtracktest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
	"threadsmith/tracker/youtrack"
)

func fresh(t *testing.T) *youtracktest.Server {
	t.Parallel()
	return youtracktest.New(t)
}

func open(service config.Service) (*youtrack.YouTrack, error) { return youtrack.New(service, nil) }

func TestContract(t *testing.T) {
	trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk { return fresh(t) })
	trackertest.TestHooks(t, fresh)
}

func TestContractWithShortPagesAndAStateMachine(t *testing.T) {
	trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk {
		server := fresh(t)
		server.SetQuirks(youtracktest.Quirks{ShortPages: true, StateMachine: true})
		return server
	})
}

func TestLive(t *testing.T) {
	trackertest.TestTracker(t, func(t *testing.T) trackertest.Desk { return trackertest.Live(t, "youtrack", open) })
}

func TestAnEditIsQuietWhereItMayBe(t *testing.T) {
	for _, noSilence := range []bool{false, true} {
		server := youtracktest.New(t)
		server.SetQuirks(youtracktest.Quirks{NoSilence: noSilence})
		id := server.Open(trackertest.Writer, tracker.Draft{Title: "Help"})
		err := server.Tracker().Edit(t.Context(), id, server.Comment(trackertest.Bridge, id, "Planning"), "Forging")
		if c := server.Stored(id).Comments[0]; err != nil || c.Body != "Forging" || c.Notified != noSilence {
			t.Errorf("without the right to silence: %v; the comment is %+v, %v", noSilence, c, err)
		}
	}
}

func TestWhatStandsInTheWayIsNamed(t *testing.T) {
	server := fresh(t)
	inspect := func() string {
		found, err := server.Tracker().(tracker.TicketInspector).InspectTickets(t.Context(), nil)
		return fmt.Sprint(found, err)
	}
	if got := inspect(); got != "[] <nil>" {
		t.Errorf("with all in order: %s", got)
	}
	server.SetQuirks(youtracktest.Quirks{Lacks: "LINK_ISSUE"})
	server.RequireArea()
	if got := inspect(); !strings.Contains(got, "Link Issues") || !strings.Contains(got, "needs Area:") {
		t.Errorf("found %s", got)
	}
}
