package fleet

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"threadsmith/scanner"
	"threadsmith/stages"
	"threadsmith/stages/decide"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
)

// longestSilence bounds how long a dead worker goes unnoticed.
const longestSilence = 30 * time.Second

// Dispatcher is the scanner.Remote that hands turns to a fleet's workers.
//
// The queue stays in the scanner, where urgency, fairness, locks and budgets are known. Temporal is offered one job at
// a time on each task queue, and the next one once a worker has taken that.
type Dispatcher struct {
	client  *Client
	scanner *scanner.Scanner
	// joined ends when this process stops following its jobs. They go on, for the next server to adopt.
	joined  context.Context
	leave   context.CancelFunc
	watcher sync.WaitGroup

	mu sync.Mutex
	// ready is set while Temporal answers. If it has failed to, failure says why.
	ready   bool
	failure string
	workers []Worker
	// orphans holds the jobs that were found in Temporal, until the next dispatch adopts them.
	orphans []Job
	// following holds the jobs whose ends this process is waiting for.
	following map[jobKey]Job
	// unableUntil says, by name, until when some workers can run no agent.
	unableUntil map[string]time.Time
}

var _ scanner.Remote = (*Dispatcher)(nil)

// Join has a scanner hand its jobs and chores to the fleet. Call it before the scanner's Serve, and Leave after that.
func (c *Client) Join(ctx context.Context, s *scanner.Scanner, log *slog.Logger) *Dispatcher {
	d := &Dispatcher{client: c, scanner: s, following: map[jobKey]Job{}, unableUntil: map[string]time.Time{}}
	d.joined, d.leave = untilDraining(ctx, s.Draining)
	s.UseRemote(d)
	for i, chore := range s.Chores {
		project := scanner.Named(s.Projects, chore.Project)
		s.Chores[i].Do = func(ctx context.Context) error { return d.runChores(ctx, project) }
	}
	d.watcher.Go(func() { d.watchWorkers(log) })
	return d
}

// Leave stops following the fleet. Its jobs go on.
func (d *Dispatcher) Leave() {
	d.leave()
	d.watcher.Wait()
}

// Roster is the fleet as this server last saw it.
func (d *Dispatcher) Roster() *Roster {
	d.mu.Lock()
	defer d.mu.Unlock()
	roster := newRoster(d.scanner.Projects, d.workers, slices.Collect(maps.Values(d.following)))
	roster.Error = d.failure
	return roster
}

// watchWorkers keeps the list of workers fresh, and warns once of each queue whose jobs have nobody to run them.
func (d *Dispatcher) watchWorkers(log *slog.Logger) {
	var warnedOf []string
	watch(d.joined, log, func() error {
		if err := d.refresh(d.joined); err != nil {
			d.markDown(err)
			return err
		}
		unserved := d.Roster().Unserved
		for _, queue := range unserved {
			if !slices.Contains(warnedOf, queue) {
				log.Warn("jobs wait for a worker; start one with: threadsmith worker --queue " + queue)
			}
		}
		warnedOf = unserved
		return nil
	})
}

// refresh asks who the workers are. At the start and after an outage, it also asks for the jobs that are under way.
func (d *Dispatcher) refresh(ctx context.Context) error {
	workers, err := d.client.Workers(ctx, Queues(d.scanner.Projects))
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.workers = workers
	ready := d.ready
	d.mu.Unlock()
	if ready {
		return nil
	}
	orphans, err := d.client.jobs(ctx)
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.ready = true
	d.failure = ""
	d.orphans = orphans
	d.mu.Unlock()
	d.scanner.Wake()
	return nil
}

func (d *Dispatcher) markDown(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ready = false
	d.failure = err.Error()
	d.workers = nil
}

