package decide

import (
	"slices"
	"strings"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

const head = "0123456789abcdef"

// situation is all that one decision is made from.
type situation struct {
	facts   ticket.Facts
	config  config.Project
	outlook Outlook
	only    Step
}

// in returns a ticket that has come to a phase by the happy path.
func in(phase markers.Phase) *situation {
	s := &situation{
		facts:   ticket.Facts{ID: "1", Labels: []string{"threadsmith"}, Routes: []string{"shop"}, State: markers.State{Phase: phase}},
		outlook: Outlook{Now: noon},
		config: config.Project{Name: "shop", Label: "threadsmith", Autonomy: config.AutonomyOn, Limits: config.Limits{
			Plans: 5, Repairs: 2, Runs: 10, TicketUSD: 20, TicketTokens: 1000, DailyUSD: 50, CIWait: time.Hour, Backoff: time.Minute,
		}},
	}
	if phase == markers.PhasePlanned || phase == markers.PhaseApproved || phase == markers.PhaseForged {
		s.facts.State.Plan.Version = 1
	}
	if phase == markers.PhaseApproved || phase == markers.PhaseForged {
		s.facts.State.Approval = &markers.Approval{Author: "ann"}
	}
	if phase == markers.PhaseForged {
		s.facts.Pull = &ticket.Pull{ID: "2", State: tracker.PullOpen, Base: "main", Branch: "work", Head: head, Updated: noon}
	}
	return s
}

func (s *situation) next() Action {
	return Next(&s.facts, Policy{Config: &s.config, Siblings: []config.Project{s.config}, Only: s.only}, s.outlook)
}

func (s *situation) reviewed(verdict markers.Verdict, ci ticket.CI, held int) {
	s.facts.State.Pull.Reviews = []markers.Reviewed{{Commit: head[:10], Verdict: verdict, CI: string(ci), Held: held}}
}

func (s *situation) failedAt(at time.Time, failures int) {
	s.facts.State.Failures = failures
	s.facts.State.Turn = "9"
	s.facts.State.Setback.Origin = markers.Origin{Comment: "9", At: at}
}

// decision is a change to a situation, and the step or the party that must follow. why is a part of the reason.
type decision struct {
	name   string
	change func(*situation)
	step   Step
	on     Party
	why    string
}

func check(t *testing.T, phase markers.Phase, decisions []decision) {
	t.Helper()
	for _, want := range decisions {
		s := in(phase)
		want.change(s)
		if want.on != "" {
			want.step = Wait
		}
		if got := s.next(); got.Step != want.step || got.On != want.on || !strings.Contains(got.Why, want.why) {
			t.Errorf("%s: got %s, waiting on %q, since %s", want.name, got.Step, got.On, got.Why)
		}
	}
}

func TestEachPhaseHasItsStep(t *testing.T) {
	for phase, want := range map[markers.Phase]Step{
		markers.PhaseIdle: Rest, markers.PhasePlanning: Plan, markers.PhaseAsking: Wait, markers.PhasePlanned: Wait,
		markers.PhaseApproved: Forge, markers.PhaseForged: Review, markers.PhaseRejected: Rest, markers.PhaseDone: Rest,
	} {
		if got := in(phase).next(); got.Step != want {
			t.Errorf("%s: got %+v, want %s", phase, got, want)
		}
	}
}

func TestWhatKeepsAnApprovedPlanFromItsForge(t *testing.T) {
	locked := func(holder string) func(*situation) {
		return func(s *situation) {
			s.facts.Locks = []string{"db/**"}
			s.outlook.Locks = map[string]string{"db/**": holder}
		}
	}
	check(t, markers.PhaseApproved, []decision{
		{name: "closed", change: func(s *situation) { s.facts.Closed = true }, step: Rest},
		{name: "cancelled", change: func(s *situation) { s.facts.State.Cancelled = true }, step: Rest},
		{name: "paused", change: func(s *situation) { s.facts.State.Paused = true }, on: OnPerson},
		{name: "blocked", change: func(s *situation) { s.facts.State.Blocked = true }, on: OnPerson},
		{name: "a hint is owed", change: func(s *situation) { s.facts.State.Hints = []markers.Ignored{{}} }, step: Note},
		{name: "a question", change: func(s *situation) { s.facts.State.Asks = []markers.Origin{{}} }, step: Answer},
		{name: "no route", change: func(s *situation) { s.facts.Routes = nil }, step: Note},
		{name: "another's route", change: func(s *situation) { s.facts.Routes = []string{"api"} }, step: Rest},
		{name: "parts", change: func(s *situation) { s.facts.HasParts = true }, step: Split},
		{name: "a bot forges", change: func(s *situation) { s.config.Forge = config.ForgeExternal }, on: OnBot},
		{name: "a dependency", change: func(s *situation) { s.facts.Awaited = []ticket.Dependency{{ID: "3"}} }, on: OnTicket, why: "#3"},
		{name: "a stuck one", change: func(s *situation) {
			s.facts.Awaited = []ticket.Dependency{{ID: "3", Stuck: "is gone"}}
		}, step: Note},
		{name: "another's lock", change: locked("7"), on: OnTicket, why: "ticket 7 holds"},
		{name: "its own lock", change: locked("1"), step: Forge},
	})
}

func TestLimitsHoldAJobBack(t *testing.T) {
	check(t, markers.PhasePlanning, []decision{
		{name: "money", change: func(s *situation) { s.facts.State.Spent.USD = 20 }, step: Block, why: "ticket_usd"},
		{name: "tokens", change: func(s *situation) { s.facts.State.Spent.Tokens = 1000 }, step: Block, why: "ticket_tokens"},
		{name: "runs", change: func(s *situation) { s.facts.State.Spent.Runs = 10 }, step: Block, why: "limits.runs"},
		{name: "plans", change: func(s *situation) { s.facts.State.Plans = 5 }, step: Block, why: "limits.plans"},
		{name: "the day", change: func(s *situation) { s.outlook.Spent = 50 }, on: OnTime, why: "daily_usd"},
		{name: "an outage", change: func(s *situation) { s.outlook.Outage = "no key" }, on: OnOperator, why: "no key"},
		{name: "autonomy", change: func(s *situation) { s.config.Autonomy = config.AutonomyOff }, on: OnOperator},
		{name: "a fresh failure", change: func(s *situation) { s.failedAt(noon.Add(-59*time.Second), 1) }, on: OnTime},
		{name: "an old failure", change: func(s *situation) { s.failedAt(noon.Add(-time.Minute), 1) }, step: Plan},
		{name: "a second failure", change: func(s *situation) { s.failedAt(noon.Add(-3*time.Minute), 2) }, on: OnTime},
		{name: "a command skips the wait", step: Plan, change: func(s *situation) {
			s.failedAt(noon, 1)
			s.only = Plan
		}},
		{name: "a command keeps to the day", on: OnTime, change: func(s *situation) {
			s.outlook.Spent = 50
			s.only = Plan
		}},
	})
}

func TestWhatAPullRequestCallsFor(t *testing.T) {
	held := func(change func(*situation)) func(*situation) {
		return func(s *situation) {
			s.reviewed(markers.Hold, "", 1)
			change(s)
		}
	}
	check(t, markers.PhaseForged, []decision{
		{name: "merged", change: func(s *situation) { s.facts.Pull.State = tracker.PullMerged }, step: Finish},
		{name: "closed", change: func(s *situation) { s.facts.Pull.State = tracker.PullClosed }, step: Block},
		{name: "closed and resumed", step: Forge, change: func(s *situation) {
			s.facts.Pull.State = tracker.PullClosed
			s.facts.State.Pull.Closed = s.facts.Pull.Closing()
		}},
		{name: "comments", change: func(s *situation) { s.facts.Pull.Requests = make([]ticket.WantedLocks, 2) }, step: Address},
		{name: "talk", change: func(s *situation) { s.facts.State.Talk = []markers.Origin{{Comment: "9"}} }, step: Address},
		{name: "talk to resume a repair", step: Repair, change: held(func(s *situation) {
			s.facts.State.Talk = []markers.Origin{{Comment: "9"}}
			s.facts.State.Pull.Resumed = true
		})},
		{name: "comments in a fork", step: Decline, change: func(s *situation) {
			s.facts.Pull.Unanswered = 1
			s.facts.Pull.Branch = ""
		}},
		{name: "talk about a fork", step: Answer, change: held(func(s *situation) {
			s.facts.State.Talk = []markers.Origin{{Comment: "9"}}
			s.facts.Pull.Branch = ""
		})},
		{name: "good", change: func(s *situation) { s.reviewed(markers.Merge, "", 0) }, on: OnPerson, why: "ready"},
		{name: "refused", change: func(s *situation) { s.reviewed(markers.Refuse, "", 0) }, on: OnPerson, why: "refused"},
		{name: "good, in conflict", step: Repair, change: func(s *situation) {
			s.reviewed(markers.Merge, "", 0)
			s.facts.Pull.Conflicted = true
		}},
		{name: "held", change: held(func(*situation) {}), step: Repair, why: "round 1 of 2"},
		{name: "held, then pushed to", change: held(func(s *situation) { s.facts.Pull.Head = "fedcba" }), step: Review},
		{name: "held, repairs spent", change: held(func(s *situation) { s.facts.State.Repairs = 2 }), step: Block},
		{name: "held, autonomy ask", change: held(func(s *situation) { s.config.Autonomy = config.AutonomyAsk }), step: Block},
		{name: "held, in a fork", change: held(func(s *situation) { s.facts.Pull.Branch = "" }), on: OnPerson, why: "its author"},
		{name: "held, unapproved", change: held(func(s *situation) { s.facts.State.Approval = nil }), on: OnPerson},
	})
}

func TestAVerdictFollowsCI(t *testing.T) {
	const late = 2 * time.Hour
	for _, c := range []struct {
		verdict   markers.Verdict
		then, now ticket.CI
		held      int
		waited    time.Duration
		want      Step
		on        Party
	}{
		{now: ticket.CIPending, want: Wait, on: OnCI},
		{now: ticket.CIUnstarted, want: Wait, on: OnCI},
		{now: ticket.CIPending, waited: late, want: Review},
		{now: ticket.CIFailed, want: Review},
		{verdict: markers.Merge, then: ticket.CIPassed, now: ticket.CIPending, want: Wait, on: OnCI},
		{verdict: markers.Merge, then: ticket.CISilent, now: ticket.CIPending, want: Wait, on: OnPerson},
		{verdict: markers.Merge, then: ticket.CISilent, now: ticket.CIFailed, want: UpdateVerdict},
		{verdict: markers.Hold, then: ticket.CIFailed, now: ticket.CIPassed, want: UpdateVerdict},
		{verdict: markers.Hold, then: ticket.CIFailed, now: ticket.CIPassed, held: 1, want: Repair},
		{verdict: markers.Hold, then: ticket.CIFailed, now: ticket.CIFailed, want: Repair},
		{verdict: markers.Hold, then: ticket.CIFailed, now: ticket.CIPending, waited: late, want: Wait, on: OnCI},
		{verdict: markers.Hold, then: ticket.CIFailed, now: ticket.CICancelled, want: UpdateVerdict},
		{verdict: markers.Hold, then: ticket.CICancelled, now: ticket.CICancelled, want: Wait, on: OnPerson},
		{verdict: markers.Merge, then: ticket.CISkipped, now: ticket.CIPassed, want: UpdateVerdict},
	} {
		s := in(markers.PhaseForged)
		if c.verdict != "" {
			s.reviewed(c.verdict, c.then, c.held)
		}
		states := map[ticket.CI]tracker.CheckState{
			ticket.CIPending: tracker.CheckPending, ticket.CIPassed: tracker.CheckPassed, ticket.CIFailed: tracker.CheckFailed,
			ticket.CICancelled: tracker.CheckCancelled,
		}
		s.facts.Pull.CI = c.now
		if state, reported := states[c.now]; reported {
			s.facts.Pull.SetChecks([]tracker.Check{{State: state}})
		}
		s.outlook.Now = noon.Add(c.waited)
		if got := s.next(); got.Step != c.want || got.On != c.on {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestTheDailyLimitLiftsByItself(t *testing.T) {
	for later, want := range map[time.Duration]Step{23 * time.Hour: Wait, 24 * time.Hour: Plan} {
		s := in(markers.PhasePlanning)
		s.facts.State.Charges = []markers.Charge{{At: noon, USD: 50}}
		s.outlook = Survey(slices.Values([]*ticket.Facts{&s.facts}), func(string) bool { return false }, noon.Add(later))
		if got := s.next(); got.Step != want {
			t.Errorf("after %s: %+v", later, got)
		}
	}
}

func TestLabelsFollowTheThread(t *testing.T) {
	for name, c := range map[string]struct {
		labels, add, remove []string
		closed              bool
	}{
		"in line": {labels: []string{"ThreadSmith", "threadsmith:planned", "bug"}},
		"lagging": {
			labels: []string{"threadsmith", "threadsmith:planning"}, add: []string{"threadsmith:planned"},
			remove: []string{"threadsmith:planning"},
		},
		"not a state":   {labels: []string{"threadsmith", "threadsmith:planned", "threadsmith:ours"}},
		"closed, plain": {labels: []string{"threadsmith:planned"}, closed: true},
	} {
		s := in(markers.PhasePlanned)
		s.config.StateLabels = true
		s.facts.Labels = c.labels
		s.facts.Closed = c.closed
		add, remove := Policy{Config: &s.config}.LabelChanges(&s.facts)
		if !slices.Equal(add, c.add) || !slices.Equal(remove, c.remove) {
			t.Errorf("%s: adds %q and removes %q", name, add, remove)
		}
	}
}
