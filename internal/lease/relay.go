package lease

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
)

// relayWait is the longest that an update waits for another to share its push.
const relayWait = 500 * time.Millisecond

// Relay lets releases and claims share pushes, since a push costs a host several times as much as one more ref in it.
// A release waits for a claim. A claim that finds one knows that tickets are queueing, and waits for a second claim.
// It serves one repository. It is safe for concurrent use, and its zero value is ready.
type Relay struct {
	mu sync.Mutex
	// releases wait for a claim.
	releases []*passenger
	// gathering is the push that waits for a second claim, if any.
	gathering *trip
	// refused is set once the host has refused a shared push, as one does that forbids deleting refs.
	refused bool
}

// passenger is an update that another goroutine pushes. It hears whether the host has taken it.
type passenger struct {
	update  workspace.RefUpdate
	arrived chan bool
}

func newPassenger(update workspace.RefUpdate) *passenger {
	return &passenger{update: update, arrived: make(chan bool, 1)}
}

// trip is what a claim takes along.
type trip struct {
	passengers []*passenger
	// joined is closed when a second claim is among them.
	joined chan struct{}
}

// send offers a release to the next claim, and reports whether the host has taken it.
func (r *Relay) send(release workspace.RefUpdate) bool {
	p := newPassenger(release)
	r.mu.Lock()
	if r.refused {
		r.mu.Unlock()
		return false
	}
	r.releases = append(r.releases, p)
	r.mu.Unlock()
	giveUp := time.AfterFunc(relayWait, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if at := slices.Index(r.releases, p); at >= 0 {
			r.releases = slices.Delete(r.releases, at, at+1)
			p.arrived <- false
		}
	})
	defer giveUp.Stop()
	return <-p.arrived
}

// push makes a claim's update, together with others if it can. If a shared push fails, each of the others goes alone.
func (r *Relay) push(ctx context.Context, mirror *workspace.Mirror, claim workspace.RefUpdate) error {
	p := newPassenger(claim)
	own, hasJoined := r.board(p)
	if hasJoined && <-p.arrived {
		return nil
	}
	if own == nil {
		return mirror.PushRefs(ctx, claim)
	}
	r.gather(ctx, own)
	return r.drive(ctx, mirror, own, claim)
}

// drive pushes a claim with its trip, and tells the passengers how that went.
func (r *Relay) drive(ctx context.Context, mirror *workspace.Mirror, own *trip, claim workspace.RefUpdate) error {
	updates := lists.Map(own.passengers, func(p *passenger) workspace.RefUpdate { return p.update })
	err := mirror.PushRefs(ctx, append(updates, claim)...)
	for _, p := range own.passengers {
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

// board adds a claim and the waiting releases to the trip that is gathering. If none is, the releases make a trip of the claim's own.
func (r *Relay) board(claim *passenger) (own *trip, hasJoined bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	releases := r.releases
	r.releases = nil
	if other := r.gathering; other != nil {
		other.passengers = slices.Concat(other.passengers, releases, []*passenger{claim})
		close(other.joined)
		r.gathering = nil
		return nil, true
	}
	if len(releases) > 0 {
		r.gathering = &trip{passengers: releases, joined: make(chan struct{})}
	}
	return r.gathering, false
}

// gather waits a moment for a second claim. Nobody joins the trip afterwards.
func (r *Relay) gather(ctx context.Context, own *trip) {
	select {
	case <-own.joined:
	case <-ctx.Done():
	case <-time.After(relayWait):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gathering == own {
		r.gathering = nil
	}
}
