package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

const signalsHelp = "After SIGTERM, it lets the running jobs finish. Ctrl-C, or a second signal, ends them at once."

// handleSignals drains on SIGTERM where jobs may be running. An interrupt, a closed terminal or a second signal ends them.
func (a *app) handleSignals(abort context.CancelCauseFunc) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup, the program is meant to outlive its terminal.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	if first := <-signals; first == syscall.SIGTERM && a.drains.Load() {
		a.log.Info("finishing the running jobs; signal again to end them")
		close(a.draining)
		<-signals
	}
	abort(errors.New("interrupted"))
	// A terminal that closes may send SIGHUP twice, and the jobs still have their costs to tell.
	signal.Reset(os.Interrupt, syscall.SIGTERM)
}

// expectJobs is called by each command that runs jobs on tickets.
func (a *app) expectJobs() {
	a.drains.Store(true)
	outliveReader()
}

// outliveReader keeps a closed pipe on the output from killing the program in the middle of a paid run.
// Unlike with signal.Ignore, the programs that it starts do not inherit this.
func outliveReader() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
