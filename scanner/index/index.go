// Package index knows the tickets of one project, and keeps that knowledge fresh with as few requests as it can.
// It holds each ticket's facts without their texts. All of it is a cache that may be deleted at any moment.
//
// index.go holds what is known. sync.go follows the change feeds and reads again whatever a change may have affected.
// pulls.go asks about what no feed reports, which is a pull request's checks and conflicts. cache.go keeps the index
// on disk between runs. others.go follows the tickets that are waited for in other projects,
// and merges.go keeps the merged tickets by their files.
//
// The index knows nothing of what is done about the tickets. It tells an Observer what happens to them.
package index

import (
	"maps"
	"slices"
	"sync"
	"time"

	"threadsmith/internal/feed"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// Observer hears what happens to tickets. The index may be locked during a call, so an Observer must not call it back.
type Observer interface {
	// Touched says that a ticket, its pull request or one of its dependencies may have changed.
	Touched(id string)
	// Changed says that a ticket is new, was closed or reopened, or has a new comment that counts.
	Changed(id string)
	// Unreadable says that a ticket could not be read whole.
	Unreadable(id string, err error)
	// Readable says that a ticket which was unreadable has now been read.
	Readable(id string)
	// Forgotten says that a ticket is no longer in the index.
	Forgotten(id string)
}

// Index is what is known of one project's tickets. It is safe for concurrent use.
// The facts that it hands out are never changed afterwards, and callers must not change them either.
type Index struct {
	Project *project.Project

	observer Observer
	rereads  chan struct{}

	// syncing is held by the one goroutine that follows the feeds or writes the cache. It also guards the next two fields.
	syncing sync.Mutex
	loaded  bool
	// hadTickets says that the tracker has ever listed a ticket.
	hadTickets bool

	// mu guards all the fields below. Writing position or rechecked takes syncing too, so either lock will do to read them.
	mu       sync.Mutex
	position feed.Position
	// rechecked is when pull requests were last read again although no feed had named them.
	rechecked time.Time
	tickets   map[string]entry
	// linked holds those of the tickets that bear on others or wait for others. Most do neither, and each turn goes through these.
	linked map[string]*ticket.Facts
	// elsewhere gives what each of the tickets watches in other projects, and heard when tickets here last changed.
	elsewhere map[string][]markers.Ref
	heard     map[string]time.Time
	merges    mergeList
	// unread says why some tickets could not be read. Nothing is decided for them.
	unread map[string]string
	// stale holds the tickets to read again.
	stale map[string]bool
	// changed holds the tickets that have changed since the tickets that depend on them were last brought up to date.
	changed map[string]bool
	// touchedPulls and touchedCommits hold what a feed or a webhook has named, until the tickets concerned are read again.
	touchedPulls   map[string]bool
	touchedCommits map[string]bool
	// baseMoved says that open pull requests may have come to conflict.
	baseMoved bool
	unsaved   bool
	saved     time.Time
}

type entry struct {
	facts *ticket.Facts
	// stored is zero for facts that came from the cache file.
	stored time.Time
	// doubted is when a change in another project last made the facts stale.
	doubted time.Time
}

// New returns an index that knows nothing until its first Sync.
func New(project *project.Project, observer Observer) *Index {
	return &Index{
		Project:        project,
		observer:       observer,
		rereads:        make(chan struct{}, 1),
		tickets:        map[string]entry{},
		linked:         map[string]*ticket.Facts{},
		elsewhere:      map[string][]markers.Ref{},
		heard:          map[string]time.Time{},
		unread:         map[string]string{},
		stale:          map[string]bool{},
		changed:        map[string]bool{},
		touchedPulls:   map[string]bool{},
		touchedCommits: map[string]bool{},
	}
}

// Known reports whether the feeds have been read. Until then, an empty index does not mean that there are no tickets.
func (x *Index) Known() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return !x.position.Reconciled.IsZero()
}

// Tickets returns the tickets as they were last seen, in no order.
func (x *Index) Tickets() []*ticket.Facts {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.list()
}

// Linked returns all the tickets that decide.Survey would count, and some others by their ids.
func (x *Index) Linked(others []string) []*ticket.Facts {
	x.mu.Lock()
	defer x.mu.Unlock()
	tickets := slices.Collect(maps.Values(x.linked))
	for _, id := range others {
		if known, found := x.tickets[id]; found && x.linked[id] == nil {
			tickets = append(tickets, known.facts)
		}
	}
	return tickets
}

