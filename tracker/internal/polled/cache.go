package polled

import (
	"maps"
	"sync"
	"time"
)

// Briefly is how long a leaver may keep the right to approve.
const Briefly = time.Minute

// Brief remembers answers Briefly, and errors not at all. Its zero value is ready.
type Brief[V any] struct {
	mu      sync.Mutex
	answers map[string]answer[V]
	pruned  time.Time
}

type answer[V any] struct {
	value V
	asked time.Time
}

// Get returns the answer kept under key, or else asks.
func (b *Brief[V]) Get(key string, ask func() (V, error)) (V, error) {
	now := time.Now()
	b.mu.Lock()
	kept, known := b.answers[key]
	b.mu.Unlock()
	if known && now.Sub(kept.asked) < Briefly {
		return kept.value, nil
	}
	value, err := ask()
	if err != nil {
		return value, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.answers == nil {
		b.answers = map[string]answer[V]{}
	}
	if now.Sub(b.pruned) > Briefly {
		b.pruned = now
		maps.DeleteFunc(b.answers, func(_ string, old answer[V]) bool { return now.Sub(old.asked) >= Briefly })
	}
	b.answers[key] = answer[V]{value, now}
	return value, nil
}
