package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/internal/secrets"
	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
	"threadsmith/tracker/local"
)

const secret = "made_up+secret&0123"

const shopConfig = `
projects:
  - name: shop
    tracker: {kind: local, path: tickets}
    host: {kind: local, path: .}
    state_labels: false
    sandbox: {kind: none}
`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// spyTracker is a local tracker that counts its reads, and lets a test change what they give.
type spyTracker struct {
	*local.Tickets
	reads atomic.Int64
	alter func(*tracker.Ticket) error
}

func (d *spyTracker) Ticket(ctx context.Context, id string) (tracker.Ticket, error) {
	d.reads.Add(1)
	ticket, err := d.Tickets.Ticket(ctx, id)
	if err == nil && d.alter != nil {
		err = d.alter(&ticket)
	}
	return ticket, err
}

type fixture struct {
	testing.TB
	scanned *scanner.Project
	tracker *spyTracker
	handler http.Handler
	dir     string
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{TB: t, dir: t.TempDir()}
	file := filepath.Join(f.dir, config.DefaultFile)
	must(t, os.WriteFile(file, []byte(shopConfig), 0o600))
	loaded, err := config.Load(file, nil)
	must(t, err)
	known := new(secrets.Set)
	known.Add(secret)
	f.tracker = &spyTracker{Tickets: f.as(local.Bridge)}
	p, err := project.Open(project.Options{
		Config: loaded.Projects[0], Siblings: loaded.Projects, Tracker: f.tracker, Host: local.NewRepository(f.dir),
		Dir: filepath.Join(f.dir, "state"), Secrets: known, Log: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	p.Assume(project.Identity{Self: local.Account(local.Bridge), Repo: tracker.Repo{URL: "local://repo"}})
	f.scanned = scanner.NewProject(p)
	f.handler = New(Options{Projects: []*scanner.Project{f.scanned}, Secrets: known})
	return f
}

func (f *fixture) as(name string) *local.Tickets {
	return local.NewTickets(filepath.Join(f.dir, "tickets"), name)
}

// open makes ticket 1.
func (f *fixture) open(title string) {
	_, err := f.as("writer").Create(f.Context(), tracker.Draft{Title: title, Description: "Say hello.", Labels: []string{"threadsmith"}})
	must(f, err)
	f.notice()
}

func (f *fixture) post(author, body string) {
	must(f, f.as(author).Post(f.Context(), "1", body))
	f.notice()
}

// notice does for ticket 1 what a scan does.
func (f *fixture) notice() {
	c, err := read.Ticket(f.Context(), f.scanned.Project, "1")
	must(f, err)
	f.scanned.Record(c.Facts)
	f.tracker.reads.Add(-1)
}

// seed records tickets in turn planned, done, blocked and planning.
func (f *fixture) seed(count int) {
	now := time.Now()
	for i := range count {
		at := now.Add(-time.Duration(count-i) * time.Minute)
		state := markers.State{
			Phase:   markers.PhasePlanned,
			Plan:    markers.PlanVersion{Version: 1, Origin: markers.Origin{At: at}},
			Charges: []markers.Charge{{At: at, USD: 0.01}},
		}
		switch i % 4 {
		case 1:
			state.Phase = markers.PhaseDone
			state.Finished = at
		case 2:
			state.Blocked = true
		case 3:
			state.Phase = markers.PhasePlanning
		}
		id := fmt.Sprint(i + 1)
		f.scanned.Record(ticket.Facts{
			ID: id, Title: "Mend widget " + id + " of the cart", URL: "https://tracker.example/" + id,
			Labels: []string{"threadsmith"}, Routes: []string{"shop"}, State: state, ReadAt: time.Now(),
		})
	}
}

func (f *fixture) do(request *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	f.handler.ServeHTTP(reply, request)
	return reply
}

func (f *fixture) get(path string) string {
	f.Helper()
	reply := f.do(httptest.NewRequest(http.MethodGet, path, nil))
	if reply.Code != http.StatusOK {
		f.Fatalf("%s: %d %s", path, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q should not be in:\n%s", part, text)
		}
	}
}