// Unread returns why some tickets could not be read, by id.
func (x *Index) Unread() map[string]string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return maps.Clone(x.unread)
}

// Snapshot returns what Tickets and Unread would, both as of one moment.
func (x *Index) Snapshot() (tickets []*ticket.Facts, unread map[string]string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.list(), maps.Clone(x.unread)
}

// Record takes the facts of a ticket that somebody else has read afresh.
func (x *Index) Record(facts ticket.Facts) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.store(&facts)
}

// Forget drops a ticket that no longer exists.
func (x *Index) Forget(id string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.forget(id)
}

// Touch notes what a webhook has named, and asks for a Reread.
func (x *Index) Touch(touched tracker.Touched) {
	x.mu.Lock()
	defer x.mu.Unlock()
	addAll(x.stale, touched.Tickets)
	addAll(x.touchedPulls, touched.Pulls)
	addAll(x.touchedCommits, touched.Commits)
	x.askForReread()
}

// TouchDependents asks for a Reread if a ticket has changed, since other tickets may have been waiting for it.
func (x *Index) TouchDependents() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.changed) > 0 {
		x.askForReread()
	}
}

// RereadWanted delivers a value when there is something for Reread to do.
func (x *Index) RereadWanted() <-chan struct{} { return x.rereads }

// askForReread never blocks, because one pending request stands for any number.
func (x *Index) askForReread() {
	select {
	case x.rereads <- struct{}{}:
	default:
	}
}

// The methods from here on expect the caller to hold mu.

func (x *Index) list() []*ticket.Facts {
	tickets := make([]*ticket.Facts, 0, len(x.tickets))
	for _, known := range x.tickets {
		tickets = append(tickets, known.facts)
	}
	return tickets
}

func (x *Index) isUnread(id string) bool {
	_, unread := x.unread[id]
	return unread
}

// store keeps facts only if this project has, or may soon have, something to do with the ticket.
func (x *Index) store(f *ticket.Facts) {
	old, known := x.tickets[f.ID]
	if known && old.stored.After(f.ReadAt) && !old.facts.ReadAt.Equal(f.ReadAt) {
		// Two readings overlapped, so either may have seen the newer thread. A third one settles it.
		x.stale[f.ID] = true
		x.askForReread()
		if old.facts.ReadAt.After(f.ReadAt) {
			return
		}
	}
	if !known || hasChanged(old.facts, f) {
		x.changed[f.ID] = true
		x.observer.Changed(f.ID)
	}
	if !known || hasChanged(old.facts, f) || old.facts.State.Name() != f.State.Name() {
		x.noteHeard(f.ID)
	}
	if known && old.facts.Pull.IsOpen() && f.Pull != nil && f.Pull.State == tracker.PullMerged {
		x.baseMoved = true
		x.askForReread()
	}
	if x.isUnread(f.ID) {
		delete(x.unread, f.ID)
		x.observer.Readable(f.ID)
	}
	x.unsaved = true
	if f.Active() && x.Project.Policy().Owns(f) {
		x.put(entry{facts: f, stored: time.Now()})
	} else {
		x.remove(f.ID)
	}
}

func (x *Index) put(known entry) {
	f := known.facts
	x.tickets[f.ID] = known
	x.merges.put(f)
	delete(x.linked, f.ID)
	if len(f.Needs()) > 0 || decide.BearsOnOthers(f, time.Now()) {
		x.linked[f.ID] = f
	}
	delete(x.elsewhere, f.ID)
	if refs := f.WatchedElsewhere(x.Project.Config.Name); len(refs) > 0 {
		x.elsewhere[f.ID] = refs
	}
}

func (x *Index) remove(id string) {
	delete(x.tickets, id)
	delete(x.linked, id)
	delete(x.elsewhere, id)
	x.merges.remove(id)
}

func hasChanged(before, after *ticket.Facts) bool {
	return before.Closed != after.Closed || before.State.Turn != after.State.Turn || before.State.Phase != after.State.Phase
}

func (x *Index) forget(id string) {
	x.remove(id)
	delete(x.unread, id)
	x.changed[id] = true
	x.noteHeard(id)
	x.unsaved = true
	x.observer.Forgotten(id)
}

func (x *Index) markUnread(id string, err error) {
	x.unread[id] = x.Project.Secrets.Redact(err.Error())
	x.unsaved = true
	x.observer.Unreadable(id, err)
}

func addAll(set map[string]bool, keys []string) {
	for _, key := range keys {
		set[key] = true
	}
}
