package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"threadsmith/internal/git"
)

// ErrLeaseLost means that another run may have the ticket now.
var ErrLeaseLost = errors.New("the ticket's lease was lost")

// patience bounds the steps that go on after their caller has given up.
const patience = 30 * time.Second

// Lease is the sole right to work on a ticket. It is safe for concurrent use.
//
// Clocks decide only when others may take it over. Whether a push lands is
// decided by the host, which compares and swaps the lease's ref in the same push.
type Lease struct {
	mirror *Mirror
	ref    string
	ttl    time.Duration
	deed   deed
	proof  *flock.Flock

	held     context.Context
	lose     context.CancelCauseFunc
	watchdog *time.Timer
	expires  atomic.Pointer[time.Time]

	// turn guards the fields below, and lets one push at a time move the ref.
	turn chan struct{}
	at   string
	// written holds the expiry of each commit that the host has or may yet receive.
	written map[string]time.Time
}

// Abandoned counts the runs that died holding the lease since its last clean Release.
func (l *Lease) Abandoned() int { return l.deed.Abandoned }

// Context returns a context that ends with the cause ErrLeaseLost when the lease
// is lost, is released, or could not be renewed in time.
func (l *Lease) Context(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(l.held, func() { cancel(ErrLeaseLost) })
	if l.held.Err() != nil {
		cancel(ErrLeaseLost)
	}
	return ctx, func() { stop(); cancel(nil) }
}

// remaining asks the wall clock too, since the monotonic one stops while a laptop sleeps.
func (l *Lease) remaining() time.Duration {
	expires := *l.expires.Load()
	return min(time.Until(expires), time.Until(expires.Round(0)))
}

// Confirm returns nil if the lease is surely still held. It asks the host only when little time is left.
func (l *Lease) Confirm(ctx context.Context) error { return l.renewBelow(ctx, l.ttl/3) }

func (l *Lease) keepAlive() {
	due := l.ttl * 2 / 3
	for {
		select {
		case <-l.held.Done():
			return
		case <-time.After(max(l.remaining()-due, l.ttl/20)):
			// A renewal that hangs must leave time for another. The watchdog acts on failure.
			ctx, cancel := context.WithTimeout(l.held, max(l.ttl/3, 5*time.Second))
			_ = l.renewBelow(ctx, due)
			cancel()
		}
	}
}

func (l *Lease) renewBelow(ctx context.Context, least time.Duration) error {
	if l.held.Err() == nil && l.remaining() > least {
		return nil
	}
	return l.inTurn(ctx, func() error {
		if l.held.Err() == nil && l.remaining() > least {
			return nil
		}
		defer l.rearm()
		return l.renew(ctx)
	})
}

func (l *Lease) rearm() { l.watchdog.Reset(l.remaining()) }

func (l *Lease) inTurn(ctx context.Context, step func() error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
		return step()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *Lease) nextDeed(ctx context.Context) (string, error) {
	d, now := l.deed, time.Now()
	d.Heartbeat, d.Expires = now.UTC(), now.Add(l.ttl).UTC()
	id, err := l.mirror.writeDeed(ctx, d)
	if err == nil {
		l.written[id] = now.Add(l.ttl)
	}
	return id, err
}

// adopt reports whether the commit that the host has is one of this lease's.
func (l *Lease) adopt(id string) bool {
	expires, ours := l.written[id]
	if !ours {
		return false
	}
	if id != l.at {
		// The other pushes expected an older commit, so none of them can land now.
		l.at, l.written = id, map[string]time.Time{id: expires}
		l.expires.Store(&expires)
	}
	return true
}

// renew moves the lease on, together with a branch if one is given.
func (l *Lease) renew(ctx context.Context, branch ...update) (err error) {
	for range maxTries {
		if l.held.Err() != nil {
			return ErrLeaseLost
		}
		var next string
		next, err = l.nextDeed(ctx)
		if err != nil {
			return err
		}
		err = l.mirror.push(ctx, append([]update{{l.ref, l.at, next}}, branch...)...)
		if err == nil {
			l.adopt(next)
			return nil
		}
		err = l.outcome(ctx, err, next, branch)
		if !errors.Is(err, errContended) {
			return err
		}
	}
	return err
}

// outcome looks at the host to learn what became of a push that reported an error.
func (l *Lease) outcome(ctx context.Context, pushErr error, next string, branch []update) error {
	refs := []string{l.ref}
	for _, b := range branch {
		refs = append(refs, b.ref)
	}
	found, err := l.mirror.look(ctx, refs...)
	if err != nil {
		if errors.Is(pushErr, errContended) {
			return err
		}
		return pushErr
	}
	ours := l.adopt(found[l.ref])
	if !ours {
		l.lose(ErrLeaseLost)
		pushErr = ErrLeaseLost
	}
	if found[l.ref] == next {
		return nil
	}
	for _, b := range branch {
		if at := found[b.ref]; ours && at != b.from && at != b.to {
			return ErrMoved
		}
	}
	return pushErr
}

// Push moves a branch from expected to commit, atomically with a renewal.
// Expected is "" if the branch must not exist, and otherwise an ancestor of commit.
// The error may be ErrMoved, ErrLeaseLost or a *RefusedError.
func (l *Lease) Push(ctx context.Context, commit, branch, expected string) error {
	m, ref := l.mirror, "refs/heads/"+branch
	if !git.ValidRef(ref) {
		return fmt.Errorf("%q is not a valid branch name", branch)
	}
	if err := m.checkDescent(ctx, commit, expected); err != nil {
		return err
	}
	if err := m.pushLargeFiles(ctx, commit); err != nil {
		return err
	}
	err := l.inTurn(ctx, func() error {
		// No renewal can overtake this push, so a long one would outlast the lease. The host has the last word.
		l.watchdog.Stop()
		defer l.rearm()
		err := l.renew(ctx, update{ref, expected, commit})
		if l.remaining() < l.ttl/2 {
			_ = l.renew(ctx) // The watchdog acts on failure.
		}
		return err
	})
	if mayBeDamage(err) {
		return errors.Join(err, m.heal(ctx))
	}
	return err
}

func (m *Mirror) checkDescent(ctx context.Context, commit, expected string) error {
	if expected == "" {
		_, _, err := m.resolve(ctx, commit)
		return err
	}
	base, err := m.MergeBase(ctx, commit, expected)
	if err == nil && base != expected {
		return fmt.Errorf("%s does not descend from %s, and history is never rewritten", commit, expected)
	}
	return err
}

// Release frees the ticket, even if ctx has ended. A lease that another run
// has taken is left alone. It may be called twice.
func (l *Lease) Release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	defer l.lose(ErrLeaseLost)
	return l.inTurn(ctx, func() error {
		if !l.proof.Locked() {
			return nil
		}
		l.lose(ErrLeaseLost)
		l.watchdog.Stop()
		err := l.remove(ctx)
		l.endProof(err == nil)
		return err
	})
}

func (l *Lease) remove(ctx context.Context) (err error) {
	for range maxTries {
		err = l.mirror.push(ctx, update{l.ref, l.at, ""})
		if err == nil {
			return nil
		}
		found, lookErr := l.mirror.look(ctx, l.ref)
		if lookErr != nil {
			break
		}
		if !l.adopt(found[l.ref]) {
			return nil
		}
	}
	return fmt.Errorf("release %s: %w", l.ref, err)
}

// endProof leaves the file in place while the host may still have the lease.
func (l *Lease) endProof(settled bool) {
	if l.proof.Unlock() == nil && settled {
		_ = os.Remove(l.proof.Path()) // Otherwise Sweep does.
	}
}
