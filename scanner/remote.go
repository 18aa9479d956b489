package scanner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"threadsmith/internal/fleet"
	"threadsmith/stages"
)

// longestSilence bounds how long a dead worker goes unnoticed.
const longestSilence = 30 * time.Second

// remote is the dispatcher that hands turns to a fleet's workers.
//
// The queue stays here, where urgency, fairness, locks and budgets are known.
// Temporal is offered one job at a time on each task queue, and the next once a worker has taken that.
type remote struct {
	client *fleet.Client
	// joined ends when this process stops following its jobs. They go on, for the next to adopt.
	joined context.Context
	// wake asks for another dispatch.
	wake func()

	mu sync.Mutex
	// trouble says why Temporal does not answer, and ready that it does.
	trouble string
	ready   bool
	workers []fleet.Worker
	// orphans holds the jobs that were found in Temporal, until the next dispatch.
	orphans []fleet.Running
	jobs    map[fleet.Job]fleet.Running
	// resting says until when some workers can run no agent.
	resting map[string]time.Time
}

// placement is where a task stands in a fleet.
type placement struct {
	// offered is set until a worker takes it.
	offered  atomic.Bool
	recalled chan struct{}
}

func (r *remote) admits(b *Board, underWay []*task) bool {
	for _, t := range slices.Backward(underWay) {
		if t.offered.Load() && t.board.Config.TaskQueue == b.Config.TaskQueue {
			return false
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ready && len(r.orphans) == 0
}

func (r *remote) run(_ context.Context, t *task) (stages.Outcome, error) {
	b, ctx := t.board, r.joined
	show := func(job fleet.Running) {
		b.mu.Lock()
		defer b.mu.Unlock()
		t.running.step, t.running.since = stages.Step(job.Step), job.Since
	}
	show(fleet.Running{}) // An offer is not yet running.
	report, worker, err := r.hand(ctx, b, t.facts.ID, t.recalled, func(job fleet.Running) {
		show(job)
		if t.offered.Swap(false) {
			r.wake()
		}
	})
	if report.Ending == fleet.Outage && r.othersCanWork(b, worker, report.Wait) {
		b.Log.Warn("a worker can run no agent, and others take its jobs; its log says why", "worker", worker)
		report.Ending, report.Circled = fleet.Returned, true
	}
	outcome, failure := outcomeOf(report, worker)
	if err != nil || worker == "" && failure == nil {
		return outcome, err
	}
	// Until the feed tells what the worker did, the ticket would look as due as before.
	c, err := b.Read(ctx, t.facts.ID)
	if err == nil {
		b.Record(&c.Facts)
		// A worker that found nothing to do knows more than this board, or has another config. The next scan may tell.
		idle := report.Ending == fleet.Done && len(report.Did) == 0 && c.State.Turn == t.facts.State.Turn
		outcome.Circled = outcome.Circled || idle && stages.Decide(&c.Facts, b.Policy(), b.Outlook()).Step.RunsAgent()
	} else if failure == nil && ctx.Err() == nil {
		failure, outcome.Gone = err, errors.Is(err, stages.ErrGone)
	}
	return outcome, failure
}

// othersCanWork notes a worker's outage. A project pauses only when that leaves its queue with none.
func (r *remote) othersCanWork(b *Board, worker string, pause time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(r.resting, func(_ string, until time.Time) bool { return now.After(until) })
	r.resting[worker] = now.Add(pause)
	others := slices.Clone(r.workers)
	for _, job := range r.jobs {
		if job.Project == b.Config.Name && job.Worker != "" {
			others = append(others, fleet.Worker{Name: job.Worker, Queue: b.Config.TaskQueue}) // A busy one does not poll.
		}
	}
	return slices.ContainsFunc(others, func(w fleet.Worker) bool { return w.Queue == b.Config.TaskQueue && r.resting[w.Name].IsZero() })
}

// hand runs a job, and returns the name of the worker that took it. An outage, or the end of ctx, only returns the job.
func (r *remote) hand(ctx context.Context, b *Board, ticket string, recall <-chan struct{}, onProgress func(fleet.Running)) (report fleet.Report, worker string, err error) {
	job := fleet.Job{Project: b.Config.Name, Ticket: ticket}
	note := func(running fleet.Running) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.jobs[job], worker = running, running.Worker
	}
	note(fleet.Running{Job: job})
	report, err = r.client.Run(ctx, fleet.Order{
		Job: job, Queue: b.Config.TaskQueue, Silence: min(b.Config.Limits.Lease, longestSilence), Recall: recall,
		OnProgress: func(running fleet.Running) { note(running); onProgress(running) },
	})
	if err != nil && (ctx.Err() != nil || r.isDown(ctx, b)) {
		report, err = fleet.Report{Ending: fleet.Returned}, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.jobs, job)
	return report, worker, err
}

// isDown tells an outage, which is no fault of a ticket, from the failure of one call.
func (r *remote) isDown(ctx context.Context, b *Board) bool {
	_, err := r.client.Workers(ctx, []string{b.Config.TaskQueue})
	if err != nil {
		r.fail(err)
	}
	return err != nil
}

func (r *remote) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trouble, r.ready, r.workers = err.Error(), false, nil
}
