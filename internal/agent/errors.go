package agent

import (
	"errors"
	"fmt"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
)

// ErrBudget means that a run was stopped, or not repeated, because its budget is spent.
var ErrBudget = errors.New("the budget is spent")

// ErrDay means that a run was stopped, or not started, because the project has spent all that it may in a day.
var ErrDay = errors.New("limits.daily_usd is spent")

// UnavailableError means that no ticket can be served until the provider, or the operator, acts.
type UnavailableError struct {
	// Reason says what is wrong and how to fix it.
	Reason string
	// RetryAfter is when another try is worthwhile.
	RetryAfter time.Duration
}

func (e *UnavailableError) Error() string { return e.Reason }

func unavailablef(retryAfter time.Duration, format string, args ...any) error {
	return &UnavailableError{Reason: fmt.Sprintf(format, args...), RetryAfter: retryAfter}
}

func isUnavailable(err error) bool {
	return errors.As(err, new(*UnavailableError)) || errors.Is(err, sandbox.ErrUnavailable)
}

// How long to wait, unless the provider says.
const (
	shortPause = time.Minute
	longPause  = 15 * time.Minute
)

// malformedError is a flaw in an answer, which the agent may correct.
type malformedError struct{ flaw error }

func (e *malformedError) Error() string { return e.flaw.Error() }

// publishable masks the secrets in an error's text, and makes an unavailable sandbox an *UnavailableError.
func (r *Runner) publishable(err error) error {
	if err == nil {
		return nil
	}
	text := r.known.Redact(plaintext.Printable(err.Error()))
	if isUnavailable(err) {
		_, pause := Outage(err)
		err = errors.Join(&UnavailableError{Reason: text, RetryAfter: pause}, err)
	}
	return &redactedError{text, err}
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }
