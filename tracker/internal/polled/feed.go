// Package polled holds what Jira and YouTrack have in common: tickets with
// keys, found by a query, in lists that shift while they are read.
package polled

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"threadsmith/tracker"
)

const (
	// Window is how many of the newest changes one look asks for. It fits on any page.
	Window = 42
	// Sweep is the time between cold reads, which find what leaves no trace: a
	// deleted or moved ticket, or a filter whose meaning changes with time.
	Sweep = time.Hour
)

// Sighting is a sign that a ticket changed.
type Sighting struct {
	Ticket string
	At     time.Time
	// Detail tells apart two changes of one ticket at one time.
	Detail string
}

// Feed is a change feed over a search for the newest changes.
type Feed struct {
	// Scope is all that decides which tickets belong. A cursor of another scope is unusable.
	Scope []string
	// Lag is how long after its time a change may take to become visible.
	Lag time.Duration
	// Look returns the changes since a time in any order, or at least the newest Window of them.
	Look func(ctx context.Context, since time.Time) ([]Sighting, error)
	// Cold makes a cold read that is no older than the sightings.
	Cold func(ctx context.Context, recent []Sighting) (tracker.Changes, error)
	Read func(ctx context.Context, id string) (tracker.Ticket, error)
}

// position is the cursor. Its times are the service's, in milliseconds.
type position struct {
	Scope uint32
	// Floor is where the next look starts, and Seen holds digests of the changes from there on.
	Floor int64
	Seen  []uint32
	// Due is the time of the next cold read.
	Due int64
}

func digest(parts ...string) uint32 {
	sum := fnv.New32a()
	fmt.Fprintf(sum, "%q", parts)
	return sum.Sum32()
}

func (s Sighting) digest() uint32 { return digest(s.Ticket, fmt.Sprint(s.At.UnixMilli()), s.Detail) }

// Changes implements tracker.Tracker's method, given the service's present time.
func (f Feed) Changes(ctx context.Context, now time.Time, cursor string) (tracker.Changes, error) {
	next := position{Scope: digest(f.Scope...), Floor: now.Add(-f.Lag).UnixMilli(), Due: now.Add(Sweep).UnixMilli()}
	var last position
	// A cursor that is due in over a sweep comes from before the clock was set back.
	warm := json.Unmarshal([]byte(cursor), &last) == nil && last.Scope == next.Scope && now.UnixMilli() < last.Due && last.Due <= next.Due+f.Lag.Milliseconds()
	if !warm {
		last = position{Floor: next.Floor}
	}
	sightings, err := f.Look(ctx, time.UnixMilli(last.Floor))
	if err != nil {
		return tracker.Changes{}, err
	}
	sightings = slices.DeleteFunc(sightings, func(s Sighting) bool { return s.At.UnixMilli() < last.Floor })
	slices.SortStableFunc(sightings, func(a, b Sighting) int { return b.At.Compare(a.At) })
	sightings = sightings[:min(len(sightings), Window)]
	// If even the last of a full window is news, there may be more behind it.
	warm = warm && (len(sightings) < Window || slices.Contains(last.Seen, sightings[Window-1].digest()))
	var changes tracker.Changes
	if warm {
		next.Floor, next.Due = max(next.Floor, last.Floor), last.Due
		changes.ReadEach(ctx, last.news(sightings), f.Read)
	} else if changes, err = f.Cold(ctx, sightings); err != nil {
		return tracker.Changes{}, err
	}
	changes.Cold, changes.Cursor = !warm, f.cursor(next, sightings, changes.Unread, now)
	return changes, nil
}

// news returns, once each, the tickets with a change that was not seen before.
func (p position) news(sightings []Sighting) []string {
	var ids []string
	for _, s := range sightings {
		if s.Ticket != "" && !slices.Contains(p.Seen, s.digest()) && !slices.Contains(ids, s.Ticket) {
			ids = append(ids, s.Ticket)
		}
	}
	return ids
}

func (f Feed) cursor(next position, sightings []Sighting, unread map[string]error, now time.Time) string {
	if len(sightings) == Window && sightings[Window-1].At.UnixMilli() >= next.Floor {
		// A burst is too large to remember, so one more cold read looks for its stragglers.
		next.Floor = sightings[Window-1].At.UnixMilli() + 1
		next.Due = min(next.Due, now.Add(f.Lag).UnixMilli())
	}
	for _, s := range sightings {
		// Where the database keeps whole seconds, the present one may yet hold another change.
		unfinished := s.At.Nanosecond() == 0 && !s.At.Before(now)
		if s.At.UnixMilli() >= next.Floor && !unfinished && unread[s.Ticket] == nil {
			next.Seen = append(next.Seen, s.digest())
		}
	}
	text, _ := json.Marshal(next) // It holds nothing that JSON refuses.
	return string(text)
}
