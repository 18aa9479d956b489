package scanner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"threadsmith/config"
	"threadsmith/markers"
	"threadsmith/stages/ticket"

	"github.com/robfig/cron/v3"
)

const (
	// retryAfter is how soon a scan that failed is tried again, however sparse the schedule.
	retryAfter = time.Minute
	// A person who has just been asked something often answers at once. So for eagerFor after that, scans come every eagerEvery.
	eagerFor   = 5 * time.Minute
	eagerEvery = time.Second
)

// Serve scans on each project's schedule and on its webhooks, until it has drained or ctx ends.
//
// Each project is read in goroutines of its own, so that a slow service delays no other. This goroutine alone
// dispatches and calls OnTurn.
func (s *Scanner) Serve(ctx context.Context) error {
	s.prepare()
	watching, stopWatching := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer s.Save(context.WithoutCancel(ctx))
	defer watchers.Wait()
	defer stopWatching()

	failures := make(chan Turn)
	report := func(failure Turn) {
		// Whatever fails while the server is stopping fails for that reason.
		if watching.Err() != nil {
			return
		}
		select {
		case failures <- failure:
		case <-watching.Done():
		}
	}
	schedules := cron.New()
	for _, project := range s.Projects {
		// One pending tick stands for any number, so scans never pile up.
		ticks := make(chan struct{}, 1)
		if _, err := schedules.AddFunc(project.Project.Config.Schedule, func() { signal(ticks) }); err != nil {
			return err
		}
		signal(ticks)
		watchers.Go(func() { s.scanOnTicks(watching, project, ticks, report) })
		watchers.Go(func() { s.rereadOnRequest(watching, project) })
	}
	for _, chore := range s.Chores {
		job := cron.NewChain(cron.SkipIfStillRunning(cron.DiscardLogger)).Then(cron.FuncJob(func() {
			if err := chore.Do(watching); err != nil {
				report(Turn{Project: chore.Project, Err: err})
			}
		}))
		if _, err := schedules.AddJob(chore.Schedule, job); err != nil {
			return err
		}
	}
	schedules.Start()
	defer func() {
		stopWatching()
		<-schedules.Stop().Done()
	}()
	s.dispatchUntilStopped(ctx, failures)
	return nil
}

// dispatchUntilStopped dispatches after every event. Once it is told to stop, it still waits for the running tasks.
func (s *Scanner) dispatchUntilStopped(ctx context.Context, failures <-chan Turn) {
	// A closed channel is always ready, so each of these is set to nil once it has been heard.
	draining := s.Draining
	ended := ctx.Done()
	for {
		select {
		case <-s.wakeups:
		case <-s.waiting.lookAgain():
		case failure := <-failures:
			s.OnTurn(failure)
		case finished := <-s.finished:
			s.finish(finished)
		case <-draining:
			draining = nil
		case <-ended:
			ended = nil
		}
		catchUp(s.Projects)
		s.dispatch(ctx, s.readyProjects())
		if s.isIdle() && (s.IsDraining() || ctx.Err() != nil) {
			return
		}
	}
}

// readyProjects lists those whose last scan succeeded, because budgets and locks depend on all of a project's tickets.
func (s *Scanner) readyProjects() []*Project {
	var ready []*Project
	for _, project := range s.Projects {
		if scans := project.Scans(); scans.Count > 0 && scans.Failures == 0 {
			ready = append(ready, project)
		}
	}
	return ready
}

// scanOnTicks follows a project's feeds. It reports each failure once, not at every scan.
func (s *Scanner) scanOnTicks(ctx context.Context, project *Project, ticks <-chan struct{}, report func(Turn)) {
	// wholeProject takes the place of a ticket's id for a failure to read the feeds.
	const wholeProject = ""
	var reported map[string]string
	early := time.NewTimer(retryAfter)
	early.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-early.C:
		case <-ticks:
		}
		if project.NextPoll != nil && time.Now().Before(project.NextPoll()) {
			continue
		}
		began := time.Now()
		err := s.sync(ctx, project)
		project.monitor.countScan(time.Since(began))
		project.Queue.Release(time.Now())
		project.backlog.outdated.Store(true)
		s.Wake()

		failures := project.Index.Unread()
		if err != nil {
			failures[wholeProject] = err.Error()
			early.Reset(retryAfter)
		} else if reported[wholeProject] != "" {
			project.Project.Log.Info("the project can be read again")
		}
		for id, why := range failures {
			if reported[id] != why {
				report(Turn{Project: project.Name(), Ticket: id, Err: errors.New(why)})
			}
		}
		reported = failures
		if err == nil {
			project.recheck(ctx)
		}
		if err == nil && expectsAnswer(&project.Project.Config, project.Tickets(), time.Now()) {
			// A slow service gets as long a pause as the scan took.
			took := time.Since(began)
			early.Reset(max(eagerEvery-took, took))
		}
		project.Index.SaveIfDue(ctx)
		project.SweepIfDue(ctx)
		if s.OnStarted != nil {
			s.started.Do(s.OnStarted)
		}
	}
}

// expectsAnswer reports whether a ticket has lately asked something of a person. It is false where webhooks would tell of
// the answer, and where the config has chosen a schedule.
func expectsAnswer(settings *config.Project, tickets []*ticket.Facts, now time.Time) bool {
	if settings.Schedule != config.DefaultSchedule || settings.WebhookSecret() != "" {
		return false
	}
	return slices.ContainsFunc(tickets, func(f *ticket.Facts) bool {
		var asked time.Time
		switch f.State.Name() {
		case markers.PhasePlanned:
			asked = f.State.Plan.At
		case markers.PhaseAsking:
			asked = f.State.Question.At
		case markers.PhaseBlocked:
			asked = f.State.Setback.At
		}
		return !f.Closed && now.Sub(asked).Abs() < eagerFor
	})
}

// rereadOnRequest reads what webhooks and finished work touch between two scans.
func (s *Scanner) rereadOnRequest(ctx context.Context, project *Project) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-project.Index.RereadWanted():
		}
		// What cannot be read here stays stale, and the next scan reports why.
		_ = project.reread(ctx)
		s.Wake()
	}
}
