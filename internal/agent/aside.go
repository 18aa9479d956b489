package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"threadsmith/internal/sandbox"
)

// setAside moves files out of the workspace until restore is called. Unlike a
// mount, that works in every kind of sandbox.
func setAside(ws sandbox.Workspace, names ...string) (restore func() error, err error) {
	aside, err := os.MkdirTemp(ws.Scratch, "aside")
	if err != nil {
		return nil, err
	}
	var moved []string
	restore = func() (err error) {
		for _, name := range moved {
			original := filepath.Join(ws.Dir, name)
			err = errors.Join(err, os.RemoveAll(original), os.Rename(filepath.Join(aside, name), original))
		}
		return errors.Join(err, os.Remove(aside))
	}
	for _, name := range names {
		err := os.Rename(filepath.Join(ws.Dir, name), filepath.Join(aside, name))
		if err == nil {
			moved = append(moved, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(err, restore())
		}
	}
	return restore, nil
}
