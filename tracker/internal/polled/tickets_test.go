package polled_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/fake/polledtest"
	"threadsmith/markers"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestAPostedPlanIsThePlanThatIsRead(t *testing.T) {
	plan := markers.Plan{
		Goal:       "Cap rows[2] at max_row_len for 顧客 🎉",
		Steps:      []string{"Ask @root about (x) and [~admin]"},
		Files:      []markers.File{{Path: "a/__init__.py", Change: "edit"}},
		Acceptance: []markers.Acceptance{{Text: "It holds", Check: `grep '{code}\|{noformat}' "${F}" | awk '{print $1}'`}},
	}
	onEach(t, func(t *testing.T, f *fake) {
		id := f.open()
		report := plan.Report(1)
		body, err := report.Render(f.adapter().Traits())
		f.must(err)
		f.must(f.adapter().Post(t.Context(), id, body))
		reading := markers.Parse(f.read(id).Comments[0].Body)
		got := markers.ParsePlan(reading.Text)
		if reading.Report != report.Marker || reading.Record == nil || !reflect.DeepEqual(got, plan) {
			t.Errorf("got %+v", reading)
		}
	})
}

func TestConfidentialTickets(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		public, secret := f.open(), f.open()
		f.MakeConfidential(secret)
		if f.read(public).Confidential || !f.read(secret).Confidential {
			t.Error("the two are not told apart")
		}
	})
}

func TestAudiences(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		f.MakeServiceDesk()
		f.Profile(trackertest.Bridge, func(a *polledtest.Account) { a.Groups = append(a.Groups, polledtest.Approvers) })
		id := f.open()
		f.Comment(stranger, id, "Public")
		f.Internal(writer, id, "Internal")
		f.Restricted(writer, id, polledtest.Approvers, "Restricted")
		f.Restricted(writer, id, polledtest.Approvers, "Restricted too")
		f.Restricted(writer, id, "board", "Not for the bridge")
		f.must(f.adapter().Post(t.Context(), id, "By default"))
		f.service.Public = true
		f.must(f.adapter().Post(t.Context(), id, "For the customer"))
		if got := f.read(id).Audience; got != "" {
			t.Errorf("public posts are for %q", got)
		}
		f.service.Public = false
		for _, ticket := range []tracker.Ticket{f.read(id), f.step().Tickets[0]} {
			got := polledtest.Each(ticket.Comments, func(c tracker.Comment) string { return c.Audience })
			internal := ticket.Audience
			restricted := got[2]
			distinct := internal != "" && restricted != "" && internal != restricted
			if !slices.Equal(got, []string{"", internal, restricted, restricted, internal, ""}) || !distinct || !ticket.Confidential {
				t.Errorf("the audiences are %q, and the bridge's is %q", got, internal)
			}
		}
	})
}

func TestCreateAndLink(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		parent := f.open()
		draft := tracker.Draft{Title: "Part\n" + strings.Repeat("🎉", 200)}
		f.service.Filter = f.either("component = web", "Subsystem: web")
		for configured, want := range map[string]string{"": "Task", "Bug": "Bug"} {
			f.service.IssueType = configured
			child, err := f.adapter().Create(t.Context(), draft)
			f.must(err)
			if child.Type != want || !strings.HasPrefix(child.Title, "Part 🎉") {
				t.Errorf("created %+v", child)
			}
			linker := f.adapter().(tracker.Linker)
			f.must(linker.Link(t.Context(), parent, child.ID))
			f.must(linker.Link(t.Context(), child.ID, parent))
			if links := f.Stored(child.ID).Links; !slices.Equal(links, []int{1}) {
				t.Errorf("the links are %v", links)
			}
		}
		f.service.IssueType = "Saga"
		_, err := f.adapter().Create(t.Context(), draft)
		wantError(t, err, "Saga")
	})
}

func TestMove(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		id := f.open()
		wantError(t, f.adapter().Move(t.Context(), id, "QA"), `"QA"`, polledtest.InReview, polledtest.Done)
		steps := [][2]string{
			{"in review", polledtest.InReview},
			{"In Review", polledtest.InReview},
			{tracker.Closed, polledtest.Done},
			{"Open", polledtest.Done},
			{"QA", polledtest.Done},
		}
		for _, step := range steps {
			f.must(f.adapter().Move(t.Context(), id, step[0]))
			if f.Status(id) != step[1] {
				t.Errorf("a move to %s ended in %s", step[0], f.Status(id))
			}
		}
	})
}

