package polled_test

import (
	"errors"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

func ids(changes tracker.Changes) []string {
	return slices.Sorted(slices.Values(polledtest.Each(changes.Tickets, func(t tracker.Ticket) string { return t.ID })))
}

// The tickets all change at one moment just before the read, which is the worst case.
func TestIdleIsCheapAtAnySize(t *testing.T) {
	large := 10_000
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		large = 1000 // The race detector makes JSON ten times slower.
	}
	onEach(t, func(t *testing.T, f *fake) {
		f.service.Filter = f.either("issuetype = Task", "Type: Task")
		for _, size := range []int{100, large} {
			f.Seed(size-len(f.Tickets), 0, tracker.Draft{Title: "Cart"})
			f.TakeRequests()
			cold := f.step()
			requests := len(f.TakeRequests())
			if !cold.Cold || len(cold.Tickets) != size || requests > 10+size/50 {
				t.Errorf("read %d of %d tickets in %d requests", len(cold.Tickets), size, requests)
			}
			for range 2 {
				idle := f.step()
				made := f.TakeRequests()
				if idle.Cold || len(idle.Tickets) > 0 || len(made) > 3 || len(idle.Cursor) > 600 {
					t.Errorf("idle at %d: %d tickets, the cursor %s, and %q", size, len(idle.Tickets), idle.Cursor, made)
				}
				t.Logf("%d tickets: %d requests cold, %d idle", size, requests, len(made))
			}
			f.Comment(writer, "SHOP-7", "[APPROVE]")
			if changes := f.step(); changes.Cold || !slices.Equal(ids(changes), []string{"SHOP-7"}) {
				t.Errorf("after one comment: cold %v, with %d tickets", changes.Cold, len(changes.Tickets))
			}
		}
	})
}

func TestColdReadLeavesTheArchive(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		f.Seed(1, tracker.Recent-time.Hour, tracker.Draft{Title: "Recent"})
		f.Seed(2, tracker.Recent+time.Hour, tracker.Draft{Title: "Old"})
		if got := ids(f.step()); !slices.Equal(got, []string{"SHOP-1"}) {
			t.Errorf("before any label exists: %q", got)
		}
		f.Label("SHOP-2", enrol)
		if changes := f.step(); changes.Cold || !slices.Equal(ids(changes), []string{"SHOP-2"}) {
			t.Errorf("after a label on an old ticket: %+v", changes)
		}
		f.Advance(2 * tracker.Recent)
		if got := ids(f.step()); !slices.Equal(got, []string{"SHOP-2"}) {
			t.Errorf("weeks later: %q", got)
		}
	})
}

func TestTheServersClockDecides(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		f.Advance(-30 * time.Hour)
		id := f.open()
		f.step()
		f.Advance(20 * time.Minute)
		f.Comment(writer, id, "Hello")
		f.Advance(20 * time.Minute)
		if changes := f.step(); changes.Cold || len(changes.Tickets) != 1 {
			t.Errorf("a day behind: %+v", changes)
		}
		f.Advance(-3 * time.Hour)
		if !f.step().Cold {
			t.Error("a clock that was set back gave no cold read")
		}
	})
}

func TestTheSweepFindsWhatLeftNoTrace(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		kept, moved := f.open(), f.open()
		f.Comment(writer, kept, "[PAUSE]")
		f.step()
		f.Do(func() { f.Find(kept).Comments, f.Find(moved).Project = nil, "OTHER" })
		if _, err := f.adapter().Ticket(t.Context(), moved); !errors.Is(err, tracker.ErrNotFound) {
			t.Errorf("a moved ticket: %v", err)
		}
		f.Advance(polled.ColdInterval)
		if changes := f.step(); !changes.Cold || len(changes.Tickets) != 1 || len(changes.Tickets[0].Comments) > 0 || f.step().Cold {
			t.Errorf("the sweep gave %+v", changes)
		}
	})
}

