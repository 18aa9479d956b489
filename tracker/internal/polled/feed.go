// Package polled holds what Jira and YouTrack have in common: tickets with
// keys, found by a query, in lists that shift while they are read.
//
// Neither service has a change feed, so feed.go builds one from a search for the
// newest changes. pages.go reads a shifting list whole, project.go handles keys,
// filters and statuses, parts.go helps to make new tickets, and common.go holds the methods that both adapters embed.
// permissions.go says what each missing permission prevents, and quiet.go makes writes that notify nobody.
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
	// Window is how many of the newest changes one poll asks for. It fits on any page.
	Window = 42
	// ColdInterval is the time between cold reads, which find what leaves no trace: a
	// deleted or moved ticket, or a filter whose meaning changes with time.
	ColdInterval = time.Hour
)

// Update says that a ticket changed at some time.
type Update struct {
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
	// Updates returns the changes since a time in any order, or at least the newest Window of them.
	Updates func(ctx context.Context, since time.Time) ([]Update, error)
	// ReadCold makes a cold read that includes the recent updates.
	ReadCold func(ctx context.Context, recent []Update) (tracker.Changes, error)
	// Read reads one ticket.
	Read func(ctx context.Context, id string) (tracker.Ticket, error)
}

// position is the cursor. Its times are the service's, in milliseconds.
type position struct {
	Scope uint32
	// Floor is where the next search starts, and Seen holds digests of the updates from there on.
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

func (u Update) digest() uint32 { return digest(u.Ticket, fmt.Sprint(u.At.UnixMilli()), u.Detail) }

// Changes implements tracker.Tracker's method, given the service's present time.
func (f Feed) Changes(ctx context.Context, now time.Time, cursor string) (tracker.Changes, error) {
	next := position{
		Scope: digest(f.Scope...),
		Floor: now.Add(-f.Lag).UnixMilli(),
		Due:   now.Add(ColdInterval).UnixMilli(),
	}
	last, warm := f.parseCursor(cursor, next, now)
	if !warm {
		last = position{Floor: next.Floor}
	}
	updates, err := f.newest(ctx, last.Floor)
	if err != nil {
		return tracker.Changes{}, err
	}
	// If even the oldest update of a full window is new, there may be more behind it.
	if len(updates) == Window && !slices.Contains(last.Seen, updates[Window-1].digest()) {
		warm = false
	}
	var changes tracker.Changes
	if warm {
		next.Floor = max(next.Floor, last.Floor)
		next.Due = last.Due
		changes.ReadEach(ctx, last.changedTickets(updates), f.Read)
	} else {
		changes, err = f.ReadCold(ctx, updates)
		if err != nil {
			return tracker.Changes{}, err
		}
	}
	changes.Cold = !warm
	changes.Cursor = f.cursor(next, updates, changes.Unread, now)
	return changes, nil
}

// parseCursor reports whether the feed can go on from cursor. fresh is the position that a cold read would start now.
func (f Feed) parseCursor(cursor string, fresh position, now time.Time) (last position, usable bool) {
	if json.Unmarshal([]byte(cursor), &last) != nil || last.Scope != fresh.Scope {
		return last, false
	}
	coldReadIsDue := now.UnixMilli() >= last.Due
	clockWasSetBack := last.Due > fresh.Due+f.Lag.Milliseconds()
	return last, !coldReadIsDue && !clockWasSetBack
}

// newest returns at most Window updates from floor on, newest first.
func (f Feed) newest(ctx context.Context, floor int64) ([]Update, error) {
	updates, err := f.Updates(ctx, time.UnixMilli(floor))
	if err != nil {
		return nil, err
	}
	updates = slices.DeleteFunc(updates, func(u Update) bool { return u.At.UnixMilli() < floor })
	slices.SortStableFunc(updates, func(a, b Update) int { return b.At.Compare(a.At) })
	return updates[:min(len(updates), Window)], nil
}

// changedTickets returns, once each, the tickets with a change that was not seen before.
func (p position) changedTickets(updates []Update) []string {
	var ids []string
	for _, u := range updates {
		if u.Ticket != "" && !slices.Contains(p.Seen, u.digest()) && !slices.Contains(ids, u.Ticket) {
			ids = append(ids, u.Ticket)
		}
	}
	return ids
}

// cursor notes the updates as seen, and encodes the position. It leaves out those of unread tickets, so that they are tried again.
func (f Feed) cursor(next position, updates []Update, unread map[string]error, now time.Time) string {
	if len(updates) == Window && updates[Window-1].At.UnixMilli() >= next.Floor {
		// This burst is too large to remember, so an early cold read finds the changes that show up late.
		next.Floor = updates[Window-1].At.UnixMilli() + 1
		next.Due = min(next.Due, now.Add(f.Lag).UnixMilli())
	}
	for _, u := range updates {
		// Where the database keeps whole seconds, the present one may yet hold another change.
		unfinished := u.At.Nanosecond() == 0 && !u.At.Before(now)
		if u.At.UnixMilli() >= next.Floor && !unfinished && unread[u.Ticket] == nil {
			next.Seen = append(next.Seen, u.digest())
		}
	}
	text, _ := json.Marshal(next) // It holds nothing that JSON refuses.
	return string(text)
}
