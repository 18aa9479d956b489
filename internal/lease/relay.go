package lease

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
)

// relayWait is the longest that an update waits for a push to take it along.
const relayWait = 500 * time.Millisecond

// Relay lets releases and claims share pushes, since a push costs a host several times as much as one more ref in it.
// While tickets are queueing, a release waits a moment, and the releases and claims of that moment go together.
// It serves one repository. It is safe for concurrent use, and its zero value is ready.
type Relay struct {
	// working counts its leases whose release has not begun.
	working atomic.Int32

	mu      sync.Mutex
	waiting []*passenger
	// refused is set once the host has refused a shared push, as one does that forbids deleting refs.
	refused bool
}

// passenger is an update that another goroutine pushes. It hears whether the host has taken it.
type passenger struct {
	update  workspace.RefUpdate
	arrived chan bool
}

func (p *passenger) isClaim() bool { return p.update.To != "" }

// push makes an update, and takes along all that wait. If that fails, each passenger is left to go by itself.
func (r *Relay) push(ctx context.Context, mirror *workspace.Mirror, own workspace.RefUpdate) error {
	r.mu.Lock()
	passengers := r.waiting
	r.waiting = nil
	r.mu.Unlock()
	others := lists.Map(passengers, func(p *passenger) workspace.RefUpdate { return p.update })
	err := mirror.PushRefs(ctx, append(others, own)...)
	for _, p := range passengers {
		p.arrived <- err == nil
	}
	if _, refused := errors.AsType[*workspace.RefusedError](err); !refused || len(passengers) == 0 {
		return err
	}
	r.mu.Lock()
	r.refused = true
	r.mu.Unlock()
	return mirror.PushRefs(ctx, own)
}

// pushClaim is push for a claim, which joins those who wait if more may come.
func (r *Relay) pushClaim(ctx context.Context, mirror *workspace.Mirror, claim workspace.RefUpdate) error {
	if r.expectsMore() && r.ride(ctx, claim) {
		return nil
	}
	return r.push(ctx, mirror, claim)
}

// expectsMore reports whether releases wait, and another release or a claim besides the caller's may follow them.
func (r *Relay) expectsMore() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	claims := len(lists.Keep(r.waiting, (*passenger).isClaim))
	releases := len(r.waiting) - claims
	return releases > 0 && (r.working.Load() > 0 || releases > claims+1)
}

// ride offers an update to the next push, and reports whether the host is known to have taken it.
func (r *Relay) ride(ctx context.Context, update workspace.RefUpdate) bool {
	p := r.board(update)
	giveUp := time.AfterFunc(relayWait, func() { r.leave(p) })
	defer giveUp.Stop()
	select {
	case arrived := <-p.arrived:
		return arrived
	case <-ctx.Done():
		r.leave(p)
		return false
	}
}

func (r *Relay) board(update workspace.RefUpdate) *passenger {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &passenger{update: update, arrived: make(chan bool, 1)}
	if r.refused {
		p.arrived <- false
	} else {
		r.waiting = append(r.waiting, p)
	}
	return p
}

// leave ends a passenger's wait, unless a push has it already.
func (r *Relay) leave(p *passenger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.Index(r.waiting, p); at >= 0 {
		r.waiting = slices.Delete(r.waiting, at, at+1)
		p.arrived <- false
	}
}
