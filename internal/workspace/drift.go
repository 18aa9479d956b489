package workspace

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
)

// drift is how a work tree departs from its manifest.
type drift struct {
	// touched holds the tracked files whose content may differ.
	touched []string
	// missing holds the tracked files that are gone.
	missing []string
	// strays holds the untracked entries of tracked folders.
	strays []string
}

func (w *workTree) findDrift() (d drift, err error) {
	present, strays, err := w.walk()
	if err != nil {
		return d, err
	}
	d.strays = strays
	d.touched, err = w.touched(present)
	if err != nil || len(present) == len(w.manifest.Files) {
		return d, err
	}
	slices.Sort(present)
	for name := range w.manifest.Files {
		if _, found := slices.BinarySearch(present, name); !found {
			d.missing = append(d.missing, name)
		}
	}
	return d, nil
}

// walk finds the tracked files and the strays. It enters tracked folders only,
// follows no symlink, and gives each folder its mode back.
func (w *workTree) walk() (present, strays []string, err error) {
	queue := []string{""}
	for len(queue) > 0 {
		folder := queue[0]
		queue = queue[1:]
		entries, err := w.enter(folder)
		if err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			name := folder + entry.Name()
			file, isTracked := w.manifest.Files[name]
			isSubmodule := file.Mode == gitlinkMode
			switch {
			case isTracked && entry.IsDir() == isSubmodule:
				present = append(present, name)
			case entry.IsDir() && w.manifest.Folders[name]:
				queue = append(queue, name+"/")
			case name != ".git":
				strays = append(strays, name)
			}
		}
	}
	return present, strays, nil
}

// enter lists a tracked folder, after undoing any change of its mode.
func (w *workTree) enter(name string) ([]fs.DirEntry, error) {
	dir := w.path(name)
	info, err := os.Lstat(dir)
	switch {
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, errors.New(dir + " is no longer a folder")
	case info.Mode() != w.manifest.FolderMode:
		if err := os.Chmod(dir, w.manifest.FolderMode); err != nil {
			return nil, err
		}
	}
	return os.ReadDir(dir)
}

// touched does most of findDrift's work, one system call a file, so it works in parallel.
func (w *workTree) touched(present []string) ([]string, error) {
	const filesPerGoroutine = 500
	chunks := slices.Collect(slices.Chunk(present, filesPerGoroutine))
	found := make([][]string, len(chunks))
	var group errgroup.Group
	group.SetLimit(8)
	for i, chunk := range chunks {
		group.Go(func() error {
			for _, name := range chunk {
				info, err := os.Lstat(w.path(name))
				if err != nil {
					return err
				}
				was := w.manifest.Files[name].Changed
				if !info.IsDir() && (was == 0 || was != changeTime(info)) {
					found[i] = append(found[i], name)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}
