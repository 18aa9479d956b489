package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"threadsmith/internal/folder"
)

const (
	// warmCheckouts is how many idle checkouts are kept for later jobs.
	warmCheckouts = 4
	// recentFetches is how many of the names and prefixes that were fetched keep their refs.
	recentFetches = 100

	day = 24 * time.Hour
)

// Sweep removes what dead processes left and what is no longer in use. Apart
// from a gc at most once an hour, it runs no git command.
func (m *Mirror) Sweep(ctx context.Context) error {
	if !exists(m.opts.Dir) {
		return nil
	}
	return errors.Join(m.sweepCheckouts(), m.sweepLeftovers(), m.collectGarbage(ctx))
}

func (m *Mirror) sweepCheckouts() error {
	dirs, err := newestFirst(m.path("checkouts"))
	warm := 0
	for _, dir := range dirs {
		s := slotAt(dir)
		if !s.take() {
			continue
		}
		jobDied := exists(s.scratch()) // A job that ends removes its scratch folder.
		surplus := warm >= warmCheckouts && olderThan(dir, time.Hour)
		if jobDied || surplus || olderThan(dir, 7*day) {
			err = errors.Join(err, s.discard())
		} else {
			warm++
			err = errors.Join(err, s.lock.Unlock())
		}
	}
	return err
}

func (m *Mirror) sweepLeftovers() error {
	entries, err := readDir(m.opts.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "trash-") {
			err = errors.Join(err, folder.Remove(m.path(entry.Name())))
		}
	}
	locks, listErr := readDir(m.path(livenessFolder))
	for _, lock := range locks {
		path := m.path(livenessFolder, lock.Name())
		if olderThan(path, day) && existsUnlocked(path) {
			err = errors.Join(err, folder.Remove(path))
		}
	}
	return errors.Join(err, listErr)
}

func (m *Mirror) collectGarbage(ctx context.Context) error {
	stamp := m.gitPath("swept")
	if !exists(m.gitPath()) || exists(stamp) && !olderThan(stamp, time.Hour) {
		return nil
	}
	if err := os.WriteFile(stamp, []byte(time.Now().String()), 0o600); err != nil {
		return err
	}
	if err := m.exclusively(ctx, func() error { return errors.Join(m.sweepRefs(), m.sweepLargeFiles()) }); err != nil {
		return err
	}
	gc := m.git().WithConfig(
		"gc.autoDetach=false", "gc.writeCommitGraph=false", "repack.writeBitmaps=false",
		// This package finds and removes refs as files.
		"gc.packRefs=false",
		// The trees of running jobs have no ref, and are safe because they are young.
		"gc.pruneExpire=2.days.ago",
	)
	err := m.withObjects(ctx, nil, func() error {
		_, err := gc.Run(ctx, "gc", "--auto", "--quiet")
		return err
	})
	modules, listErr := readDir(m.path("modules"))
	for _, module := range modules {
		err = errors.Join(err, Open(Options{Dir: m.path("modules", module.Name())}).collectGarbage(ctx))
	}
	return errors.Join(err, listErr)
}

// sweepRefs removes the fetched refs that were not asked for lately, and work that was kept for too long.
func (m *Mirror) sweepRefs() error {
	folders, err := newestFirst(m.gitPath(fetchedRefs))
	for _, old := range folders[min(recentFetches, len(folders)):] {
		err = errors.Join(err, folder.Remove(old))
	}
	kept, listErr := newestFirst(m.gitPath(keptRefs))
	for _, ref := range kept {
		if olderThan(ref, 30*day) {
			err = errors.Join(err, folder.Remove(ref))
		}
	}
	return errors.Join(err, listErr)
}

// sweepLargeFiles removes old LFS objects, unless kept work may need one that the host lacks.
func (m *Mirror) sweepLargeFiles() error {
	if kept, err := readDir(m.gitPath(keptRefs)); err != nil || len(kept) > 0 {
		return err
	}
	return unlessMissing(filepath.WalkDir(m.gitPath("lfs"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && olderThan(path, 30*day) {
			return os.Remove(path)
		}
		return err
	}))
}

func olderThan(path string, age time.Duration) bool {
	info, err := os.Lstat(path)
	return err == nil && time.Since(info.ModTime()) > age
}
