// Package folder measures, copies and deletes folders that untrusted commands have written.
package folder

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Measure returns about how many bytes of disk a folder takes, and how many of them are in files that none of
// the layers has. It follows no link, and passes over what it cannot read.
func Measure(dir string, layers ...string) (size, fresh int64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		const block = 4096
		taken := max(block, allocated(info))
		size += taken
		has := func(layer string) bool {
			_, err := os.Lstat(filepath.Join(layer, path[len(dir):]))
			return err == nil
		}
		if !entry.IsDir() && !slices.ContainsFunc(layers, has) {
			fresh += taken
		}
		return nil
	})
	return size, fresh
}

// Copy makes a new folder with the files of another. It leaves nothing if it fails.
func Copy(to, from string) error {
	if clone(to, from) {
		return nil
	}
	err := os.CopyFS(to, os.DirFS(from))
	if err != nil {
		_ = Remove(to)
	}
	return err
}

// Remove deletes a folder, even where a command made parts of it read-only.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	MakeWritable(dir)
	return os.RemoveAll(dir)
}

// MakeWritable lets the owner change every folder under a path. It reports no error, since the removal that follows will.
func MakeWritable(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}
