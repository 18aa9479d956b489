package scanner

import (
	"maps"
	"sync"
	"time"

	"threadsmith/stages/decide"
)

// Queue knows which of a project's tickets are running and which must wait. It is safe for concurrent use.
// It keeps no list of what is due: a view works that out from the tickets.
type Queue struct {
	mu      sync.Mutex
	running map[string]run
	backoff backoff
}

// run is a ticket whose turn is under way.
type run struct {
	step decide.Step
	// since is zero while the ticket waits for a fleet's worker.
	since time.Time
	// nudges tells the job that its ticket may have changed.
	nudges chan<- struct{}
}

func newQueue() *Queue { return &Queue{running: map[string]run{}, backoff: newBackoff()} }

// Outage says why the project's agents cannot run, if so.
func (q *Queue) Outage() Outage {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.backoff.outage
}

// Release lets the tickets and the agents that have waited long enough be tried again.
func (q *Queue) Release(now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.backoff.release(now, func(id string) bool {
		_, running := q.running[id]
		return running
	})
}

// snapshot returns copies, which the caller can read with no lock.
func (q *Queue) snapshot() (map[string]run, backoff) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return maps.Clone(q.running), q.backoff.clone()
}

func (q *Queue) isRunning(id string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	_, running := q.running[id]
	return running
}

func (q *Queue) start(id string, started run) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running[id] = started
}

// update calls change on a ticket's run, if it has one.
func (q *Queue) update(id string, change func(*run)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r, running := q.running[id]; running {
		change(&r)
		q.running[id] = r
	}
}

// finish ends a ticket's run, and returns the error to report.
func (q *Queue) finish(turn Turn, now time.Time) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, turn.Ticket)
	return q.backoff.afterTurn(turn, now)
}

func (q *Queue) afterChange(id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.backoff.afterChange(id)
}

// noteLease records whether a ticket's lease on the host is still alive. It neither starts nor ends a delay.
func (q *Queue) noteLease(id string, alive bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	noted := q.backoff.delays[id]
	noted.heldElsewhere = alive
	q.backoff.delays[id] = noted
}

func (q *Queue) forget(id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.backoff.delays, id)
}
