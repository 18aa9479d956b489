// Package lease lets one run at a time work on a ticket, among all the processes
// and machines that share a repository.
//
// A lease is a ref on the code host, under refs/threadsmith/lease/. It points to
// a commit whose message says who holds the lease and until when. Every change of
// that ref is a compare-and-swap, and a branch is only ever pushed together with
// such a change. So clocks decide only when others may take a lease over: a run
// that has lost its lease cannot publish, whatever its own clock says.
//
// claim.go takes a lease, lease.go renews and releases it, and push.go moves refs
// under it. holder.go has what is stored on the host, and doubt.go deals with dates that
// cannot be true. relay.go lets releases and claims share a push. spending.go has what a lease
// says of its holder's costs. All git work is left to package workspace.
package lease

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"threadsmith/internal/workspace"
)

// ErrLost means that another run may have the ticket now.
var ErrLost = errors.New("the ticket's lease was lost")

// releaseTimeout bounds Release, which goes on after its caller has given up.
const releaseTimeout = 30 * time.Second

// Lease is the sole right to work on a ticket. It is safe for concurrent use.
type Lease struct {
	mirror *workspace.Mirror
	relay  *Relay
	ref    string
	ttl    time.Duration
	// record is what each commit of this lease says, apart from its times.
	record record
	// spending is nil until the holder has spent something.
	spending atomic.Pointer[Spending]
	// predecessor is the last record of the dead claim that this one took over, if any.
	predecessor record
	// liveness lets other processes on this machine see that this one has died.
	liveness *workspace.LivenessLock
	// doubt removes the note on the lease that this one took over, if that had one.
	doubt workspace.RefUpdate

	// held ends when the lease is lost or released, and lose ends it.
	held context.Context
	lose context.CancelCauseFunc
	// watchdog calls lose if the lease expires before it is renewed.
	watchdog *time.Timer
	expires  atomic.Pointer[time.Time]

	// turn guards the fields below, and lets one push at a time move the ref.
	turn chan struct{}
	// current is the commit at which the host's ref was last seen.
	current string
	// written holds the expiry of each commit that the host has or may yet receive.
	written map[string]time.Time
}

// Abandoned counts the runs that died holding the lease since its last clean Release.
func (l *Lease) Abandoned() int { return l.record.Abandoned }

// Context returns a context that ends with the cause ErrLost when the lease
// is lost, is released, or could not be renewed in time.
func (l *Lease) Context(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(l.held, func() { cancel(ErrLost) })
	if l.held.Err() != nil {
		// AfterFunc runs in a goroutine of its own, and the caller must not start work before it does.
		cancel(ErrLost)
	}
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Confirm returns nil if the lease is surely still held. It asks the host only when little time is left.
func (l *Lease) Confirm(ctx context.Context) error { return l.renewBelow(ctx, l.ttl/3) }

// remaining returns the time until the lease expires. It asks the wall clock too,
// since the monotonic one stops while a laptop sleeps.
func (l *Lease) remaining() time.Duration {
	expires := *l.expires.Load()
	byWallClock := expires.Round(0)
	return min(time.Until(expires), time.Until(byWallClock))
}

// keepAlive renews the lease whenever a third of its time has passed, until it is lost or released.
func (l *Lease) keepAlive() {
	threshold := l.ttl * 2 / 3
	shortestPause := l.ttl / 20
	// A renewal that hangs must leave time for another.
	timeout := max(l.ttl/3, 5*time.Second)
	for {
		select {
		case <-l.held.Done():
			return
		case <-time.After(max(l.remaining()-threshold, shortestPause)):
			ctx, cancel := context.WithTimeout(l.held, timeout)
			_ = l.renewBelow(ctx, threshold) // The watchdog acts on failure.
			cancel()
		}
	}
}

// renewBelow renews the lease unless more than threshold is left of it.
func (l *Lease) renewBelow(ctx context.Context, threshold time.Duration) error {
	enoughLeft := func() bool { return l.held.Err() == nil && l.remaining() > threshold }
	if enoughLeft() {
		return nil
	}
	return l.inTurn(ctx, func() error {
		// Another goroutine may have renewed it while this one waited for its turn.
		if enoughLeft() {
			return nil
		}
		defer l.resetWatchdog()
		return l.renew(ctx)
	})
}

func (l *Lease) resetWatchdog() { l.watchdog.Reset(l.remaining()) }

// inTurn runs step while no other goroutine moves the lease's ref.
func (l *Lease) inTurn(ctx context.Context, step func() error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
		return step()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Release frees the ticket, even if ctx has ended. A lease that another run
// has taken is left alone. It may be called twice.
func (l *Lease) Release(ctx context.Context) error { return l.release(ctx, l.deleteRef) }

// ReleaseWithNextClaim is Release for when the lease's Relay is about to claim another. It waits a moment to share a push.
func (l *Lease) ReleaseWithNextClaim(ctx context.Context) error {
	return l.release(ctx, func(ctx context.Context) error {
		if l.relay.ride(ctx, l.moveTo("")) {
			return nil
		}
		return l.deleteRef(ctx)
	})
}

func (l *Lease) release(ctx context.Context, deleteRef func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	defer l.lose(ErrLost)
	return l.inTurn(ctx, func() error {
		if !l.liveness.Locked() {
			return nil // It was released before.
		}
		l.lose(ErrLost)
		l.watchdog.Stop()
		l.relay.working.Add(-1)
		err := deleteRef(ctx)
		if err != nil {
			// The host may still have the lease, so the next claim must see that its holder is gone.
			l.liveness.Abandon()
			return err
		}
		l.liveness.Remove()
		return nil
	})
}

// markReleased stands in for deleting the ref, which a host's rules may forbid.
func (l *Lease) markReleased(ctx context.Context) error {
	released := l.record
	released.Released = true
	commit, err := writeRecord(ctx, l.mirror, released)
	if err != nil {
		return err
	}
	return l.mirror.PushRefs(ctx, l.moveTo(commit))
}

func (l *Lease) deleteRef(ctx context.Context) (err error) {
	for range maxTries {
		err = l.relay.push(ctx, l.mirror, l.moveTo(""))
		if err == nil {
			return nil
		}
		if _, refused := errors.AsType[*workspace.RefusedError](err); refused && l.markReleased(ctx) == nil {
			return nil
		}
		onHost, listErr := l.mirror.HostRefs(ctx, l.ref)
		if listErr != nil {
			break
		}
		stillOurs := l.adopt(onHost[l.ref])
		if !stillOurs {
			return nil
		}
	}
	return fmt.Errorf("release %s: %w", l.ref, err)
}
