package scanner

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"threadsmith/stages"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// Dispatcher is where turns are taken: in a pool of this process, or on a fleet.
type Dispatcher interface {
	// Admits reports whether one of a project's tickets may start beside the tasks that are under way.
	Admits(project *Project, underWay []*Task) bool
	// Run returns when the turn is over. Each call has a goroutine of its own.
	Run(ctx context.Context, task *Task) (stages.Outcome, error)
}

// Remote is a Dispatcher whose tasks wait for another machine to take them, and may outlive this process.
type Remote interface {
	Dispatcher
	// Adopt is called before each dispatch. It returns the tasks that it has newly found under way, such as those
	// that an earlier server started. The scanner then runs them like its own.
	Adopt() []*Task
	// Reconsider is called after each dispatch, so that tasks which no worker has taken can be recalled.
	// waiting has an entry for each project that was looked at, with its jobs that did not start.
	Reconsider(underWay []*Task, waiting map[*Project][]Candidate)
}

// Task is a ticket that has been handed to a Dispatcher.
type Task struct {
	Project *Project
	// Facts is the ticket as it was last seen. An adopted task has only the id.
	Facts *ticket.Facts
	// Taken is set by a Remote once a worker has the task. Until then the task is only an offer.
	Taken atomic.Bool

	// queued is set for a task that only shows on the ticket that its job waits for a slot.
	queued  bool
	nudges  chan struct{}
	recalls chan struct{}
	loan    loan
}

// Show sets the step that the board shows for the task, and when its work began. Zero values mean that it has not.
func (t *Task) Show(step decide.Step, since time.Time) {
	t.Project.Queue.update(t.Facts.ID, func(r *run) {
		r.step = step
		r.since = since
	})
}

// Recall asks whoever runs the task to take it back, unless a worker has it by then.
func (t *Task) Recall() { signal(t.recalls) }

// Recalls delivers a value after Recall.
func (t *Task) Recalls() <-chan struct{} { return t.recalls }

// finishedTask goes from a task's goroutine back to the one that dispatches.
type finishedTask struct {
	task *Task
	lane *lane
	turn Turn
}

// lane is a dispatcher, with what is needed to share it fairly. Only the goroutine that dispatches uses it.
type lane struct {
	dispatcher Dispatcher
	underWay   []*Task
	// busy counts each project's tasks in underWay.
	busy map[*Project]int
	// started counts the tasks so far, and lastServed holds what that count was when each project last got a slot.
	started    int
	lastServed map[*Project]int
}

func newLane(dispatcher Dispatcher) *lane {
	return &lane{dispatcher: dispatcher, busy: map[*Project]int{}, lastServed: map[*Project]int{}}
}

func (l *lane) add(task *Task) {
	l.underWay = append(l.underWay, task)
	l.busy[task.Project]++
	l.started++
	l.lastServed[task.Project] = l.started
}

func (l *lane) remove(task *Task) {
	l.underWay = slices.DeleteFunc(l.underWay, func(other *Task) bool { return other == task })
	l.busy[task.Project]--
}

// pick returns the project whose first waiting ticket starts next, or nil if none can start.
func (l *lane) pick(projects []*Project, waiting map[*Project][]Candidate) *Project {
	// An urgent ticket goes first, then the project that has the fewest slots, then the one that has waited longest.
	goesBefore := func(a, b *Project) bool {
		if urgent := waiting[a][0].Urgent(); urgent != waiting[b][0].Urgent() {
			return urgent
		}
		if l.busy[a] != l.busy[b] {
			return l.busy[a] < l.busy[b]
		}
		return l.lastServed[a] < l.lastServed[b]
	}
	var best *Project
	for _, project := range projects {
		if len(waiting[project]) == 0 || best != nil && !goesBefore(project, best) {
			continue
		}
		if l.dispatcher.Admits(project, l.underWay) {
			best = project
		}
	}
	return best
}

// dispatch fills the free slots with the tickets of some projects.
func (s *Scanner) dispatch(ctx context.Context, projects []*Project) {
	if ctx.Err() != nil || s.IsDraining() {
		return
	}
	if s.remote != nil {
		for _, task := range s.remote.Adopt() {
			if !task.Project.Queue.isRunning(task.Facts.ID) {
				s.start(ctx, s.jobs, task, "")
				task.Project.backlog.outdated.Store(true)
			}
		}
	}
	jobs := map[*Project][]Candidate{}
	notices := map[*Project][]Candidate{}
	for _, project := range projects {
		jobs[project], notices[project] = project.backlog.due(project.view)
	}
	s.jobs.returnSlots()
	s.fill(ctx, s.notices, projects, notices)
	s.fill(ctx, s.jobs, projects, jobs)
	for _, project := range projects {
		project.hasQueue.Store(len(jobs[project]) > 0)
		project.backlog.keep(jobs[project], notices[project])
	}
	s.showQueue(ctx, jobs)
	if s.remote != nil {
		s.remote.Reconsider(s.jobs.underWay, jobs)
	}
}

// fill starts tickets for as long as the lane admits them, and takes those out of waiting.
func (s *Scanner) fill(ctx context.Context, l *lane, projects []*Project, waiting map[*Project][]Candidate) {
	for {
		project := l.pick(projects, waiting)
		if project == nil {
			return
		}
		first := waiting[project][0]
		waiting[project] = waiting[project][1:]
		s.start(ctx, l, &Task{Project: project, Facts: first.Facts}, first.Step)
	}
}

func (s *Scanner) start(ctx context.Context, l *lane, task *Task, step decide.Step) {
	task.nudges = make(chan struct{}, 1)
	task.recalls = make(chan struct{}, 1)
	task.Project.Queue.start(task.Facts.ID, run{step: step, since: time.Now(), nudges: task.nudges})
	l.add(task)
	ctx = s.listenTo(ctx, task)
	go func() {
		turn := Turn{Project: task.Project.Name(), Ticket: task.Facts.ID}
		turn.Outcome, turn.Err = l.dispatcher.Run(ctx, task)
		s.finished <- finishedTask{task: task, lane: l, turn: turn}
	}()
}

// finish frees a task's slot, and reports its turn if anything came of it.
func (s *Scanner) finish(finished finishedTask) {
	finished.lane.remove(finished.task)
	turn := finished.task.Project.Finish(finished.turn)
	if finished.task.queued || finished.turn.Err != nil {
		// Such a ticket is still due, and an error may hold up all the others too.
		finished.task.Project.backlog.outdated.Store(true)
	}
	if turn.Err != nil || turn.Outcome.TookStep || len(turn.Outcome.Did) > 0 {
		s.OnTurn(turn)
	}
}

func (s *Scanner) isIdle() bool { return len(s.jobs.underWay) == 0 && len(s.notices.underWay) == 0 }
