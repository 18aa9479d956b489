package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/scanner"
	"threadsmith/stages"
	"threadsmith/stages/decide"
	"threadsmith/stages/read"
)

// jobRunner does the work of the jobs that a worker takes. It is safe for concurrent use.
type jobRunner struct {
	scanner *scanner.Scanner
	// reporting keeps the calls of the scanner's OnTurn from overlapping.
	reporting sync.Mutex
}

// canRunAgents reports whether the agent of at least one project can run here.
func (j *jobRunner) canRunAgents() bool {
	return slices.ContainsFunc(j.scanner.Projects, func(p *scanner.Project) bool { return time.Now().After(p.Queue.Outage().Until) })
}

// run does one job, and calls onStep before each step that runs an agent.
func (j *jobRunner) run(ctx context.Context, job jobKey, onStep func(decide.Step)) result {
	turn := scanner.Turn{Project: job.Project, Ticket: job.Ticket}
	project := scanner.Named(j.scanner.Projects, job.Project)
	switch {
	case project == nil:
		turn.Err = errors.New("this worker's config has no such project on its queue")
	case job.Ticket == "":
		turn.Err = j.doChores(ctx, job.Project)
	case !isTicketID(project, job.Ticket):
		turn.Err = errors.New("the job names no ticket")
	default:
		turn.Outcome, turn.Err = j.advance(ctx, project, job.Ticket, onStep)
	}
	r := resultOf(turn)
	if r.Ending == endedDone && j.scanner.IsDraining() {
		// The ticket may have a next step that this worker would not begin.
		r.Ending = endedReturned
	}
	if project == nil {
		j.report(turn)
		return r
	}
	j.report(project.Finish(turn))
	project.SweepIfDue(ctx)
	return r
}

func (j *jobRunner) report(turn scanner.Turn) {
	j.reporting.Lock()
	defer j.reporting.Unlock()
	j.scanner.OnTurn(turn)
}

// isTicketID guards against whoever else can write to Temporal.
func isTicketID(scanned *scanner.Project, text string) bool {
	id, ok := scanned.Project.Tracker.TicketID(text)
	return ok && id == text
}

func (j *jobRunner) doChores(ctx context.Context, project string) error {
	var failures error
	for _, chore := range j.scanner.Chores {
		if chore.Project == project {
			failures = errors.Join(failures, chore.Do(ctx))
		}
	}
	return failures
}

// advance takes a ticket's turn. It syncs the project before each step that runs an agent, because the daily limit
// and the locks count the work of other machines.
func (j *jobRunner) advance(ctx context.Context, scanned *scanner.Project, id string, onStep func(decide.Step)) (stages.Outcome, error) {
	// The server may have offered this job before it heard of this worker's outage.
	scanned.Queue.Release(time.Now())
	if outage := scanned.Queue.Outage(); outage.Reason != "" {
		return stages.Outcome{}, &agent.UnavailableError{Reason: outage.Reason, RetryAfter: time.Until(outage.Until)}
	}
	defer scanned.Index.SaveIfDue(ctx)
	if err := scanned.Sync(ctx); err != nil {
		return stages.Outcome{}, err
	}
	fresh, err := read.Ticket(ctx, scanned.Project, id)
	if err != nil {
		return stages.Outcome{Gone: errors.Is(err, read.ErrGone)}, err
	}
	scanned.Record(fresh.Facts)
	var (
		lastStep decide.Step
		syncErr  error
	)
	begin := func(step decide.Step) bool {
		switch {
		case !step.RunsAgent():
			return true
		case j.scanner.IsDraining():
			return false
		case step == lastStep:
			return true
		case lastStep != "":
			syncErr = scanned.Sync(ctx)
			if syncErr != nil || scanned.Outlook().Spent >= scanned.Project.Config.Limits.DailyUSD {
				return false
			}
		}
		lastStep = step
		onStep(step)
		return true
	}
	onPost := func(posted stages.Posted) { j.scanner.TellPosted(scanned.Name(), id, posted) }
	outcome, err := stages.Advance(ctx, scanned.Project, stages.Order{Seen: &fresh.Facts, Index: scanned, Begin: begin, OnPost: onPost})
	return outcome, errors.Join(err, syncErr)
}
