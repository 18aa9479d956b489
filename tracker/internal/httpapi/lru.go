package httpapi

import (
	"container/list"
	"sync"
)

// memoBytes bounds one Memo.
const memoBytes = 4 << 20

// Memo keeps the most recently used values that fit in a few megabytes. Its
// zero value is empty, and it is safe for concurrent use.
type Memo[V any] struct {
	mu     sync.Mutex
	byKey  map[string]*list.Element
	recent list.List
	bytes  int
}

type memoEntry[V any] struct {
	key   string
	value V
	bytes int
}

// Get returns the value that was last put under key, if it is still kept.
func (m *Memo[V]) Get(key string) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	element, ok := m.byKey[key]
	if !ok {
		return value, false
	}
	m.recent.MoveToFront(element)
	return element.Value.(memoEntry[V]).value, true
}

// Put keeps a value of about that many bytes.
func (m *Memo[V]) Put(key string, value V, bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old, ok := m.byKey[key]; ok {
		m.drop(old)
	}
	if bytes > memoBytes {
		return
	}
	if m.byKey == nil {
		m.byKey = map[string]*list.Element{}
	}
	m.byKey[key] = m.recent.PushFront(memoEntry[V]{key, value, bytes})
	for m.bytes += bytes; m.bytes > memoBytes; {
		m.drop(m.recent.Back())
	}
}

func (m *Memo[V]) drop(element *list.Element) {
	entry := m.recent.Remove(element).(memoEntry[V])
	delete(m.byKey, entry.key)
	m.bytes -= entry.bytes
}
