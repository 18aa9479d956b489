// Package scanner follows the change feeds of many projects, and hands each
// ticket that is due to the stages. All that it keeps is a disposable cache.
package scanner

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/workspace"
	"threadsmith/stages"
	"threadsmith/tracker"
)

// Board is what is known of one project's tickets. It is their stages.Ledger.
type Board struct {
	*stages.Project
	// NextPoll, if set, says when the services' quotas allow another look.
	NextPoll func() time.Time

	// syncing is held by the one goroutine that follows the feeds.
	syncing sync.Mutex
	loaded  bool

	mu      sync.Mutex
	feed    feed
	tickets map[string]entry
	// unread holds why some tickets could not be read. Nothing is decided for them.
	unread map[string]string
	// doubtful holds the tickets to read again, and moved those whose dependents have not heard.
	doubtful, moved map[string]bool
	// touchedPulls and touchedCommits hold what webhooks have named.
	touchedPulls, touchedCommits map[string]bool
	// baseMoved says that open pull requests may have come to conflict.
	baseMoved bool
	// touched wakes whoever rereads.
	touched chan struct{}
	unsaved bool
	saved   time.Time

	running map[string]*run
	// benched holds the tickets that are not tried again before a later scan.
	benched map[string]bench
	outage  outage
	// strikes counts the times in a row that a service failed over a ticket.
	strikes map[string]int
	// failures counts the scans in a row that could not read the feeds.
	failures  int
	lastError string
	// These count a server's work.
	scans, hooks int
	scanTook     time.Duration
}

var _ stages.Ledger = (*Board)(nil)

type entry struct {
	facts  *stages.Facts
	stored time.Time
}

type run struct {
	step   stages.Step
	since  time.Time
	nudges chan struct{}
}

type bench struct {
	until time.Time
	// errors counts the turns in a row that ended in one, and why says the last.
	errors int
	why    string
	// held is set when another bridge has the ticket.
	held bool
}

type outage struct {
	reason string
	until  time.Time
}

// NewBoard knows nothing until its first Sync.
func NewBoard(project *stages.Project) *Board {
	return &Board{
		Project: project, tickets: map[string]entry{}, unread: map[string]string{}, doubtful: map[string]bool{}, moved: map[string]bool{},
		touchedPulls: map[string]bool{}, touchedCommits: map[string]bool{}, touched: make(chan struct{}, 1),
		running: map[string]*run{}, benched: map[string]bench{}, strikes: map[string]int{},
	}
}

// signal never blocks: one pending signal stands for any number.
func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Record implements stages.Ledger.
func (b *Board) Record(f *stages.Facts) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.store(f.Slim())
}

// store takes slim facts. Of two readings that overlapped, either may be the newer, so both are doubted.
func (b *Board) store(f *stages.Facts) {
	old, known := b.tickets[f.ID]
	if known && old.stored.After(f.Read) && !old.facts.Read.Equal(f.Read) {
		b.doubtful[f.ID] = true
		signal(b.touched)
		if old.facts.Read.After(f.Read) {
			return
		}
	}
	if !known || old.facts.Closed != f.Closed || old.facts.State.Turn != f.State.Turn || old.facts.State.Phase != f.State.Phase {
		b.moved[f.ID] = true
		if !b.benched[f.ID].held {
			delete(b.benched, f.ID) // Whoever changed it may have cured what failed.
		}
		delete(b.strikes, f.ID)
	}
	if known && old.facts.Pull.IsOpen() && f.Pull != nil && f.Pull.State == tracker.PullMerged {
		b.baseMoved = true
		signal(b.touched)
	}
	if _, unread := b.unread[f.ID]; unread {
		delete(b.unread, f.ID)
		delete(b.strikes, f.ID)
	}
	b.unsaved = true
	if f.Active() && b.Policy().Owns(f) {
		b.tickets[f.ID] = entry{f, time.Now()}
	} else {
		delete(b.tickets, f.ID)
	}
}

func (b *Board) forget(id string) {
	delete(b.tickets, id)
	delete(b.unread, id)
	delete(b.benched, id)
	delete(b.strikes, id)
	b.moved[id], b.unsaved = true, true
}

func (b *Board) all() iter.Seq[*stages.Facts] {
	return func(yield func(*stages.Facts) bool) {
		for _, e := range b.tickets {
			if !yield(e.facts) {
				return
			}
		}
	}
}

// Tickets implements stages.Ledger.
func (b *Board) Tickets() []*stages.Facts {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(b.all())
}

// Outlook implements stages.Ledger.
func (b *Board) Outlook() stages.Outlook {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.outlook()
}

func (b *Board) outlook() stages.Outlook {
	working := func(id string) bool { return b.running[id] != nil || b.benched[id].held }
	outlook := stages.Survey(b.all(), working, time.Now())
	outlook.Outage = b.outage.reason
	return outlook
}

// Unread returns why some tickets could not be read, by id.
func (b *Board) Unread() map[string]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.unread)
}

// unhealthyAfter is how many scans in a row must fail before health goes red.
const unhealthyAfter = 3

// Trouble says why the project is unhealthy, or is empty.
func (b *Board) Trouble() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failures >= unhealthyAfter {
		return b.lastError
	}
	for id, strikes := range b.strikes {
		if strikes >= unhealthyAfter {
			return "ticket " + id + ": " + cmp.Or(b.unread[id], b.benched[id].why)
		}
	}
	return b.outage.reason
}

// strike counts a failure that is the service's own. Any other outcome ends the run of them.
func (b *Board) strike(id string, err error) {
	b.strikes[id]++
	if !tracker.IsTemporary(err) {
		delete(b.strikes, id)
	}
}

// Holders asks the host who is working on what, so that locks count their work too.
func (b *Board) Holders(ctx context.Context) (map[string]workspace.Holder, error) {
	all, err := b.Mirror.Holders(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	holders := map[string]workspace.Holder{}
	for _, holder := range all {
		if !stages.IsLock(holder.Ticket) {
			holders[holder.Ticket] = holder
			b.benched[holder.Ticket] = bench{held: time.Now().Before(holder.Expires)}
		}
	}
	return holders, err
}

// Named returns the board of a project, or nil.
func Named(boards []*Board, project string) *Board {
	if at := slices.IndexFunc(boards, func(b *Board) bool { return b.Config.Name == project }); at >= 0 {
		return boards[at]
	}
	return nil
}
