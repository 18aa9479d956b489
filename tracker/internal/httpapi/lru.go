package httpapi

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// lruBytes bounds the values in one LRU.
const lruBytes = 4 << 20

// LRU keeps the most recently used values that fit in a few megabytes. It is safe for concurrent use.
type LRU[V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, sized[V]]
	bytes   int
}

type sized[V any] struct {
	value V
	bytes int
}

// NewLRU returns an empty LRU.
func NewLRU[V any]() *LRU[V] {
	c := &LRU[V]{}
	onRemove := func(_ string, entry sized[V]) { c.bytes -= entry.bytes }
	// The library bounds only the number of entries, so Put bounds their bytes. The call fails only for a size below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, onRemove)
	return c
}

// Get returns the value that was last put under key, if it is still kept.
func (c *LRU[V]) Get(key string) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries.Get(key)
	return entry.value, ok
}

// Put keeps a value of about that many bytes. A value that is too large to keep still removes the old one.
func (c *LRU[V]) Put(key string, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if bytes > lruBytes {
		return
	}
	c.entries.Add(key, sized[V]{value, bytes})
	c.bytes += bytes
	for c.bytes > lruBytes {
		c.entries.RemoveOldest()
	}
}
