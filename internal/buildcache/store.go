// Package buildcache keeps what a project's tools cached while only trusted code ran, as folders that never change.
//
// A Store has generations, and a generation is a stack of layers, each of which adds to those below it.
// A job holds the Stack that it found, and writes to a folder of its own, which may become the next layer. When a stack
// has grown too large, a new generation starts empty.
package buildcache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"threadsmith/internal/folder"

	"github.com/gofrs/flock"
)

// mostLayers keeps the options of an overlay mount, and each lookup in it, short.
const mostLayers = 32

// Store is one project's cache. Several processes may use it at once.
type Store struct {
	Dir string
	// Limit is the most bytes that the layers of a generation may hold.
	Limit int64
}

// Stack is the layers that a generation had at one moment. They stay on disk until Release.
type Stack struct {
	// Layers starts with the newest.
	Layers []string

	store      Store
	generation string
	size       int64
	hold       *flock.Flock
}

// The names in the store's folder. A layer's name gives its place in the stack and its size.
const (
	lockFile         = "lock"
	coldFile         = "cold"
	warmedFile       = "warmed"
	generationFormat = "generation-%09d"
	layerFormat      = "layer-%03d-%d"
)

// locked runs a short step while no other process changes the store.
func (s Store) locked(step func() error) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.Dir, lockFile))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(step(), lock.Unlock())
}

// newestFirst lists the names in a folder that start with a prefix.
func newestFirst(dir, prefix string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range slices.Backward(entries) {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// current returns the number of the newest generation.
func (s Store) current() (number int) {
	if names := newestFirst(s.Dir, "generation-"); len(names) > 0 {
		_, _ = fmt.Sscanf(names[0], generationFormat, &number)
	}
	return number
}

// generation makes sure of a generation's folder.
func (s Store) generation(number int) (string, error) {
	dir := filepath.Join(s.Dir, fmt.Sprintf(generationFormat, number))
	return dir, os.MkdirAll(dir, 0o700)
}

// Hold returns the newest stack.
func (s Store) Hold() (*Stack, error) {
	stack := &Stack{store: s}
	return stack, s.locked(func() error { return stack.moveTo(s.current()) })
}

// moveTo makes the stack that of a generation.
func (st *Stack) moveTo(number int) error {
	dir, err := st.store.generation(number)
	if err != nil {
		return err
	}
	hold := flock.New(filepath.Join(dir, lockFile))
	if err := hold.RLock(); err != nil {
		return err
	}
	st.Release()
	*st = Stack{store: st.store, generation: dir, hold: hold}
	for _, name := range newestFirst(dir, "layer-") {
		var place, size int64
		_, _ = fmt.Sscanf(name, layerFormat, &place, &size)
		st.Layers = append(st.Layers, filepath.Join(dir, name))
		st.size += size
	}
	return nil
}

// Generation tells this stack's generation from any other, also from one in a store that has since been deleted.
func (st *Stack) Generation() string {
	info, err := os.Stat(st.hold.Path())
	if err != nil {
		return ""
	}
	return fmt.Sprint(st.generation, info.ModTime().UnixNano())
}

// Release lets the layers be deleted, once they are no longer the newest.
func (st *Stack) Release() {
	if st.hold != nil {
		_ = st.hold.Unlock()
	}
}

// isNewest is false once another job has added to the store. A layer made on this stack might then hide that job's.
func (st *Stack) isNewest() bool {
	newest, err := st.store.generation(st.store.current())
	return err == nil && newest == st.generation && len(newestFirst(newest, "layer-")) == len(st.Layers)
}

// Add moves a folder of changes onto the stack. It leaves the folder where it is if that holds no new file, if another
// job has added a layer first, or if the stack is full, in which case later jobs start from nothing.
func (st *Stack) Add(changes string) error {
	size, fresh := folder.Measure(changes, st.Layers...)
	if fresh == 0 || size > st.store.Limit {
		return nil
	}
	return st.store.locked(func() error {
		number := st.store.current()
		switch {
		case !st.isNewest():
			return nil
		case st.size+size > st.store.Limit, len(st.Layers) >= mostLayers:
			_, err := st.store.generation(number + 1)
			return err
		}
		if err := os.Rename(changes, filepath.Join(st.generation, fmt.Sprintf(layerFormat, len(st.Layers), size))); err != nil {
			return err
		}
		return st.moveTo(number)
	})
}

// Replace starts a generation with a copy of a whole cache, if that holds a new file. One that is too large starts it empty.
func (st *Stack) Replace(whole string) error {
	size, fresh := folder.Measure(whole, st.Layers...)
	if fresh == 0 {
		return nil
	}
	copied := whole + "-copy"
	defer func() { _ = folder.Remove(copied) }()
	fits := size <= st.store.Limit
	if fits {
		if err := folder.Copy(copied, whole); err != nil {
			return err
		}
	}
	return st.store.locked(func() error {
		number := st.store.current() + 1
		dir, err := st.store.generation(number)
		if err == nil && fits {
			err = os.Rename(copied, filepath.Join(dir, fmt.Sprintf(layerFormat, 0, size)))
		}
		return errors.Join(err, st.moveTo(number))
	})
}

// NoteUse looks at what commands wrote over the stack. If they lacked much, the store asks to be warmed.
func (st *Stack) NoteUse(written string) {
	const least = 1 << 20
	if _, fresh := folder.Measure(written, st.Layers...); fresh > max(least, st.size/4) && fresh <= st.store.Limit {
		_ = os.WriteFile(filepath.Join(st.store.Dir, coldFile), nil, 0o600) // Without it, builds are only slower.
	}
}

// ClaimWarming reports whether the caller should build a commit for the cache's sake.
// It says so to one caller, and not twice in a row for one commit.
func (s Store) ClaimWarming(commit string) bool {
	warmed, _ := os.ReadFile(filepath.Join(s.Dir, warmedFile))
	if string(warmed) == commit || os.Remove(filepath.Join(s.Dir, coldFile)) != nil {
		return false
	}
	return os.WriteFile(filepath.Join(s.Dir, warmedFile), []byte(commit), 0o600) == nil
}

// Prune deletes the generations that are neither the newest nor held, and all else that does not belong in the store.
func (s Store) Prune() error {
	if _, err := os.Stat(s.Dir); err != nil {
		return nil
	}
	var unused []string
	err := s.locked(func() error {
		keep := []string{lockFile, coldFile, warmedFile, fmt.Sprintf(generationFormat, s.current())}
		for _, name := range newestFirst(s.Dir, "") {
			path := filepath.Join(s.Dir, name)
			if !slices.Contains(keep, name) && !isHeld(path) {
				unused = append(unused, path)
			}
		}
		return nil
	})
	// Only the newest generation gains holders, so these can go without the lock.
	for _, path := range unused {
		err = errors.Join(err, folder.Remove(path))
	}
	return err
}

func isHeld(generation string) bool {
	lock := flock.New(filepath.Join(generation, lockFile))
	free, err := lock.TryLock()
	_ = lock.Unlock()
	return err == nil && !free
}
