package lease

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"threadsmith/internal/expect"
	"threadsmith/internal/lists"
	"threadsmith/internal/silence"
	"threadsmith/internal/workspace"
	"threadsmith/internal/workspace/gittest"
	"threadsmith/tracker/trackertest"
)

// awaitLine waits until a number of updates wait for a push.
func awaitLine(t *testing.T, r *Relay, length int) {
	trackertest.Eventually(t, "an update in the line", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.waiting) == length
	})
}

func heldTickets(t *testing.T, m *workspace.Mirror) string {
	holders := expect.Value(Holders(t.Context(), m))(t)
	return strings.Join(lists.Map(holders, func(holder Holder) string { return holder.Ticket }), " ")
}

// Tickets 1 and 2 end, and two others are claimed in their place.
func TestTheReleasesAndClaimsOfOneMomentShareAPush(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		next [2]string
		// elsewhere is a ticket that another machine has by then.
		elsewhere                   string
		forbidsDeleting, losesReply bool
		// pushes is zero where a failed push leaves the number open. turnedAway counts the claims that find their lease held.
		pushes, turnedAway int
		left               string
	}{
		"as usual":                {next: [2]string{"3", "4"}, pushes: 1, left: "3 4"},
		"a passenger's is held":   {next: [2]string{"3", "4"}, elsewhere: "3", turnedAway: 1, left: "3 4"},
		"the last claim is held":  {next: [2]string{"3", "4"}, elsewhere: "4", turnedAway: 1, left: "3 4"},
		"one that ends was lost":  {next: [2]string{"3", "4"}, elsewhere: "1", left: "1 3 4"},
		"both want the same lock": {next: [2]string{"3", "3"}, turnedAway: 1, left: "3"},
		"the reply is lost":       {next: [2]string{"3", "4"}, losesReply: true, left: "3 4"},
		"deleting is forbidden":   {next: [2]string{"3", "4"}, forbidsDeleting: true, left: "3 4"},
	} {
		t.Run(name, func(t *testing.T) {
			h, r, opts := hosted(t, nil)
			m := workspace.Open(opts)
			// No wait ends by itself, however busy the machine is.
			relay := &Relay{patience: time.Hour}
			first := expect.Value(relay.Claim(t.Context(), m, "1", time.Hour))(t)
			second := expect.Value(relay.Claim(t.Context(), m, "2", time.Hour))(t)
			if c.elsewhere == "1" {
				lapse(t, first)
			}
			if c.elsewhere != "" {
				claim(t, peer(t, opts), c.elsewhere)
			}
			if c.forbidsDeleting {
				gittest.Write(t, r.Dir, files{".git/hooks/pre-receive": "#!/bin/sh\n! grep -q ' 00000000'\n"})
			}
			var isLost atomic.Bool
			h.Inject(func(_ http.ResponseWriter, req *http.Request) bool {
				if c.losesReply && isPush(req) && !isLost.Swap(true) {
					h.Backend.ServeHTTP(httptest.NewRecorder(), req)
					panic(http.ErrAbortHandler)
				}
				return false
			})
			h.Drain()

			var turnedAway atomic.Int32
			claimNext := func(ticket string) error {
				_, err := relay.Claim(t.Context(), m, ticket, time.Hour)
				if _, isHeld := errors.AsType[*HeldError](err); isHeld {
					turnedAway.Add(1)
					return nil
				}
				return err
			}
			var waiters sync.WaitGroup
			var failures [3]error
			for i, wait := range []func() error{
				func() error { return first.ReleaseWithNextClaim(t.Context()) },
				func() error { return claimNext(c.next[0]) },
				func() error { return second.ReleaseWithNextClaim(t.Context()) },
			} {
				waiters.Go(func() { failures[i] = wait() })
				awaitLine(t, relay, i+1)
			}
			expect.OK(t, claimNext(c.next[1]))
			waiters.Wait()

			expect.OK(t, errors.Join(failures[:]...))
			if pushes := len(lists.Keep(h.Drain(), isPush)); c.pushes != 0 && pushes != c.pushes {
				t.Errorf("it took %d pushes", pushes)
			}
			expect.Equal(t, int(turnedAway.Load()), c.turnedAway)
			expect.Equal(t, heldTickets(t, m), c.left)
			expect.Equal(t, !relay.refused.IsZero(), c.forbidsDeleting)
		})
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

var someClaim = workspace.RefUpdate{Ref: refName("1"), To: "a commit"}

func TestAPassengerThatNobodyTakesLeavesTheLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		relay := new(Relay)
		expect.Equal(t, relay.ride(t.Context(), someClaim), false)
		expect.Equal(t, len(relay.waiting), 0)
	})
}

func TestAPassengerOfASlowPushLendsItsSlotAndHearsTheResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		relay := new(Relay)
		heard := make(chan string, 2)
		ctx, giveUp := context.WithCancel(silence.Listen(t.Context(), silence.Listener{Slow: func() func() {
			heard <- "slow"
			return func() { heard <- "ended" }
		}}))
		arrived := make(chan bool)
		go func() { arrived <- relay.ride(ctx, someClaim) }()
		synctest.Wait()
		taken := relay.takePassengers(workspace.RefUpdate{Ref: refName("2")})
		expect.Equal(t, <-heard, "slow")
		giveUp()
		synctest.Wait()
		taken[0].arrived <- true
		expect.Equal(t, <-arrived, true)
		expect.Equal(t, <-heard, "ended")
	})
}

func TestPushesAreSharedAgainSomeTimeAfterARefusal(t *testing.T) {
	t.Parallel()
	for ago, waiting := range map[time.Duration]int{0: 0, aloneFor: 1} {
		relay := &Relay{refused: time.Now().Add(-ago)}
		relay.board(someClaim)
		expect.Equal(t, len(relay.waiting), waiting)
	}
}