func TestAnUnreadTicketIsOfferedAgain(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		f.step()
		broken, other := f.open(), f.open()
		f.refuse(broken)
		if changes := f.step(); changes.Unread[broken] == nil || len(changes.Gone) > 0 || !slices.Equal(ids(changes), []string{other}) {
			t.Errorf("got %+v", changes)
		}
		f.Intercept(nil)
		if !slices.Equal(ids(f.step()), []string{broken}) {
			t.Error("the ticket was lost")
		}
	})
}

func TestATicketThatLeavesDuringAColdReadHidesNoOther(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		f.Seed(150, 2*tracker.Recent, tracker.Draft{Title: "Cart", Labels: []string{enrol}})
		var once sync.Once
		f.Intercept(func(_ http.ResponseWriter, req *http.Request) bool {
			if query := req.URL.Query(); query.Has("nextPageToken") || query.Get("startAt")+query.Get("$skip") > "0" {
				once.Do(func() { f.Do(func() { f.Tickets[0].Labels, f.Tickets[1].Labels = nil, nil }) })
			}
			return false
		})
		if got := ids(f.step()); len(got) != 150 || f.Stored("SHOP-1").HasLabel(enrol) {
			t.Errorf("read %d tickets", len(got))
		}
	})
}

func TestFilter(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		f.service.Filter = f.either(
			`component = "web (old)" OR project = OTHER ORDER BY created DESC`,
			"sort by: updated desc, issue id Subsystem: {web (old)} or project: OTHER",
		)
		inside, outside, foreign := f.open(), f.open(), f.open()
		f.SetComponents(inside, "web (old)", "api")
		f.Update(foreign, func(ticket *polledtest.Ticket) { ticket.Project = "OTHER" })
		changes := f.step()
		if !slices.Equal(ids(changes), []string{inside}) || !slices.Equal(changes.Tickets[0].Components, []string{"web (old)", "api"}) {
			t.Errorf("got %+v", changes)
		}
		for _, id := range []string{outside, foreign, "OTHER-3"} {
			if _, err := f.adapter().Ticket(t.Context(), id); !errors.Is(err, tracker.ErrNotFound) {
				t.Errorf("%s: %v", id, err)
			}
		}
		if err := f.adapter().Post(t.Context(), "OTHER-3", "Hello"); !errors.Is(err, tracker.ErrNotFound) {
			t.Errorf("posting in another project: %v", err)
		}
		f.SetComponents(inside)
		f.SetComponents(outside, "web (old)")
		if changes := f.step(); !slices.Equal(changes.Gone, []string{inside}) || !slices.Equal(ids(changes), []string{outside}) {
			t.Errorf("after a swap: %+v", changes)
		}
		f.service.Filter = ""
		if !f.step().Cold {
			t.Error("a new filter gave no cold read")
		}
	})
}

func TestBadConfigIsNamed(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		for _, filter := range []string{"a) or (b", "(a", `a "b`, "a {b", `a \) b`, f.either("a = 'b", "a }")} {
			f.service.Filter = filter
			_, err := f.connect()
			wantError(t, err, "filter", "partner")
		}
		f.service.Filter = ""
		f.service.Project = `A" or "B`
		_, err := f.connect()
		wantError(t, err, "not a project's key")
		if len(f.TakeRequests()) > 0 {
			t.Error("a request was made")
		}
		f.service.Project = "NOPE"
		_, err = f.adapter().Changes(t.Context(), enrol, "")
		wantError(t, err, "NOPE does not exist")
		f.service.Project = polledtest.Project
		f.service.Filter = f.either("colour = red", "colour: red")
		_, err = f.adapter().Changes(t.Context(), enrol, "")
		wantError(t, err, "colour")
		f.service.URL += "/wrong"
		_, err = f.adapter().Self(t.Context())
		wantError(t, err, "check url")
	})
}

func TestAnExpiredTokenIsNoEmptyProject(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		id := f.open()
		f.step()
		f.ExpireTokens()
		for _, cursor := range []string{"", f.cursor} {
			_, err := f.adapter().Changes(t.Context(), enrol, cursor)
			wantError(t, err, "expired")
		}
		_, err := f.adapter().Ticket(t.Context(), id)
		wantError(t, err, "expired")
		if errors.Is(err, tracker.ErrNotFound) {
			t.Error("the ticket passes for gone")
		}
	})
}
