package scanner

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"threadsmith/internal/textfile"
	"threadsmith/stages"
)

// snapshot is a board on disk. It is written whole and in one step, so that
// any number of processes can share it with no lock.
type snapshot struct {
	// Settings and Logins are digests of what it was read under.
	Settings string
	Logins   [sha256.Size]byte
	Identity stages.Identity
	Feed     feed
	Tickets  []*stages.Facts
	// Reread holds the tickets that are unread or in doubt, and Moved those whose dependents have not heard.
	Reread, Moved []string
}

func (b *Board) cacheFile() string { return filepath.Join(b.Dir, "tickets.gob.gz") }

func (b *Board) logins() [sha256.Size]byte {
	return sha256.Sum256([]byte(os.Getenv(b.Config.Tracker.TokenEnv) + "\n" + os.Getenv(b.Config.Host.TokenEnv)))
}

// load starts from the cache, unless that is missing, damaged or made under other settings.
func (b *Board) load(ctx context.Context) error {
	saved, err := readSnapshot(b.cacheFile())
	if err != nil || saved.Settings != b.Settings() {
		b.Log.Debug("starting with no cache", "error", err)
		return nil
	}
	if saved.Logins == b.logins() {
		b.Assume(saved.Identity)
	} else if identity, err := b.Identity(ctx); err != nil || identity != saved.Identity {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.feed = saved.Feed
	for _, f := range saved.Tickets {
		if _, known := b.tickets[f.ID]; !known {
			b.tickets[f.ID] = entry{facts: f}
		}
	}
	for _, id := range saved.Reread {
		b.doubtful[id] = true
	}
	for _, id := range saved.Moved {
		b.moved[id] = true
	}
	return nil
}

func readSnapshot(path string) (saved snapshot, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return saved, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return saved, err
	}
	// Reading to the end checks the checksum.
	data, err = io.ReadAll(unzipped)
	if err != nil {
		return saved, err
	}
	return saved, gob.NewDecoder(bytes.NewReader(data)).Decode(&saved)
}

// Save writes the cache, if it can.
func (b *Board) Save(ctx context.Context) {
	b.syncing.Lock()
	defer b.syncing.Unlock()
	if b.feed.Reconciled.IsZero() {
		return
	}
	var saved snapshot
	saved.Identity, _ = b.Identity(ctx) // Known, since a feed was read.
	saved.Settings, saved.Logins = b.Settings(), b.logins()
	b.mu.Lock()
	saved.Feed, saved.Tickets, saved.Moved = b.feed, slices.Collect(b.all()), slices.Collect(maps.Keys(b.moved))
	saved.Reread = slices.AppendSeq(slices.Collect(maps.Keys(b.unread)), maps.Keys(b.doubtful))
	b.unsaved, b.saved = false, time.Now()
	b.mu.Unlock()

	var data bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	err := cmp.Or(gob.NewEncoder(zipped).Encode(saved), zipped.Close())
	if err == nil {
		err = textfile.Write(b.cacheFile(), data.Bytes(), 0o600)
	}
	if err != nil {
		b.Log.Warn("the cache was not saved, so the next start reads everything", "error", err)
	}
}

// saveEvery bounds how often a server writes the cache. An older one only means more to read.
const saveEvery = time.Minute

func (b *Board) saveNowAndThen(ctx context.Context) {
	b.mu.Lock()
	due := b.unsaved && time.Since(b.saved) > saveEvery
	b.mu.Unlock()
	if due {
		b.Save(ctx)
		debug.FreeOSMemory()
	}
}
