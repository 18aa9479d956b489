package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// maxTries bounds the pushes for a ref that others keep changing.
const maxTries = 5

// Claim takes a ticket's lease and renews it until Release. The error is a
// *HeldError if another run has it. A lease past its time, or whose process is
// known to be dead, is taken over.
func (m *Mirror) Claim(ctx context.Context, ticket string, ttl time.Duration) (*Lease, error) {
	if ticket == "" || ttl <= 0 {
		return nil, fmt.Errorf("a lease needs a ticket and a time to live, not %q and %s", ticket, ttl)
	}
	l := &Lease{
		mirror: m, ref: leaseRef(ticket), ttl: ttl,
		deed:    deed{Holder{Ticket: ticket, Name: processName()}, nonce()},
		written: map[string]time.Time{}, turn: make(chan struct{}, 1),
	}
	var err error
	l.proof, err = m.proveAlive(l.deed.Nonce)
	if err != nil {
		return nil, err
	}
	if err := l.claim(ctx); err != nil {
		// The push may yet arrive. The proof, unlocked, then lets the next claim take over at once.
		_, held := errors.AsType[*HeldError](err)
		_, refused := errors.AsType[*RefusedError](err)
		l.endProof(held || refused)
		return nil, err
	}
	l.held, l.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	l.watchdog = time.AfterFunc(l.remaining(), func() { l.lose(ErrLeaseLost) })
	go l.keepAlive()
	return l, nil
}

func (l *Lease) claim(ctx context.Context) (err error) {
	m, previous := l.mirror, ""
	for range maxTries {
		var next string
		next, err = l.nextDeed(ctx)
		if err != nil {
			return err
		}
		err = m.push(ctx, update{l.ref, l.at, next})
		if err == nil {
			l.adopt(next)
			if previous != "" {
				_ = removeAll(m.path("holders", previous)) // Otherwise Sweep does.
			}
			return nil
		}
		refs, lookErr := m.Fetch(ctx, l.ref)
		found := refs[l.ref]
		switch {
		case lookErr != nil && errors.Is(err, errContended):
			return lookErr
		case lookErr == nil && l.adopt(found):
			return nil
		case lookErr != nil || found == l.at && !errors.Is(err, errContended):
			return err
		}
		l.at, l.deed.Abandoned = found, 0
		if found == "" {
			continue
		}
		deeds, err := m.readDeeds(ctx, found)
		if err != nil {
			return err
		}
		other := deeds[0]
		previous = digest(other.Nonce)
		if time.Now().Before(other.Expires) && !m.died(previous) {
			return &HeldError{other.Holder}
		}
		l.deed.Abandoned = other.Abandoned + 1
	}
	return fmt.Errorf("claim %s: %w", l.ref, err)
}
