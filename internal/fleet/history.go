package fleet

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// closeWithin is how long a finished job's workflow waits for a worker to close it. The last worker may have gone.
const closeWithin = 2 * time.Second

// offer asks for a job to be run.
type offer struct {
	job   jobKey
	queue string
	// heartbeatTimeout is how long the job's worker may stay silent before it counts as dead.
	heartbeatTimeout time.Duration
	// recalls takes the job back, unless a worker has it.
	recalls <-chan struct{}
	// onProgress hears of each step. For a job that was adopted, that includes the steps already taken.
	onProgress func(Job)
}

// run starts a job, or adopts the one that its ticket already has, and waits for its end.
// If ctx ends or Temporal fails, run returns and the job goes on.
func (c *Client) run(ctx context.Context, o offer) (result, error) {
	options := client.StartWorkflowOptions{
		ID:                       o.job.workflowID(),
		TaskQueue:                o.queue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	started, err := c.temporal.ExecuteWorkflow(ctx, options, workflowName, o.job, o.heartbeatTimeout)
	if err != nil {
		return result{}, c.unreachable(err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	over := make(chan struct{}, 1)
	go c.terminateWhenNeedless(ctx, o, started.GetRunID(), over)

	state, err := c.readHistory(ctx, o.job, started.GetRunID(), func(state jobState) {
		if state.over {
			signal(over)
		} else {
			o.onProgress(state.job)
		}
	})
	// A workflow that is not found was lost with Temporal's database, and its job counts as returned.
	if err != nil && !errors.As(err, new(*serviceerror.NotFound)) {
		return result{}, c.unreachable(err)
	}
	return state.result, nil
}

// terminateWhenNeedless ends the workflow of a job that is recalled or over, which frees the ticket's workflow ID.
func (c *Client) terminateWhenNeedless(ctx context.Context, o offer, runID string, over <-chan struct{}) {
	// A failure needs no handling. A recalled job then simply runs, and one that is over is terminated again.
	terminate := func(reason string) { _ = c.temporal.TerminateWorkflow(ctx, o.job.workflowID(), runID, reason) }
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.recalls:
			// A worker that takes the job meanwhile is either refused its first signal, or goes on under the ticket's lease.
			if state, err := c.readHistory(ctx, o.job, runID, nil); err == nil && state.job.Worker == "" {
				terminate("recalled before a worker took it")
			}
		case <-over:
			for sleep(ctx, closeWithin) {
				terminate("the job is over, and no worker closed it")
			}
		}
	}
}

// jobState is what a workflow's history says of its job.
type jobState struct {
	job    Job
	result result
	over   bool
}

// readHistory returns the state of a job. Given onChange, it follows the history until the workflow closes.
func (c *Client) readHistory(ctx context.Context, key jobKey, runID string, onChange func(jobState)) (jobState, error) {
	state := jobState{job: Job{Project: key.Project, Ticket: key.Ticket}, result: result{Ending: endedReturned}}
	follow := onChange != nil
	events := c.temporal.GetWorkflowHistory(ctx, key.workflowID(), runID, follow, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return state, err
		}
		changed, err := state.apply(event)
		if err != nil {
			return state, err
		}
		if changed && follow {
			onChange(state)
		}
	}
	return state, nil
}

func (s *jobState) apply(event *history.HistoryEvent) (changed bool, err error) {
	decode := converter.GetDefaultDataConverter().FromPayloads
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		signaled := event.GetWorkflowExecutionSignaledEventAttributes()
		if signaled.GetSignalName() != progressSignal {
			return false, nil
		}
		if s.job.Since.IsZero() {
			s.job.Since = event.GetEventTime().AsTime()
		}
		var sent progress
		err = decode(signaled.GetInput(), &sent)
		s.job.Worker = sent.Worker
		s.job.Step = sent.Step
		return true, err
	case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		err = decode(event.GetActivityTaskCompletedEventAttributes().GetResult(), &s.result)
	case enums.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
		s.result.Ending = endedSilent
	case enums.EVENT_TYPE_ACTIVITY_TASK_FAILED:
		s.result.Ending = endedFailed
	default:
		return false, nil
	}
	s.over = true
	return true, err
}
