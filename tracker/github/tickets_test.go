package github_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/tracker"
	"threadsmith/tracker/github"
	"threadsmith/tracker/internal/httpapi"
)

func read(t *testing.T, adapter tracker.Tracker, id string) tracker.Ticket {
	t.Helper()
	ticket, err := adapter.Ticket(t.Context(), id)
	must(t, err)
	return ticket
}

func TestAnUnchangedTicketCostsNoQuota(t *testing.T) {
	server := fresh(t)
	server.Seed(1, time.Hour, enrolled(), chatter(99)...)
	adapter := server.Tracker()
	first := read(t, adapter, "1").Comments[0].ID
	for _, change := range []struct {
		name string
		make func()
		paid int
	}{
		{"a title", func() { server.Retitle("1", "New") }, 0},
		{"an edit", func() { server.Edit("1", first, "Changed") }, 0},
		{"an edit and its undoing", func() { server.Edit("1", first, "Again"); server.Edit("1", first, "Changed") }, 0},
		{"a comment that fills the page", func() { server.Comment(writer, "1", "100") }, 1},
		{"a comment on the next page", func() { server.Comment(writer, "1", "101") }, 0},
		{"deletions", func() { server.Comment(writer, "1", "102"); server.Delete("1", first) }, 0},
		{"a renamed author", func() { server.Rename(writer, "renamed") }, 0},
	} {
		change.make()
		got := read(t, adapter, "1")
		if !reflect.DeepEqual(got, read(t, server.Tracker(), "1")) {
			t.Errorf("%s was missed", change.name)
		}
		got.Comments[0].Body = "The caller's own"
		spent(server)
		again := read(t, adapter, "1")
		if _, paid := spent(server); paid != change.paid || again.Comments[0].Body == got.Comments[0].Body {
			t.Errorf("after %s, a second read paid for %d requests and gave %+v", change.name, paid, again.Comments[0])
		}
	}
}

func TestHidingACommentIsNoEdit(t *testing.T) {
	server := fresh(t)
	id := server.Open(writer, enrolled())
	server.Hide(id, server.Comment(writer, id, "[APPROVE]"))
	for _, ticket := range []tracker.Ticket{read(t, server.Tracker(), id), follow(t, server).tickets[id]} {
		if edited := ticket.Comments[0].Edited; !edited.IsZero() {
			t.Errorf("it was edited at %v", edited)
		}
	}
}

func TestWhatIsNoTicketIsNotFound(t *testing.T) {
	server := fresh(t)
	deleted := server.Open(writer, enrolled())
	server.DeleteIssue(deleted)
	adapter := server.Tracker()
	for _, id := range []string{deleted, openPull(t, server, "cart", "one").ID, "0", "-1", "", "1/../2", "99999999999"} {
		_, err := adapter.Ticket(t.Context(), id)
		errs := []error{
			err,
			adapter.Relabel(t.Context(), id, []string{enrol}, nil),
			adapter.Move(t.Context(), id, tracker.Closed),
		}
		for _, err := range errs {
			if !errors.Is(err, tracker.ErrNotFound) {
				t.Errorf("%q gave %v", id, err)
			}
		}
	}
}

func TestLabelsStayText(t *testing.T) {
	server := fresh(t)
	adapter := server.Tracker()
	id := server.Open(writer, enrolled())
	names := []string{"area/cart", "50% off?", "#1", "..", ".", "готово 🎉"}
	must(t, adapter.Relabel(t.Context(), id, names, nil))
	if got := read(t, adapter, id).Labels; !slices.Equal(got[1:], names) {
		t.Errorf("the labels are %q", got)
	}
	must(t, adapter.Relabel(t.Context(), id, nil, names))
	if got := read(t, adapter, id).Labels; !slices.Equal(got, []string{enrol}) {
		t.Errorf("the labels are %q", got)
	}
	spent(server)
	must(t, adapter.Relabel(t.Context(), id, []string{"THREADSMITH"}, names))
	if _, paid := spent(server); paid != 0 {
		t.Errorf("changing nothing paid for %d requests", paid)
	}
}

func TestMoveSetsTheStatusInAProject(t *testing.T) {
	server := fresh(t)
	adapter := server.Tracker()
	id := server.Open(writer, enrolled())
	for name, want := range map[string]string{"in review": "In Review", "Done": "Done"} {
		if err := adapter.Move(t.Context(), id, name); err != nil || server.Status(id) != want || read(t, adapter, id).Closed {
			t.Errorf("moving to %q gave %q, %v", name, server.Status(id), err)
		}
	}
	if err := adapter.Move(t.Context(), id, "Sketched"); !mentions(err, `"Todo" "In Progress"`) || errors.Is(err, tracker.ErrNotFound) {
		t.Errorf("an option of another field gave %v", err)
	}
	server.SetQuirks(githubtest.Quirks{NoProject: true})
	if err := adapter.Move(t.Context(), id, "Done"); !mentions(err, "in no GitHub Project") {
		t.Errorf("outside any project: %v", err)
	}
}

func TestASpentQuotaStopsEveryProjectOnTheToken(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]func(*github.GitHub) error{
		"REST":    func(g *github.GitHub) error { _, err := g.Repo(t.Context()); return err },
		"GraphQL": func(g *github.GitHub) error { _, err := g.Self(t.Context()); return err },
	} {
		server := githubtest.New(t)
		quotas := &httpapi.Quotas{}
		server.SetQuota(0)
		for range 2 {
			adapter, err := github.New(server.ConfigAs(bridge), quotas)
			must(t, err)
			for _, err := range []error{first(adapter), adapter.Post(t.Context(), "1", "Hello")} {
				if _, limited := errors.AsType[*httpapi.LimitedError](err); !limited {
					t.Errorf("%s gave %v", name, err)
				}
			}
		}
		if requests, _ := spent(server); requests != 1 || time.Until(quotas.NextPoll(server.ConfigAs(bridge))) < 50*time.Minute {
			t.Errorf("%s made %d requests, or would poll again before the reset", name, requests)
		}
	}
}

func TestTheLastRequestOfAQuotaEndsInALimitedError(t *testing.T) {
	server := fresh(t)
	server.SetQuota(1)
	_, err := server.Tracker().Changes(t.Context(), enrol, "")
	if _, limited := errors.AsType[*httpapi.LimitedError](err); !limited {
		t.Errorf("got %v", err)
	}
}
