package gitea_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestRequestsGrowWithChangesAlone(t *testing.T) {
	t.Parallel()
	seeds := waiting(120)
	for i := range seeds {
		seeds[i].At = time.Now().Add(time.Duration(i-200) * time.Minute)
		for n := range 40 {
			seeds[i].Thread = append(seeds[i].Thread, giteatest.Said{Who: trackertest.Writer, Body: fmt.Sprint(n)})
		}
	}
	p := giteatest.Seeded(t, seeds)
	counter := counted(p)

	cold := changes(t, p, "")
	atMost(t, counter, 15, "a cold read of 120 tickets and 5,040 comments")
	if len(cold.Tickets) != len(seeds) {
		t.Fatalf("read %d of %d tickets", len(cold.Tickets), len(seeds))
	}
	for _, ticket := range cold.Tickets {
		if c := ticket.Comments; len(c) != 42 || c[0].Body != "About "+ticket.ID || c[41].Body != "39" {
			t.Fatalf("ticket %s was read as %.200s", ticket.ID, bodiesOf(c))
		}
	}

	step := func(cursor, want string, requests int) string {
		t.Helper()
		step := changes(t, p, cursor)
		if step.Cold || idsOf(step) != want {
			t.Errorf("the feed named %q (cold: %v), want %q", idsOf(step), step.Cold, want)
		}
		atMost(t, counter, requests, "a step that names "+want)
		return step.Cursor
	}
	cursor := step(cold.Cursor, "", 3)
	p.Comment(trackertest.Writer, "7", "approve")
	cursor = step(step(cursor, "7", 5), "", 3)
	// The edit of an old comment does not move its ticket's time.
	edited := cold.Tickets[0]
	p.Edit(edited.ID, edited.Comments[0].ID, "Changed")
	cursor = step(step(cursor, edited.ID, 6), "", 3)

	// Deletions are found among the 101 pages: the oldest comment, two of one ticket, and the newest.
	for _, c := range []struct {
		id     string
		places []int
	}{{"1", []int{0}}, {"64", []int{3, 40}}, {"7", []int{42}}} {
		ticket, err := p.Tracker().Ticket(t.Context(), c.id)
		if err != nil {
			t.Fatal(err)
		}
		for _, place := range c.places {
			p.Delete(c.id, ticket.Comments[place].ID)
		}
		counter.Take()
		cursor = step(step(cursor, c.id, 14), "", 3)
	}

	for i := range 55 {
		p.Retitle(fmt.Sprint(i+1), "Burst")
	}
	if burst := changes(t, p, cursor); burst.Cold || len(burst.Tickets) != 55 {
		t.Errorf("a burst of 55 gave %d tickets (cold: %v)", len(burst.Tickets), burst.Cold)
	}
	atMost(t, counter, 10, "a burst")
}

func TestColdReadLeavesOutTheArchive(t *testing.T) {
	t.Parallel()
	old := time.Now().Add(-tracker.Recent - time.Hour)
	labelled := tracker.Draft{Title: "Labelled", Labels: []string{"Threadsmith", "a,b"}}
	p := giteatest.Seeded(t, []giteatest.Seed{
		{Draft: labelled, At: old},
		{Draft: labelled, At: old, Closed: true},
		{Draft: tracker.Draft{Title: "Archived"}, At: old},
		{Draft: tracker.Draft{Title: "Recent"}, At: old.Add(2 * time.Hour), Closed: true},
		{Draft: labelled},
	})
	expect := func(label, want string) {
		t.Helper()
		if changes, err := p.Tracker().Changes(t.Context(), label, ""); err != nil || idsOf(changes) != want {
			t.Errorf("the label %q gave %q, %v; want %q", label, idsOf(changes), err, want)
		}
	}
	expect(enrol, "1 2 4 5")
	expect("a,b", "1 2 4 5")
	expect("unknown", "4 5")
	got(p.Client(trackertest.Writer).CreateLabel(org, p.Repo, sdk.CreateLabelOption{Name: "Threadsmith", Color: "#5319e7"}))
	expect(enrol, "1 2 4 5")
}

