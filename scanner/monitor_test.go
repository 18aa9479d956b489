package scanner

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"threadsmith/internal/git"
	"threadsmith/internal/secrets"
	"threadsmith/internal/silence"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// lasting lists the causes that a monitor would show.
func lasting(m *monitor) string {
	var causes []Cause
	_, failures := m.snapshot()
	for _, f := range failures {
		if f.Lasting {
			causes = append(causes, f.Cause)
		}
	}
	slices.Sort(causes)
	return fmt.Sprint(causes)
}

func TestAFailedTurnShowsUntilItIsMended(t *testing.T) {
	fails := func(err error) Turn { return Turn{Ticket: "1", Err: fmt.Errorf("forge: %w", err)} }
	posts := func(id string, step decide.Step) Turn {
		return Turn{Ticket: id, Outcome: stages.Outcome{Did: []stages.Posted{{Step: step}}}}
	}
	broken := fails(errBroken)
	refused := fails(&workspace.RefusedError{})
	for name, c := range map[string]struct {
		turns []Turn
		want  string
	}{
		"two errors":               {[]Turn{broken, broken}, "[]"},
		"three":                    {[]Turn{broken, broken, broken}, "[keeps_failing]"},
		"a report between":         {[]Turn{broken, broken, posts("1", decide.Note), broken}, "[]"},
		"another ticket's report":  {[]Turn{broken, broken, broken, posts("2", decide.Plan)}, "[keeps_failing]"},
		"a turn that did nothing":  {[]Turn{refused, {Ticket: "1"}}, "[cannot_push]"},
		"any report needed a push": {[]Turn{refused, posts("2", decide.Note)}, "[]"},
		"a note needed no agent":   {[]Turn{fails(errOutage), posts("2", decide.Note)}, "[no_agent]"},
		"a plan did":               {[]Turn{fails(errOutage), posts("2", decide.Plan)}, "[]"},
		"other bridges":            {slices.Repeat([]Turn{fails(leaseHeld("1", time.Hour))}, 3), "[]"},
		"interrupts":               {slices.Repeat([]Turn{fails(context.Canceled)}, 3), "[]"},
		"silence":                  {[]Turn{fails(&silence.Error{})}, "[no_answer]"},
		"a full disk":              {[]Turn{fails(&fs.PathError{Err: syscall.ENOSPC})}, "[disk_full]"},
		"the same in git's words":  {[]Turn{fails(&git.Error{Stderr: "fatal: write error: No space left on device"})}, "[disk_full]"},
		"a new history":            {[]Turn{fails(git.ErrUnrelated)}, "[unrelated_history]"},
	} {
		file := filepath.Join(t.TempDir(), "health.json")
		// Each turn is taken by a new process, as under cron.
		for _, turn := range c.turns {
			newMonitor(file, new(secrets.Set)).noteTurn(turn, noon)
		}
		if got := lasting(newMonitor(file, nil)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAFailedReadShowsOnceItLasts(t *testing.T) {
	thrice := func(err error) func(*monitor) {
		return func(m *monitor) {
			for range 3 {
				m.noteTicketRead("1", err)
			}
		}
	}
	for name, c := range map[string]struct {
		events func(*monitor)
		want   string
	}{
		"one quick failure":      {func(m *monitor) { m.noteSync(noon, noon, errBroken) }, "[]"},
		"one slow failure":       {func(m *monitor) { m.noteSync(noon, noon.Add(lastingTime), errBroken) }, "[cannot_read]"},
		"a service that is down": {thrice(tracker.ErrUnavailable), "[cannot_read]"},
		"a ticket's own fault":   {thrice(errBroken), "[]"},
	} {
		m := newMonitor("", new(secrets.Set))
		c.events(m)
		if got := lasting(m); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		m.noteSync(noon, noon, nil)
		m.noteTicketRead("1", nil)
		if got := lasting(m); got != "[]" {
			t.Errorf("%s: %s is left after a success", name, got)
		}
	}
}

func TestTheBudgetLiftsWhenEnoughHasAged(t *testing.T) {
	ago := func(hours time.Duration, usd float64) markers.Charge {
		return markers.Charge{At: noon.Add(-hours * time.Hour), USD: usd}
	}
	v := &view{outlook: decide.Outlook{Now: noon, Spent: 12}, tickets: []*ticket.Facts{
		{State: markers.State{Charges: []markers.Charge{ago(30, 50), ago(10, 2), ago(1, 6)}}},
		{State: markers.State{Charges: []markers.Charge{ago(20, 3)}}},
	}}
	for limit, hours := range map[float64]time.Duration{10: 4, 9: 14, 2: 23, 1: 24} {
		if got := v.budgetLifts(limit).Sub(noon); got != hours*time.Hour {
			t.Errorf("a limit of %g lifts in %s", limit, got)
		}
	}
}

func TestALentSlotIsReturnedBeforeAJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Scanner{Concurrency: 1}
		s.prepare()
		slow := &Task{Project: &Project{}}
		other := &Task{Project: &Project{}}
		admitted := func() string {
			return fmt.Sprint(s.jobs.dispatcher.Admits(slow.Project, s.jobs.underWay),
				s.jobs.dispatcher.Admits(other.Project, s.jobs.underWay))
		}
		s.jobs.add(slow)
		_, call := silence.Begin(s.listenTo(t.Context(), slow), "the host")
		before := admitted()
		<-s.wakeups
		if during := admitted(); before != "false false" || during != "false true" {
			t.Fatalf("admitted: %s before the call was slow, and %s then", before, during)
		}
		s.jobs.add(other)
		_ = call.End(nil)

		reclaimed := make(chan bool, 1)
		go func() { reclaimed <- slow.loan.reclaim(t.Context()) }()
		synctest.Wait()
		s.jobs.returnSlots()
		synctest.Wait()
		if len(reclaimed) > 0 {
			t.Fatal("it went on while its slot was in use")
		}
		s.jobs.remove(other)
		s.jobs.returnSlots()
		if !<-reclaimed || admitted() != "false false" {
			t.Errorf("afterwards, admitted: %s", admitted())
		}
	})
}
