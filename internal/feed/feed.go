// Package feed helps a cache of tickets to follow a tracker's change feed.
//
// A cache keeps a Position. At each look it asks the tracker for the changes since then, passes them to Digest, and
// applies the Batch that comes back. cache.go keeps the result on disk between runs.
package feed

import (
	"context"
	"maps"
	"slices"
	"time"

	"threadsmith/internal/parallel"
	"threadsmith/tracker"
)

// reconcileEvery is how often everything is read again, which catches what no feed reports, such as a change of roles.
const reconcileEvery = time.Hour

// Position is where the change feeds were left. Its zero value asks for everything.
type Position struct {
	// Tickets and Pulls are the cursors of the tracker and of the host.
	Tickets, Pulls string
	// Reconciled is when everything was last read.
	Reconciled time.Time
}

// Expired reports whether it is time to read everything again. That is also so if the clock was set back.
func (p Position) Expired(now time.Time) bool {
	age := now.Sub(p.Reconciled)
	return age < 0 || age > reconcileEvery
}

// Batch is what one look found. Each of its lists and maps holds tickets' ids, and a ticket is in at most one.
type Batch[T any] struct {
	// Digests holds what the cache keeps of each ticket that was read.
	Digests map[string]T
	// Unread says why some tickets could not be read whole.
	Unread map[string]error
	// Gone lists the tickets that no longer exist.
	Gone []string
}

// Digest reduces each changed ticket to what a cache keeps of it, a few at a time. It first reads the tickets in
// reread afresh, also those that the feed has listed, since whatever named them may be newer than the feed.
// It empties the tickets in changes as it goes, so that a cold read does not keep every thread in memory.
func Digest[T any](
	ctx context.Context, source tracker.Tracker, changes tracker.Changes, reread map[string]bool,
	digest func(context.Context, tracker.Ticket) (T, error),
) Batch[T] {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(reread)), func(id string) bool { return changes.Unread[id] != nil })
	changes.Tickets = slices.DeleteFunc(changes.Tickets, func(t tracker.Ticket) bool { return reread[t.ID] })
	changes.Gone = slices.DeleteFunc(changes.Gone, func(id string) bool { return reread[id] })
	changes.ReadEach(ctx, ids, source.Ticket)

	tickets := changes.Tickets
	digests := make([]T, len(tickets))
	failures := make([]error, len(tickets))
	parallel.Each(len(tickets), func(i int) {
		digests[i], failures[i] = digest(ctx, tickets[i])
		tickets[i] = tracker.Ticket{ID: tickets[i].ID}
	})
	byID := make(map[string]T, len(tickets))
	for i, ticket := range tickets {
		if failures[i] != nil {
			changes.Fail(ticket.ID, failures[i])
		} else {
			byID[ticket.ID] = digests[i]
		}
	}
	return Batch[T]{Digests: byID, Unread: changes.Unread, Gone: changes.Gone}
}