func TestWritesBetweenRequestsAreNotLost(t *testing.T) {
	t.Parallel()
	p := giteatest.Seeded(t, waiting(52))
	spoil := spoiled(p)

	var once sync.Once
	spoil(func(req *http.Request, _ *httptest.ResponseRecorder) {
		if strings.HasSuffix(req.URL.Path, "/issues") && req.URL.Query().Get("page") == "1" && isCold(req) {
			once.Do(func() {
				if _, err := p.Client(giteatest.Admin).DeleteIssue(org, p.Repo, 30); err != nil {
					t.Error(err)
				}
			})
		}
	})
	if ids := idsOf(changes(t, p, "")); !strings.HasPrefix(ids, "1 10 ") || !strings.Contains(ids, " 2 ") {
		t.Errorf("a deletion between two pages left %s", ids)
	}

	cursor := changes(t, p, "").Cursor
	for _, request := range []string{"before=", "comments?limit=0", "type=issues"} {
		var once sync.Once
		spoil(func(req *http.Request, _ *httptest.ResponseRecorder) {
			if strings.Contains(req.URL.RequestURI(), request) {
				once.Do(func() { p.Comment(trackertest.Writer, "3", "After "+request) })
			}
		})
		first := changes(t, p, cursor)
		second := changes(t, p, first.Cursor)
		cursor = second.Cursor
		seen := append(first.Tickets, second.Tickets...)
		if first.Cold || second.Cold || len(seen) == 0 || !strings.HasSuffix(bodiesOf(seen[len(seen)-1].Comments), "After "+request) {
			t.Errorf(
				"a comment after %s gave %q (cold: %v), then %q (cold: %v)",
				request,
				idsOf(first),
				first.Cold,
				idsOf(second),
				second.Cold,
			)
		}
	}
}

// isCold reports whether a request is the cold read's, which looks back for days.
func isCold(req *http.Request) bool {
	since, err := time.Parse(time.RFC3339, req.URL.Query().Get("since"))
	return err == nil && time.Since(since) > time.Hour
}

func TestAShortReplyNeverGivesHalfAThread(t *testing.T) {
	t.Parallel()
	p := giteatest.Seeded(t, waiting(12))
	spoil := spoiled(p)
	dropLast := func(reply *httptest.ResponseRecorder) {
		var list []json.RawMessage
		if json.Unmarshal(reply.Body.Bytes(), &list) == nil && len(list) > 1 {
			shorter, _ := json.Marshal(list[:len(list)-1])
			reply.Body = bytes.NewBuffer(shorter)
		}
	}
	for name, shorten := range map[string]func(*httptest.ResponseRecorder){
		"cut off":             func(reply *httptest.ResponseRecorder) { reply.Body.Truncate(reply.Body.Len() / 2) },
		"one entry short":     dropLast,
		"short and untold":    func(reply *httptest.ResponseRecorder) { dropLast(reply); reply.Header().Del("X-Total-Count") },
		"a page from a proxy": func(reply *httptest.ResponseRecorder) { reply.Body = bytes.NewBufferString("<html>Log in</html>") },
	} {
		spoil(func(req *http.Request, reply *httptest.ResponseRecorder) {
			if strings.HasSuffix(req.URL.Path, "/comments") {
				shorten(reply)
			}
		})
		if ticket, err := p.Tracker().Ticket(t.Context(), "1"); err == nil {
			t.Errorf("%s: read %d comments and no error", name, len(ticket.Comments))
		}
		changes, err := p.Tracker().Changes(t.Context(), enrol, "")
		if err == nil && (len(changes.Unread) == 0 || len(changes.Unread)+len(changes.Tickets) != 12) {
			t.Errorf("%s: read %q, with %d unread", name, idsOf(changes), len(changes.Unread))
		}
		for _, ticket := range changes.Tickets {
			if len(ticket.Comments) != 2 {
				t.Errorf("%s: ticket %s has %d comments", name, ticket.ID, len(ticket.Comments))
			}
		}
	}
}

func BenchmarkColdRead(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			seeds := waiting(size)
			for i := range seeds {
				seeds[i].At = time.Now().Add(time.Duration(i-size-1) * 5 * time.Minute)
			}
			p := giteatest.Seeded(b, seeds)
			counter := counted(p)
			b.ReportAllocs()
			var cold tracker.Changes
			for b.Loop() {
				cold = changes(b, p, "")
				if len(cold.Tickets) != size {
					b.Fatalf("read %d tickets", len(cold.Tickets))
				}
			}
			b.ReportMetric(float64(len(counter.Take()))/float64(b.N), "requests/op")
			changes(b, p, cold.Cursor)
			b.ReportMetric(float64(len(counter.Take())), "idle-requests")
		})
	}
}
