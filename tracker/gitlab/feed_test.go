package gitlab_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const enrol = "threadsmith"

func seeds(tickets, comments int) []gitlabtest.Seed {
	all := make([]gitlabtest.Seed, tickets)
	for i := range all {
		all[i].Draft = tracker.Draft{Title: fmt.Sprint("Ticket ", i+1), Labels: []string{enrol}}
		all[i].Thread = slices.Repeat([]gitlabtest.Said{{Who: trackertest.Writer, Body: "Hello"}}, comments)
	}
	return all
}

// feed takes each step with a new adapter, as a new process would.
type feed struct {
	t             *testing.T
	project       *gitlabtest.Project
	cursor, pulls string
}

func (f *feed) step() tracker.Changes {
	f.t.Helper()
	changes, err := f.project.Tracker().Changes(f.t.Context(), enrol, f.cursor)
	must(f.t, err)
	f.cursor = changes.Cursor
	return changes
}

func (f *feed) pullStep() []string {
	f.t.Helper()
	changes, err := f.project.Host().PullChanges(f.t.Context(), f.pulls)
	must(f.t, err)
	f.pulls = changes.Cursor
	return changes.IDs
}

// expect takes a step, whose tickets are each given as "id:comments".
func (f *feed) expect(want ...string) {
	f.t.Helper()
	var got []string
	for _, ticket := range f.step().Tickets {
		got = append(got, ticket.ID+":"+strings.Join(bodies(ticket.Comments), ","))
	}
	same(f.t, got, want)
}

func TestRequestCounts(t *testing.T) {
	t.Parallel()
	p := gitlabtest.Seeded(t, seeds(10_000, 1))
	f := feed{t: t, project: p}
	same(t, len(f.step().Tickets), 10_000)
	cold := len(p.Requests.Take())
	f.pullStep()
	p.Requests.Take()
	f.expect()
	same(t, f.pullStep(), nil)
	idle := len(p.Requests.Take())
	t.Logf("cold: %d requests; idle: %d requests; cursor: %d bytes", cold, idle, len(f.cursor))
	if cold > 500 || idle > 4 || len(f.cursor) > 50_000 {
		t.Fail()
	}
}

func TestChangesInsideTheThrottleAreEachReportedOnce(t *testing.T) {
	p := fresh(t)
	f := feed{t: t, project: p}
	id := p.Open(trackertest.Writer, tracker.Draft{Title: "Cart"})
	f.expect("1:")
	p.Advance(55 * time.Second)
	f.expect()
	comment := p.Comment(trackertest.Writer, id, "One")
	f.expect("1:One")
	p.Edit(id, comment, "Two")
	p.Advance(time.Hour)
	f.expect("1:Two")
	f.expect()
	p.Edit(id, comment, "Three")
	f.expect("1:Three")
}

func TestTheSweepFindsOldDeletions(t *testing.T) {
	t.Parallel()
	p := gitlabtest.Seeded(t, seeds(250, 2))
	f := feed{t: t, project: p}
	f.step()
	p.Delete("230", read(t, p, "230").Comments[0].ID)
	p.DeleteTicket("120")
	f.expect()
	same(t, f.step().Gone, []string{"120"})
	f.expect("230:Hello")
	p.Delete("3", read(t, p, "3").Comments[0].ID)
	f.expect()
	f.expect()
	f.expect("3:Hello")
	f.expect()
}

func TestAColdReadTakesTheLabelInAnyCaseAndLeavesTheArchive(t *testing.T) {
	t.Parallel()
	old := time.Now().Add(-2 * tracker.Recent)
	p := gitlabtest.Seeded(t, []gitlabtest.Seed{
		{Draft: tracker.Draft{Labels: []string{"ThreadSmith"}}, At: old, Closed: true},
		{Draft: tracker.Draft{Labels: []string{enrol, "ThreadSmith"}}},
		{Draft: tracker.Draft{Labels: []string{enrol + ":done"}}, At: old},
		{},
	})
	(&feed{t: t, project: p}).expect("2:", "1:", "4:")
}

func TestAClockSetBackGivesAColdRead(t *testing.T) {
	p := fresh(t)
	f := feed{t: t, project: p}
	f.step()
	p.Advance(-time.Hour)
	same(t, f.step().Cold, true)
}

func TestAPartlyReadThreadIsUnreadUntilItIsWhole(t *testing.T) {
	t.Parallel()
	p := gitlabtest.Seeded(t, append(seeds(1, 150), seeds(1, 1)...))
	var broken atomic.Bool
	p.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			if broken.Load() && strings.Contains(string(body), `"after":"`) {
				fmt.Fprint(w, `{"data": {"project": {"found": {"notes": {"nodes": []}}}}, "errors": [{"message": "Timeout on Note.body"}]}`)
				return
			}
			req.Body = io.NopCloser(strings.NewReader(string(body)))
			next.ServeHTTP(w, req)
		})
	})
	broken.Store(true)
	f := feed{t: t, project: p}
	if changes := f.step(); len(changes.Tickets) != 1 || changes.Unread["1"] == nil {
		t.Fatalf("read %d tickets, with these unread: %v", len(changes.Tickets), changes.Unread)
	}
	if _, err := p.Tracker().Ticket(t.Context(), "1"); err == nil || errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("reading it alone: %v", err)
	}
	broken.Store(false)
	same(t, len(f.step().Tickets[0].Comments), 150)
}

func TestPullChangesInsideTheThrottleAreEachReportedOnce(t *testing.T) {
	p := fresh(t)
	pull := openPull(t, p)
	f := feed{t: t, project: p}
	f.pullStep()
	for _, act := range []func(){
		func() { p.Remark(trackertest.Writer, pull.ID, tracker.Remark{Path: "cart.txt", Line: 1, Body: "Why?"}) },
		func() { p.Resolve(pull.ID, feedback(t, p, pull.ID).Discussions[0]) },
		func() { p.RequestChanges(trackertest.Writer, pull.ID, "") },
		func() { trackertest.Push(t, p.Remote(), pull.Branch, pull.Branch, nil) },
	} {
		p.Advance(10 * time.Second)
		same(t, f.pullStep(), nil)
		act()
		same(t, f.pullStep(), []string{pull.ID})
	}
	p.Advance(time.Hour)
	same(t, f.pullStep(), nil)
}
