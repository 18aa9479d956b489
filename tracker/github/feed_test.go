package github_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const (
	enrol  = "threadsmith"
	writer = trackertest.Writer
	bridge = trackertest.Bridge
)

func enrolled() tracker.Draft { return tracker.Draft{Title: "Add a cart", Labels: []string{enrol}} }

func chatter(count int) []githubtest.Said {
	return slices.Repeat([]githubtest.Said{{By: writer, Body: "Noted"}}, count)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(err error, words string) bool {
	return err != nil && strings.Contains(err.Error(), words)
}

// spent counts the requests since the last count, and those of them that cost quota.
func spent(server *githubtest.Server) (requests, paid int) {
	for _, request := range server.TakeRequests() {
		requests++
		if request.Status != http.StatusNotModified {
			paid++
		}
	}
	return requests, paid
}

// follower takes each step with a new adapter, as a new process would.
type follower struct {
	t       *testing.T
	server  *githubtest.Server
	cursor  string
	tickets map[string]tracker.Ticket
}

func follow(t *testing.T, server *githubtest.Server) *follower {
	t.Helper()
	f := &follower{t, server, "", map[string]tracker.Ticket{}}
	f.step()
	return f
}

func (f *follower) step() tracker.Changes {
	f.t.Helper()
	changes, err := f.server.Tracker().Changes(f.t.Context(), enrol, f.cursor)
	if err != nil || len(changes.Unread) > 0 || len(changes.Cursor) > 2500 {
		f.t.Fatalf("Changes: %v, unread: %v, cursor: %s", err, changes.Unread, changes.Cursor)
	}
	f.cursor = changes.Cursor
	if changes.Cold {
		clear(f.tickets)
	}
	for _, ticket := range changes.Tickets {
		f.tickets[ticket.ID] = ticket
	}
	return changes
}

func TestRequestsAtTenThousandTickets(t *testing.T) {
	server := fresh(t)
	server.Seed(10_000, time.Hour, enrolled(), chatter(5)...)
	openPull(t, server, "cart", "one")
	feed := follow(t, server)
	cold, _ := spent(server)
	t.Log("requests of a cold read:", cold)
	if cold > 300 || len(feed.tickets) != 10_000 {
		t.Errorf("a cold read took %d requests for %d tickets", cold, len(feed.tickets))
	}
	for id, ticket := range feed.tickets {
		if len(ticket.Comments) != 5 {
			t.Fatalf("%s has %d comments", id, len(ticket.Comments))
		}
	}

	pulls, err := server.Host().PullChanges(t.Context(), "")
	must(t, err)
	idle := func() {
		t.Helper()
		spent(server)
		changes := feed.step()
		_, err := server.Host().PullChanges(t.Context(), pulls.Cursor)
		if requests, paid := spent(server); err != nil || requests != 4 || paid != 0 || len(changes.Tickets) > 0 {
			t.Errorf("an idle poll made %d requests, paid for %d, and gave %d tickets, %v", requests, paid, len(changes.Tickets), err)
		}
	}
	idle()
	server.Comment(writer, "1", "[APPROVE]")
	changes := feed.step()
	requests, _ := spent(server)
	t.Log("requests for one comment:", requests)
	if changes.Cold || len(changes.Tickets) != 1 || requests > 6 {
		t.Errorf("one comment took %d requests, and gave %d tickets", requests, len(changes.Tickets))
	}
	server.Advance(time.Hour)
	idle()
}

func TestAColdReadLeavesOutTheArchive(t *testing.T) {
	server := fresh(t)
	server.Seed(1, 2*tracker.Recent, enrolled())
	server.Seed(1, tracker.Recent+time.Hour, tracker.Draft{Title: "Old"})
	server.Seed(1, tracker.Recent-time.Hour, tracker.Draft{Title: "Recent"})
	server.Comment(writer, openPull(t, server, "cart", "one").ID, "Not a ticket")
	if got := slices.Sorted(maps.Keys(follow(t, server).tickets)); !slices.Equal(got, []string{"1", "3"}) {
		t.Errorf("read %q", got)
	}
}

// After any few actions, one step leaves a follower knowing what a cold read would.
func TestNoChangeIsMissed(t *testing.T) {
	t.Parallel()
	for seed, comments := range []int{0, 97} {
		t.Run(fmt.Sprint(comments, " comments"), func(t *testing.T) {
			server := fresh(t)
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			server.Seed(1, time.Hour, enrolled(), chatter(comments)...)
			server.Seed(3, time.Hour, enrolled())
			feed := follow(t, server)
			for round := range 25 {
				var did []string
				for _, at := range random.Perm(4)[:1+random.IntN(3)] {
					did = append(did, act(server, random, feed.tickets[strconv.Itoa(at+1)]))
				}
				changes := feed.step()
				if !reflect.DeepEqual(feed.tickets, follow(t, server).tickets) || changes.Cold != slices.Contains(did, "delete") {
					t.Fatalf("round %d went wrong after %q; cold: %v", round, did, changes.Cold)
				}
			}
		})
	}
}

func act(server *githubtest.Server, random *rand.Rand, on tracker.Ticket) string {
	action := []string{"comment", "comment", "edit", "delete", "label", "retitle", "wait"}[random.IntN(7)]
	text := fmt.Sprint(random.Int())
	switch {
	case action == "wait":
		server.Advance(time.Duration(random.IntN(200)) * time.Second)
	case action == "label":
		server.Label(on.ID, text)
	case action == "retitle":
		server.Retitle(on.ID, text)
	case action == "comment" || len(on.Comments) == 0:
		server.Comment(writer, on.ID, text)
		return "comment"
	case action == "edit":
		server.Edit(on.ID, on.Comments[random.IntN(len(on.Comments))].ID, text)
	default:
		server.Delete(on.ID, on.Comments[random.IntN(len(on.Comments))].ID)
	}
	return action
}

func TestADeletionIsSeenBeyondAFullPage(t *testing.T) {
	server := fresh(t)
	server.Seed(1, time.Hour, enrolled(), chatter(100)...)
	feed := follow(t, server)
	comment := server.Comment(writer, "1", "[PAUSE]")
	if feed.step().Cold {
		t.Error("a comment on a new page gave a cold read")
	}
	server.Seed(1, 0, enrolled(), chatter(60)...)
	server.Advance(time.Hour)
	feed.step()
	server.Delete("1", comment)
	feed.step()
	if len(feed.tickets["1"].Comments) != 100 {
		t.Error("the deletion was missed")
	}
}

func TestADeletionIsSeenAmongTheNewestFiveThousandComments(t *testing.T) {
	server := fresh(t)
	server.Seed(60, time.Hour, enrolled(), chatter(100)...)
	feed := follow(t, server)
	server.Delete("12", feed.tickets["12"].Comments[0].ID)
	feed.step()
	if len(feed.tickets["12"].Comments) != 99 {
		t.Error("the deletion was missed")
	}
}

func TestASettledChangeIsReportedOnce(t *testing.T) {
	server := fresh(t)
	server.Seed(2, time.Hour, enrolled())
	feed := follow(t, server)
	for _, id := range []string{"1", "2"} {
		server.Comment(writer, id, "Hello")
		server.Advance(5 * time.Second)
		if got := feed.step().Tickets; len(got) != 1 || got[0].ID != id {
			t.Errorf("a comment on %s gave %+v", id, got)
		}
	}
}

func TestAnIssueThatIsListedLateIsSeen(t *testing.T) {
	t.Parallel()
	for name, newer := range map[string]int{"on the first page": 1, "behind a full page": 60} {
		t.Run(name, func(t *testing.T) {
			server := fresh(t)
			server.Seed(newer, time.Hour, enrolled())
			server.SetQuirks(githubtest.Quirks{Lag: time.Minute})
			feed := follow(t, server)
			late := server.Open(writer, enrolled())
			server.Advance(5 * time.Second)
			for i := range newer {
				server.Retitle(strconv.Itoa(i+1), "Newer")
			}
			feed.step()
			if len(feed.tickets) != newer {
				t.Fatalf("the list did not lag: it has %d issues", len(feed.tickets))
			}
			server.Advance(3 * time.Minute)
			if changes := feed.step(); changes.Cold || feed.tickets[late].ID != late {
				t.Errorf("it was missed, or took a cold read: %v", changes.Cold)
			}
			spent(server)
			feed.step()
			if _, paid := spent(server); paid != 0 {
				t.Errorf("the next poll paid for %d requests", paid)
			}
		})
	}
}

func TestAFloodOfChangesGivesAColdRead(t *testing.T) {
	server := fresh(t)
	feed := follow(t, server)
	server.Advance(time.Hour)
	server.Seed(1100, 0, enrolled())
	if changes := feed.step(); !changes.Cold || len(changes.Tickets) != 1100 {
		t.Errorf("read %d tickets; cold: %v", len(changes.Tickets), changes.Cold)
	}
}

func TestACursorOfAnotherLabelGivesAColdRead(t *testing.T) {
	server := fresh(t)
	if changes, err := server.Tracker().Changes(t.Context(), "other", follow(t, server).cursor); err != nil || !changes.Cold {
		t.Errorf("got %+v, %v", changes, err)
	}
}

// spoil answers in the server's place when a request's body holds those words.
func spoil(server *githubtest.Server, words string, status int, reply string) {
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			req.Body = io.NopCloser(strings.NewReader(string(body)))
			if !strings.Contains(string(body), words) {
				next.ServeHTTP(w, req)
				return
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, reply)
		})
	})
}

