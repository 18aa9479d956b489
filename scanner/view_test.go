package scanner

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

func inPhase(id string, phase markers.Phase, locks ...string) *ticket.Facts {
	state := markers.State{Phase: phase}
	return &ticket.Facts{ID: id, Labels: []string{"threadsmith"}, Routes: []string{"shop"}, State: state, Locks: locks}
}

func toPlan(id string) *ticket.Facts { return inPhase(id, markers.PhasePlanning) }

func toForge(id string, locks ...string) *ticket.Facts {
	f := inPhase(id, markers.PhaseApproved, locks...)
	f.State.Plan.Version = 1
	f.State.Approval = &markers.Approval{}
	return f
}

func urgent(f *ticket.Facts) *ticket.Facts {
	f.State.Urgent = true
	return f
}

// withHint makes a step due that needs no agent.
func withHint(f *ticket.Facts) *ticket.Facts {
	f.State.Hints = []markers.Ignored{{}}
	return f
}

func shopPolicy(t *testing.T) decide.Policy {
	file := filepath.Join(t.TempDir(), config.DefaultFile)
	if err := os.WriteFile(file, []byte("projects: [{name: shop, tracker: {kind: local}, state_labels: false}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := config.Load(file, nil)
	if err != nil {
		t.Fatal(err)
	}
	return decide.Policy{Config: &loaded.Projects[0], Siblings: loaded.Projects}
}

func ids(candidates []Candidate) string {
	var all []string
	for _, candidate := range candidates {
		all = append(all, candidate.Facts.ID)
	}
	return strings.Join(all, " ")
}

func TestWhatIsDueAndInWhichOrder(t *testing.T) {
	type tickets = []*ticket.Facts
	policy := shopPolicy(t)
	for name, c := range map[string]struct {
		view          view
		jobs, notices string
	}{
		"the oldest first":    {view: view{tickets: tickets{toPlan("10"), toPlan("9"), toPlan("2")}}, jobs: "2 9 10"},
		"forges before plans": {view: view{tickets: tickets{toPlan("1"), toForge("2")}}, jobs: "2 1"},
		"urgent before all":   {view: view{tickets: tickets{toForge("1"), urgent(toForge("3")), urgent(toPlan("2"))}}, jobs: "2 3 1"},
		"notices apart":       {view: view{tickets: tickets{withHint(toPlan("1")), toPlan("2")}}, jobs: "2", notices: "1"},
		"not what waits":      {view: view{tickets: tickets{inPhase("1", markers.PhasePlanned), inPhase("2", markers.PhaseDone)}}},
		"not what runs": {
			view: view{tickets: tickets{toPlan("1"), toPlan("2")}, running: map[string]run{"1": {}}},
			jobs: "2",
		},
		"not what is unread": {
			view: view{tickets: tickets{toPlan("1"), toPlan("2")}, unread: map[string]string{"1": "it broke"}},
			jobs: "2",
		},
		"not what is delayed, until a scan releases it": {
			view: view{
				tickets: tickets{toPlan("1"), toPlan("2")},
				backoff: backoff{delays: map[string]delay{"1": {until: noon.Add(-time.Hour)}, "2": {errors: 3}}},
			},
			jobs: "2",
		},
		"only notices and status comments in an outage": {
			view:    view{tickets: tickets{withHint(toPlan("1")), toPlan("2")}, backoff: backoff{outage: Outage{Reason: "no tokens"}}},
			notices: "1 2",
		},
		"one forge for each lock": {
			view: view{tickets: tickets{toForge("1", "db"), toForge("2", "db"), toForge("3", "api"), toForge("4")}},
			jobs: "1 3 4",
		},
		"the lock goes to the urgent forge": {view: view{tickets: tickets{toForge("1", "db"), urgent(toForge("2", "db"))}}, jobs: "2"},
		"a forge that waits takes no lock": {
			view: view{tickets: tickets{toForge("1", "db"), toForge("2", "db", "api"), toForge("3", "api")}},
			jobs: "1 3",
		},
		"a plan needs no lock": {view: view{tickets: tickets{toForge("1", "db"), inPhase("2", markers.PhasePlanning, "db")}}, jobs: "1 2"},
		"a running forge holds its lock": {
			view:    view{tickets: tickets{toForge("1", "db"), toForge("2", "db")}, running: map[string]run{"2": {}}},
			notices: "1",
		},
		"so does another bridge's": {
			view: view{
				tickets: tickets{toForge("1", "db"), toForge("2", "db")},
				backoff: backoff{delays: map[string]delay{"2": {until: noon, heldElsewhere: true}}},
			},
			notices: "1",
		},
	} {
		c.view.policy = policy
		c.view.survey(noon)
		jobs, notices := c.view.due()
		if ids(jobs) != c.jobs || ids(notices) != c.notices {
			t.Errorf("%s: the jobs are %q, and the notices %q", name, ids(jobs), ids(notices))
		}
	}
}

func TestAnUnreadTicketHasOneRow(t *testing.T) {
	v := view{tickets: []*ticket.Facts{toPlan("1")}, unread: map[string]string{"1": "it broke", "2": "it broke"}}
	var got []string
	for f := range v.everyTicket {
		row := v.row(f)
		got = append(got, row.Facts.ID+" "+string(row.Next.On)+" "+row.Error)
	}
	if strings.Join(got, ", ") != "1 operator it broke, 2 operator it broke" {
		t.Errorf("got %q", got)
	}
}

func TestScansAreEagerOnlyWhileAnAnswerIsLikely(t *testing.T) {
	now := time.Now()
	planned := func(phase markers.Phase, ago time.Duration) []*ticket.Facts {
		f := inPhase("1", phase)
		f.State.Plan.At = now.Add(-ago)
		return []*ticket.Facts{f}
	}
	usual := config.Project{Schedule: config.DefaultSchedule}
	hooked := config.Project{Schedule: config.DefaultSchedule, WebhookSecretEnv: "SECRET"}
	t.Setenv("SECRET", "a secret")
	unhooked := config.Project{Schedule: config.DefaultSchedule, WebhookSecretEnv: "UNSET_SECRET"}
	for name, c := range map[string]struct {
		settings config.Project
		tickets  []*ticket.Facts
		want     bool
	}{
		"a new plan":          {usual, planned(markers.PhasePlanned, time.Minute), true},
		"an old plan":         {usual, planned(markers.PhasePlanned, time.Hour), false},
		"a plan of next year": {usual, planned(markers.PhasePlanned, -365*24*time.Hour), false},
		"an approved plan":    {usual, planned(markers.PhaseApproved, time.Minute), false},
		"no tickets":          {usual, nil, false},
		"webhooks":            {hooked, planned(markers.PhasePlanned, time.Minute), false},
		"no secret":           {unhooked, planned(markers.PhasePlanned, time.Minute), true},
		"a chosen schedule":   {config.Project{Schedule: "@hourly"}, planned(markers.PhasePlanned, time.Minute), false},
	} {
		if got := expectsAnswer(&c.settings, c.tickets, now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestALargeProjectIsNotDecidedWholeAfterEachTurn(t *testing.T) {
	const count = 50 * decisionsPerDispatch
	waiting := map[string]*ticket.Facts{}
	for id := 1; id <= count; id++ {
		waiting[strconv.Itoa(id)] = toPlan(strconv.Itoa(id))
	}
	policy := shopPolicy(t)
	decided := 0
	currentView := func() *view {
		decided += len(waiting)
		return &view{tickets: slices.Collect(maps.Values(waiting)), policy: policy}
	}
	var b backlog
	next := func() string {
		jobs, _ := b.due(currentView)
		b.keep(jobs[1:], nil)
		delete(waiting, jobs[0].Facts.ID)
		return jobs[0].Facts.ID
	}
	for id := 1; id < count; id++ {
		if id == 10 {
			waiting["9999"] = urgent(toPlan("9999"))
			b.outdated.Store(true)
			if got := next(); got != "9999" {
				t.Fatalf("ticket %s went before an urgent one", got)
			}
		}
		if got := next(); got != strconv.Itoa(id) {
			t.Fatalf("ticket %s went in place of %d", got, id)
		}
	}
	if decided > 2*decisionsPerDispatch*count {
		t.Errorf("%d tickets took %d decisions", count, decided)
	}
}
