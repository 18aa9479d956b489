package job

import (
	"context"
	"errors"
	"sync"
	"time"

	"threadsmith/stages/decide"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
)

// WatchEvery is how soon a job with no scanner beside it notices a stop.
const WatchEvery = 3 * time.Second

// Watch looks again and again at what a job rests on.
type Watch struct {
	watched     context.Context
	stopLooking context.CancelFunc
	looking     sync.WaitGroup
}

// StartWatch returns a context that ends when look gives a *setback.StaleError.
// Any other error stops nothing, since the look before publishing must succeed.
func StartWatch(ctx context.Context, nudges <-chan struct{}, look func(context.Context) error) (context.Context, *Watch) {
	watched, interrupt := context.WithCancelCause(ctx)
	looking, stopLooking := context.WithCancel(watched)
	w := &Watch{watched: watched, stopLooking: stopLooking}
	w.looking.Go(func() {
		ticker := time.NewTicker(WatchEvery)
		defer ticker.Stop()
		for {
			select {
			case <-looking.Done():
				return
			case <-ticker.C:
			case <-nudges:
			}
			if stale, ok := errors.AsType[*setback.StaleError](look(looking)); ok {
				interrupt(stale)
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
			reader, err = read.New(ctx, j.Project)
			if err != nil {
				return err
			}
		}
		_, err = j.look(ctx, reader)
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
	j.confirmed, err = j.look(ctx, reader)
	if err != nil {
		return nil, err
	}
	return j.confirmed, j.Lease.Confirm(ctx)
}

// look returns the ticket as it is now, or a *setback.StaleError if the job must not go on.
func (j *Job) look(ctx context.Context, reader *read.Reader) (*ticket.Whole, error) {
	step := j.Action.Step
	if j.Ticket.Pull.IsOpen() && !step.Info().ReadsDiscussion {
		if err := LookAtPull(ctx, j.Project, step, j.Ticket.Pull); err != nil {
			return nil, err
		}
	}
	now, err := reader.Thread(ctx, j.Ticket.ID)
	if errors.Is(err, read.ErrGone) {
		return nil, setback.Stale("the ticket is gone")
	}
	if err != nil {
		return nil, err
	}
	if err := setback.Stale(decide.TicketInterrupts(step, j.Ticket, now)); err != nil {
		return nil, err
	}
	return now, nil
}

// LookAtPull returns a *setback.StaleError if a pull request has changed so that a step on it must not go on.
func LookAtPull(ctx context.Context, p *project.Project, step decide.Step, then *ticket.Pull) error {
	now, err := p.Host.Pull(ctx, then.ID)
	if err != nil {
		return err
	}
	return setback.Stale(decide.PullInterrupts(step, then, ticket.NewPull(now)))
}
