package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"threadsmith/internal/feed"
	"threadsmith/internal/parallel"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// ErrTicketsGone means that the place which has held the project's tickets no longer exists.
var ErrTicketsGone = errors.New("the tickets are gone")

// Sync asks the feeds what has changed, and reads only that. A ticket that cannot be read is no error: see Unread.
func (x *Index) Sync(ctx context.Context) error { return x.sync(ctx, x.Project.Host.PullChanges) }

// SyncThreads is Sync for a caller that needs only the threads to be fresh. It leaves the host's feed for the next Sync.
func (x *Index) SyncThreads(ctx context.Context) error {
	return x.sync(ctx, func(_ context.Context, cursor string) (tracker.PullChanges, error) {
		return tracker.PullChanges{Cursor: cursor}, nil
	})
}

// pullFeed is a host's PullChanges.
type pullFeed func(ctx context.Context, cursor string) (tracker.PullChanges, error)

func (x *Index) sync(ctx context.Context, pullChanges pullFeed) error {
	x.syncing.Lock()
	defer x.syncing.Unlock()
	isFirst := !x.loaded
	if isFirst {
		if err := x.load(ctx); err != nil {
			return err
		}
		x.loaded = true
	}
	// The index moves to the next position only at the end, so that a pass which fails is repeated.
	next := x.position
	rechecked := x.rechecked
	if now := time.Now(); next.Expired(now) {
		next = feed.Position{Reconciled: now}
		rechecked = now
		if x.Known() {
			// No feed reports that the account or the repository was renamed.
			if _, err := x.Project.Identify(ctx); err != nil {
				return err
			}
		}
	}
	reader, err := read.New(ctx, x.Project)
	if err != nil {
		return err
	}
	changes, pulls, err := x.readFeeds(ctx, next, pullChanges)
	if changes.Absent != "" && x.hadTickets {
		// Turns may find tickets missing meanwhile and drop them, so all are read once they are back.
		x.mu.Lock()
		defer x.mu.Unlock()
		x.position.Tickets = ""
		return fmt.Errorf("%w: %s does not exist", ErrTicketsGone, changes.Absent)
	}
	if err != nil {
		return err
	}
	x.hadTickets = x.hadTickets || len(changes.Tickets) > 0
	next.Tickets = changes.Cursor
	next.Pulls = pulls.Cursor

	x.mu.Lock()
	addAll(x.touchedPulls, pulls.IDs)
	for id := range x.unread {
		x.stale[id] = true
	}
	for id, f := range x.linked {
		if f.LacksPart {
			x.stale[id] = true
		}
	}
	if changes.Cold {
		x.forgetOldChanges()
	}
	x.baseMoved = x.baseMoved || pulls.BaseMoved
	rechecks := pickRechecks(x.list(), pulls.All, rechecked, time.Now())
	x.mu.Unlock()
	if len(rechecks) > 0 && !pulls.All {
		rechecked = time.Now()
	}
	if isFirst {
		addAll(rechecks, heldByFindings(x.Tickets(), x.Project.Config.Limits.CIWait, time.Now()))
	}

	addAll(rechecks, x.onMovedBases(ctx, reader))
	x.apply(ctx, reader, changes, rechecks)
	x.pollCI(ctx, reader)

	x.mu.Lock()
	defer x.mu.Unlock()
	x.position = next
	x.rechecked = rechecked
	return ctx.Err()
}

// readFeeds asks the tracker and the host at the same time.
func (x *Index) readFeeds(ctx context.Context, from feed.Position, pullChanges pullFeed) (tracker.Changes, tracker.PullChanges, error) {
	var (
		pulls tracker.PullChanges
		host  errgroup.Group
	)
	host.Go(func() (err error) {
		pulls, err = pullChanges(ctx, from.Pulls)
		return err
	})
	changes, trackerErr := x.Project.Tracker.Changes(ctx, x.Project.Config.Label, from.Tickets)
	hostErr := host.Wait()
	return changes, pulls, cmp.Or(trackerErr, hostErr)
}

// Reread reads what webhooks have named and what finished work has affected, without asking the feeds.
func (x *Index) Reread(ctx context.Context) error {
	reader, err := read.New(ctx, x.Project)
	if err != nil {
		return err
	}
	x.apply(ctx, reader, tracker.Changes{}, nil)
	return nil
}

