package workspace

import (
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

	"threadsmith/internal/folder"
	"threadsmith/internal/git"
)

// errMissing is for git commands that report a missing object without failing.
var errMissing = errors.New("an object is missing from the mirror")

// objectName matches a full ID, with any suffix that leads from it to a parent or a tree.
var objectName = regexp.MustCompile(`^[0-9a-f]{40}([~^][\w~^{}]*)?$`)

const idLength = 40

// withObjects runs an operation that needs some objects. If git fails, it fetches
// those that are missing, or replaces a corrupt mirror, and tries once more.
func (m *Mirror) withObjects(ctx context.Context, objects []string, operation func() error) error {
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
		return m.withRepairs(ctx, func() error {
			if err := m.fetchMissing(ctx, objects); err != nil {
				return err
			}
			return operation()
		})
	})
}

// output runs one git command that needs some objects, as withObjects does, and returns what it printed.
func (m *Mirror) output(ctx context.Context, objects []string, args ...string) (out string, err error) {
	err = m.withObjects(ctx, objects, func() error {
		out, err = m.git().Run(ctx, args...)
		return err
	})
	return out, err
}

// mayBeDamage reports whether an error could come from a damaged mirror, and not from the host or the caller.
func mayBeDamage(err error) bool {
	_, failed := errors.AsType[*git.Error](err)
	return failed || errors.Is(err, errMissing)
}

func (m *Mirror) fetchMissing(ctx context.Context, objects []string) error {
	var missing []string
	for _, name := range objects {
		id := name[:idLength] // A suffix such as ^{tree} may follow.
		present, err := m.git().Test(ctx, "cat-file", "-e", id)
		if err != nil {
			return err
		}
		if !present && !slices.Contains(missing, id) {
			missing = append(missing, id)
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

// locked runs change while no other process changes refs. The caller has the turn.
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

// withRepairs runs an operation. If git fails, it removes stale lock files and tries again,
// and then replaces a corrupt mirror and tries a last time. The caller has the lock.
func (m *Mirror) withRepairs(ctx context.Context, operation func() error) error {
	err := operation()
	if mayBeDamage(err) && m.removeLockFiles() {
		err = operation()
	}
	if !mayBeDamage(err) {
		return err
	}
	if versionErr := git.CheckVersion(ctx); versionErr != nil {
		return versionErr
	}
	if !m.corrupt(ctx) {
		return err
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
	if !ok || failed.Code <= 0 {
		return false // A negative code is a signal, which says nothing of the mirror.
	}
	return failed.Code&unreachableObjects != 0 || !flawsOnly.MatchString(failed.Stderr)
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
			if os.Remove(path) == nil {
				removed = true
			}
		}
		return nil
	})
	return removed
}

// rebuild starts an empty mirror, and saves whatever kept work is still whole.
func (m *Mirror) rebuild(ctx context.Context) error {
	old := m.path("corrupt.git")
	if err := errors.Join(folder.Remove(old), os.Rename(m.gitPath(), old), m.create()); err != nil {
		return err
	}
	if err := unlessMissing(os.Rename(filepath.Join(old, "lfs"), m.gitPath("lfs"))); err != nil {
		return err
	}
	kept, err := readDir(filepath.Join(old, keptRefs))
	if err != nil {
		return err
	}
	// Other refs may be what is broken, and would stop git from serving these.
	if err := errors.Join(folder.Remove(filepath.Join(old, fetchedRefs)), folder.Remove(filepath.Join(old, "packed-refs"))); err != nil {
		return err
	}
	local := m.git().WithConfig("protocol.file.allow=always")
	for _, entry := range kept {
		ref := keptRefs + entry.Name()
		// If this fails, the work is damaged too, and its job does it again.
		_, _ = local.Run(ctx, "fetch", "--quiet", "--update-shallow", "--no-auto-maintenance", old, ref+":"+ref)
	}
	return folder.Remove(old)
}
