// Package recent remembers for a minute what a service has answered about things that seldom change.
package recent

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// lifetime is how long an answer is remembered. Where an adapter remembers people's groups, it is also how long
	// someone who has left may keep the right to approve.
	lifetime = time.Minute
	// size is far more answers than one project needs in that time.
	size = 4096
)

// Cache remembers answers, and errors not at all. It is safe for concurrent use.
// It checks an answer's age itself, since the library's expiring cache starts a goroutine that never ends.
type Cache[V any] struct {
	answers *lru.Cache[string, answer[V]]
}

type answer[V any] struct {
	value V
	asked time.Time
}

// NewCache returns an empty Cache.
func NewCache[V any]() *Cache[V] {
	answers, _ := lru.New[string, answer[V]](size) // It fails only for a size below one.
	return &Cache[V]{answers}
}

// Get returns the answer kept under key, or else asks.
func (c *Cache[V]) Get(key string, ask func() (V, error)) (V, error) {
	return c.GetKeeping(key, ask, func(V) bool { return true })
}

// GetKeeping is Get for a question of which only some answers may be reused.
func (c *Cache[V]) GetKeeping(key string, ask func() (V, error), keep func(V) bool) (V, error) {
	now := time.Now()
	if kept, known := c.answers.Get(key); known && now.Sub(kept.asked) < lifetime {
		return kept.value, nil
	}
	value, err := ask()
	if err == nil && keep(value) {
		c.answers.Add(key, answer[V]{value, now})
	}
	return value, err
}
