package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"threadsmith/internal/folder"
	"threadsmith/internal/git"
)

// ErrContent means that the work tree holds something that cannot be committed.
var ErrContent = errors.New("the files cannot be committed")

// snapshot works on a copy of the index, so it depends on no earlier snapshot.
// It avoids git add, which would run git inside any nested repository.
func (w *workTree) snapshot(ctx context.Context, wanted ...string) (tree string, err error) {
	if !exists(w.manifestPath()) {
		return "", fmt.Errorf("the checkout %s was deleted or left half-written", w.dir)
	}
	d, err := w.findDrift()
	if err != nil {
		return "", err
	}
	var inModule error
	for name, module := range w.modules {
		if slices.Contains(d.missing, name) {
			continue
		}
		moduleTree, err := module.snapshot(ctx)
		if err != nil && !errors.Is(err, ErrContent) {
			return "", err
		}
		if err != nil || moduleTree != module.manifest.Tree {
			inModule = fmt.Errorf("%w: the submodule %s has changes, which belong in its own repository", ErrContent, name)
		}
	}
	if len(d.touched)+len(d.missing)+len(d.strays) == 0 {
		return w.manifest.Tree, inModule
	}
	err = w.mirror.withObjects(ctx, []string{w.head}, func() error {
		tree, err = w.writeTree(ctx, d, wanted)
		return err
	})
	return tree, cmp.Or(err, inModule)
}

func (w *workTree) writeTree(ctx context.Context, d drift, wanted []string) (string, error) {
	index := filepath.Join(w.private, "snapshot")
	if err := errors.Join(copyFile(w.index(), index), folder.Remove(index+".lock")); err != nil {
		return "", err
	}
	run := func(input string, args ...string) (string, error) {
		if err := trustIndex(index); err != nil {
			return "", err
		}
		runner := w.gitWith(lfsFilter(w.mirror.git()), index).WithStdin(input)
		runner.Fatal = badContent
		out, err := runner.Run(ctx, args...)
		return out, contentError(err)
	}

	// An entry that is set anew has no file times, so git must read the file.
	var entries strings.Builder
	for _, name := range d.touched {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", w.manifest.Files[name].Mode, w.manifest.Files[name].ID, name)
	}
	for _, name := range d.missing {
		fmt.Fprintf(&entries, "0 %s\t%s\x00", w.manifest.Files[name].ID, name)
	}
	if entries.Len() > 0 {
		if _, err := run(entries.String(), "update-index", "-z", "--index-info"); err != nil {
			return "", err
		}
	}
	var added []string
	if len(d.strays) > 0 {
		out, err := run("", "ls-files", "-z", "--others", "--exclude-standard")
		if err != nil {
			return "", err
		}
		ignored, err := w.ignoredButWanted(ctx, run, wanted)
		if err != nil {
			return "", err
		}
		added = append(records(out), ignored...)
	}
	var unfit error
	names := slices.DeleteFunc(slices.Concat(d.touched, added), func(name string) bool {
		err := w.checkContent(name)
		unfit = cmp.Or(unfit, err)
		return err != nil
	})
	if len(names) > 0 {
		if _, err := run(strings.Join(names, "\x00")+"\x00", "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
			return "", err
		}
		if err := w.keepBytes(run, names); err != nil {
			return "", err
		}
	}
	tree, err := run("", "write-tree")
	if err != nil {
		return "", err
	}
	return tree, unfit
}

func (w *workTree) checkContent(name string) error {
	if nested, isFolder := strings.CutSuffix(name, "/"); isFolder {
		return fmt.Errorf("%w: %s is a git repository of its own", ErrContent, nested)
	}
	info, err := os.Lstat(w.path(name))
	if err != nil || !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink {
		return fmt.Errorf("%w: %s is not a readable file", ErrContent, name)
	}
	return nil
}

// badContent matches what git says of files that it cannot store. It must be looked for even
// after success, since git only warns of a path that it refuses and of a folder that it cannot read.
var badContent = anyOf(
	`Ignoring path`, `Invalid path`, `File name too long`,
	`could not open directory`, `open\(".*Permission denied`,
	`failed to encode`, `BOM is`, `not valid working-tree-encodings`,
)

func contentError(err error) error {
	if needsLFS(err) {
		return ErrNoLFS
	}
	if failed, ok := errors.AsType[*git.Error](err); ok && badContent.MatchString(failed.Stderr) {
		return fmt.Errorf("%w: %s", ErrContent, failed.Stderr)
	}
	return err
}
