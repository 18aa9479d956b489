// Package fleet carries a scanner's jobs to workers on other machines, through Temporal. No other package knows of Temporal.
//
// A job is one workflow with one activity (workflow.go). Temporal never retries it, because the ticket's thread says
// what is due. payloads.go holds all that Temporal stores, and the rule for what may go there. client.go connects.
//
// In a server, dispatcher.go takes the place of the scanner's own pool. It starts each job and follows it through the
// workflow's history (history.go), and roster.go says which worker has which job.
//
// In a worker, poll.go takes jobs from Temporal and keeps their heartbeats going, and worker.go advances the tickets.
package fleet

import (
	"context"
	"log/slog"
	"time"
)

// watchEvery is how often a server and a worker ask whether Temporal answers.
const watchEvery = 3 * time.Second

// watch calls check every few seconds until ctx ends, and logs when it starts and stops failing.
func watch(ctx context.Context, log *slog.Logger, check func() error) {
	failing := false
	for {
		err := check()
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			log.Error("no job starts until Temporal answers; running jobs go on", "error", err.Error())
		case err == nil && failing:
			log.Info("Temporal answers again")
		}
		failing = err != nil
		if !sleep(ctx, watchEvery) {
			return
		}
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// untilDraining returns a context that also ends when draining is closed.
func untilDraining(ctx context.Context, draining <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// signal never blocks. It is lost if the channel has neither room nor a receiver that waits.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
