package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"threadsmith/internal/silence"
	"threadsmith/internal/workspace"
)

// Claim takes a lease and renews it until Release. The name is a ticket's ID, or
// names anything else that only one run may do at a time. The error is a *HeldError
// if another run has the lease. One that has expired, or whose process is known to
// be dead, is taken over.
func (r *Relay) Claim(ctx context.Context, mirror *workspace.Mirror, name string, ttl time.Duration) (*Lease, error) {
	if name == "" || ttl <= 0 {
		return nil, fmt.Errorf("a lease needs a ticket and a time to live, not %q and %s", name, ttl)
	}
	nonce := strings.ToLower(rand.Text()[:16])
	liveness, err := mirror.LockLiveness(nonce)
	if err != nil {
		return nil, err
	}
	l := &Lease{
		mirror:   mirror,
		relay:    r,
		ref:      refName(name),
		ttl:      ttl,
		record:   record{Holder: Holder{Ticket: name, Name: processName()}, Nonce: nonce, Process: thisProcess()},
		liveness: liveness,
		turn:     make(chan struct{}, 1),
		written:  map[string]time.Time{},
	}
	if err := l.takeRef(ctx); err != nil {
		_, held := errors.AsType[*HeldError](err)
		_, refused := errors.AsType[*workspace.RefusedError](err)
		if held || refused {
			liveness.Remove()
		} else {
			// The push may yet arrive. The abandoned lock then lets the next claim take over at once.
			liveness.Abandon()
		}
		return nil, err
	}
	l.held, l.lose = context.WithCancelCause(silence.InBackground(context.WithoutCancel(ctx)))
	l.watchdog = time.AfterFunc(l.remaining(), func() { l.lose(ErrLost) })
	r.working.Add(1)
	go l.keepAlive()
	l.dropDoubt(ctx)
	return l, nil
}

// takeRef points the lease's ref on the host to a commit of this lease. It first
// assumes that there is no such ref, so the usual claim takes a single push.
func (l *Lease) takeRef(ctx context.Context) (err error) {
	var previous *record
	for range maxTries {
		var next string
		next, err = l.writeNext(ctx)
		if err != nil {
			return err
		}
		err = l.relay.pushClaim(ctx, l.mirror, l.moveTo(next))
		if err == nil {
			l.adopt(next)
			if previous != nil {
				l.mirror.ForgetLiveness(previous.Nonce)
			}
			return nil
		}

		contended := errors.Is(err, workspace.ErrContended)
		refs, fetchErr := l.mirror.Fetch(ctx, l.ref)
		if fetchErr != nil {
			if contended {
				return fetchErr
			}
			return err
		}
		onHost := refs[l.ref]
		if l.adopt(onHost) {
			return nil // The push landed, and only the reply was lost.
		}
		if onHost == l.current && !contended {
			return err // No other run was in the way, so the push failed for a reason of its own.
		}

		l.current = onHost
		l.record.Abandoned = 0
		l.predecessor = record{}
		if onHost == "" {
			continue
		}
		records, readErr := readRecords(ctx, l.mirror, onHost)
		if readErr != nil {
			return readErr
		}
		if records[0].Released {
			continue
		}
		previous = &records[0]
		if !l.mirror.HolderDied(previous.Nonce) {
			previous.Expires, readErr = l.expiryOf(ctx, onHost, previous.Holder)
			if readErr != nil {
				return readErr
			}
			if time.Now().Before(previous.Expires) {
				return &HeldError{Holder: previous.Holder}
			}
		}
		l.record.Abandoned = previous.Abandoned + 1
		l.predecessor = *previous
	}
	return fmt.Errorf("claim %s: %w", l.ref, err)
}
