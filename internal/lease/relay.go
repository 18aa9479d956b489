package lease

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/workspace"
)

// relayWait is how long a release waits for a claim to travel with.
const relayWait = 500 * time.Millisecond

// Relay lets releases travel in the push of the next claim, since a push costs a host several times as much as one more ref in it.
// It serves one repository. It is safe for concurrent use, and its zero value is ready.
type Relay struct {
	mu      sync.Mutex
	waiting []*passenger
	// refused is set once the host has refused a shared push, as one does that forbids deleting refs.
	refused bool
}

type passenger struct {
	release workspace.RefUpdate
	arrived chan bool
}

// Claim is the function of that name, for a claim that takes waiting releases along.
func (r *Relay) Claim(ctx context.Context, mirror *workspace.Mirror, name string, ttl time.Duration) (*Lease, error) {
	return claimVia(ctx, r, mirror, name, ttl)
}

// send offers a release to the next claim, and reports whether the host has taken it.
func (r *Relay) send(release workspace.RefUpdate) bool {
	p := &passenger{release: release, arrived: make(chan bool, 1)}
	r.mu.Lock()
	if r.refused {
		r.mu.Unlock()
		return false
	}
	r.waiting = append(r.waiting, p)
	r.mu.Unlock()

	defer time.AfterFunc(relayWait, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if at := slices.Index(r.waiting, p); at >= 0 {
			r.waiting = slices.Delete(r.waiting, at, at+1)
			p.arrived <- false
		}
	}).Stop()
	return <-p.arrived
}

// push makes a claim's update together with the waiting releases. If that fails, each of them is left to go alone.
func (r *Relay) push(ctx context.Context, mirror *workspace.Mirror, claim workspace.RefUpdate) error {
	r.mu.Lock()
	passengers := r.waiting
	r.waiting = nil
	r.mu.Unlock()
	if len(passengers) == 0 {
		return mirror.PushRefs(ctx, claim)
	}
	updates := []workspace.RefUpdate{claim}
	for _, p := range passengers {
		updates = append(updates, p.release)
	}
	err := mirror.PushRefs(ctx, updates...)
	for _, p := range passengers {
		p.arrived <- err == nil
	}
	if _, refused := errors.AsType[*workspace.RefusedError](err); refused {
		r.mu.Lock()
		r.refused = true
		r.mu.Unlock()
		return mirror.PushRefs(ctx, claim)
	}
	return err
}
