package read

import "sync"

// lookups remembers the answer for each key, so that however many goroutines ask, the service is asked once.
// An error is remembered too, which is right only because a Reader lasts for one pass.
type lookups[V any] struct {
	mu      sync.Mutex
	answers map[string]func() (V, error)
}

func (l *lookups[V]) get(key string, lookUp func() (V, error)) (V, error) {
	l.mu.Lock()
	answer, asked := l.answers[key]
	if !asked {
		answer = sync.OnceValues(lookUp)
		l.store(key, answer)
	}
	l.mu.Unlock()
	return answer()
}

// set gives the answer for a key that is known already.
func (l *lookups[V]) set(key string, value V) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.store(key, func() (V, error) { return value, nil })
}

func (l *lookups[V]) store(key string, answer func() (V, error)) {
	if l.answers == nil {
		l.answers = map[string]func() (V, error){}
	}
	l.answers[key] = answer
}
