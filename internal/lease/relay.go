package lease

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/internal/silence"
	"threadsmith/internal/workspace"
)

const (
	usualPatience = 500 * time.Millisecond
	// aloneFor is how long nothing is shared after the host has refused a shared push, as one does that forbids deleting refs.
	aloneFor = 10 * time.Minute
)

// Relay lets releases and claims share pushes, since a push costs a host several times as much as one more ref in it.
// While tickets are queueing, a release waits a moment, and the releases and claims of that moment go together.
// It serves one repository. It is safe for concurrent use, and its zero value is ready.
type Relay struct {
	// patience is the longest that an update waits for a push to take it along. Zero stands for usualPatience.
	patience time.Duration
	// working counts its leases whose release has not begun.
	working atomic.Int32

	mu      sync.Mutex
	waiting []*passenger
	// refused is when the host last refused a shared push.
	refused time.Time
}

// passenger is an update that another goroutine pushes. It hears whether the host has taken it.
type passenger struct {
	update  workspace.RefUpdate
	arrived chan bool
}

func (p *passenger) isClaim() bool { return p.update.To != "" }

// push makes an update, and takes along those that wait. If that fails, each passenger is left to go by itself.
func (r *Relay) push(ctx context.Context, mirror *workspace.Mirror, own workspace.RefUpdate) error {
	passengers := r.takePassengers(own)
	others := lists.Map(passengers, func(p *passenger) workspace.RefUpdate { return p.update })
	err := mirror.PushRefs(ctx, append(others, own)...)
	_, isRefused := errors.AsType[*workspace.RefusedError](err)
	mayWorkAlone := isRefused && len(passengers) > 0
	if mayWorkAlone {
		r.mu.Lock()
		r.refused = time.Now()
		r.mu.Unlock()
	}
	for _, p := range passengers {
		p.arrived <- err == nil
	}
	if mayWorkAlone {
		return mirror.PushRefs(ctx, own)
	}
	return err
}

// takePassengers empties the line. A push can move a ref only once, so a rival for the same lease is sent away.
func (r *Relay) takePassengers(own workspace.RefUpdate) (taken []*passenger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	refs := map[string]bool{own.Ref: true}
	for _, p := range r.waiting {
		if refs[p.update.Ref] {
			p.arrived <- false
			continue
		}
		refs[p.update.Ref] = true
		taken = append(taken, p)
	}
	r.waiting = nil
	return taken
}

// pushClaim is push for a claim, which joins those who wait if more may come.
func (r *Relay) pushClaim(ctx context.Context, mirror *workspace.Mirror, claim workspace.RefUpdate) error {
	if r.expectsMore() && r.ride(ctx, claim) {
		return nil
	}
	return r.push(ctx, mirror, claim)
}

// expectsMore tells a claim whether it is worth its while to join those who wait.
func (r *Relay) expectsMore() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	claims := len(lists.Keep(r.waiting, (*passenger).isClaim))
	releases := len(r.waiting) - claims
	// Each release that waits is followed by one claim, and the caller's is among those.
	claimsToCome := releases - claims - 1
	return releases > 0 && (claimsToCome > 0 || r.working.Load() > 0)
}

// ride offers an update to the next push, and reports whether the host is known to have taken it.
// Once that push has begun, it waits for the result even if ctx ends, so that no lease is claimed without its holder knowing.
func (r *Relay) ride(ctx context.Context, update workspace.RefUpdate) bool {
	p := r.board(update)
	waiting, cancel := context.WithTimeout(ctx, cmp.Or(r.patience, usualPatience))
	defer cancel()
	context.AfterFunc(waiting, func() { r.leave(p) })
	ended := silence.Await(ctx)
	defer ended()
	return <-p.arrived
}

func (r *Relay) board(update workspace.RefUpdate) *passenger {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &passenger{update: update, arrived: make(chan bool, 1)}
	if time.Since(r.refused) < aloneFor {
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
