package gitlab_test

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/tracker"
	"threadsmith/tracker/gitlab"
	"threadsmith/tracker/trackertest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func read(t *testing.T, p *gitlabtest.Project, id string) tracker.Ticket {
	t.Helper()
	ticket, err := p.Tracker().Ticket(t.Context(), id)
	must(t, err)
	return ticket
}

func bodies(comments []tracker.Comment) (texts []string) {
	for _, comment := range comments {
		texts = append(texts, comment.Body)
	}
	return texts
}

func TestAThreadHoldsOnlyWhatPeopleWrote(t *testing.T) {
	p := fresh(t)
	id := p.Open(trackertest.Writer, tracker.Draft{Title: "Cart", Description: "Secret\n/confidential"})
	first := p.Comment(trackertest.Writer, id, "approve")
	for range 210 {
		p.MentionPrivately(id)
	}
	p.Retitle(id, "Basket")
	p.CommentInternally(trackertest.Writer, id, "Between us")
	p.Advance(time.Minute)
	p.React(id, first)

	ticket := read(t, p, id)
	same(t, bodies(ticket.Comments), []string{"approve", "Between us"})
	same(t, []string{ticket.Comments[0].Audience, ticket.Comments[1].Audience}, []string{"", "internal"})
	same(t, ticket.Comments[0].URL, ticket.URL+"#note_"+first)
	same(t, []bool{ticket.Confidential, ticket.Comments[0].Edited.IsZero()}, []bool{true, true})
}

func TestWhoCanWrite(t *testing.T) {
	p := fresh(t)
	for who, want := range map[trackertest.Person]struct{ writes, app bool }{
		trackertest.Writer: {writes: true}, gitlabtest.TokenBot: {true, true},
		gitlabtest.Reporter: {}, gitlabtest.Blocked: {}, gitlabtest.Awaiting: {}, gitlabtest.Ghost: {},
	} {
		author := read(t, p, p.Open(who, tracker.Draft{Title: "Cart"})).Author
		self, err := p.Adapter(who).Self(t.Context())
		must(t, err)
		writes, err := p.Tracker().CanWrite(t.Context(), author)
		if err != nil || writes != want.writes || author.App != want.app || self != author {
			t.Errorf("%s is %+v and %+v, and CanWrite = %v, %v", who, author, self, writes, err)
		}
	}
}

func TestAHiddenProjectIsAnErrorAndNeverANo(t *testing.T) {
	service := fresh(t).ConfigAs(trackertest.Bridge)
	service.Project = "acme/other"
	adapter, err := gitlab.New(service, nil)
	must(t, err)
	_, ticketErr := adapter.Ticket(t.Context(), "1")
	_, changesErr := adapter.Changes(t.Context(), enrol, "")
	_, rightsErr := adapter.CanWrite(t.Context(), tracker.Account{ID: "2"})
	_, findErr := adapter.FindPull(t.Context(), "cart")
	for _, err := range []error{ticketErr, changesErr, rightsErr, findErr} {
		if errors.Is(err, tracker.ErrNotFound) || !strings.Contains(fmt.Sprint(err), "acme/other does not exist") {
			t.Error(err)
		}
	}
}

func TestAFailedWriteIsSentOnce(t *testing.T) {
	p := fresh(t)
	var writes atomic.Int32
	p.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/notes") {
				next.ServeHTTP(w, r)
				return
			}
			writes.Add(1)
			http.Error(w, "down", http.StatusBadGateway)
		})
	})
	if err := p.Tracker().Post(t.Context(), "1", "Hello"); !strings.Contains(fmt.Sprint(err), "502") {
		t.Error(err)
	}
	same(t, writes.Load(), 1)
}

func TestLabelsKeepTheProjectsSpelling(t *testing.T) {
	p := fresh(t)
	first := p.Open(trackertest.Writer, tracker.Draft{Title: "One", Labels: []string{"Bug"}})
	second := p.Open(trackertest.Stranger, tracker.Draft{Title: "Two"})
	stranger := p.Adapter(trackertest.Stranger)
	if err := stranger.Relabel(t.Context(), second, []string{"bug"}, nil); !strings.Contains(fmt.Sprint(err), "Reporter role") {
		t.Errorf("a label that was dropped in silence: %v", err)
	}
	must(t, p.Tracker().Relabel(t.Context(), second, []string{"bug"}, nil))
	must(t, p.Tracker().Relabel(t.Context(), first, nil, []string{"BUG"}))
	same(t, [][]string{read(t, p, first).Labels, read(t, p, second).Labels}, [][]string{nil, {"Bug"}})
}

func TestNothingPostedRunsAQuickAction(t *testing.T) {
	p := fresh(t)
	adapter := p.Adapter(trackertest.Bridge)
	pull := openPull(t, p)
	texts := []string{
		"/close",
		"Hello\r\n/LABEL ~x\r\n",
		"a\n\r/close",
		"~~~\n/close\n~~~",
		" ```\n/close",
		"<p>\n```\n\n/close",
		">>>\n/merge",
	}
	for _, text := range texts {
		made, err := adapter.Create(t.Context(), tracker.Draft{Title: text, Description: text})
		review := tracker.Review{Commit: pull.Head, Body: text, Remarks: []tracker.Remark{{Path: "cart.txt", Line: 1, Body: text}}}
		must(t, errors.Join(err, adapter.Post(t.Context(), made.ID, text), adapter.DescribePull(t.Context(), pull.ID, text),
			adapter.PostReview(t.Context(), pull.ID, review)))
		same(t, len(read(t, p, made.ID).Comments), 1)
	}
	same(t, p.QuickActions(), nil)
	for _, text := range texts {
		p.Comment(trackertest.Writer, "1", text)
	}
	same(t, len(p.QuickActions()), len(texts))
}

func TestCustomersAreNotMailedTheBridgesNotes(t *testing.T) {
	project := gitlabtest.New(t)
	id := project.Open(trackertest.Stranger, tracker.Draft{Title: "Help"})
	project.MakeDeskTicket(id)
	must(t, project.Tracker().Post(t.Context(), id, "A plan"))
	ticket, err := project.Tracker().Ticket(t.Context(), id)
	must(t, err)
	if !ticket.Confidential || ticket.Audience == "" || ticket.Comments[0].Audience != ticket.Audience {
		t.Errorf("the ticket is %+v", ticket)
	}
}
