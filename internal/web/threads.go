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
	readTimeout = 30 * time.Second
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
	// mu is held while reading, so that many viewers make one read.
	mu sync.Mutex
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
	if !t.needsReading(current) {
		return t.timeline, t.err
	}
	// Other viewers may be waiting for this read, so it goes on even if the one who began it leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	fresh, err := read(ctx)
	t.seen = current
	t.read = time.Now()
	t.err = err
	if err == nil {
		t.timeline = fresh
	}
	return t.timeline, t.err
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
