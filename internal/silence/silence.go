// Package silence ends a call to a service that has stopped answering, and tells whoever waits for that call.
//
// The deadline is on progress, so a long transfer is never cut short while it moves. The HTTP client and git make
// each Call. The scanner is the Listener, which lends a waiting turn's slot to other projects and shows the silence
// in the project's health.
package silence

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// Limit is how long a service may send nothing before a call to it is given up.
	Limit = 30 * time.Second
	// slowAfter is how long a call may take before its Listener hears that it is slow.
	slowAfter = 5 * time.Second
)

// Error is a call that was given up.
type Error struct{ Service string }

func (e *Error) Error() string { return fmt.Sprintf("%s did not answer for %s", e.Service, Limit) }

// Is reports whether err comes from a call that was given up.
func Is(err error) bool {
	_, silent := errors.AsType[*Error](err)
	return silent
}

// Listener hears of the calls that are made with a context. Either function may be nil, and both must be safe for concurrent use.
type Listener struct {
	// Slow is called when a call has taken a few seconds, and the function that it returns when that call has ended.
	Slow func() (ended func())
	// GaveUp is called when a call has ended in an *Error.
	GaveUp func(error)
}

type listenerKey struct{}

// Listen returns a context whose calls are told to a listener.
func Listen(ctx context.Context, listener Listener) context.Context {
	return context.WithValue(ctx, listenerKey{}, listener)
}

// InBackground returns a context for calls that go on beside the work, so that nobody is kept waiting if they are slow.
func InBackground(ctx context.Context) context.Context {
	return Listen(ctx, Listener{GaveUp: listenerOf(ctx).GaveUp})
}

func listenerOf(ctx context.Context) Listener {
	listener, _ := ctx.Value(listenerKey{}).(Listener)
	return listener
}

// Await tells the context's listener if a wait grows long. It is for whoever waits on a call that another has made.
func Await(ctx context.Context) (ended func()) {
	slow := listenerOf(ctx).Slow
	if slow == nil {
		return func() {}
	}
	slowEnded := make(chan func(), 1)
	timer := time.AfterFunc(slowAfter, func() { slowEnded <- slow() })
	return func() {
		if !timer.Stop() {
			tell := <-slowEnded
			tell()
		}
	}
}

// Call is one request to a service, or one command that talks to it.
type Call struct {
	listener Listener
	silent   *Error
	ctx      context.Context
	cancel   context.CancelCauseFunc
	deadline *time.Timer
	endWait  func()
}

// Begin returns the context to make a call with, which ends after Limit with no Progress. End must follow.
func Begin(ctx context.Context, service string) (context.Context, *Call) {
	c := &Call{listener: listenerOf(ctx), silent: &Error{Service: service}, endWait: Await(ctx)}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.deadline = time.AfterFunc(Limit, c.GiveUp)
	return c.ctx, c
}

// Progress says that the service has sent something.
func (c *Call) Progress() { c.deadline.Reset(Limit) }

// HandOver lifts the deadline, for a program that keeps one of its own from here on.
func (c *Call) HandOver() { c.deadline.Stop() }

// GiveUp ends the call for its silence.
func (c *Call) GiveUp() { c.cancel(c.silent) }

// End takes the call's error, and returns an *Error in its place if silence was the cause.
func (c *Call) End(err error) error {
	c.deadline.Stop()
	c.cancel(nil)
	c.endWait()
	if err == nil || !errors.Is(context.Cause(c.ctx), c.silent) {
		return err
	}
	if c.listener.GaveUp != nil {
		c.listener.GaveUp(c.silent)
	}
	return c.silent
}
