package workspace

import (
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	// These are git's modes for a file that is not there, and for a submodule.
	absentMode  = "000000"
	gitlinkMode = "160000"

	attributesFile = ".gitattributes"
)

// manifest is what a work tree held when the bridge last wrote it.
//
// Git's index compares whole seconds and overlooks most of a file's mode, so it
// misses an edit that keeps size and mtime. No program can set the time at
// which an inode last changed, and the manifest has it in full.
type manifest struct {
	Tree    string
	Files   map[string]tracked
	Folders map[string]bool
	// FolderMode is the mode of a new folder.
	FolderMode fs.FileMode
}

type tracked struct {
	Mode, ID string
	// Changed is when the file's inode last changed. It is zero if that time proves nothing.
	Changed int64
}

// attributes returns the blob of each attributes file.
func (m manifest) attributes() map[string]string {
	blobs := map[string]string{}
	for name, file := range m.Files {
		if path.Base(name) == attributesFile {
			blobs[name] = file.ID
		}
	}
	return blobs
}

// forget drops the times of files that are about to be written again.
func (m manifest) forget(names iter.Seq[string]) {
	for name := range names {
		file := m.Files[name]
		file.Changed = 0
		m.Files[name] = file
	}
}

func (w *workTree) manifestPath() string { return filepath.Join(w.private, "manifest") }

func (w *workTree) loadManifest() error {
	file, err := os.Open(w.manifestPath())
	if err != nil {
		return err
	}
	return errors.Join(gob.NewDecoder(file).Decode(&w.manifest), file.Close())
}

// saveManifest makes the manifest of files that git has just written.
func (w *workTree) saveManifest(ctx context.Context, tree string) error {
	staged, err := w.gitWith(w.mirror.git(), w.index()).Run(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	file, err := os.Create(w.manifestPath())
	if err != nil {
		return err
	}
	// The new file's time is the present by the file system's own clock.
	now, err := file.Stat()
	if err == nil {
		err = w.stampFiles(tree, records(staged), changeTime(now))
	}
	if err == nil {
		err = gob.NewEncoder(file).Encode(w.manifest)
	}
	return errors.Join(err, file.Close())
}

// stampFiles replaces the manifest in memory. Each staged record has the form "MODE ID STAGE\tNAME".
func (w *workTree) stampFiles(tree string, staged []string, now int64) error {
	next := manifest{
		Tree:       tree,
		Files:      make(map[string]tracked, len(staged)),
		Folders:    map[string]bool{".": true},
		FolderMode: w.manifest.FolderMode,
	}
	for _, record := range staged {
		header, name, _ := strings.Cut(record, "\t")
		mode, rest, _ := strings.Cut(header, " ")
		id, _, _ := strings.Cut(rest, " ")
		file, err := w.stampFile(name, tracked{Mode: mode, ID: id}, now)
		if err != nil {
			return err
		}
		next.Files[name] = file
		for dir := path.Dir(name); !next.Folders[dir]; dir = path.Dir(dir) {
			next.Folders[dir] = true
		}
	}
	w.manifest = next
	return nil
}

// stampFile adds a file's change time. One that git has not written again keeps the time that it had.
func (w *workTree) stampFile(name string, file tracked, now int64) (tracked, error) {
	was := w.manifest.Files[name]
	if was.Changed != 0 && was.Mode == file.Mode && was.ID == file.ID {
		return was, nil
	}
	info, err := os.Lstat(w.path(name))
	if err != nil {
		return file, err
	}
	// A file written in the clock's present tick could change again unnoticed, so it gets no time.
	if changeTime(info) < now {
		file.Changed = changeTime(info)
	}
	return file, nil
}
