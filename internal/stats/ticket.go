// Package stats sums up how tickets went, from their threads alone. It does no I/O.
//
// ticket.go goes through the events of one ticket, and summary.go adds tickets up.
package stats

import (
	"cmp"
	"regexp"
	"slices"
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
	sum              Ticket
	next             party
	since            time.Time
	plans, failures  int
	paused, question bool
}

// Of sums one ticket up. Time counts up to its newest event, so the result does not depend on a clock.
func Of(history markers.History, closed bool) Ticket {
	state := history.State
	t := tally{sum: Ticket{State: state.Name(), Closed: closed, Estimate: state.Plan.Estimate, Actual: state.Plan.Actual}}
	t.sum.Merged = state.Phase == markers.PhaseDone && state.Pull.ID != ""
	t.sum.Repaired = slices.ContainsFunc(state.Status.Quiet, func(run markers.QuietRun) bool { return run.PushedRepair })
	for _, e := range history.Events {
		t.sum.Usage = t.sum.Usage.Plus(e.Record.Usage)
		if e.Report.Kind == markers.Status {
			continue
		}
		answers := t.question && e.Comment.Approver && !e.IsReport && len(e.Decisions) == 0
		if e.Report.Kind == "" && len(e.Decisions) == 0 && !answers {
			continue
		}
		t.pass(e.Comment.Created, e.Record.Took)
		t.report(e)
		if answers {
			t.next = bridge
		}
		for _, decision := range e.Decisions {
			t.decide(decision.Kind, e.Text)
		}
	}
	return t.sum
}

// pass books the time up to an event. A job may run while a person has the next move.
func (t *tally) pass(until time.Time, job time.Duration) {
	elapsed := max(until.Sub(t.since), 0)
	t.sum.Jobs += job
	t.since = until
	switch {
	case t.paused || t.next == people:
		t.sum.Waiting += max(elapsed-job, 0)
		t.sum.Working += job
	case t.next == bridge:
		t.sum.Working += max(elapsed, job)
	default:
		t.sum.Working += job
	}
}

func (t *tally) report(e markers.Event) {
	record := e.Record
	t.sum.Repaired = t.sum.Repaired || record.EndsRepairRound || record.PushedRepair
	switch e.Report.Kind {
	case markers.Planned, markers.Skeleton:
		t.plans++
		t.failures = 0
		t.question = false
		t.next = people
		if record.Auto {
			t.next = bridge
		}
	case markers.Question:
		t.question = true
		t.next = people
	case markers.Forged:
		t.failures = 0
		t.next = bridge
		if record.Usage.Runs == 0 && record.Key == "" {
			// Someone else built it, at a cost that the thread does not know. The bridge has told its own in an earlier report.
			t.sum.Usage = t.sum.Usage.Plus(markers.Usage{Runs: 1, Unpriced: 1})
		}
	case markers.Review:
		t.failures = 0
		t.next = people
		if e.Verdict() == markers.Hold {
			t.next = bridge
		}
	case markers.Failed, markers.Blocked:
		t.sum.Failures = append(t.sum.Failures, reason(e.Text))
		t.failures++
		if e.EndsFailedTrial() {
			t.failures = 0
		}
		t.next = bridge
		if e.Report.Kind == markers.Blocked || t.failures >= markers.MaxFailures {
			t.next = people
		}
	case markers.Note:
		if record.Commit != "" {
			t.next = bridge
		}
	case markers.Metta:
		t.next = nobody
		t.paused = false
	case markers.Split:
		t.next = nobody // Each part keeps its own time.
	}
}

func (t *tally) decide(kind markers.Kind, text string) {
	if (kind == markers.Approve || kind == markers.Reject) && t.plans > 0 && !t.sum.Judged {
		t.sum.Judged = true
		t.sum.FirstTime = kind == markers.Approve && t.plans == 1
	}
	switch kind {
	case markers.Start, markers.Approve, markers.Skeleton, markers.Playbook, markers.Experiment:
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
			t.failures = 0
			t.next = bridge
		}
	case markers.Cancel:
		t.paused = false
		t.next = nobody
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
