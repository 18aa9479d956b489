package workspace

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
)

// survey is how a work tree departs from its manifest.
type survey struct {
	// touched files may differ. Strays are the untracked entries of tracked folders.
	touched, missing, strays []string
}

func (w *workTree) survey() (s survey, err error) {
	present, strays, err := w.walk()
	if err != nil {
		return s, err
	}
	s.strays = strays
	s.touched, err = w.touched(present)
	if err != nil || len(present) == len(w.known.Files) {
		return s, err
	}
	slices.Sort(present)
	for name := range w.known.Files {
		if _, found := slices.BinarySearch(present, name); !found {
			s.missing = append(s.missing, name)
		}
	}
	return s, nil
}

// walk finds the tracked files and the strays. It enters tracked folders only,
// follows no symlink, and gives each folder its mode back.
func (w *workTree) walk() (present, strays []string, err error) {
	for prefixes := []string{""}; len(prefixes) > 0; prefixes = prefixes[1:] {
		entries, err := w.enter(prefixes[0])
		if err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			name := prefixes[0] + entry.Name()
			switch file, isFile := w.known.Files[name]; {
			case isFile && entry.IsDir() == (file.Mode == gitlinkMode):
				present = append(present, name)
			case entry.IsDir() && w.known.Folders[name]:
				prefixes = append(prefixes, name+"/")
			case name != ".git":
				strays = append(strays, name)
			}
		}
	}
	return present, strays, nil
}

func (w *workTree) enter(name string) ([]fs.DirEntry, error) {
	dir := w.path(name)
	info, err := os.Lstat(dir)
	switch {
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, errors.New(dir + " is no longer a folder")
	case info.Mode() != w.known.FolderMode:
		if err := os.Chmod(dir, w.known.FolderMode); err != nil {
			return nil, err
		}
	}
	return os.ReadDir(dir)
}

// touched does most of a survey's work, one system call a file, so it works in parallel.
func (w *workTree) touched(present []string) ([]string, error) {
	const share = 500
	found := make([][]string, len(present)/share+1)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range found {
		group.Go(func() error {
			for _, name := range present[i*share : min((i+1)*share, len(present))] {
				info, err := os.Lstat(w.path(name))
				if err != nil {
					return err
				}
				if was := w.known.Files[name].Changed; !info.IsDir() && (was == 0 || was != changeTime(info)) {
					found[i] = append(found[i], name)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}
