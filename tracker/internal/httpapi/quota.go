package httpapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"threadsmith/config"
	"threadsmith/tracker"
)

const (
	// longestWait is a little over the minute that services most often ask for.
	longestWait = 65 * time.Second
	// pollCost is about what a poll that finds changes takes from a quota.
	pollCost = 10
)

// LimitedError says that a rate limit kept a request from taking effect.
type LimitedError struct{ Until time.Time }

func (e *LimitedError) Error() string {
	return "the service's rate limit is reached until " + e.Until.Format("15:04:05 MST")
}

// Is makes a rate limit a tracker.ErrUnavailable.
func (e *LimitedError) Is(target error) bool { return target == tracker.ErrUnavailable }

// Rate allows Count writes in any span of length Per.
type Rate struct {
	Count int
	Per   time.Duration
}

// Quotas holds one Quota for each login, so that projects which share a token
// share its limits. The zero value is ready for use, and nil shares nothing.
type Quotas struct{ byLogin sync.Map }

// Of returns the quota of the service's login.
func (q *Quotas) Of(service config.Service) *Quota {
	if q == nil {
		return &Quota{}
	}
	quota, _ := q.byLogin.LoadOrStore(loginOf(service), &Quota{})
	return quota.(*Quota)
}

// NextPoll is the earliest time at which the service should be polled again.
// It is in the past while over half of the quota remains. Below that it spreads
// polls over the time to the reset, and leaves the last tenth for work in hand.
func (q *Quotas) NextPoll(service config.Service) time.Time {
	return q.Of(service).nextPoll()
}

// loginOf identifies a login by the token itself, since two variables may hold the same one.
func loginOf(service config.Service) [sha256.Size]byte {
	server := service.URL
	if address, err := url.Parse(server); err == nil {
		server = originOf(address)
	}
	login, _ := service.Token()
	if service.App.ID != 0 {
		// An app has one installation, with its own quota, for each owner.
		owner, _, _ := strings.Cut(strings.ToLower(service.Project), "/")
		login = fmt.Sprint(service.App.ID, "/", owner)
	}
	return sha256.Sum256([]byte(server + " " + login))
}

// Quota is what is known of one login's rate limits.
type Quota struct {
	mu          sync.Mutex
	pausedUntil time.Time
	// untimedRefusals counts the refusals in a row that named no time.
	untimedRefusals int
	// budgets is by resource, and empty for a service that shows no limits.
	budgets map[string]budget
	// writes holds the times given to recent writes, in order.
	writes []time.Time
}

type budget struct {
	limit, remaining int
	// changed is when remaining last changed. A request that is free does not move it.
	changed, reset time.Time
}

func (q *Quota) nextPoll() time.Time {
	q.mu.Lock()
	defer q.mu.Unlock()
	next := q.pausedUntil
	for _, b := range q.budgets {
		if b.remaining <= b.limit/2 && b.reset.After(b.changed) {
			polls := max(1, (b.remaining-b.limit/10)/pollCost)
			next = later(next, b.changed.Add(b.reset.Sub(b.changed)/time.Duration(polls)))
		}
	}
	return next
}

// awaitPause waits until the login may make requests again. It loops, since another worker may lengthen the pause meanwhile.
func (q *Quota) awaitPause(ctx context.Context) error {
	for {
		until, paused := q.pause()
		if !paused {
			return nil
		}
		if err := await(ctx, until); err != nil {
			return err
		}
	}
}

func (q *Quota) pause() (until time.Time, paused bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.pausedUntil, q.pausedUntil.After(time.Now())
}

// awaitWrite waits until one more write keeps every rate. If a pause began meanwhile
// it queues again, so that the writes which the pause held back do not all go at once.
func (q *Quota) awaitWrite(ctx context.Context, rates []Rate) error {
	if len(rates) == 0 {
		return nil
	}
	for {
		slot, err := q.reserve(rates)
		if err != nil {
			return err
		}
		if err := await(ctx, slot); err != nil {
			return err
		}
		if _, paused := q.pause(); !paused {
			return nil
		}
	}
}

// reserve takes the first time at which one more write keeps every rate.
func (q *Quota) reserve(rates []Rate) (time.Time, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	slot := later(time.Now(), q.pausedUntil)
	keep := 0
	for _, rate := range rates {
		keep = max(keep, rate.Count)
		if len(q.budgets) > 0 && len(q.writes) >= rate.Count {
			slot = later(slot, q.writes[len(q.writes)-rate.Count].Add(rate.Per))
		}
	}
	if time.Until(slot) > longestWait {
		return slot, &LimitedError{slot}
	}
	q.writes = append(q.writes[max(0, len(q.writes)-keep):], slot)
	return slot, nil
}

// await sleeps until that time. It refuses a long wait, so that the caller can turn to other work.
func await(ctx context.Context, until time.Time) error {
	if time.Until(until) > longestWait {
		return &LimitedError{until}
	}
	select {
	case <-time.After(time.Until(until)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
