package scanner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	// sweepEvery is how often a server removes old files.
	sweepEvery = 10 * time.Minute
	// retryAfter is how soon a scan that failed is tried again, however sparse the schedule.
	retryAfter = time.Minute
)

// Chore is other work that a server does for a project, on a schedule of its own.
type Chore struct {
	Project, Schedule string
	Do                func(context.Context) error
}

// Serve scans on each project's schedule and on its webhooks, until it has drained or ctx ends.
func (s *Scanner) Serve(ctx context.Context) error {
	s.open()
	watching, stopWatching := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer s.Save(context.WithoutCancel(ctx))
	defer watchers.Wait()
	defer stopWatching()

	news := &news{changed: make(chan struct{}, 1), turns: make(chan Turn)}
	schedules := cron.New()
	for _, board := range s.Boards {
		// One pending tick stands for any number, so scans never pile up.
		ticks := make(chan struct{}, 1)
		if _, err := schedules.AddFunc(board.Config.Schedule, func() { signal(ticks) }); err != nil {
			return err
		}
		signal(ticks)
		watchers.Go(func() { board.poll(watching, ticks, news) })
		watchers.Go(func() { board.listen(watching, news) })
	}
	for _, chore := range s.Chores {
		job := cron.NewChain(cron.SkipIfStillRunning(cron.DiscardLogger)).Then(cron.FuncJob(func() {
			if err := chore.Do(watching); err != nil {
				news.tell(watching, Turn{Project: chore.Project, Err: err})
			}
		}))
		if _, err := schedules.AddJob(chore.Schedule, job); err != nil {
			return err
		}
	}
	schedules.Start()
	defer func() { stopWatching(); <-schedules.Stop().Done() }()

	draining, ended := s.Draining, ctx.Done()
	for {
		select {
		case <-news.changed:
		case turn := <-news.turns:
			s.OnTurn(turn)
		case finished := <-s.finished:
			s.settle(finished)
		case <-draining:
			draining = nil
		case <-ended:
			ended = nil
		}
		s.dispatch(ctx, s.ready())
		if s.idle() && (s.draining() || ctx.Err() != nil) {
			return nil
		}
	}
}

// ready lists the boards whose last scan succeeded. Budgets and locks need the whole project.
func (s *Scanner) ready() []*Board {
	var ready []*Board
	for _, board := range s.Boards {
		board.mu.Lock()
		if board.scans > 0 && board.failures == 0 {
			ready = append(ready, board)
		}
		board.mu.Unlock()
	}
	return ready
}

// news goes from the boards' watchers to the dispatcher.
type news struct {
	changed chan struct{}
	turns   chan Turn
}

func (n *news) tell(ctx context.Context, turn Turn) {
	if ctx.Err() == nil {
		select {
		case n.turns <- turn:
		case <-ctx.Done():
		}
	}
}

// poll follows the feeds. It tells of each failure once, not at every scan.
func (b *Board) poll(ctx context.Context, ticks chan struct{}, news *news) {
	var (
		swept time.Time
		told  map[string]string
	)
	retry := time.NewTimer(retryAfter)
	for retry.Stop(); ; {
		select {
		case <-ctx.Done():
			return
		case <-retry.C:
		case <-ticks:
		}
		if b.NextPoll != nil && time.Now().Before(b.NextPoll()) {
			continue
		}
		began := time.Now()
		err := b.Sync(ctx)
		b.mu.Lock()
		b.scans, b.scanTook = b.scans+1, time.Since(began)
		b.mu.Unlock()
		b.unbench(time.Now())
		signal(news.changed)

		failures := b.Unread()
		if err != nil {
			failures[""] = err.Error()
			retry.Reset(retryAfter)
		} else if told[""] != "" {
			b.Log.Info("the project can be read again")
		}
		for id, why := range failures {
			if told[id] != why {
				news.tell(ctx, Turn{Project: b.Config.Name, Ticket: id, Err: errors.New(why)})
			}
		}
		told = failures
		b.saveNowAndThen(ctx)
		if time.Since(swept) > sweepEvery {
			swept = time.Now()
			b.sweep(ctx)
		}
	}
}

// listen rereads what is touched between scans.
func (b *Board) listen(ctx context.Context, news *news) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.touched:
		}
		// What fails here is still doubtful, and the next scan says why.
		_ = b.Reread(ctx)
		signal(news.changed)
	}
}
