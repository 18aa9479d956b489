package scanner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"threadsmith/internal/parallel"
	"threadsmith/stages"
	"threadsmith/tracker"
)

const (
	// reconcileEvery is how often everything is read again, which catches what no feed reports, such as a change of roles.
	reconcileEvery = time.Hour
)

// feed is where the change feeds were left.
type feed struct {
	Tickets, Pulls        string
	Reconciled, Rechecked time.Time
}

// Sync implements stages.Ledger. It reads only what has changed.
func (b *Board) Sync(ctx context.Context) error {
	b.syncing.Lock()
	defer b.syncing.Unlock()
	err := b.sync(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures++
	if err == nil {
		b.failures = 0
	} else {
		b.lastError = b.Secrets.Redact(err.Error())
	}
	return err
}

func (b *Board) sync(ctx context.Context) error {
	if !b.loaded {
		if err := b.load(ctx); err != nil {
			return err
		}
		b.loaded = true
	}
	next := b.feed
	if age := time.Since(next.Reconciled); age > reconcileEvery || age < 0 {
		next = (feed{Reconciled: time.Now(), Rechecked: time.Now()})
		if !b.feed.Reconciled.IsZero() {
			if _, err := b.Identify(ctx); err != nil {
				return err
			}
		}
	}
	reader, err := b.NewReader(ctx)
	if err != nil {
		return err
	}
	var (
		pulls tracker.PullChanges
		both  errgroup.Group
	)
	both.Go(func() (err error) { pulls, err = b.Host.PullChanges(ctx, next.Pulls); return err })
	changes, err := b.Tracker.Changes(ctx, b.Config.Label, next.Tickets)
	if err := cmp.Or(err, both.Wait()); err != nil {
		return err
	}
	next.Tickets, next.Pulls = changes.Cursor, pulls.Cursor

	b.mu.Lock()
	for _, id := range pulls.IDs {
		b.touchedPulls[id] = true
	}
	for id := range b.unread {
		b.doubtful[id] = true
	}
	b.baseMoved = b.baseMoved || pulls.BaseMoved
	again := b.rechecks(&next, pulls.All)
	b.mu.Unlock()

	b.absorb(ctx, reader, changes, again)
	b.pollCI(ctx, reader)
	b.mu.Lock()
	b.feed = next
	b.mu.Unlock()
	return ctx.Err()
}

// Reread reads what webhooks have named and what finished work has affected, without asking the feeds.
func (b *Board) Reread(ctx context.Context) error {
	reader, err := b.NewReader(ctx)
	if err == nil {
		b.absorb(ctx, reader, tracker.Changes{}, nil)
	}
	return err
}

// absorb takes in changed tickets, and reads again what surrounds those in again.
func (b *Board) absorb(ctx context.Context, reader *stages.Reader, changes tracker.Changes, again map[string]bool) {
	b.pollConflicts(ctx, reader)
	b.mu.Lock()
	doubtful := b.doubtful
	b.doubtful = map[string]bool{}
	b.mu.Unlock()
	listed := map[string]bool{}
	for _, ticket := range changes.Tickets {
		listed[ticket.ID] = true
	}
	// What a webhook names during a read of the feed may be newer than that.
	var reread tracker.Changes
	maps.DeleteFunc(doubtful, func(id string, _ bool) bool { return changes.Unread[id] != nil })
	reread.ReadEach(ctx, slices.Collect(maps.Keys(doubtful)), b.Tracker.Ticket)
	tickets := append(slices.DeleteFunc(changes.Tickets, func(t tracker.Ticket) bool { return doubtful[t.ID] }), reread.Tickets...)

	facts, failures := make([]*stages.Facts, len(tickets)), make([]error, len(tickets))
	parallel.Each(len(tickets), func(i int) {
		facts[i], failures[i] = reader.Fold(ctx, tickets[i])
		tickets[i] = tracker.Ticket{ID: tickets[i].ID}
	})

	b.mu.Lock()
	if changes.Cold {
		b.dropUnlisted(listed, doubtful, reader.Started)
	}
	for _, id := range slices.Concat(changes.Gone, reread.Gone) {
		b.forget(id)
	}
	for _, unread := range []map[string]error{changes.Unread, reread.Unread} {
		for id, err := range unread {
			b.fail(id, err)
		}
	}
	fresh := map[string]*stages.Facts{}
	for i, f := range facts {
		b.nudge(tickets[i].ID)
		if failures[i] != nil {
			b.fail(tickets[i].ID, failures[i])
		} else {
			fresh[f.ID] = f
		}
	}
	stale := b.affected(fresh, again)
	b.mu.Unlock()

	b.surround(ctx, reader, fresh, stale)
}

// dropUnlisted forgets what a cold read did not find. A ticket that was read lately, or is enrolled, is read again first.
func (b *Board) dropUnlisted(listed, reread map[string]bool, began time.Time) {
	for id, e := range b.tickets {
		switch {
		case listed[id] || reread[id]:
		case e.stored.After(began) || e.facts.State.Enrolled() && !e.facts.Closed && !e.facts.State.Cancelled:
			b.doubtful[id] = true
			signal(b.touched)
		default:
			b.forget(id)
		}
	}
}

func (b *Board) fail(id string, err error) {
	b.unread[id], b.unsaved = b.Secrets.Redact(err.Error()), true
	b.strike(id, err)
}

// nudge tells a running job that its ticket has changed.
func (b *Board) nudge(id string) {
	if running := b.running[id]; running != nil {
		signal(running.nudges)
	}
}

// affected returns copies of the tickets whose threads stand, but whose pull request or dependencies may have moved.
func (b *Board) affected(fresh map[string]*stages.Facts, again map[string]bool) []*stages.Facts {
	var stale []*stages.Facts
	for f := range b.all() {
		_, unread := b.unread[f.ID]
		if fresh[f.ID] != nil || unread {
			continue
		}
		needed := slices.ContainsFunc(f.Needs(), func(ref string) bool {
			id, _ := b.Tracker.TicketID(ref)
			return b.moved[id] || fresh[id] != nil
		})
		if needed || again[f.ID] || f.Pull != nil && (b.touchedPulls[f.Pull.ID] || b.touchedCommits[f.Pull.Head]) {
			b.nudge(f.ID)
			stale = append(stale, new(*f))
		}
	}
	clear(b.moved)
	clear(b.touchedPulls)
	clear(b.touchedCommits)
	return stale
}

// surround completes facts and stores them.
func (b *Board) surround(ctx context.Context, reader *stages.Reader, fresh map[string]*stages.Facts, stale []*stages.Facts) {
	all := slices.AppendSeq(stale, maps.Values(fresh))
	for _, f := range all {
		for _, ref := range f.Needs() {
			if id, _ := b.Tracker.TicketID(ref); fresh[id] != nil {
				reader.Offer(fresh[id])
			}
		}
	}
	parallel.Each(len(all), func(i int) {
		f := all[i]
		err := reader.Surround(ctx, f)
		b.mu.Lock()
		defer b.mu.Unlock()
		if err != nil {
			b.fail(f.ID, err)
			return
		}
		heard := b.moved[f.ID]
		b.store(f.Slim())
		if !heard {
			delete(b.moved, f.ID) // Its dependents are in this very batch.
		}
	})
}