// apply takes in the tickets that have changed or are stale, and then updates the tickets that this affects.
// Those in rechecks count as affected in any case.
func (x *Index) apply(ctx context.Context, reader *read.Reader, changes tracker.Changes, rechecks map[string]bool) {
	x.pollConflicts(ctx, reader)
	stale := x.takeStale()
	// A ticket that the feed has just failed to read is not tried again in the same pass.
	maps.DeleteFunc(stale, func(id string, _ bool) bool { return changes.Unread[id] != nil })
	seen := maps.Clone(stale)
	for _, changed := range changes.Tickets {
		seen[changed.ID] = true
	}
	batch := feed.Digest(ctx, x.Project.Tracker, changes, stale, func(ctx context.Context, source tracker.Ticket) (*ticket.Facts, error) {
		x.observer.Touched(source.ID)
		return reader.Facts(ctx, source)
	})

	x.mu.Lock()
	if changes.Cold {
		x.dropUnseen(seen, reader.Started)
	} else {
		maps.DeleteFunc(batch.Digests, func(id string, f *ticket.Facts) bool { return !stale[id] && x.knowsThread(f) })
	}
	for _, id := range batch.Gone {
		x.forget(id)
	}
	for id, err := range batch.Unread {
		x.markUnread(id, err)
	}
	affected := x.takeAffected(batch.Digests, rechecks)
	x.mu.Unlock()

	x.completeAndStore(ctx, reader, batch.Digests, affected)
}

func (x *Index) takeStale() map[string]bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	stale := x.stale
	x.stale = map[string]bool{}
	return stale
}

// knowsThread reports whether a ticket that a feed has named says nothing new, as when the change was a turn's own.
// What surrounds it then needs no reading for that reason. The caller holds mu.
func (x *Index) knowsThread(f *ticket.Facts) bool {
	known, found := x.tickets[f.ID]
	return found && !x.isUnread(f.ID) && reflect.DeepEqual(known.facts.OfThread(), f.OfThread())
}

// dropUnseen forgets the tickets that a read of everything did not find. A listing can miss a ticket, so one that is
// enrolled, or was stored after that read began, is read again instead. The caller holds mu.
func (x *Index) dropUnseen(seen map[string]bool, began time.Time) {
	for id, known := range x.tickets {
		if seen[id] {
			continue
		}
		enrolled := known.facts.State.Enrolled() && !known.facts.Closed && !known.facts.State.Cancelled
		if enrolled || known.stored.After(began) {
			x.stale[id] = true
			x.askForReread()
		} else {
			x.forget(id)
		}
	}
}

// takeAffected returns copies of the tickets whose own threads are unchanged, but whose pull request or dependencies
// may have changed. It clears the notes that led to them. The caller holds mu.
func (x *Index) takeAffected(fresh map[string]*ticket.Facts, rechecks map[string]bool) []*ticket.Facts {
	var affected []*ticket.Facts
	candidates := maps.Values(x.linked)
	if len(x.touchedPulls)+len(x.touchedCommits)+len(rechecks) > 0 {
		candidates = slices.Values(x.list())
	}
	for f := range candidates {
		id := f.ID
		if fresh[id] != nil || x.isUnread(id) {
			continue
		}
		dependencyChanged := slices.ContainsFunc(f.Needs(), func(ref string) bool {
			needed := x.Project.OwnTicket(ref)
			return x.changed[needed] || fresh[needed] != nil
		})
		pullTouched := f.Pull != nil && (x.touchedPulls[f.Pull.ID] || x.touchedCommits[f.Pull.Head])
		if dependencyChanged || pullTouched || rechecks[id] {
			x.observer.Touched(id)
			affected = append(affected, new(*f))
		}
	}
	clear(x.changed)
	clear(x.touchedPulls)
	clear(x.touchedCommits)
	return affected
}

// completeAndStore reads each ticket's pull request and dependencies, and stores the facts that are then whole.
func (x *Index) completeAndStore(ctx context.Context, reader *read.Reader, fresh map[string]*ticket.Facts, affected []*ticket.Facts) {
	all := slices.AppendSeq(affected, maps.Values(fresh))
	for _, f := range all {
		for _, ref := range f.Needs() {
			if id := x.Project.OwnTicket(ref); fresh[id] != nil {
				reader.Offer(fresh[id])
			}
		}
	}
	parallel.Each(len(all), func(i int) {
		f := all[i]
		err := reader.Surround(ctx, f)
		x.mu.Lock()
		defer x.mu.Unlock()
		if err != nil {
			x.markUnread(f.ID, err)
			return
		}
		changedElsewhere := x.changed[f.ID]
		x.store(f)
		if !changedElsewhere {
			// The tickets that depend on this one are in this very batch, so they need no further pass.
			delete(x.changed, f.ID)
		}
	})
}
