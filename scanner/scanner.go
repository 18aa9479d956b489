package scanner

import (
	"context"
	"slices"
	"sync"

	"threadsmith/stages"
)

// noticeSlots is how many tickets may take steps that need no agent. They have
// slots of their own, so that a long job never delays a hint or a merge.
const noticeSlots = 4

// Scanner shares a pool, or a fleet of workers, between projects.
type Scanner struct {
	Boards      []*Board
	Concurrency int
	Chores      []Chore
	// Draining, once closed, lets running jobs end and starts no more.
	Draining <-chan struct{}
	// OnTurn hears of each turn that did something or failed, and of each failure to read. It is called from one goroutine.
	OnTurn func(Turn)

	opened        sync.Once
	jobs, notices lane
	finished      chan finish
	// remote is nil without a fleet.
	remote *remote
}

// Turn is what came of one ticket's turn. Ticket is empty for an error of the whole project.
type Turn struct {
	Project, Ticket string
	stages.Outcome
	Err error
}

// Failed reports whether something went wrong, on the ticket or off it.
func (t Turn) Failed() bool {
	return t.Err != nil || slices.ContainsFunc(t.Did, func(deed stages.Deed) bool { return deed.Failed })
}

// dispatcher is where turns are taken: in a pool of this process, or on a fleet.
type dispatcher interface {
	// admits reports whether one of a board's tickets may start beside the tasks under way.
	admits(b *Board, underWay []*task) bool
	// run returns when the turn is over.
	run(ctx context.Context, t *task) (stages.Outcome, error)
}

// task is a ticket that has been handed to a dispatcher.
type task struct {
	candidate
	board   *Board
	running *run
	placement
}

// lane is a dispatcher with the tasks that it has.
type lane struct {
	dispatcher
	tasks []*task
	// busy counts the tasks that each board has, and served orders the boards by when they last got one.
	busy, served map[*Board]int
	clock        int
}

// finish is the end of a task. An empty one only asks for another dispatch.
type finish struct {
	Turn
	task *task
	lane *lane
}

func (s *Scanner) open() {
	s.opened.Do(func() {
		newLane := func(p pool) lane { return lane{dispatcher: p, busy: map[*Board]int{}, served: map[*Board]int{}} }
		s.jobs = newLane(pool{s.Concurrency, func() bool { return !s.draining() }})
		s.notices = newLane(pool{noticeSlots, func() bool { return false }})
		s.finished = make(chan finish)
	})
}

func (s *Scanner) draining() bool {
	select {
	case <-s.Draining:
		return true
	default:
		return false
	}
}

func (s *Scanner) idle() bool { return len(s.jobs.tasks)+len(s.notices.tasks) == 0 }

// dispatch fills the free slots from some boards.
func (s *Scanner) dispatch(ctx context.Context, boards []*Board) {
	if ctx.Err() != nil || s.draining() {
		return
	}
	s.adopt(ctx)
	jobs, notices := map[*Board][]candidate{}, map[*Board][]candidate{}
	for _, board := range boards {
		jobs[board], notices[board] = board.due()
	}
	s.fill(ctx, &s.notices, boards, notices)
	s.fill(ctx, &s.jobs, boards, jobs)
	s.recall(jobs)
}

func (s *Scanner) fill(ctx context.Context, l *lane, boards []*Board, queues map[*Board][]candidate) {
	for board := l.pick(boards, queues); board != nil; board = l.pick(boards, queues) {
		t := &task{candidate: queues[board][0], board: board}
		t.offered.Store(l.dispatcher == s.remote)
		s.start(ctx, l, t)
		queues[board] = queues[board][1:]
	}
}

func (s *Scanner) start(ctx context.Context, l *lane, t *task) {
	t.running, t.recalled = t.board.start(t.candidate), make(chan struct{}, 1)
	l.tasks, l.clock = append(l.tasks, t), l.clock+1
	l.busy[t.board], l.served[t.board] = l.busy[t.board]+1, l.clock
	go func() {
		outcome, err := l.run(ctx, t)
		s.finished <- finish{Turn{t.board.Config.Name, t.facts.ID, outcome, err}, t, l}
	}()
}

// pick serves an urgent ticket first, then the board with the fewest slots, then the one that has waited longest.
func (l *lane) pick(boards []*Board, queues map[*Board][]candidate) *Board {
	var best *Board
	claim := func(b *Board) []int { return []int{min(queues[b][0].rank(), 1), l.busy[b], l.served[b]} }
	for _, board := range boards {
		if len(queues[board]) > 0 && (best == nil || slices.Compare(claim(board), claim(best)) < 0) && l.admits(board, l.tasks) {
			best = board
		}
	}
	return best
}

func (s *Scanner) settle(f finish) {
	if f.task == nil {
		return
	}
	f.lane.tasks = slices.DeleteFunc(f.lane.tasks, func(t *task) bool { return t == f.task })
	f.lane.busy[f.task.board]--
	f.task.board.finish(&f.Turn)
	if f.Err != nil || len(f.Did) > 0 {
		s.OnTurn(f.Turn)
	}
}
