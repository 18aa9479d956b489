package stages

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// watchEvery is how soon a job with no scanner beside it notices a stop.
const watchEvery = 3 * time.Second

// watch returns a context that ends when the job's grounds change.
func (j *job) watch(ctx context.Context) context.Context {
	watched, stop := context.WithCancelCause(ctx)
	looking, unwatch := context.WithCancel(watched)
	j.cleanUp = append(j.cleanUp, func() { stop(nil) })
	var running sync.WaitGroup
	j.unwatch = func() { unwatch(); running.Wait() }
	running.Go(func() {
		ticker := time.NewTicker(watchEvery)
		defer ticker.Stop()
		var reader *Reader
		for {
			select {
			case <-looking.Done():
				return
			case <-ticker.C:
			case <-j.Nudges:
			}
			var err error
			if reader == nil {
				reader, err = j.NewReader(looking)
			}
			if err == nil {
				_, err = j.look(looking, reader)
			}
			if stale, ok := errors.AsType[*staleError](err); ok {
				stop(stale)
			} else if err != nil {
				// A look that failed stops nothing: the one before publishing must succeed.
				reader = nil
			}
		}
	})
	return watched
}

// confirm rereads the ticket, with fresh roles, before the first thing that a job publishes.
// From then on the job runs to its report, since half of one is worse than all.
func (j *job) confirm(ctx context.Context) error {
	if j.confirmed != nil {
		return nil
	}
	j.unwatch()
	reader, err := j.NewReader(ctx)
	if err != nil {
		return err
	}
	now, err := j.look(ctx, reader)
	if err != nil {
		return err
	}
	j.confirmed = now
	return j.lease.Confirm(ctx)
}

// look returns the ticket as it is now, or a *staleError.
func (j *job) look(ctx context.Context, reader *Reader) (now *Case, err error) {
	if step := j.action.Step; j.Pull.IsOpen() && step != Plan && step != Answer {
		pull, err := j.Host.Pull(ctx, j.Pull.ID)
		if err != nil {
			return nil, err
		}
		if pull.State != tracker.PullOpen {
			return nil, &staleError{"the pull request was " + string(pull.State)}
		}
		if step.Writes() && pull.Branch != "" && pull.Head != j.Pull.Head {
			return nil, &staleError{"someone else pushed to the branch"}
		}
	}
	if !j.hasTicket() {
		return j.Case, nil
	}
	now, err = reader.thread(ctx, j.ID)
	if errors.Is(err, ErrGone) {
		return nil, &staleError{"the ticket is gone"}
	} else if err != nil {
		return nil, err
	}
	if why := changedUnder(j.action.Step, &j.Facts, &now.Facts); why != "" {
		return nil, &staleError{why}
	}
	return now, nil
}

// changedUnder says why a job that began on some facts must not go on, or is empty.
func changedUnder(step Step, then, now *Facts) string {
	was, is := &then.State, &now.State
	switch {
	case now.Closed:
		return "the ticket was closed"
	case is.Halted() || is.Phase == markers.PhaseDone:
		return "the ticket is now " + string(is.Name())
	case !slices.Equal(then.Routes, now.Routes):
		return "the ticket was routed elsewhere"
	case step == Answer && len(is.Asks) == 0:
		return "the question is gone"
	case step == Answer:
		return ""
	case is.Phase != was.Phase:
		return "the ticket is now " + string(is.Phase)
	case is.Base != was.Base:
		return "the base changed"
	case is.Plan.Comment != was.Plan.Comment || is.Plan.Text != was.Plan.Text:
		return "the plan changed"
	case is.Pull.Forged.Comment != was.Pull.Forged.Comment:
		return "another pull request was reported"
	case len(needs(*is)) > 0 && !slices.Equal(is.After, was.After):
		return "it now comes after other tickets"
	case (step.Writes() || step == Split) && !sameApproval(was.Approval, is.Approval):
		return "the approval changed"
	}
	return ""
}

func sameApproval(was, is *markers.Approval) bool {
	return was != nil && is != nil && was.Comment == is.Comment &&
		slices.EqualFunc(was.Notes, is.Notes, func(a, b markers.Said) bool { return a.Text == b.Text })
}

// mourn says what did not land, if a job was stopped by the end of its pull request.
func (j *job) mourn(ctx context.Context) error {
	if len(j.unlanded) == 0 {
		return nil
	}
	now, err := j.Project.Read(ctx, j.ID)
	if err != nil || now.Pull == nil || now.Pull.IsOpen() {
		return err
	}
	return j.post(ctx, j.Case, now, markers.Report{
		Marker:   markers.Marker{Kind: markers.Note},
		Gist:     md("The pull request was %s while an agent worked on it, so this did not land:", markdown.Line(string(now.Pull.State))),
		Passages: []markers.Passage{{Text: bulleted(j.unlanded)}},
		Next:     "if it is still wanted, open a new ticket for it.",
	}, Deed{Step: Note})
}