func TestRelabelIgnoresCase(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		id := f.Open(writer, tracker.Draft{Title: "Cart", Labels: []string{"ThreadSmith", "Old"}})
		f.must(f.adapter().Relabel(t.Context(), id, []string{enrol}, []string{"old"}))
		if got := f.read(id).Labels; !slices.Equal(got, []string{"ThreadSmith"}) {
			t.Errorf("got %q", got)
		}
	})
}

// author opens a ticket to learn someone's account.
func (f *fake) author(who trackertest.Person) tracker.Account {
	return f.read(f.Open(who, tracker.Draft{Title: "Cart"})).Author
}

func (f *fake) wantNamed(who tracker.Account, want bool, names ...string) {
	f.t.Helper()
	for _, name := range names {
		if got, err := f.adapter().Named(f.t.Context(), who, name); got != want || err != nil {
			f.t.Errorf("Named(%s, %q) = %v, %v", who.Login, name, got, err)
		}
	}
}

func TestALeaverLosesApproval(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		who := f.author(writer)
		own := []string{who.ID, "Writer@example.test"}
		groups := []string{polledtest.Approvers, "group:" + polledtest.Approvers}
		f.wantNamed(who, true, slices.Concat(own, groups)...)
		f.wantNamed(f.author(stranger), false, slices.Concat(own, groups)...)
		f.Leave(writer, polledtest.Approvers)
		f.wantNamed(who, false, groups...)
		f.Profile(writer, func(a *polledtest.Account) { a.Inactive = true })
		f.wantNamed(who, false, append(own, polledtest.Team, "writer")...)
		_, err := f.adapter().CanWrite(t.Context(), who)
		wantError(t, err, "trust.approvers is required")
	})
}

func TestNobodyCanNameThemselvesAnApprover(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		who, id := f.author(stranger), f.author(writer).ID
		for _, name := range []string{"writer", "writer@example.test", polledtest.Approvers, id} {
			f.Profile(stranger, func(a *polledtest.Account) { a.DisplayName = name })
			f.wantNamed(f.author(stranger), false, name)
		}
		for _, name := range []string{polledtest.Approvers, "group:" + polledtest.Approvers, id} {
			f.Profile(stranger, func(a *polledtest.Account) { a.Login = name })
			f.wantNamed(who, false, name)
		}
		if f.service.User != "" {
			return // On Cloud, an address is its owner's.
		}
		f.Profile(stranger, func(a *polledtest.Account) {
			a.Email = "writer@example.test"
			a.Unverified = true
		})
		if named, _ := f.adapter().Named(t.Context(), who, "writer@example.test"); named {
			t.Error("a typed address counts")
		}
	})
}

func TestLookUpsAreKeptButTheirFailuresAreNot(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		who := f.author(writer)
		adapter := f.adapter()
		f.refuse("/user")
		_, err := adapter.Named(t.Context(), who, polledtest.Approvers)
		wantError(t, err, "409")
		f.Intercept(nil)
		for round := range 2 {
			f.TakeRequests()
			named, err := adapter.Named(t.Context(), who, polledtest.Approvers)
			if !named || err != nil || (len(f.TakeRequests()) == 0) != (round == 1) {
				t.Errorf("round %d: %v, %v", round, named, err)
			}
		}
	})
}

func TestHooksOfAnotherProjectNameNothing(t *testing.T) {
	onEach(t, func(t *testing.T, f *fake) {
		var inbox trackertest.Inbox
		f.SendHooks(&inbox, "secret")
		f.open()
		f.service.Project = "OTHER"
		delivery := inbox.Take()[0]
		touched, err := f.adapter().(tracker.Hooked).Hook(delivery.Header, delivery.Body, "secret")
		if err != nil || len(touched.Tickets) > 0 {
			t.Errorf("got %+v, %v", touched, err)
		}
	})
}
