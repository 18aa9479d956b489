package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"threadsmith/internal/git"
)

// errMissing is for git commands that report a missing object without failing.
var errMissing = errors.New("an object is missing from the mirror")

var objectName = regexp.MustCompile(`^[0-9a-f]{40}([~^][\w~^{}]*)?$`)

const idLength = 40

// using runs an operation that needs some objects. If git fails, it fetches
// those that are missing, or replaces a corrupt mirror, and tries once more.
func (m *Mirror) using(ctx context.Context, objects []string, operation func() error) error {
	for _, name := range objects {
		if !objectName.MatchString(name) {
			return fmt.Errorf("%q is not the full ID of a commit or tree", name)
		}
	}
	if err := m.create(); err != nil {
		return err
	}
	err := operation()
	if !mayBeDamage(err) {
		return err
	}
	return m.exclusively(ctx, func() error {
		return m.mending(ctx, func() error {
			if err := m.restore(ctx, objects); err != nil {
				return err
			}
			return operation()
		})
	})
}

// output is using for one git command.
func (m *Mirror) output(ctx context.Context, objects []string, args ...string) (out string, err error) {
	err = m.using(ctx, objects, func() error {
		out, err = m.git().Run(ctx, args...)
		return err
	})
	return out, err
}

func mayBeDamage(err error) bool {
	_, failed := errors.AsType[*git.Error](err)
	return failed || errors.Is(err, errMissing)
}

func (m *Mirror) restore(ctx context.Context, objects []string) error {
	var missing []string
	for _, name := range objects {
		present, err := m.git().Test(ctx, "cat-file", "-e", name[:idLength])
		if err != nil {
			return err
		}
		if !present && !slices.Contains(missing, name[:idLength]) {
			missing = append(missing, name[:idLength])
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if err := m.fetchObjects(ctx, missing); err != nil {
		return fmt.Errorf("fetch %s: %w", strings.Join(missing, ", "), err)
	}
	return nil
}

// exclusively runs change while no other goroutine or process changes refs.
func (m *Mirror) exclusively(ctx context.Context, change func() error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
		return m.locked(ctx, change)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// locked is exclusively for the holder of the turn.
func (m *Mirror) locked(ctx context.Context, change func() error) error {
	if err := m.create(); err != nil {
		return err
	}
	lock := flock.New(m.path("mirror.lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("wait for %s: %w", lock.Path(), err)
	}
	return errors.Join(change(), lock.Unlock())
}

// mending retries an operation after each cure that applies. The caller has the lock.
func (m *Mirror) mending(ctx context.Context, operation func() error) error {
	err := operation()
	if mayBeDamage(err) && m.removeLockFiles() {
		err = operation()
	}
	if !mayBeDamage(err) {
		return err
	}
	if old := git.CheckVersion(ctx); old != nil || !m.corrupt(ctx) {
		return cmp.Or(old, err)
	}
	if err := m.rebuild(ctx); err != nil {
		return fmt.Errorf("replace the corrupt mirror: %w", err)
	}
	return operation()
}

// flawsOnly matches what fsck says of many an old history, such as a malformed date.
var flawsOnly = regexp.MustCompile(`^((error in|warning in|notice:) .*\n?)+$`)

func (m *Mirror) corrupt(ctx context.Context) bool {
	const unreachableObjects = 2 // It is a bit of fsck's exit code.
	// Leases use the empty tree. Every git command knows it, but fsck misses it unless it is stored.
	_, _ = m.git().Run(ctx, "hash-object", "-w", "-t", "tree", "--stdin")
	_, err := m.git().Run(ctx, "fsck", "--no-dangling", "--no-progress")
	failed, ok := errors.AsType[*git.Error](err)
	// A negative code is a signal, which says nothing of the mirror.
	return ok && failed.Code > 0 && (failed.Code&unreachableObjects != 0 || !flawsOnly.MatchString(failed.Stderr))
}

// RepairAfter replaces the mirror if an error was caused by its corruption. It is for
// operations that must not be repeated blindly, such as a push, so it still returns that error.
func (m *Mirror) RepairAfter(ctx context.Context, err error) error {
	if !mayBeDamage(err) {
		return err
	}
	repairErr := m.exclusively(ctx, func() error {
		if !m.corrupt(ctx) {
			return nil
		}
		return m.rebuild(ctx)
	})
	return errors.Join(err, repairErr)
}

// removeLockFiles removes those of a git that was killed. No live git has any while the caller has the lock.
func (m *Mirror) removeLockFiles() (removed bool) {
	_ = filepath.WalkDir(m.gitPath(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == m.gitPath("objects"), path == m.gitPath("lfs"):
			return fs.SkipDir
		case err == nil && (strings.HasSuffix(path, ".lock") || entry.Name() == "packed-refs.new"):
			removed = os.Remove(path) == nil || removed
		}
		return nil
	})
	return removed
}

// rebuild starts an empty mirror, and saves whatever kept work is still whole.
func (m *Mirror) rebuild(ctx context.Context) error {
	old := m.path("corrupt.git")
	if err := errors.Join(removeAll(old), os.Rename(m.gitPath(), old), m.create()); err != nil {
		return err
	}
	if err := unlessMissing(os.Rename(filepath.Join(old, "lfs"), m.gitPath("lfs"))); err != nil {
		return err
	}
	kept, err := list(filepath.Join(old, keptRefs))
	if err != nil {
		return err
	}
	// Other refs may be what is broken, and would stop git from serving these.
	if err := errors.Join(removeAll(filepath.Join(old, fetchedRefs)), removeAll(filepath.Join(old, "packed-refs"))); err != nil {
		return err
	}
	for _, entry := range kept {
		ref := keptRefs + entry.Name()
		_, _ = m.git().WithConfig("protocol.file.allow=always").Run(ctx, "fetch", "--quiet", "--update-shallow", "--no-auto-maintenance", old, ref+":"+ref) // Work that is damaged is done again.
	}
	return removeAll(old)
}
