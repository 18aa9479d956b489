package scanner

import (
	"context"
	"sync/atomic"

	"threadsmith/internal/silence"
)

// A turn that waits for a slow service lends its slot to other projects, so that a service which has stopped answering
// delays no other. Before its next job the turn waits to have a slot again, which keeps the number of agents in bounds.

// loan is what is known of a task's slot. It is safe for concurrent use.
type loan struct {
	// slowCalls counts the calls that the task is waiting for, and lent says that there was one since it last got a slot.
	slowCalls atomic.Int32
	lent      atomic.Bool
	// wanted is set while the task waits for returned, which says that it has a slot again.
	wanted   atomic.Bool
	returned chan struct{}
	// givenUp is set once the task has only its lease left to release.
	givenUp atomic.Bool
	// wake has the scanner dispatch again. draining is the scanner's.
	wake     func()
	draining <-chan struct{}
}

func (l *loan) isOut() bool { return l.slowCalls.Load() > 0 || l.wanted.Load() }

func (l *loan) giveUp() {
	l.givenUp.Store(true)
	l.wake()
}

func (l *loan) lend() (ended func()) {
	l.lent.Store(true)
	l.slowCalls.Add(1)
	l.wake()
	return func() {
		l.slowCalls.Add(-1)
		l.wake()
	}
}

// reclaim waits until the task has a slot, and is false if the scanner stops first.
func (l *loan) reclaim(ctx context.Context) bool {
	if !l.lent.Swap(false) {
		return true
	}
	l.wanted.Store(true)
	l.wake()
	select {
	case <-l.returned:
		return true
	case <-l.draining:
	case <-ctx.Done():
	}
	return false
}

// listenTo returns the context for a task's turn, in which slow calls lend its slot and silence counts against its project.
func (s *Scanner) listenTo(ctx context.Context, task *Task) context.Context {
	task.loan.returned = make(chan struct{}, 1)
	task.loan.wake = s.Wake
	task.loan.draining = s.Draining
	return silence.Listen(ctx, silence.Listener{
		Slow:   task.loan.lend,
		GaveUp: func(err error) { task.Project.monitor.noteSilence(subject{takingTurn, task.Facts.ID}, err) },
	})
}

// returnSlots serves the tasks that want their slots back, before any new task is started.
func (l *lane) returnSlots() {
	for _, task := range l.underWay {
		if task.loan.wanted.Load() && l.dispatcher.Admits(nil, l.underWay) {
			task.loan.wanted.Store(false)
			signal(task.loan.returned)
		}
	}
}
