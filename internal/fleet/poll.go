package fleet

import (
	"context"
	"log/slog"
	"math"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"threadsmith/scanner"
	"threadsmith/stages/decide"
)

// Work runs the jobs of one task queue, until the scanner has drained or ctx ends. It waits out any outage.
// The scanner gives the projects, their chores and the number of slots, and hears of each turn. It does not scan:
// a worker reads a project only when it has a job there.
func (c *Client) Work(ctx context.Context, s *scanner.Scanner, queue string, log *slog.Logger) {
	defer s.Save(context.WithoutCancel(ctx))
	p := &poller{client: c, queue: queue, slots: s.Concurrency, runner: &jobRunner{scanner: s}, log: log}

	var watcher sync.WaitGroup
	defer watcher.Wait()
	taking, stopTaking := untilDraining(ctx, s.Draining)
	defer stopTaking()
	answered := make(chan struct{})
	watcher.Go(func() {
		watch(taking, log, func() error {
			_, err := c.Workers(taking, []string{queue})
			if err == nil {
				signal(answered)
			}
			return err
		})
	})

	// A workflow that is cached here would wait for this process after its death.
	worker.SetStickyWorkflowCacheSize(0)
	for {
		select {
		case <-taking.Done():
			return
		case <-answered:
		}
		// A worker that can run no agent takes no jobs, so that others do.
		if p.runner.canRunAgents() {
			p.poll(ctx, taking)
		}
	}
}

// poller takes jobs from a task queue, and gives them to a jobRunner.
type poller struct {
	client *Client
	queue  string
	slots  int
	runner *jobRunner
	log    *slog.Logger
}

// poll takes jobs until taking ends or no agent can run here, and then waits for those that it has. They run under ctx.
func (p *poller) poll(ctx, taking context.Context) {
	polling, stopPolling := context.WithCancel(taking)
	defer stopPolling()
	interrupt := make(chan any)
	context.AfterFunc(polling, func() { close(interrupt) })
	w := worker.New(p.client.temporal, p.queue, worker.Options{
		MaxConcurrentActivityExecutionSize: p.slots,
		WorkerStopTimeout:                  math.MaxInt64,
		// The SDK would hold a heartbeat back until four fifths of the time allowed have passed.
		MaxHeartbeatThrottleInterval: 5 * time.Second,
		DisableEagerActivities:       true,
	})
	w.RegisterWorkflowWithOptions(jobWorkflow, workflow.RegisterOptions{Name: workflowName})
	w.RegisterActivityWithOptions(func(activityCtx context.Context, job jobKey) (result, error) {
		if taking.Err() != nil {
			return result{Ending: endedReturned}, nil
		}
		r := p.runWithHeartbeats(ctx, context.WithoutCancel(activityCtx), job)
		if !p.runner.canRunAgents() {
			stopPolling()
		}
		return r, nil
	}, activity.RegisterOptions{Name: activityName})
	if err := w.Run(interrupt); err != nil && taking.Err() == nil {
		p.log.Error("this worker could not poll, and tries again", "error", p.client.unreachable(err).Error())
	}
}

// runWithHeartbeats runs a job under ctx, which is the process's own, and not under the activity's. Temporal cancels an
// activity that it has lost or cannot hear from. But the ticket's lease is what gives the right to go on, and the
// work so far has been paid for.
func (p *poller) runWithHeartbeats(ctx, activityCtx context.Context, job jobKey) result {
	info := activity.GetInfo(activityCtx)
	// The job gets a goroutine of its own so that a panic ends the process. In the activity's goroutine, the SDK would
	// catch the panic, send its text to Temporal, and leave the lease renewing.
	done := make(chan result)
	go func() { done <- p.claimAndRun(ctx, job, info.WorkflowExecution.RunID) }()
	beats := time.NewTicker(info.HeartbeatTimeout / 4)
	defer beats.Stop()
	for {
		select {
		case r := <-done:
			return r
		case <-beats.C:
			activity.RecordHeartbeat(activityCtx)
		}
	}
}

// claimAndRun starts a job only once its history names this worker, since the server may recall it until then.
func (p *poller) claimAndRun(ctx context.Context, job jobKey, runID string) result {
	send := func(step decide.Step, timeout time.Duration) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return p.client.temporal.SignalWorkflow(ctx, job.workflowID(), runID, progressSignal, progress{Worker: p.client.Name, Step: step})
	}
	if err := send("", callTimeout); err != nil {
		log := p.log.With("project", job.Project, "ticket", job.Ticket)
		log.Info("a job was not started, since it could not be claimed", "error", err.Error())
		return result{Ending: endedFailed}
	}
	// A step is sent only to be shown, so the job goes on if that fails.
	return p.runner.run(ctx, job, func(step decide.Step) { _ = send(step, callTimeout/4) })
}
