package polled

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// CacheTime is how long an answer is remembered, and so how long someone who has left may keep the right to approve.
	CacheTime = time.Minute
	// cacheSize is far more answers than one project needs within CacheTime.
	cacheSize = 4096
)

// Cache remembers answers for CacheTime, and errors not at all. It is safe for concurrent use.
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
	answers, _ := lru.New[string, answer[V]](cacheSize) // It fails only for a size below one.
	return &Cache[V]{answers}
}

// Get returns the answer kept under key, or else asks.
func (c *Cache[V]) Get(key string, ask func() (V, error)) (V, error) {
	now := time.Now()
	if kept, known := c.answers.Get(key); known && now.Sub(kept.asked) < CacheTime {
		return kept.value, nil
	}
	value, err := ask()
	if err == nil {
		c.answers.Add(key, answer[V]{value, now})
	}
	return value, err
}
