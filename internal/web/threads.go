package web

import (
	"context"
	"sync"
	"time"

	"threadsmith/stages"
)

const (
	// rereadAfter spaces the reads that follow a failure, or a change that moved no state, such as prose.
	rereadAfter = 10 * time.Second
	// forgetAfter is how long a thread is kept after the last look, and maxThreads how many are.
	forgetAfter = time.Minute
	maxThreads  = 32
	readTimeout = 30 * time.Second
)

// threads holds the timelines that are being looked at, so that looking again costs the tracker nothing.
type threads struct {
	mu   sync.Mutex
	kept map[string]*thread
}

type thread struct {
	looked time.Time
	expiry *time.Timer

	// mu is held while reading, so that many viewers make one read.
	mu sync.Mutex
	// seen is what the scanner knew at the last read. It stores new facts whenever the ticket may have changed.
	seen     *stages.Facts
	read     time.Time
	timeline *timeline
	err      error
}

// get returns the last timeline that could be read, with the error of any later try.
func (t *threads) get(ctx context.Context, key string, now *stages.Facts, read func(context.Context) (*timeline, error)) (*timeline, error) {
	kept := t.keep(key)
	kept.mu.Lock()
	defer kept.mu.Unlock()
	if kept.seen == nil || kept.seen.State.Turn != now.State.Turn || (kept.seen != now || kept.err != nil) && time.Since(kept.read) >= rereadAfter {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		fresh, err := read(ctx)
		kept.seen, kept.read, kept.err = now, time.Now(), err
		if err == nil {
			kept.timeline = fresh
		}
	}
	return kept.timeline, kept.err
}

func (t *threads) keep(key string) *thread {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.kept[key]
	if kept == nil {
		t.makeRoom()
		kept = &thread{expiry: time.AfterFunc(forgetAfter, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			delete(t.kept, key)
		})}
		t.kept[key] = kept
	}
	kept.looked = time.Now()
	kept.expiry.Reset(forgetAfter)
	return kept
}

func (t *threads) makeRoom() {
	if len(t.kept) < maxThreads {
		return
	}
	var oldest string
	for key, kept := range t.kept {
		if oldest == "" || kept.looked.Before(t.kept[oldest].looked) {
			oldest = key
		}
	}
	t.kept[oldest].expiry.Stop()
	delete(t.kept, oldest)
}
