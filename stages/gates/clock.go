package gates

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

// ErrTimeout is the cause with which a Clock ends a context.
var ErrTimeout = errors.New("limits.job_timeout has passed")

// Clock allows some time in all, and runs only while it bounds something. A job's agents share one, and each command
// has its own, so a slow suite takes no time from a repair.
type Clock struct{ limit, used time.Duration }

// StartClock allows limit.
func StartClock(limit time.Duration) *Clock { return &Clock{limit: limit} }

// Restart allows the whole limit again.
func (c *Clock) Restart() { c.used = 0 }

// Bound returns a context that ends when the time is used up. Cancelling it stops the clock.
func (c *Clock) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	began := time.Now()
	bounded, cancel := context.WithTimeoutCause(ctx, c.limit-c.used, fmt.Errorf("%w (%s)", ErrTimeout, c.limit))
	return bounded, sync.OnceFunc(func() {
		c.used += time.Since(began)
		cancel()
	})
}

// TimeoutError is about a command that was still running when its time was up.
type TimeoutError struct {
	Check Check
	Cause error
	// AlsoOnBase says that it is a gate which does not end without the change either.
	AlsoOnBase bool
}

// IsTimeoutOfChange reports whether an error is a command's timeout, which the change may have caused.
func IsTimeoutOfChange(err error) bool {
	timeout, ok := errors.AsType[*TimeoutError](err)
	return ok && !timeout.AlsoOnBase
}

// Error is written as Markdown, so that a report can show it.
func (e *TimeoutError) Error() string {
	command := markdown.Code(plaintext.Clip(e.Check.Command, 100))
	return string(markdown.Sprintf("%s did not end: %s.", command, markdown.Line(e.Cause.Error())))
}
