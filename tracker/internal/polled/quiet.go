package polled

import (
	"errors"
	"sync/atomic"

	"threadsmith/tracker"
)

// Quiet makes writes that notify nobody, for as long as the account has the right to that. The zero value is ready.
type Quiet struct{ refused atomic.Bool }

// Write tries the quiet form of a write, and the plain form if that is refused.
func (q *Quiet) Write(write func(quietly bool) error) error {
	if !q.refused.Load() {
		if err := write(true); !errors.Is(err, tracker.ErrRefused) {
			return err
		}
	}
	err := write(false)
	if err == nil {
		q.refused.Store(true)
	}
	return err
}
