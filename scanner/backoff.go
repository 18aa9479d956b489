package scanner

import (
	"errors"
	"maps"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/lease"
)

const (
	// firstDelay is how long a ticket waits after an error. The wait doubles with each further one, up to longestDelay.
	firstDelay   = 2 * time.Second
	longestDelay = 10 * time.Minute
	// heldDelay is the longest that a ticket waits before another bridge's lease is tried again.
	heldDelay = 10 * time.Second
)

// backoff knows which tickets must not be tried again yet, and whether the project's agents can run at all.
// It has no lock and reads no clock.
type backoff struct {
	delays map[string]delay
	outage Outage
}

// delay is why a ticket's last turn left it waiting.
type delay struct {
	// until is when a scan may release the ticket. It is zero once one has, so only a scan ends a delay.
	until time.Time
	// errors counts the turns in a row that ended in an error, and lastError is the text of the last.
	errors    int
	lastError string
	// heldElsewhere is set when another bridge has the ticket's lease.
	heldElsewhere bool
}

// Outage is a time in which none of a project's agents can run. The zero value means that they can.
type Outage struct {
	Reason string
	Until  time.Time
}

func newBackoff() backoff { return backoff{delays: map[string]delay{}} }

func (b *backoff) clone() backoff { return backoff{delays: maps.Clone(b.delays), outage: b.outage} }

func (b *backoff) isDelayed(id string) bool { return !b.delays[id].until.IsZero() }

// afterTurn delays a ticket, or the whole project, as the end of a turn calls for. It returns the error to report.
// That is nil for a lease that is held elsewhere, a ticket that is gone, and an outage that was reported before.
func (b *backoff) afterTurn(turn Turn, now time.Time) error {
	id := turn.Ticket
	errorsBefore := b.delays[id].errors
	delete(b.delays, id)

	if held, ok := errors.AsType[*lease.HeldError](turn.Err); ok {
		wait := min(heldDelay, held.Holder.Expires.Sub(now))
		// The lease may be that of a lock, in which case nobody else has this ticket.
		b.delays[id] = delay{until: now.Add(wait), heldElsewhere: held.Holder.Ticket == id}
		return nil
	}
	if reason, wait := agent.Outage(turn.Err); reason != "" {
		reported := b.outage.Reason != ""
		b.outage = Outage{Reason: reason, Until: now.Add(wait)}
		if reported {
			return nil
		}
		return errors.New("the queue is paused: " + reason)
	}
	switch {
	case turn.Outcome.Gone:
		return nil
	case turn.Err != nil:
		// The bound on the shift keeps it from overflowing.
		wait := min(firstDelay<<min(errorsBefore, 10), longestDelay)
		b.delays[id] = delay{until: now.Add(wait), errors: errorsBefore + 1, lastError: turn.Err.Error()}
	case turn.Outcome.Circled || turn.Failed():
		// The ticket may look as due as before, so it waits for the next scan rather than run in a loop.
		b.delays[id] = delay{until: now}
	}
	return turn.Err
}

// afterChange ends a ticket's delay, since whoever changed the ticket may have cured what failed.
// A change is to be expected while another bridge works on the ticket, so that delay stays.
func (b *backoff) afterChange(id string) {
	if !b.delays[id].heldElsewhere {
		delete(b.delays, id)
	}
}

// release ends the delays and the outage whose time is up.
func (b *backoff) release(now time.Time, isRunning func(id string) bool) {
	for id, d := range b.delays {
		if now.Before(d.until) {
			continue
		}
		noLongerTried := d.until.IsZero() && !isRunning(id)
		if d.errors == 0 || noLongerTried {
			delete(b.delays, id)
			continue
		}
		// The count of errors stays for the next try, so that another error makes for a longer delay.
		d.until = time.Time{}
		b.delays[id] = d
	}
	if now.After(b.outage.Until) {
		b.outage = Outage{}
	}
}