// Admits implements scanner.Dispatcher.
func (d *Dispatcher) Admits(project *scanner.Project, underWay []*scanner.Task) bool {
	for _, task := range slices.Backward(underWay) {
		if !task.Taken.Load() && queueOf(task.Project) == queueOf(project) {
			return false
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.ready && len(d.orphans) == 0
}

// Adopt implements scanner.Remote. It returns the jobs that an earlier server, or this one before an outage, left in Temporal.
func (d *Dispatcher) Adopt() []*scanner.Task {
	d.mu.Lock()
	defer d.mu.Unlock()
	var tasks []*scanner.Task
	for _, job := range d.orphans {
		project := scanner.Named(d.scanner.Projects, job.Project)
		if project == nil || job.Ticket == "" {
			continue
		}
		task := &scanner.Task{Project: project, Facts: &ticket.Facts{ID: job.Ticket}}
		task.Taken.Store(job.Worker != "")
		tasks = append(tasks, task)
	}
	d.orphans = nil
	return tasks
}

// Reconsider implements scanner.Remote. It recalls each offer that is no longer due, or stands in the way of an urgent ticket.
func (d *Dispatcher) Reconsider(underWay []*scanner.Task, waiting map[*scanner.Project][]scanner.Candidate) {
	hasUrgent := map[string]bool{}
	for project, candidates := range waiting {
		if len(candidates) > 0 && candidates[0].Urgent() {
			hasUrgent[queueOf(project)] = true
		}
	}
	for _, task := range underWay {
		if _, scanned := waiting[task.Project]; !scanned || task.Taken.Load() {
			continue
		}
		row, known := task.Project.Find(task.Facts.ID)
		due := known && row.Next.Step.RunsAgent()
		if !due || hasUrgent[queueOf(task.Project)] && !row.Facts.State.Urgent {
			task.Recall()
		}
	}
}

// Run implements scanner.Dispatcher. It also returns when the server drains, since the job does not need this process.
func (d *Dispatcher) Run(_ context.Context, task *scanner.Task) (stages.Outcome, error) {
	ctx := d.joined
	scanned := task.Project
	// An offer is not running until a worker takes it.
	task.Show("", time.Time{})
	r, worker, err := d.offerAndWait(ctx, scanned, task.Facts.ID, task.Recalls(), func(job Job) {
		task.Show(job.Step, job.Since)
		if wasTaken := task.Taken.Swap(true); !wasTaken {
			d.scanner.Wake()
		}
	})
	if r.Ending == endedOutage {
		d.markUnable(worker, r.Wait)
		// A project pauses only when its queue is left with no worker that can run an agent.
		if d.hasAbleWorker(scanned) {
			scanned.Project.Log.Warn("a worker can run no agent, and others take its jobs; its log says why", "worker", worker)
			r.Ending = endedReturned
			r.Circled = true
		}
	}
	outcome, failure := r.outcome(worker)
	for _, posted := range outcome.Did {
		d.scanner.TellPosted(scanned.Name(), task.Facts.ID, posted)
	}
	neverTaken := worker == "" && failure == nil
	if err != nil || neverTaken {
		return outcome, err
	}

	// Until the feed tells what the worker did, the ticket would look as due as before, so it is read now.
	fresh, err := read.Ticket(ctx, scanned.Project, task.Facts.ID)
	if err != nil {
		if failure != nil || ctx.Err() != nil {
			return outcome, failure
		}
		outcome.Gone = errors.Is(err, read.ErrGone)
		return outcome, err
	}
	scanned.Record(fresh.Facts)
	// A worker that found nothing to do in a ticket that is due here knows more than this server, or has another
	// config. Offering the job again at once would spin, so it waits for the next scan.
	didNothing := r.Ending == endedDone && len(r.Did) == 0 && fresh.State.Turn == task.Facts.State.Turn
	if didNothing && decide.Next(&fresh.Facts, scanned.Project.Policy(), scanned.Outlook()).Step.RunsAgent() {
		outcome.Circled = true
	}
	return outcome, failure
}

func (d *Dispatcher) runChores(ctx context.Context, project *scanner.Project) error {
	r, worker, err := d.offerAndWait(ctx, project, "", nil, func(Job) {})
	if err != nil {
		return err
	}
	_, err = r.outcome(worker)
	return err
}

// offerAndWait runs a job, and returns the name of the worker that took it, if one did.
// If Temporal is down or ctx ends, that is no fault of the ticket's, so the job only counts as returned.
func (d *Dispatcher) offerAndWait(
	ctx context.Context, project *scanner.Project, ticket string, recalls <-chan struct{}, onProgress func(Job),
) (r result, worker string, err error) {
	key := jobKey{Project: project.Name(), Ticket: ticket}
	d.follow(key, Job{Project: key.Project, Ticket: key.Ticket})
	defer d.unfollow(key)
	r, err = d.client.run(ctx, offer{
		job:              key,
		queue:            queueOf(project),
		heartbeatTimeout: min(project.Project.Config.Limits.Lease, longestSilence),
		recalls:          recalls,
		onProgress: func(job Job) {
			worker = job.Worker
			d.follow(key, job)
			onProgress(job)
		},
	})
	if err != nil && (ctx.Err() != nil || d.checkDown(ctx, project)) {
		return result{Ending: endedReturned}, worker, nil
	}
	return r, worker, err
}

func (d *Dispatcher) follow(key jobKey, job Job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.following[key] = job
}

func (d *Dispatcher) unfollow(key jobKey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.following, key)
}

// checkDown makes a second call, to tell an outage of Temporal from the failure of one call. It notes an outage.
func (d *Dispatcher) checkDown(ctx context.Context, project *scanner.Project) bool {
	_, err := d.client.Workers(ctx, []string{queueOf(project)})
	if err != nil {
		d.markDown(err)
	}
	return err != nil
}

// markUnable notes that a worker can run no agent for a while, and forgets the notes whose time is up.
func (d *Dispatcher) markUnable(worker string, wait time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(d.unableUntil, func(_ string, until time.Time) bool { return now.After(until) })
	d.unableUntil[worker] = now.Add(wait)
}

func (d *Dispatcher) hasAbleWorker(project *scanner.Project) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	isAble := func(worker string) bool { return d.unableUntil[worker].IsZero() }
	// A worker that is busy may be missing from the list of those that poll.
	for _, job := range d.following {
		if job.Project == project.Name() && job.Worker != "" && isAble(job.Worker) {
			return true
		}
	}
	return slices.ContainsFunc(d.workers, func(w Worker) bool { return w.Queue == queueOf(project) && isAble(w.Name) })
}
