package scanner

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"threadsmith/internal/lease"
	"threadsmith/internal/silence"
	"threadsmith/scanner/index"
	"threadsmith/stages/decide"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

// sweepEvery is how often a process that keeps running removes old files.
const sweepEvery = 10 * time.Minute

// Project is one project as the scanner sees it. It is the job.Index of its tickets, and is safe for concurrent use.
type Project struct {
	Project *project.Project
	Index   *index.Index
	Queue   *Queue
	// NextPoll, if set, says when the services' quotas allow another scan.
	NextPoll func() time.Time
	// Others opens another project of the config. It must return the same Project each time, which holds what Project.Other does.
	Others func(name string) (*Project, error)

	// parents holds the scanned projects that list this one as related.
	parents atomic.Pointer[[]*Project]
	monitor *monitor
	// hasQueue says that the last dispatch left some of its jobs without a slot.
	hasQueue atomic.Bool
	backlog  backlog
	// touches counts the times that the index has found a ticket worth reading again.
	touches atomic.Int64

	sweptMu sync.Mutex
	swept   time.Time
}

var _ job.Index = (*Project)(nil)

// NewProject returns a project that knows no tickets until its first Sync.
func NewProject(project *project.Project) *Project {
	p := &Project{Project: project, Queue: newQueue(), monitor: newMonitor(filepath.Join(project.Dir, "health.json"), project.Secrets)}
	p.Index = index.New(project, observer{queue: p.Queue, monitor: p.monitor, touches: &p.touches})
	return p
}

// Named returns the project of a name, or nil.
func Named(projects []*Project, name string) *Project {
	if at := slices.IndexFunc(projects, func(p *Project) bool { return p.Name() == name }); at >= 0 {
		return projects[at]
	}
	return nil
}

// Name is the project's name in the config.
func (p *Project) Name() string { return p.Project.Config.Name }

// Sync implements job.Index. It brings the index up to date, and counts the result towards the project's health.
func (p *Project) Sync(ctx context.Context) error {
	if p.Project.Ledger.HasElsewhere() {
		return p.Project.SyncSpending(ctx, p.syncIndex)
	}
	return p.syncIndex(ctx)
}

// SyncSpending implements job.Index. An agent waits for it, and the threads hold all the costs, so it leaves the host's feed unread.
func (p *Project) SyncSpending(ctx context.Context) error {
	defer p.backlog.outdated.Store(true)
	return p.Project.SyncSpending(ctx, p.Index.SyncThreads)
}

func (p *Project) syncIndex(ctx context.Context) error {
	began := time.Now()
	p.monitor.noteStateFolder(checkStateFolder(p.Project.Dir))
	gaveUp := func(err error) { p.monitor.noteSilence(subject{activity: reading}, err) }
	err := p.Index.Sync(silence.Listen(ctx, silence.Listener{GaveUp: gaveUp}))
	p.monitor.noteSync(began, time.Now(), err)
	p.backlog.outdated.Store(true)
	return err
}

// reread reads what webhooks have named and what finished work has affected, which after most turns is nothing.
func (p *Project) reread(ctx context.Context) error {
	before := p.touches.Load()
	err := p.Index.Reread(ctx)
	if p.touches.Load() != before {
		p.backlog.outdated.Store(true)
	}
	return err
}

// Record implements job.Index.
func (p *Project) Record(facts ticket.Facts) { p.Index.Record(facts) }

// Tickets implements job.Index.
func (p *Project) Tickets() []*ticket.Facts { return p.Index.Tickets() }

// Outlook implements job.Index.
func (p *Project) Outlook() decide.Outlook {
	linked := func() ([]*ticket.Facts, map[string]string) { return p.Index.Linked(p.Project.Ledger.Accounts()), nil }
	return p.viewOf(linked).outlook
}

// Finish notes how a turn ended, which decides when its ticket is tried again.
// It returns the turn to report, which lacks an error that needs nobody's attention.
func (p *Project) Finish(turn Turn) Turn {
	if held, ok := errors.AsType[*lease.HeldError](turn.Err); ok {
		p.Project.Log.Info("another threadsmith process is working on it", "ticket", turn.Ticket, "holder", held.Holder.Name)
	}
	p.monitor.noteTurn(turn, time.Now())
	turn.Err = p.Queue.finish(turn, time.Now())
	p.Index.TouchDependents()
	if turn.Outcome.Gone {
		p.Index.Forget(turn.Ticket)
	}
	return turn
}

// Holders asks the host who is working on which ticket. From then on, the project's locks count that work too.
func (p *Project) Holders(ctx context.Context) (map[string]lease.Holder, error) {
	all, err := lease.Holders(ctx, p.Project.Mirror)
	holders := map[string]lease.Holder{}
	for _, holder := range all {
		if !ticket.IsLockLease(holder.Ticket) {
			holders[holder.Ticket] = holder
			p.Queue.noteLease(holder.Ticket, time.Now().Before(holder.Expires))
		}
	}
	return holders, err
}

// Scans says how reading the project's feeds has gone.
func (p *Project) Scans() Scans { return p.monitor.scansSoFar() }

// SweepIfDue removes what old jobs left behind, unless that was done lately.
func (p *Project) SweepIfDue(ctx context.Context) {
	p.sweptMu.Lock()
	due := time.Since(p.swept) > sweepEvery
	if due {
		p.swept = time.Now()
	}
	p.sweptMu.Unlock()
	if due {
		p.sweep(ctx)
	}
}

func (p *Project) sweep(ctx context.Context) {
	if err := p.Project.Sweep(ctx); err != nil && ctx.Err() == nil {
		p.Project.Log.Warn("old files were not removed", "error", err)
	}
}

// observer is the index.Observer that passes what happens to tickets on to a project's queue and health.
type observer struct {
	queue   *Queue
	monitor *monitor
	touches *atomic.Int64
}

func (o observer) Touched(id string) {
	o.touches.Add(1)
	o.queue.update(id, func(r *run) { signal(r.nudges) })
}

func (o observer) Changed(id string) { o.queue.afterChange(id) }

func (o observer) Unreadable(id string, err error) { o.monitor.noteTicketRead(id, err) }

func (o observer) Readable(id string) { o.monitor.noteTicketRead(id, nil) }

func (o observer) Forgotten(id string) {
	o.queue.forget(id)
	o.monitor.noteTicketRead(id, nil)
}
