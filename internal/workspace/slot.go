package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"threadsmith/internal/folder"
)

// slot is the folder of a checkout, locked while a job has it. No name is used
// twice, so a job whose folder was deleted never finds another's in its place.
type slot struct {
	dir  string
	lock *flock.Flock
}

func slotAt(dir string) *slot { return &slot{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))} }

func (s *slot) scratch() string { return filepath.Join(s.dir, "scratch") }

// take reports whether the slot was free and is now the caller's.
func (s *slot) take() bool {
	taken, _ := s.lock.TryLock()
	if taken && !exists(s.lock.Path()) {
		_ = s.lock.Unlock() // Its last holder has discarded it.
		return false
	}
	return taken
}

// discard moves the folder away first, so that nobody takes it while it is being removed.
func (s *slot) discard() error {
	trash := filepath.Join(filepath.Dir(s.dir), "..", "trash-"+filepath.Base(s.dir))
	if os.Rename(s.dir, trash) != nil {
		trash = s.dir // Windows cannot rename a folder with an open file.
	}
	return errors.Join(s.lock.Unlock(), folder.Remove(trash))
}

// takeSlot prefers the slot that was used last, whose files are likely the nearest.
func (m *Mirror) takeSlot() (*slot, error) {
	dirs, err := newestFirst(m.path("checkouts"))
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		if s := slotAt(dir); s.take() {
			return s, nil
		}
	}
	for {
		s := slotAt(m.path("checkouts", randomName()))
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return nil, err
		}
		// Another job may take the new folder first, or even discard it. Then this tries another.
		taken, err := s.lock.TryLock()
		if taken || unlessMissing(err) != nil {
			return s, err
		}
	}
}

// newestFirst returns the paths in a folder, by when they last changed.
func newestFirst(dir string) ([]string, error) {
	entries, err := readDir(dir)
	var paths []string
	changed := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			path := filepath.Join(dir, entry.Name())
			paths = append(paths, path)
			changed[path] = info.ModTime()
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return changed[b].Compare(changed[a]) })
	return paths, err
}
