package workspace

import (
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"threadsmith/internal/folder"
	"threadsmith/internal/sandbox"
)

// What a project's setup adds to a checkout, such as node_modules, is moved to a shelf in the slot when the checkout is
// cleaned, and moved back when the same setup is wanted. Nothing is copied but the home, so this takes little time.
// Agents and gates have had those files in reach. So all that they added is deleted, and if they changed or deleted
// anything, the shelf is of no use. A shelf stays in its slot, because installed programs hold absolute paths.

const (
	// mostShelves is enough for a base, a change, and the old code with the new tests.
	mostShelves = 3
	// shelfLife lets dependencies that no lock file pins be installed anew.
	shelfLife = day
)

var errSpoilt = errors.New("what setup installed has been changed")

// installation is what one run of setup left.
type installation struct {
	Key  string
	Made time.Time
	// Roots are the untracked entries of tracked folders, and Stamps has all that is in them.
	Roots  []string
	Stamps map[string]stamp
	// Altered holds the tracked files that setup changed.
	Altered []string
}

// stamp tells whether a file is still the same. No program can set Changed. Moving a file does, so a root has Content instead.
type stamp struct {
	Mode    fs.FileMode
	Changed int64
	Content string
}

func (c *Checkout) shelf(key string, parts ...string) string {
	return filepath.Join(c.slot.dir, "shelves", digest(key), filepath.Join(parts...))
}

func (c *Checkout) home() string { return sandbox.ShellFolder(c.Sandbox(true)) }

// NoteSetup says that all untracked files, and the commands' home, are the result of the setup that key names.
// If they cannot be noted, that setup is run again when it is next wanted.
func (c *Checkout) NoteSetup(key string, altered []string) {
	installed := &installation{Key: key, Made: time.Now(), Stamps: map[string]stamp{}, Altered: altered}
	if c.note(installed) == nil {
		c.installed = installed
	}
}

func (c *Checkout) note(installed *installation) (err error) {
	_, installed.Roots, err = c.work.walk()
	if err != nil {
		return err
	}
	newest := int64(0)
	err = c.work.stampAll(installed.Roots, func(name string, found stamp) error {
		installed.Stamps[name] = found
		newest = max(newest, found.Changed)
		return nil
	})
	if err != nil {
		return err
	}
	if err := errors.Join(folder.Remove(c.shelf(installed.Key)), os.MkdirAll(c.shelf(installed.Key, "files"), 0o700)); err != nil {
		return err
	}
	if err := os.CopyFS(c.shelf(installed.Key, "home"), os.DirFS(c.home())); err != nil {
		return err
	}
	return awaitTick(c.shelf(installed.Key, "tick"), newest)
}

// awaitTick returns once the file system's clock is past a time, since a change within one tick would go unnoticed.
func awaitTick(probe string, after int64) error {
	for deadline := time.Now().Add(3 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if err := os.WriteFile(probe, []byte("tick"), 0o600); err != nil {
			return err
		}
		info, err := os.Lstat(probe)
		if err != nil || changeTime(info) > after {
			return err
		}
		if changeTime(info) == 0 {
			break
		}
	}
	return errors.New("the file system does not tell when a file changed")
}

// stampAll visits all that is in some roots, and follows no symlink.
func (w *workTree) stampAll(roots []string, visit func(name string, found stamp) error) error {
	for _, root := range roots {
		err := filepath.WalkDir(w.path(root), func(file string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			name := root + filepath.ToSlash(file[len(w.path(root)):])
			found, err := stampOf(file, entry, name == root)
			if err != nil {
				return err
			}
			return visit(name, found)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func stampOf(file string, entry fs.DirEntry, isRoot bool) (found stamp, err error) {
	info, err := entry.Info()
	if err != nil {
		return found, err
	}
	found.Mode = info.Mode()
	switch {
	case info.IsDir():
	case isRoot && info.Mode().Type() == fs.ModeSymlink:
		found.Content, err = os.Readlink(file)
	case isRoot && info.Mode().IsRegular():
		found.Content, err = fileDigest(file)
	default:
		found.Changed = changeTime(info)
	}
	return found, err
}

func fileDigest(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return string(sum.Sum(nil)), errors.Join(err, file.Close())
}

// shelve moves what setup left out of the checkout. A shelf that is not completed has no record, and is never used.
func (c *Checkout) shelve() {
	installed := c.installed
	c.installed = nil
	if installed == nil {
		return
	}
	for i, root := range installed.Roots {
		if !c.work.isPlainFolder(path.Dir(root)) || os.Rename(c.work.path(root), c.shelf(installed.Key, "files", strconv.Itoa(i))) != nil {
			return
		}
	}
	if record, err := os.Create(c.shelf(installed.Key, "record")); err == nil {
		_ = errors.Join(gob.NewEncoder(record).Encode(installed), record.Close()) // A damaged record is never used either.
	}
	shelves, _ := newestFirst(filepath.Dir(c.shelf(installed.Key)))
	for _, old := range shelves[min(mostShelves, len(shelves)):] {
		_ = folder.Remove(old) // It goes with the slot at the latest.
	}
}

// ReuseSetup puts back exactly what the setup that key names once left, into a checkout that Replace has just filled.
// It returns the tracked files that this setup had changed, which are not changed again.
func (c *Checkout) ReuseSetup(key string) (altered []string, reused bool, err error) {
	record, err := os.Open(c.shelf(key, "record"))
	if err != nil {
		return nil, false, unlessMissing(err)
	}
	installed := new(installation)
	err = errors.Join(gob.NewDecoder(record).Decode(installed), record.Close(), os.Remove(record.Name()))
	if err == nil && time.Since(installed.Made) < shelfLife && c.unshelve(installed) == nil {
		c.installed = installed
		return installed.Altered, true, nil
	}
	_, strays, err := c.work.walk()
	return nil, false, errors.Join(err, c.work.remove(strays), folder.Remove(c.home()), folder.Remove(c.shelf(key)))
}

func (c *Checkout) unshelve(installed *installation) error {
	for i, root := range installed.Roots {
		if !c.work.manifest.Folders[path.Dir(root)] || exists(c.work.path(root)) {
			return fmt.Errorf("%s has no place among these files", root)
		}
		if err := os.Rename(c.shelf(installed.Key, "files", strconv.Itoa(i)), c.work.path(root)); err != nil {
			return err
		}
	}
	var added []string
	same := 0
	err := c.work.stampAll(installed.Roots, func(name string, found stamp) error {
		was, known := installed.Stamps[name]
		switch {
		case known && was == found:
			same++
			return nil
		case known:
			return errSpoilt
		}
		added = append(added, name)
		if found.Mode.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil || same != len(installed.Stamps) {
		return errors.Join(err, errSpoilt)
	}
	return errors.Join(c.work.remove(added), os.CopyFS(c.home(), os.DirFS(c.shelf(installed.Key, "home"))))
}

// toolCaches are folders whose content makes tools faster, and changes no result.
var toolCaches = []string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".cache", ".vite", ".nyc_output", "coverage"}

// Untracked returns a digest of the untracked files, which changes when a command builds something.
func (c *Checkout) Untracked() (string, error) {
	_, strays, err := c.work.walk()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = c.work.stampAll(strays, func(name string, found stamp) error {
		if found.Mode.IsDir() && slices.Contains(toolCaches, path.Base(name)) {
			return fs.SkipDir
		}
		_, err := fmt.Fprintln(sum, name, found.Changed, found.Content)
		return err
	})
	return string(sum.Sum(nil)), err
}
