package gitea_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const (
	org   = giteatest.Organisation
	enrol = "threadsmith"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got is for a call whose failure means that the test's own set-up is broken.
func got[T, Response any](value T, _ Response, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// waiting makes enrolled tickets with two comments each.
func waiting(count int) []giteatest.Seed {
	seeds := make([]giteatest.Seed, count)
	for i := range seeds {
		seeds[i] = giteatest.Seed{
			Draft: tracker.Draft{Title: fmt.Sprint("Ticket ", i+1), Labels: []string{enrol}},
			Thread: []giteatest.Said{
				{Who: trackertest.Writer, Body: fmt.Sprint("About ", i+1)},
				{Who: trackertest.Bridge, Body: "[PLAN v1]" + strings.Repeat(" step", 200)},
			},
		}
	}
	return seeds
}

// proposed makes pull requests from topic/1 and so on.
func proposed(count int) []giteatest.Seed {
	seeds := make([]giteatest.Seed, count)
	for i := range seeds {
		seeds[i] = giteatest.Seed{Draft: tracker.Draft{Title: "Topic"}, Branch: fmt.Sprint("topic/", i+1)}
	}
	return seeds
}

func counted(p *giteatest.Project) *trackertest.Counter {
	var counter trackertest.Counter
	p.Intercept(counter.Wrap)
	return &counter
}

func atMost(t testing.TB, counter *trackertest.Counter, limit int, what string) {
	t.Helper()
	if requests := counter.Take(); len(requests) > limit {
		t.Errorf("%s took %d requests, not %d:\n%s", what, len(requests), limit, strings.Join(requests, "\n"))
	}
}

// spoiler may change the real server's reply before the adapter sees it.
type spoiler func(req *http.Request, reply *httptest.ResponseRecorder)

func spoiled(p *giteatest.Project) (set func(spoiler)) {
	var current atomic.Pointer[spoiler]
	p.Intercept(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			reply := httptest.NewRecorder()
			server.ServeHTTP(reply, req)
			reply.Header().Del("Content-Length")
			if spoil := current.Load(); spoil != nil {
				(*spoil)(req, reply)
			}
			for name, values := range reply.Header() {
				w.Header()[name] = values
			}
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w)
		})
	})
	return func(spoil spoiler) { current.Store(&spoil) }
}

// changes asks a new adapter, which holds nothing but the cursor.
func changes(t testing.TB, p *giteatest.Project, cursor string) tracker.Changes {
	t.Helper()
	changes, err := p.Tracker().Changes(t.Context(), enrol, cursor)
	if err != nil || len(changes.Unread) > 0 {
		t.Fatalf("Changes: %v, unread: %v", err, changes.Unread)
	}
	return changes
}

func idsOf(changes tracker.Changes) string {
	var ids []string
	for _, ticket := range changes.Tickets {
		ids = append(ids, ticket.ID)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func bodiesOf(comments []tracker.Comment) string {
	var bodies []string
	for _, c := range comments {
		bodies = append(bodies, c.Body)
	}
	return strings.Join(bodies, ", ")
}
