package lease

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/expect"
	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
	"threadsmith/internal/workspace/gittest"
)

// In these tests, updates are put in line by hand, since a busy machine could outlast their wait.

// boardRelease puts a lease's release in line.
func boardRelease(l *Lease) *passenger {
	l.relay.working.Add(-1)
	return l.relay.board(l.moveTo(""))
}

func heldTickets(t *testing.T, m *workspace.Mirror) string {
	holders := expect.Value(Holders(t.Context(), m))(t)
	return strings.Join(lists.Map(holders, func(holder Holder) string { return holder.Ticket }), " ")
}

func TestAReleaseTravelsWithTheNextClaim(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*gittest.Repo, *workspace.Mirror, *Lease)
		shared  bool
		held    bool
		left    string
	}{
		"as usual": {prepare: func(*gittest.Repo, *workspace.Mirror, *Lease) {}, shared: true, left: "2"},
		"the next is held": {
			prepare: func(_ *gittest.Repo, other *workspace.Mirror, _ *Lease) { claim(t, other, "2") }, held: true, left: "2",
		},
		"the first was lost": {
			prepare: func(_ *gittest.Repo, other *workspace.Mirror, first *Lease) { lapse(t, first); claim(t, other, "1") }, left: "1 2",
		},
		"deleting is forbidden": {
			prepare: func(r *gittest.Repo, _ *workspace.Mirror, _ *Lease) {
				hook := "#!/bin/sh\n! grep -q ' 00000000'\n"
				gittest.Write(t, r.Dir, files{".git/hooks/pre-receive": hook})
			},
			left: "2",
		},
	} {
		h, r, opts := hosted(t, nil)
		m := workspace.Open(opts)
		relay := new(Relay)
		first := expect.Value(relay.Claim(t.Context(), m, "1", time.Hour))(t)
		c.prepare(r, peer(t, opts), first)
		h.Drain()
		waiting := boardRelease(first)
		_, err := relay.Claim(t.Context(), m, "2", time.Hour)
		pushes := len(lists.Keep(h.Drain(), isPush))
		_, held := errors.AsType[*HeldError](err)
		if <-waiting.arrived != c.shared || c.shared && pushes != 1 || held != c.held || err != nil && !held {
			t.Errorf("%s: %d pushes, and %v", name, pushes, err)
		}
		expect.OK(t, first.ReleaseWithNextClaim(t.Context()))
		expect.Equal(t, name+": "+heldTickets(t, m), name+": "+c.left)
	}
}

func TestASecondClaimTakesTheFirstAlong(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// held is the ticket that another machine has.
		held   string
		pushes int
	}{"both are free": {pushes: 1}, "the first is held": {held: "2", pushes: 1}, "the second is held": {held: "3"}} {
		h, _, opts := hosted(t, nil)
		m := workspace.Open(opts)
		relay := new(Relay)
		done := expect.Value(relay.Claim(t.Context(), m, "1", time.Hour))(t)
		if c.held != "" {
			claim(t, peer(t, opts), c.held)
		}
		h.Drain()
		boardRelease(done)
		first := relay.board(workspace.RefUpdate{Ref: refName("2"), To: done.current})
		_, err := relay.Claim(t.Context(), m, "3", time.Hour)
		expect.Equal(t, <-first.arrived, c.held == "")
		_, isHeld := errors.AsType[*HeldError](err)
		if pushes := len(lists.Keep(h.Drain(), isPush)); pushes != c.pushes || isHeld != (c.held == "3") {
			t.Errorf("%s: %d pushes, and the second is held: %v", name, pushes, isHeld)
		}
	}
}

func TestAClaimWaitsOnlyIfMoreMayCome(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		releases, claims, working int
		waits                     bool
	}{
		{working: 3},
		{releases: 1},
		{releases: 1, working: 1, waits: true},
		{releases: 2, waits: true},
		{releases: 2, claims: 1},
		{claims: 1, working: 1},
	} {
		relay := new(Relay)
		relay.working.Store(int32(c.working))
		for range c.releases {
			relay.board(workspace.RefUpdate{From: "a commit"})
		}
		for range c.claims {
			relay.board(workspace.RefUpdate{To: "a commit"})
		}
		if relay.expectsMore() != c.waits {
			t.Errorf("wrong for %+v", c)
		}
	}
}

func TestAPassengerWhoseCallerGivesUpIsNotPushedLater(t *testing.T) {
	t.Parallel()
	relay := new(Relay)
	ctx, giveUp := context.WithCancel(t.Context())
	giveUp()
	expect.Equal(t, relay.ride(ctx, workspace.RefUpdate{Ref: refName("1"), To: "a commit"}), false)
	expect.Equal(t, len(relay.waiting), 0)
}
