package scanner

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/fleet"
	"threadsmith/stages"
)

// Work runs the jobs of one of a fleet's queues, until it has drained or ctx ends. It reads a project only when it has a job there.
func (s *Scanner) Work(ctx context.Context, client *fleet.Client, queue string, log *slog.Logger) {
	defer s.Save(context.WithoutCancel(ctx))
	var (
		mu    sync.Mutex
		swept = map[*Board]time.Time{}
	)
	client.Work(ctx, fleet.Shift{Queue: queue, Slots: s.Concurrency, Draining: s.Draining, Log: log, Able: s.able, Do: func(ctx context.Context, job fleet.Job, begin func(string)) fleet.Report {
		turn, board := Turn{Project: job.Project, Ticket: job.Ticket}, Named(s.Boards, job.Project)
		switch {
		case board == nil:
			turn.Err = errors.New("this worker's config has no such project on its queue")
		case job.Ticket == "":
			turn.Err = s.doChores(ctx, job.Project)
		case !isTicketID(board, job.Ticket):
			turn.Err = errors.New("the job names no ticket")
		default:
			turn.Outcome, turn.Err = s.takeTurn(ctx, board, job.Ticket, begin)
		}
		report := reportOf(turn)
		if report.Ending == fleet.Done && s.draining() {
			report.Ending = fleet.Returned
		}
		if board != nil {
			board.finish(&turn)
		}
		mu.Lock()
		s.OnTurn(turn)
		sweep := board != nil && time.Since(swept[board]) > sweepEvery
		if sweep {
			swept[board] = time.Now()
		}
		mu.Unlock()
		if sweep {
			board.sweep(ctx)
		}
		return report
	}})
}

// able reports whether some project's agent can run here.
func (s *Scanner) able() bool {
	return slices.ContainsFunc(s.Boards, func(b *Board) bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return time.Now().After(b.outage.until)
	})
}

// isTicketID guards against whoever else can write to Temporal.
func isTicketID(b *Board, text string) bool {
	id, ok := b.Tracker.TicketID(text)
	return ok && id == text
}

func (s *Scanner) doChores(ctx context.Context, project string) (err error) {
	for _, chore := range s.Chores {
		if chore.Project == project {
			err = errors.Join(err, chore.Do(ctx))
		}
	}
	return err
}

// takeTurn syncs the board before each job, since the daily limit and the locks count the work of other machines.
func (s *Scanner) takeTurn(ctx context.Context, b *Board, id string, begin func(string)) (stages.Outcome, error) {
	// The server may have offered this job before it heard of the outage.
	b.unbench(time.Now())
	b.mu.Lock()
	paused := b.outage
	b.mu.Unlock()
	if paused.reason != "" {
		return stages.Outcome{}, &agent.UnavailableError{Reason: paused.reason, RetryAfter: time.Until(paused.until)}
	}
	defer b.saveNowAndThen(ctx)
	if err := b.Sync(ctx); err != nil {
		return stages.Outcome{}, err
	}
	c, err := b.Read(ctx, id)
	if err != nil {
		return stages.Outcome{Gone: errors.Is(err, stages.ErrGone)}, err
	}
	b.Record(&c.Facts)
	var (
		last    stages.Step
		syncErr error
	)
	outcome, err := b.Advance(ctx, stages.Order{Seen: &c.Facts, Ledger: b, Begin: func(step stages.Step) bool {
		switch {
		case !step.RunsAgent():
			return true
		case s.draining():
			return false
		case step == last:
			return true
		case last != "":
			syncErr = b.Sync(ctx)
			if syncErr != nil || b.Outlook().Spent >= b.Config.Limits.DailyUSD {
				return false
			}
		}
		last = step
		begin(string(step))
		return true
	}})
	return outcome, errors.Join(err, syncErr)
}
