package index

import (
	"context"
	"crypto/sha256"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"threadsmith/internal/feed"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

// saveEvery bounds how often a server writes the cache. An older cache only means more to read at the next start.
const saveEvery = time.Minute

// cache is an index on disk.
type cache struct {
	// Settings is a digest of the program and the config that the tickets were read under.
	Settings string
	// Tokens is a digest of the tokens that Identity was found with.
	Tokens    [sha256.Size]byte
	Identity  project.Identity
	Position  feed.Position
	Rechecked time.Time
	Tickets   []*ticket.Facts
	// HadTickets holds under any settings.
	HadTickets bool
	// Stale lists the tickets to read again, which include those that could not be read.
	Stale []string
	// Changed lists the tickets whose dependents are not yet up to date.
	Changed []string
	// Heard is for the dependents in other projects.
	Heard map[string]time.Time
}

func (x *Index) cacheFile() string { return filepath.Join(x.Project.Dir, "tickets.gob.gz") }

func (x *Index) tokenDigest() [sha256.Size]byte {
	settings := &x.Project.Config
	return sha256.Sum256([]byte(os.Getenv(settings.Tracker.TokenEnv) + "\n" + os.Getenv(settings.Host.TokenEnv)))
}

// load starts from the cache, unless that is missing, damaged, or was made under other settings or another account.
func (x *Index) load(ctx context.Context) error {
	saved, err := feed.Load[cache](x.cacheFile())
	x.hadTickets = saved.HadTickets
	if err != nil || saved.Settings != x.Project.Settings() {
		x.Project.Log.Debug("starting with no cache", "error", err)
		return nil
	}
	if saved.Tokens == x.tokenDigest() {
		x.Project.Assume(saved.Identity)
	} else {
		// A new token may still be the same account's.
		identity, err := x.Project.Identity(ctx)
		if err != nil || identity != saved.Identity {
			return err
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.position = saved.Position
	x.rechecked = saved.Rechecked
	for _, f := range saved.Tickets {
		if _, known := x.tickets[f.ID]; !known {
			x.put(entry{facts: f})
		}
	}
	addAll(x.stale, saved.Stale)
	addAll(x.changed, saved.Changed)
	for id, at := range saved.Heard {
		if at.After(x.heard[id]) {
			x.heard[id] = at
		}
	}
	return nil
}

// Save writes the cache. A failure is only logged, since it costs nothing but requests.
func (x *Index) Save(ctx context.Context) {
	x.syncing.Lock()
	defer x.syncing.Unlock()
	if !x.Known() {
		return
	}
	// This makes no request and cannot fail, because reading the feeds has needed the identity already.
	identity, _ := x.Project.Identity(ctx)
	saved := cache{
		Settings:   x.Project.Settings(),
		Tokens:     x.tokenDigest(),
		Identity:   identity,
		Position:   x.position,
		Rechecked:  x.rechecked,
		HadTickets: x.hadTickets,
	}
	x.mu.Lock()
	saved.Tickets = x.list()
	saved.Stale = slices.AppendSeq(slices.Collect(maps.Keys(x.unread)), maps.Keys(x.stale))
	saved.Changed = slices.Collect(maps.Keys(x.changed))
	saved.Heard = maps.Clone(x.heard)
	x.unsaved = false
	x.saved = time.Now()
	x.mu.Unlock()

	if err := feed.Save(x.cacheFile(), saved); err != nil {
		x.Project.Log.Warn("the cache was not saved, so the next start reads everything", "error", err)
	}
}

// SaveIfDue writes the cache if it has changed and was not written lately. It is for processes that keep running.
func (x *Index) SaveIfDue(ctx context.Context) {
	x.mu.Lock()
	due := x.unsaved && time.Since(x.saved) > saveEvery
	x.mu.Unlock()
	if due {
		x.Save(ctx)
		// Encoding takes as much memory again as the tickets, which an idle server would otherwise keep.
		debug.FreeOSMemory()
	}
}