func TestAQueryThatTimesOutIsMadeSmaller(t *testing.T) {
	t.Parallel()
	for status, reply := range map[int]string{502: "", 200: `{"data":{"repository":null},"errors":[{"message":"Something went wrong"}]}`} {
		server := githubtest.New(t)
		server.Seed(60, time.Hour, enrolled())
		spoil(server, `"size":100`, status, reply)
		if got := len(follow(t, server).tickets); got != 60 {
			t.Errorf("after a %d, read %d tickets", status, got)
		}
	}
}

func TestAThreadThatCannotBeReadWholeStopsNoOther(t *testing.T) {
	server := fresh(t)
	server.Seed(1, time.Hour, enrolled(), chatter(101)...)
	server.Seed(2, time.Hour, enrolled())
	feed := follow(t, server)
	for _, id := range []string{"1", "2", "3"} {
		server.Retitle(id, "Changed")
	}
	for _, cursor := range []string{"", feed.cursor} {
		spoil(server, "node(id", 200, `{"errors":[{"type":"FORBIDDEN","message":"spoilt"}]}`)
		changes, err := server.Tracker().Changes(t.Context(), enrol, cursor)
		if err != nil || len(changes.Tickets) != 2 || !mentions(changes.Unread["1"], "spoilt") {
			t.Errorf("got %d tickets, unread %v, %v", len(changes.Tickets), changes.Unread, err)
		}
	}
}

func TestAnIssueDeletedDuringAReadIsGone(t *testing.T) {
	server := fresh(t)
	feed := follow(t, server)
	gone, kept := server.Open(writer, enrolled()), server.Open(writer, enrolled())
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodPost {
				server.DeleteIssue(gone)
			}
			next.ServeHTTP(w, req)
		})
	})
	if changes := feed.step(); !slices.Equal(changes.Gone, []string{gone}) || len(changes.Tickets) != 1 || changes.Tickets[0].ID != kept {
		t.Errorf("got %+v", changes)
	}
}

func TestAReviewInTheSecondOfAPollIsSeen(t *testing.T) {
	server := fresh(t)
	id := openPull(t, server, "cart", "one").ID
	cursor := ""
	step := func() []string {
		changes, err := server.Host().PullChanges(t.Context(), cursor)
		must(t, err)
		cursor = changes.Cursor
		return changes.IDs
	}
	for range 3 {
		server.RequestChanges(writer, id, "More")
		if got := step(); !slices.Equal(got, []string{id}) {
			t.Errorf("a review gave %q", got)
		}
	}
	server.Advance(5 * time.Second)
	step()
	if got := step(); len(got) > 0 {
		t.Errorf("once settled, the feed still gives %q", got)
	}
}
