// Package scanner decides which ticket is worked on next, across any number of projects, and hands it to the stages.
// All that it keeps can be lost at any moment, because a ticket's thread says what is due.
//
// A Project (project.go) joins three things. Its index, from package index, knows the tickets. Its Queue (queue.go)
// knows which of them are running and which must wait after a failure (backoff.go). Its monitor (monitor.go) notes
// what keeps failing. view.go takes a copy of the index and the queue, and works out from it what is due and in
// which order, and backlog.go spares a large project doing that after every turn. health.go says how the project is doing,
// in the words of diagnosis.go, and rows.go lists its tickets for status and the board.
//
// A Scanner (scanner.go) shares slots between projects. dispatch.go chooses the project that gets a free slot, and
// gives its ticket to a Dispatcher, which is the pool in this process (pool.go) or a fleet of workers. Scan (scan.go)
// does so until nothing is due, and Serve (serve.go) on a schedule and on webhooks until it is stopped.
// lending.go keeps a service that does not answer from holding slots.
// others.go carries changes from project to project, and waiting.go tells a ticket that its job waits for a slot.
package scanner

import (
	"context"
	"slices"
	"sync"

	"threadsmith/internal/parallel"
	"threadsmith/stages"
)

// noticeSlots is how many tickets may take steps that need no agent. They have
// slots of their own, so that a long job never delays a hint or a merge.
const noticeSlots = 4

// Scanner shares a pool, or a fleet of workers, between projects.
type Scanner struct {
	Projects []*Project
	// Concurrency is how many jobs may run at once in this process.
	Concurrency int
	Chores      []Chore
	// Draining, once closed, lets running jobs end and starts no more.
	Draining <-chan struct{}
	// OnTurn hears of each turn that did something or failed, and of each failure to read. Calls never overlap.
	OnTurn func(Turn)
	// OnPost, if set, hears of each report as soon as this process knows of it. Calls may overlap.
	OnPost func(project, ticket string, posted stages.Posted)
	// OnStarted, if set, is called once, when Serve has made its first scan.
	OnStarted func()

	prepared sync.Once
	// started guards the call of OnStarted.
	started sync.Once
	// jobs is the lane of the steps that run an agent, and notices is that of all other steps.
	jobs, notices *lane
	// remote is nil without a fleet.
	remote   Remote
	finished chan finishedTask
	// wakeups asks Serve to dispatch again.
	wakeups chan struct{}
	waiting waitingJobs
}

// Turn is what came of advancing one ticket as far as it would go.
type Turn struct {
	Project string
	// Ticket is empty for an error of the whole project.
	Ticket  string
	Outcome stages.Outcome
	Err     error
}

// Failed reports whether something went wrong, whether or not that was posted on the ticket.
func (t Turn) Failed() bool {
	return t.Err != nil || slices.ContainsFunc(t.Outcome.Did, func(posted stages.Posted) bool { return posted.Failed })
}

// Chore is other work that a server does for a project, on a schedule of its own.
type Chore struct {
	Project, Schedule string
	Do                func(context.Context) error
}

// prepare sets up the private fields, so that a Scanner can be written as a literal.
func (s *Scanner) prepare() {
	s.prepared.Do(func() {
		s.jobs = newLane(pool{slots: s.Concurrency, onPost: s.TellPosted, mayStartAgent: func() bool { return !s.IsDraining() }})
		s.notices = newLane(pool{slots: noticeSlots, onPost: s.TellPosted, mayStartAgent: func() bool { return false }})
		s.finished = make(chan finishedTask)
		s.wakeups = make(chan struct{}, 1)
		s.introduce()
	})
}

// UseRemote has Serve hand its jobs to other machines. Notices stay in this process. Call it before Serve.
func (s *Scanner) UseRemote(remote Remote) {
	s.prepare()
	s.remote = remote
	s.jobs = newLane(remote)
}

// Wake has Serve dispatch again, because something may now be able to start. It never blocks.
func (s *Scanner) Wake() {
	s.prepare()
	signal(s.wakeups)
}

// IsDraining reports whether Draining has been closed.
func (s *Scanner) IsDraining() bool {
	select {
	case <-s.Draining:
		return true
	default:
		return false
	}
}

// Save writes every project's cache.
func (s *Scanner) Save(ctx context.Context) {
	all := s.withAwaited()
	parallel.Each(len(all), func(i int) { all[i].Index.Save(ctx) })
}

// signal never blocks, because one pending signal stands for any number.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// TellPosted calls OnPost, if that is set.
func (s *Scanner) TellPosted(project, ticket string, posted stages.Posted) {
	if s.OnPost != nil {
		s.OnPost(project, ticket, posted)
	}
}
