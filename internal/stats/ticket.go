package stats

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
)

// Ticket is how one ticket went.
type Ticket struct {
	State  markers.Phase
	Closed bool
	// Judged is set once a person has approved a plan or sent one back, and FirstTime when they approved the first.
	Judged, FirstTime bool
	Merged, Repaired  bool
	// Waiting is on people. Working is all other time, and Jobs the part of it in which agents and gates ran.
	Waiting, Working, Jobs time.Duration
	Usage                  markers.Usage
	Estimate, Actual       markers.Effort
	// Failures holds the reason of each failure and block.
	Failures []string
}

// party is who has the next move.
type party int

const (
	nobody party = iota
	people
	bridge
)

// tally goes through a thread's events.
type tally struct {
	Ticket
	next             party
	since            time.Time
	plans, failures  int
	paused, question bool
}

// Of sums one ticket up. Time counts up to its newest event, so the result does not depend on a clock.
func Of(state markers.State, closed bool, events []Event) Ticket {
	t := tally{Ticket: Ticket{State: state.Name(), Closed: closed, Estimate: state.Plan.Estimate, Actual: state.Plan.Actual}}
	t.Merged = state.Phase == markers.PhaseDone && state.Pull.ID != ""
	for _, e := range events {
		record := cmp.Or(e.Record, &markers.Record{})
		t.Usage = t.Usage.Plus(record.Usage)
		answers := t.question && e.Approver && e.Record == nil && len(e.Decisions) == 0
		if e.Report.Kind == "" && len(e.Decisions) == 0 && !answers {
			continue
		}
		t.pass(e.Created, record.Took)
		t.report(e, record)
		if answers {
			t.next = bridge
		}
		for _, decision := range e.Decisions {
			t.decide(decision.Kind, e.Text)
		}
	}
	return t.Ticket
}

// pass books the time up to an event. A job may run while a person has the next move.
func (t *tally) pass(until time.Time, job time.Duration) {
	elapsed := max(until.Sub(t.since), 0)
	t.Jobs, t.since = t.Jobs+job, until
	switch {
	case t.paused || t.next == people:
		t.Waiting, t.Working = t.Waiting+max(elapsed-job, 0), t.Working+job
	case t.next == bridge:
		t.Working += max(elapsed, job)
	default:
		t.Working += job
	}
}

func (t *tally) report(e Event, record *markers.Record) {
	t.Repaired = t.Repaired || record.Repair
	switch e.Report.Kind {
	case markers.Planned, markers.Skeleton:
		t.plans, t.failures, t.next, t.question = t.plans+1, 0, people, false
		if record.Auto {
			t.next = bridge
		}
	case markers.Question:
		t.next, t.question = people, true
	case markers.Forged:
		t.next, t.failures = bridge, 0
		if record.Usage.Runs == 0 {
			// Someone else built it, at a cost that the thread does not know.
			t.Usage = t.Usage.Plus(markers.Usage{Runs: 1, Unpriced: 1})
		}
	case markers.Review:
		t.next, t.failures = people, 0
		if strings.HasPrefix(strings.TrimLeft(e.Text, "*_ "), string(markers.Hold)) {
			t.next = bridge
		}
	case markers.Failed, markers.Blocked:
		t.Failures, t.failures, t.next = append(t.Failures, reason(e.Text)), t.failures+1, bridge
		if e.Report.Kind == markers.Blocked || t.failures >= markers.MaxFailures {
			t.next = people
		}
	case markers.Note:
		t.Repaired = t.Repaired || strings.HasPrefix(e.Text, "Repaired in commit")
		if record.Commit != "" {
			t.next = bridge
		}
	case markers.Split:
		t.next = nobody // Each part keeps its own time.
	}
}

func (t *tally) decide(kind markers.Kind, text string) {
	if (kind == markers.Approve || kind == markers.Reject) && t.plans > 0 && !t.Judged {
		t.Judged, t.FirstTime = true, kind == markers.Approve && t.plans == 1
	}
	switch kind {
	case markers.Start, markers.Approve, markers.Skeleton, markers.Playbook:
		t.next = bridge
	case markers.Reject:
		t.next = bridge
		if text == "" {
			t.next = nobody
		}
	case markers.Pause:
		t.paused = true
	case markers.Resume:
		t.paused = false
		if t.failures > 0 {
			t.next, t.failures = bridge, 0
		}
	case markers.Cancel:
		t.next, t.paused = nobody, false
	}
}

var (
	// Names in inline code tell one reason from another; links, commits and counts do not.
	particular = regexp.MustCompile("`[^`]*`|<?\\w+://\\S+|\\b(?:[0-9a-f]{7,40}|\\d+(?:\\.\\d+)?)\\b")
	commitName = regexp.MustCompile("^`[0-9a-f]{7,40}`$")
	counted    = regexp.MustCompile(`\bN (repair|round|time|agent run|token)s?\b`)
	unescape   = strings.NewReplacer(`\`, "", "\u2060", "")
)

// reason is the first sentence of a report, without what varies between two of a kind.
func reason(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	first, _, _ = strings.Cut(plaintext.Clip(first, 300), ". ")
	first = particular.ReplaceAllStringFunc(unescape.Replace(first), func(found string) string {
		switch {
		case strings.Contains(found, "://"), commitName.MatchString(found):
			return "…"
		case found[0] == '`':
			return found
		}
		return "N"
	})
	return cmp.Or(strings.TrimRight(counted.ReplaceAllString(first, "N ${1}(s)"), ". "), "No reason was given")
}
