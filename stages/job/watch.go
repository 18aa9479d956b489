package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/silence"
	"threadsmith/stages/decide"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
)

const (
	// WatchEvery is how soon a job with no scanner beside it notices a stop.
	WatchEvery = 3 * time.Second
	// longestBlind is how long a job goes on while it cannot see whether it has been stopped.
	longestBlind = 2 * time.Minute
)

var errBlind = errors.New("it was stopped, since its ticket could not be read for too long")

// Watch looks again and again at what a job rests on.
type Watch struct {
	watched     context.Context
	stopLooking context.CancelFunc
	looking     sync.WaitGroup
}

// StartWatch returns a context that ends when look gives a *setback.StaleError.
// It also ends when no look has succeeded for two minutes, or for limits.lease if that is shorter.
func StartWatch(
	ctx context.Context, limits config.Limits, nudges <-chan struct{}, look func(context.Context) error,
) (context.Context, *Watch) {
	watched, interrupt := context.WithCancelCause(ctx)
	looking, stopLooking := context.WithCancel(silence.InBackground(watched))
	w := &Watch{watched: watched, stopLooking: stopLooking}
	w.looking.Go(func() {
		ticker := time.NewTicker(WatchEvery)
		defer ticker.Stop()
		patience := max(min(longestBlind, limits.Lease), 5*WatchEvery)
		blind := time.AfterFunc(patience, func() { interrupt(errBlind) })
		defer blind.Stop()
		for {
			select {
			case <-looking.Done():
				return
			case <-ticker.C:
			case <-nudges:
			}
			err := look(looking)
			if stale, ok := errors.AsType[*setback.StaleError](err); ok {
				interrupt(stale)
			} else if err == nil {
				blind.Reset(patience)
			}
		}
	})
	return watched, w
}

// Stop ends the looking, and leaves the job's context as it is. It may be called twice.
func (w *Watch) Stop() {
	w.stopLooking()
	w.looking.Wait()
}

// Explain replaces the error of a job that was interrupted with the reason.
func (w *Watch) Explain(err error) error {
	if cause := context.Cause(w.watched); err != nil && cause != nil {
		return cause
	}
	return err
}

// repeatedLook keeps its Reader from one look to the next, so that roles are not asked for again.
func (j *Job) repeatedLook() func(context.Context) error {
	var reader *read.Reader
	return func(ctx context.Context) (err error) {
		if reader == nil {
			reader, err = read.WithRecentRoles(ctx, j.Project)
			if err != nil {
				return err
			}
		}
		_, err = j.look(ctx, reader, false)
		if err != nil {
			// A Reader remembers its errors.
			reader = nil
		}
		return err
	}
}

// Confirm reads the ticket again, with fresh roles, and returns it. It comes before the first thing that a job
// publishes. From then on the job runs to its report, since half of a publication is worse than all of it.
func (j *Job) Confirm(ctx context.Context) (*ticket.Whole, error) {
	if j.confirmed != nil {
		return j.confirmed, nil
	}
	if j.watch != nil {
		j.watch.Stop()
	}
	reader, err := read.New(ctx, j.Project)
	if err != nil {
		return nil, err
	}
	now, err := j.look(ctx, reader, true)
	if err != nil {
		return nil, err
	}
	j.confirmed = now
	return now, j.Lease.Confirm(ctx)
}

// ConfirmAllHeard is Confirm for new commits. They wait until an agent has read all that approvers have said while they were made.
func (j *Job) ConfirmAllHeard(ctx context.Context) error {
	now, err := j.Confirm(ctx)
	if err != nil {
		return err
	}
	known := lists.Map(j.Ticket.AllRequests(), ticket.Request.ID)
	for _, request := range now.AllRequests() {
		if request.ByApprover && !slices.Contains(known, request.ID()) {
			return setback.Stale(request.Newest().Author.Login + " has said something that no agent has read")
		}
	}
	return nil
}

// look returns the ticket as it is now, or a *setback.StaleError if the job must not go on.
func (j *Job) look(ctx context.Context, reader *read.Reader, isLast bool) (*ticket.Whole, error) {
	step := j.Action.Step
	now, err := reader.Thread(ctx, j.Ticket.ID)
	if errors.Is(err, read.ErrGone) {
		return nil, setback.Stale("the ticket is gone")
	}
	if err != nil {
		return nil, err
	}
	if j.OnLook != nil {
		j.OnLook(now)
	}
	if err := setback.Stale(decide.TicketInterrupts(step, j.Ticket, now)); err != nil {
		return nil, err
	}
	if isLast && step.Info().OpensPull && j.Ticket.Pull.IsClosedUnmerged() {
		return now, j.lookAtClosedPull(ctx, reader, now.Facts)
	}
	if !j.Ticket.Pull.IsOpen() || step.Info().ReadsDiscussion {
		return now, nil
	}
	onPull := *now
	return &onPull, j.lookAtPull(ctx, reader, &onPull, isLast)
}

// lookAtPull adds the pull request to a reading of the ticket. To save requests, only the last look, and one that finds
// the pull request changed, reads what was said on it.
func (j *Job) lookAtPull(ctx context.Context, reader *read.Reader, now *ticket.Whole, isLast bool) error {
	found, err := j.Project.Host.Pull(ctx, j.Ticket.Pull.ID)
	if err != nil {
		return err
	}
	now.Pull = ticket.NewPull(found)
	hasChanged := found.Updated.IsZero() || !found.Updated.Equal(cmp.Or(j.pullUpdated, j.Ticket.Pull.Updated))
	if now.Pull.IsOpen() && (isLast || hasChanged) {
		now.Said, err = reader.SaidOnPull(ctx, &now.Facts)
		if err != nil {
			return err
		}
		j.pullUpdated = found.Updated
	}
	// The ticket is judged again, now with the threads that were resolved.
	step := j.Action.Step
	return setback.Stale(cmp.Or(decide.PullInterrupts(step, j.Ticket.Pull, now.Pull), decide.TicketInterrupts(step, j.Ticket, now)))
}

// lookAtClosedPull is the last chance for what was said there, since nobody reads it once another is open.
func (j *Job) lookAtClosedPull(ctx context.Context, reader *read.Reader, now ticket.Facts) error {
	now.Pull = new(*j.Ticket.Pull)
	if _, err := reader.SaidOnPull(ctx, &now); err != nil || len(now.Pull.Decisions) == 0 {
		return err
	}
	return setback.Stale(now.Pull.Decisions[0].Author + " has said something on the closed pull request")
}

// LookAtPull returns a *setback.StaleError if a pull request has changed so that a step on it must not go on.
func LookAtPull(ctx context.Context, p *project.Project, step decide.Step, then *ticket.Pull) error {
	now, err := p.Host.Pull(ctx, then.ID)
	if err != nil {
		return err
	}
	return setback.Stale(decide.PullInterrupts(step, then, ticket.NewPull(now)))
}
