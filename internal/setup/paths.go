package setup

import (
	"context"
	"os"
	"path/filepath"

	"threadsmith/internal/git"
)

// FindConfig returns the path of the config of a name, which lets commands work from any folder of a clone.
// It looks in the working folder and then at the top of the clone. It looks no higher, where other people may write.
func FindConfig(ctx context.Context, name string) string {
	if _, err := os.Lstat(name); err == nil {
		return name
	}
	top, err := topFolder(ctx)
	if err != nil {
		return name
	}
	return shorten(filepath.Join(top, name))
}

// topFolder returns the root of the clone that holds the working folder.
func topFolder(ctx context.Context) (string, error) {
	return git.Runner{}.Run(ctx, "rev-parse", "--show-toplevel")
}

// workingFolder has its links resolved, as git would name it. It is empty if the folder has been deleted.
func workingFolder() string {
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	return dir
}

// shorten makes a path relative if it is inside the working folder. Any other stays whole, because below a symbolic
// link a path with .. means one thing to the shell and another to the system.
func shorten(path string) string {
	if short, err := filepath.Rel(workingFolder(), path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
