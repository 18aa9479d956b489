package gates

import (
	"context"
	"errors"
	"fmt"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

// ErrTimeout is the cause with which a Clock ends a context.
var ErrTimeout = errors.New("limits.job_timeout has passed")

// Clock holds a job's agents and commands to one deadline. Publishing their work is not bound by it.
type Clock struct {
	limit    time.Duration
	deadline time.Time
}

// StartClock allows limit from now on.
func StartClock(limit time.Duration) *Clock {
	clock := &Clock{limit: limit}
	clock.Restart()
	return clock
}

// Restart allows the whole limit again.
func (c *Clock) Restart() { c.deadline = time.Now().Add(c.limit) }

// Bound returns a context that ends at the deadline.
func (c *Clock) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, c.deadline, fmt.Errorf("%w (%s)", ErrTimeout, c.limit))
}

// TimeoutError is about a command that was still running at the deadline.
type TimeoutError struct {
	Check Check
	Cause error
}

// Error is written as Markdown, so that a report can show it.
func (e *TimeoutError) Error() string {
	command := markdown.Code(plaintext.Clip(e.Check.Command, 100))
	return string(markdown.Sprintf("%s did not end: %s.", command, markdown.Line(e.Cause.Error())))
}
