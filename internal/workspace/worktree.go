package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"threadsmith/internal/folder"
	"threadsmith/internal/git"
)

// workTree is the files of one repository: a checkout's own, or a submodule's.
type workTree struct {
	mirror *Mirror
	dir    string
	// private holds the index and the manifest, out of the sandbox's sight.
	private  string
	manifest manifest
	// head is the agent's HEAD, and merging its MERGE_HEAD.
	head, merging string
	// origin is set for a checkout that acts as a clone.
	origin *hostView

	// addresses and modules hold the submodules by path. A submodule has a depth above zero.
	addresses map[string]string
	modules   map[string]*workTree
	depth     int
}

func (w *workTree) path(name string) string { return filepath.Join(w.dir, filepath.FromSlash(name)) }

func (w *workTree) index() string { return filepath.Join(w.private, "index") }

// gitWith points a runner at these files and at an index.
func (w *workTree) gitWith(run git.Runner, index string) git.Runner {
	run.Dir = w.dir
	return run.WithEnv("GIT_WORK_TREE="+w.dir, "GIT_INDEX_FILE="+index)
}

// open takes up the files of an earlier job, or starts with none if they cannot be vouched for.
func (w *workTree) open() error {
	if info, err := os.Lstat(w.dir); err == nil && info.IsDir() && w.loadManifest() == nil {
		return nil
	}
	return w.empty()
}

func (w *workTree) empty() error {
	removeErr := errors.Join(folder.Remove(w.dir), folder.Remove(w.private))
	if err := errors.Join(removeErr, os.MkdirAll(w.private, 0o700), os.Mkdir(w.dir, 0o777)); err != nil {
		return err
	}
	info, err := os.Lstat(w.dir)
	if err != nil {
		return err
	}
	w.manifest = manifest{Folders: map[string]bool{".": true}, FolderMode: info.Mode()}
	w.modules = nil
	return nil
}

// trustIndex spares git from reading every file that is as young as the index.
// The manifest has already told which ones changed.
func trustIndex(index string) error {
	return unlessMissing(os.Chtimes(index, time.Time{}, time.Now().Add(time.Hour)))
}

// keeping says which untracked files outlast a reset.
type keeping int

const (
	keepNothing keeping = iota
	keepIgnored
	keepAll
)

// reset makes the files exactly those of a tree, and the .git beside them new.
func (w *workTree) reset(ctx context.Context, tree string, keep keeping) error {
	d, err := w.findDrift()
	if err != nil {
		return err
	}
	unwanted := append(slices.Clone(d.touched), ".git")
	for _, name := range d.strays {
		if keep == keepNothing || w.mustNotStay(name) {
			unwanted = append(unwanted, name)
		}
	}
	if err := w.remove(unwanted); err != nil {
		return err
	}
	if tree != w.manifest.Tree || len(d.touched)+len(d.missing) > 0 {
		w.manifest.forget(slices.Values(slices.Concat(d.touched, d.missing)))
		if err := w.switchTo(ctx, tree); err != nil {
			return err
		}
	}
	if keep == keepIgnored && len(d.strays) > 0 {
		if err := w.removeUnignored(ctx, d.strays); err != nil {
			return err
		}
	}
	if err := w.resetModules(ctx, keep); err != nil {
		return err
	}
	return w.writeAgentGit()
}

// mustNotStay reports whether a stray is removed even if it is ignored. Git never cleans
// a .git, attributes would shape the files that are written next, and a stray may be
// in the place of something tracked, as a symlink in place of a folder is.
func (w *workTree) mustNotStay(name string) bool {
	base := filepath.Base(name)
	_, wasFile := w.manifest.Files[name]
	return base == ".git" || base == attributesFile || wasFile || w.manifest.Folders[name]
}

// removeUnignored tries a second time with the strays' folders opened, since git cannot empty a read-only one.
func (w *workTree) removeUnignored(ctx context.Context, strays []string) error {
	run := w.gitWith(w.mirror.git(), w.index())
	if _, err := run.Run(ctx, "clean", "-ffdq"); err == nil {
		return nil
	}
	for _, name := range strays {
		folder.MakeWritable(w.path(name))
	}
	_, err := run.Run(ctx, "clean", "-ffdq")
	return err
}

func (w *workTree) remove(names []string) error {
	for _, name := range names {
		if err := folder.Remove(w.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// switchTo writes every file anew if attributes change, since git would leave
// the files that did not change with their old line ends and filters.
func (w *workTree) switchTo(ctx context.Context, tree string) error {
	before := w.manifest
	if err := w.write(ctx, tree); err != nil {
		return err
	}
	if before.Tree == "" || maps.Equal(before.attributes(), w.manifest.attributes()) {
		return nil
	}
	if err := os.Remove(w.index()); err != nil {
		return err
	}
	w.manifest.forget(maps.Keys(w.manifest.Files))
	return w.write(ctx, tree)
}

// write has git bring the tracked files to a tree. Until it is done there is no
// manifest, so the files that a crash leaves are not used again.
func (w *workTree) write(ctx context.Context, tree string) error {
	if err := unlessMissing(os.Remove(w.manifestPath())); err != nil {
		return err
	}
	if err := w.dropModules(ctx, tree); err != nil {
		return err
	}
	// Only LFS needs the host, so a credential that cannot be had matters only if git fails.
	r, remoteErr := w.mirror.remote(ctx)
	run := lfsFilter(w.mirror.git())
	if remoteErr == nil {
		run = r.lfs()
	}
	err := w.mirror.withObjects(ctx, []string{w.head, tree}, func() error {
		if err := errors.Join(trustIndex(w.index()), folder.Remove(w.index()+".lock")); err != nil {
			return err
		}
		_, err := w.gitWith(run, w.index()).Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
		if needsLFS(err) {
			return ErrNoLFS
		}
		return w.mirror.explainFailure(r, err)
	})
	if err != nil {
		return errors.Join(remoteErr, err)
	}
	return w.saveManifest(ctx, tree)
}
