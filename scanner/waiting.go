package scanner

import (
	"context"
	"time"

	"threadsmith/stages/status"
)

// showEvery paces the comments that tell tickets of the queue, so that a long queue does not use up the tracker's quota.
const showEvery = 5 * time.Second

// waitingJobs knows how long each job has waited for a slot. Only the goroutine that dispatches uses it.
type waitingJobs struct {
	since map[waitingJob]time.Time
	// told holds those whose tickets have been told, and lastTold is when the last one was.
	told     map[waitingJob]bool
	lastTold time.Time
	// looked is when the queue was last gone through.
	looked time.Time
}

type waitingJob struct {
	project *Project
	id      string
}

// next takes the jobs that found no slot, in their order, and returns the one whose ticket should be told of it now, if any.
func (w *waitingJobs) next(jobs map[*Project][]Candidate, now time.Time) *Task {
	if len(w.since) > decisionsPerDispatch && now.Sub(w.looked) < time.Second {
		return nil
	}
	w.looked = now
	since := map[waitingJob]time.Time{}
	told := map[waitingJob]bool{}
	var task *Task
	for project, candidates := range jobs {
		for _, candidate := range candidates {
			job := waitingJob{project: project, id: candidate.Facts.ID}
			began, known := w.since[job]
			if !known {
				began = now
			}
			since[job] = began
			told[job] = w.told[job]
			if task == nil && !told[job] && now.Sub(began) >= status.After && now.Sub(w.lastTold) >= showEvery {
				task = &Task{Project: project, Facts: candidate.Facts, queued: true}
				told[job] = true
				w.lastTold = now
			}
		}
	}
	// A ticket is not among the jobs while it is being told, and must not be told again for that.
	for job := range w.told {
		if w.told[job] && job.project.Queue.isRunning(job.id) {
			told[job] = true
		}
	}
	w.since = since
	w.told = told
	return task
}

// lookAgain delivers a value when a waiting job may have waited long enough. With none, it never does.
func (w *waitingJobs) lookAgain() <-chan time.Time {
	for job := range w.since {
		if !w.told[job] {
			return time.After(showEvery)
		}
	}
	return nil
}

// showQueue has one of the jobs that found no slot say so on its ticket.
func (s *Scanner) showQueue(ctx context.Context, jobs map[*Project][]Candidate) {
	if task := s.waiting.next(jobs, time.Now()); task != nil {
		s.start(ctx, s.notices, task, "")
		task.Project.backlog.outdated.Store(true)
	}
}
