package scanner

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/lease"
	"threadsmith/stages"
	"threadsmith/stages/read"
)

var (
	noon      = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	errBroken = errors.New("it broke")
	errOutage = &agent.UnavailableError{Reason: "no tokens", RetryAfter: time.Minute}
)

func leaseHeld(name string, remaining time.Duration) error {
	return &lease.HeldError{Holder: lease.Holder{Ticket: name, Expires: noon.Add(remaining)}}
}

func nothingRuns(string) bool { return false }

func TestHowATurnEndsDecidesItsDelay(t *testing.T) {
	for name, c := range map[string]struct {
		outcome  stages.Outcome
		err      error
		want     delay
		reported error
	}{
		"success":       {outcome: stages.Outcome{Did: []stages.Posted{{}}}},
		"a failed job":  {outcome: stages.Outcome{Did: []stages.Posted{{Failed: true}}}, want: delay{until: noon}},
		"a circle":      {outcome: stages.Outcome{Circled: true}, want: delay{until: noon}},
		"a lost ticket": {outcome: stages.Outcome{Gone: true}, err: read.ErrGone},
		"an error": {
			err: errBroken, reported: errBroken, want: delay{until: noon.Add(firstDelay), errors: 1, lastError: "it broke"},
		},
		"a long lease":  {err: leaseHeld("1", time.Hour), want: delay{until: noon.Add(heldDelay), heldElsewhere: true}},
		"a short lease": {err: leaseHeld("1", time.Second), want: delay{until: noon.Add(time.Second), heldElsewhere: true}},
		"a held lock":   {err: leaseHeld("some-lock", time.Hour), want: delay{until: noon.Add(heldDelay)}},
	} {
		b := newBackoff()
		reported := b.afterTurn(Turn{Ticket: "1", Outcome: c.outcome, Err: c.err}, noon)
		if b.delays["1"] != c.want || !errors.Is(reported, c.reported) {
			t.Errorf("%s gives %+v and reports %v", name, b.delays["1"], reported)
		}
	}
}

func TestDelaysDoubleUpToALimit(t *testing.T) {
	b := newBackoff()
	now := noon
	seconds := []time.Duration{2, 4, 8, 16, 32, 64, 128, 256, 512}
	for try := range 100 {
		want := longestDelay
		if try < len(seconds) {
			want = seconds[try] * time.Second
		}
		_ = b.afterTurn(Turn{Ticket: "1", Err: errBroken}, now)
		b.release(now.Add(want-time.Millisecond), nothingRuns)
		if !b.isDelayed("1") {
			t.Fatalf("after error %d, it was released before %s", try+1, want)
		}
		now = now.Add(want)
		b.release(now, nothingRuns)
		if b.isDelayed("1") {
			t.Fatalf("after error %d, it was not released after %s", try+1, want)
		}
	}
}

func TestWhatEndsARunOfErrors(t *testing.T) {
	later := noon.Add(time.Hour)
	for name, c := range map[string]struct {
		event func(*backoff)
		want  int
	}{
		"not a scan while it runs":  {func(b *backoff) { b.release(later, func(string) bool { return true }) }, 1},
		"a scan that finds it idle": {func(b *backoff) { b.release(later, nothingRuns) }, 0},
		"a change":                  {func(b *backoff) { b.afterChange("1") }, 0},
		"not another's change":      {func(b *backoff) { b.afterChange("2") }, 1},
		"a success":                 {func(b *backoff) { _ = b.afterTurn(Turn{Ticket: "1"}, later) }, 0},
	} {
		b := newBackoff()
		_ = b.afterTurn(Turn{Ticket: "1", Err: errBroken}, noon)
		b.release(later, nothingRuns)
		c.event(&b)
		if got := b.delays["1"].errors; got != c.want {
			t.Errorf("%s: %d errors are remembered", name, got)
		}
	}
}

func TestAChangeDoesNotEndTheWaitForAnotherBridge(t *testing.T) {
	b := newBackoff()
	_ = b.afterTurn(Turn{Ticket: "1", Err: leaseHeld("1", time.Hour)}, noon)
	b.afterChange("1")
	if !b.isDelayed("1") {
		t.Error("it may be tried again at once")
	}
}

func TestAnOutageIsReportedOnceAndEnds(t *testing.T) {
	b := newBackoff()
	first := b.afterTurn(Turn{Ticket: "1", Err: errOutage}, noon)
	second := b.afterTurn(Turn{Ticket: "2", Err: errOutage}, noon)
	if fmt.Sprint(first) != "the queue is paused: no tokens" || second != nil || len(b.delays) > 0 {
		t.Errorf("it reported %v and then %v, and delayed %v", first, second, b.delays)
	}
	b.release(noon.Add(59*time.Second), nothingRuns)
	during := b.outage
	b.release(noon.Add(61*time.Second), nothingRuns)
	if during.Reason != "no tokens" || b.outage != (Outage{}) {
		t.Errorf("it was %+v before its end, and %+v after", during, b.outage)
	}
}

func TestNotingALeaseKeepsATicketsDelay(t *testing.T) {
	q := newQueue()
	_ = q.finish(Turn{Ticket: "1", Err: errBroken}, noon)
	q.noteLease("1", true)
	want := delay{until: noon.Add(firstDelay), errors: 1, lastError: "it broke", heldElsewhere: true}
	if got := q.backoff.delays["1"]; got != want {
		t.Errorf("the delay is %+v, want %+v", got, want)
	}
}
