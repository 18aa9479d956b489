package scanner

import (
	"sync"
	"time"

	"threadsmith/tracker"
)

// unhealthyAfter is how many failures in a row make a project unhealthy.
const unhealthyAfter = 3

// health counts how a project's scans have gone, and what keeps failing. It is safe for concurrent use.
type health struct {
	mu    sync.Mutex
	scans Scans
	// ticketFailures counts, for each ticket, the times in a row that a service was unavailable.
	ticketFailures map[string]int
}

// Scans says how reading a project's feeds has gone.
type Scans struct {
	// Count is the number of a server's scans, and Took is the duration of the last one.
	Count int
	Took  time.Duration
	// Failures counts the times in a row that the feeds could not be read, and LastError says why.
	Failures  int
	LastError string
}

func newHealth() *health { return &health{ticketFailures: map[string]int{}} }

func (h *health) scansSoFar() Scans {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.scans
}

func (h *health) countScan(took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.scans.Count++
	h.scans.Took = took
}

func (h *health) syncSucceeded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.scans.Failures = 0
}

func (h *health) syncFailed(why string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.scans.Failures++
	h.scans.LastError = why
}

// countTicket counts an error that is the service's own fault. Any other result, or none, starts the count again.
func (h *health) countTicket(id string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if tracker.IsTemporary(err) {
		h.ticketFailures[id]++
	} else {
		delete(h.ticketFailures, id)
	}
}

func (h *health) resetTicket(id string) { h.countTicket(id, nil) }

// failingTicket returns one of the tickets over which a service keeps failing, if there is any.
func (h *health) failingTicket() (id string, found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, failures := range h.ticketFailures {
		if failures >= unhealthyAfter {
			return id, true
		}
	}
	return "", false
}
