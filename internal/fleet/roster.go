package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/scanner"
	"threadsmith/stages/decide"
)

const (
	// absentAfter is when a worker that has not polled counts as gone. It is longer than a poll, which lasts a minute.
	absentAfter = 90 * time.Second
	// historyReaders is how many histories are read at once.
	historyReaders = 8
)

// Roster is a fleet's workers and their jobs, as status and the board show them.
type Roster struct {
	// Error says why Temporal does not answer, if so.
	Error   string   `json:"error,omitempty"`
	Workers []Worker `json:"workers"`
	// Offered holds the jobs that the next free workers get.
	Offered []Job `json:"offered"`
	// Unserved lists the task queues that have an offered job and no worker.
	Unserved []string `json:"-"`
}

// Worker is a process that takes jobs from a task queue.
type Worker struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
	// Jobs is filled in only within a Roster.
	Jobs []Job `json:"jobs"`
}

// Job is a job that Temporal holds.
type Job struct {
	Project string `json:"project"`
	// Ticket is empty for a project's chores.
	Ticket string `json:"id"`
	// Step is empty until the first one begins.
	Step decide.Step `json:"action,omitempty"`
	// Since is when a worker took the job, and Worker is its name. Both are zero while the job waits for one.
	Since  time.Time `json:"since,omitzero"`
	Worker string    `json:"-"`
}

// Queues lists the task queues of some projects, in order and each once.
func Queues(projects []*scanner.Project) []string {
	var queues []string
	for _, project := range projects {
		queues = append(queues, queueOf(project))
	}
	slices.Sort(queues)
	return slices.Compact(queues)
}

func queueOf(project *scanner.Project) string { return project.Project.Config.TaskQueue }

// ReadRoster asks Temporal about the workers and jobs of some projects. A failure is given as the roster's Error.
func ReadRoster(ctx context.Context, settings config.Fleet, projects []*scanner.Project) *Roster {
	var (
		workers []Worker
		jobs    []Job
	)
	client, err := Open(settings)
	if err == nil {
		defer client.Close()
		workers, err = client.Workers(ctx, Queues(projects))
	}
	if err == nil {
		jobs, err = client.jobs(ctx)
	}
	roster := newRoster(projects, workers, jobs)
	if err != nil {
		roster.Error = err.Error()
	}
	return roster
}

// newRoster gives each worker its jobs. It leaves out the jobs of other projects, which may share the namespace.
func newRoster(projects []*scanner.Project, polling []Worker, jobs []Job) *Roster {
	// The lists are never nil, so that their JSON is never null.
	roster := &Roster{Workers: []Worker{}, Offered: []Job{}}
	findOrAdd := func(name, queue string) *Worker {
		at := slices.IndexFunc(roster.Workers, func(w Worker) bool { return w.Name == name && w.Queue == queue })
		if at < 0 {
			at = len(roster.Workers)
			roster.Workers = append(roster.Workers, Worker{Name: name, Queue: queue, Jobs: []Job{}})
		}
		return &roster.Workers[at]
	}
	for _, worker := range polling {
		findOrAdd(worker.Name, worker.Queue)
	}
	slices.SortFunc(jobs, func(a, b Job) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), markers.CompareIDs(a.Ticket, b.Ticket))
	})
	for _, job := range jobs {
		switch project := scanner.Named(projects, job.Project); {
		case project == nil:
		case job.Worker == "":
			roster.Offered = append(roster.Offered, job)
		default:
			// A worker that is draining no longer polls, so its job may be the only sign of it.
			worker := findOrAdd(job.Worker, queueOf(project))
			worker.Jobs = append(worker.Jobs, job)
		}
	}
	slices.SortFunc(roster.Workers, func(a, b Worker) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Name, b.Name)) })
	for _, job := range roster.Offered {
		queue := queueOf(scanner.Named(projects, job.Project))
		served := slices.ContainsFunc(roster.Workers, func(w Worker) bool { return w.Queue == queue })
		if !served && !slices.Contains(roster.Unserved, queue) {
			roster.Unserved = append(roster.Unserved, queue)
		}
	}
	return roster
}

// Workers lists those that poll some queues. One that was killed stays listed for up to absentAfter.
func (c *Client) Workers(ctx context.Context, queues []string) ([]Worker, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var workers []Worker
	for _, queue := range queues {
		// The SDK's own method would retry, where the bare service fails at once and gives the cause.
		found, err := c.temporal.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace: c.settings.Namespace,
			TaskQueue: &taskqueue.TaskQueue{Name: queue},
			// A busy worker polls for no activities, but still for workflows.
			TaskQueueType: enums.TASK_QUEUE_TYPE_WORKFLOW,
		})
		if err != nil {
			return nil, c.unreachable(err)
		}
		for _, poller := range found.GetPollers() {
			if time.Since(poller.GetLastAccessTime().AsTime()) < absentAfter {
				workers = append(workers, Worker{Name: poller.GetIdentity(), Queue: queue})
			}
		}
	}
	return workers, nil
}

// jobs lists those that wait or run. It may lack one that has only just been started.
func (c *Client) jobs(ctx context.Context) ([]Job, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*callTimeout)
	defer cancel()
	open, err := c.openWorkflows(ctx)
	if err != nil {
		return nil, c.unreachable(err)
	}
	states := make([]jobState, len(open))
	var group errgroup.Group
	group.SetLimit(historyReaders)
	for i, info := range open {
		execution := info.GetExecution()
		group.Go(func() (err error) {
			states[i], err = c.readHistory(ctx, parseWorkflowID(execution.GetWorkflowId()), execution.GetRunId(), nil)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, c.unreachable(err)
	}
	var jobs []Job
	for _, state := range states {
		if !state.over {
			jobs = append(jobs, state.job)
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Project+"/"+a.Ticket, b.Project+"/"+b.Ticket) })
	return jobs, nil
}

func (c *Client) openWorkflows(ctx context.Context) ([]*workflow.WorkflowExecutionInfo, error) {
	var open []*workflow.WorkflowExecutionInfo
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: "WorkflowType = '" + workflowName + "' AND ExecutionStatus = 'Running'",
	}
	for {
		page, err := c.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		open = append(open, page.GetExecutions()...)
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return open, nil
		}
	}
}
