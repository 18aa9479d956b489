package web

import (
	"context"
	"sync"
	"time"

	"threadsmith/stages/ticket"

	"github.com/hashicorp/golang-lru/v2/expirable"
)

const (
	// rereadAfter spaces the reads that follow a failure, or a change that moved no state, such as prose.
	rereadAfter = 10 * time.Second
	// forgetAfter is how long a thread is kept after the last look at it.
	forgetAfter = time.Minute
	maxThreads  = 32
	readTimeout = 2 * time.Minute
	// pageWaits is how long a page waits for its thread. After that it is shown with what there is, and the read goes on.
	pageWaits = 3 * time.Second
)

// threadCache holds the timelines that are being looked at, so that looking again costs the tracker nothing.
type threadCache struct {
	// mu makes looking up and adding one step, so that viewers who arrive together share one thread.
	mu   sync.Mutex
	kept *expirable.LRU[string, *thread]
}

func newThreadCache() *threadCache {
	return &threadCache{kept: expirable.NewLRU[string, *thread](maxThreads, nil, forgetAfter)}
}

type thread struct {
	mu sync.Mutex
	// reading is closed when the read that all viewers share has ended, and is nil while there is none.
	// Nobody waits for it beyond overdue.
	reading chan struct{}
	overdue time.Time
	// seen is what the scanner knew of the ticket at the last read.
	seen     *ticket.Facts
	read     time.Time
	timeline *timeline
	err      error
}

// get returns the last timeline that could be read, with the error of any later try. current is what the scanner knows now.
func (c *threadCache) get(
	ctx context.Context, key string, current *ticket.Facts, read func(context.Context) (*timeline, error),
) (*timeline, error) {
	t := c.findOrAdd(key)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reading == nil && t.needsReading(current) {
		t.reading = make(chan struct{})
		t.overdue = time.Now().Add(pageWaits)
		// Other viewers may be waiting for this read, so it goes on even if the one who began it leaves.
		go t.renew(context.WithoutCancel(ctx), current, read)
	}
	if reading, wait := t.reading, time.Until(t.overdue); reading != nil {
		t.mu.Unlock()
		select {
		case <-reading:
		case <-time.After(wait):
		}
		t.mu.Lock()
	}
	return t.timeline, t.err
}

func (t *thread) renew(ctx context.Context, current *ticket.Facts, read func(context.Context) (*timeline, error)) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	fresh, err := read(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen = current
	t.read = time.Now()
	t.err = err
	if err == nil {
		t.timeline = fresh
	}
	close(t.reading)
	t.reading = nil
}

func (c *threadCache) findOrAdd(key string) *thread {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, found := c.kept.Get(key)
	if !found {
		t = &thread{}
	}
	// Only adding a thread restarts its time, so one that was found is added again.
	c.kept.Add(key, t)
	return t
}

func (t *thread) needsReading(current *ticket.Facts) bool {
	if t.seen == nil || t.seen.State.Turn != current.State.Turn {
		return true
	}
	// The scanner stores new facts whenever the ticket may have changed, so it is enough to compare the pointers.
	mayHaveChanged := t.seen != current
	return (mayHaveChanged || t.err != nil) && time.Since(t.read) >= rereadAfter
}
