// Package setback has the two errors with which a job ends early on purpose.
//
// An Error is a report: the job did not come off, and the ticket is told why. A StaleError means that what the job
// rested on has changed, so nothing of it is published. Any other error posts nothing, and a later scan tries again.
package setback

import (
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// Error ends a job with a [FAILED] or a [BLOCKED].
type Error struct{ Report markers.Report }

func (e *Error) Error() string { return string(e.Report.Gist) }

// Failed is for what another try may cure. Its last line is added when it is posted, since that counts the tries left.
func Failed(gist markdown.Text, passages ...markers.Passage) *Error {
	return &Error{markers.Report{Marker: markers.Marker{Kind: markers.Failed}, Gist: gist, Passages: passages}}
}

// Blocked is for what only a person can cure, and next says how.
func Blocked(gist, next markdown.Text, passages ...markers.Passage) *Error {
	return &Error{markers.Report{Marker: markers.Marker{Kind: markers.Blocked}, Gist: gist, Next: next, Passages: passages}}
}

// StaleError ends a job because the ticket or its pull request changed while it ran.
type StaleError struct{ Why string }

func (e *StaleError) Error() string { return e.Why }

// Stale returns a *StaleError, or nil if there is no reason.
func Stale(why string) error {
	if why == "" {
		return nil
	}
	return &StaleError{why}
}
