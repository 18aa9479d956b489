package fleet

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"
)

const (
	watchEvery = 3 * time.Second
	// absentAfter is longer than a poll, which lasts a minute.
	absentAfter = 90 * time.Second
	readers     = 8
)

// Worker is a process that takes jobs from a queue.
type Worker struct{ Name, Queue string }

// Workers lists those that poll some queues. One that was killed stays listed for up to absentAfter.
func (c *Client) Workers(ctx context.Context, queues []string) ([]Worker, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var workers []Worker
	for _, queue := range queues {
		// A busy worker polls for no activities, but still for workflows. The bare service fails at once, with the cause.
		found, err := c.temporal.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace: c.settings.Namespace, TaskQueue: &taskqueue.TaskQueue{Name: queue}, TaskQueueType: enums.TASK_QUEUE_TYPE_WORKFLOW,
		})
		if err != nil {
			return nil, c.fault(err)
		}
		for _, poller := range found.GetPollers() {
			if time.Since(poller.GetLastAccessTime().AsTime()) < absentAfter {
				workers = append(workers, Worker{poller.GetIdentity(), queue})
			}
		}
	}
	return workers, nil
}

// Jobs lists those that wait or run. It may lack one that has only just been started.
func (c *Client) Jobs(ctx context.Context) ([]Running, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*patience)
	defer cancel()
	var open []*workflow.WorkflowExecutionInfo
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType = '" + workflowName + "' AND ExecutionStatus = 'Running'"}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		page, err := c.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return nil, c.fault(err)
		}
		open, request.NextPageToken = append(open, page.GetExecutions()...), page.GetNextPageToken()
	}

	stories := make([]story, len(open))
	var group errgroup.Group
	group.SetLimit(readers)
	for i, info := range open {
		project, ticket, _ := strings.Cut(strings.TrimPrefix(info.GetExecution().GetWorkflowId(), idPrefix), "/")
		group.Go(func() (err error) {
			stories[i], err = c.read(ctx, Job{project, ticket}, info.GetExecution().GetRunId(), nil)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, c.fault(err)
	}
	var jobs []Running
	for _, story := range stories {
		if !story.over {
			jobs = append(jobs, story.Running)
		}
	}
	slices.SortFunc(jobs, func(a, b Running) int { return cmp.Compare(a.workflowID(), b.workflowID()) })
	return jobs, nil
}

// Watch calls look every few seconds until ctx ends, and logs when it starts and stops failing.
func Watch(ctx context.Context, log *slog.Logger, look func() error) {
	for failing := false; ; {
		err := look()
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			log.Error("no job starts until Temporal answers; running jobs go on", "error", err.Error())
		case err == nil && failing:
			log.Info("Temporal answers again")
		}
		failing = err != nil
		if !sleep(ctx, watchEvery) {
			return
		}
	}
}
