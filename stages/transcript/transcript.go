// Package transcript keeps what a ticket's agents and commands printed on this machine, for `logs` and the board.
// Transcripts are disposable, so a job goes on when one cannot be written.
package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// maxJobBytes bounds what one job writes, and maxFolderBytes all of a project's files.
	maxJobBytes    = 8 << 20
	maxFolderBytes = 1 << 30
	maxAge         = 30 * 24 * time.Hour
)

// Writer appends one job's output, in which secrets must be masked already. It is safe for concurrent use.
type Writer struct {
	mu   sync.Mutex
	file *os.File
	room int
}

// Open starts a job's part of a transcript. With an error, it returns a Writer that keeps nothing.
func Open(path, heading string) (*Writer, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxJobBytes {
		_ = os.Rename(path, path+".old") // Failing that, the file only grows until it is swept.
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return &Writer{}, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return &Writer{}, err
	}
	w := &Writer{file: file, room: maxJobBytes}
	Heading(w, time.Now().Format(time.DateTime)+", "+heading)
	return w, nil
}

// Write never fails.
func (w *Writer) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.room <= 0 {
		return len(text), nil
	}
	_, _ = w.file.Write(text[:min(len(text), w.room)])
	w.room -= len(text)
	if w.room <= 0 {
		_, _ = fmt.Fprintf(w.file, "\n== the rest is cut: a job's transcript holds %d MiB\n", maxJobBytes>>20)
	}
	return len(text), nil
}

// Close ends the job's part.
func (w *Writer) Close() { _ = w.file.Close() }

// Heading writes one of the bridge's own lines, which says what follows.
func Heading(w io.Writer, text string) { _, _ = io.WriteString(w, "== "+text+"\n") }

// Read returns the whole lines from an offset on, and the offset to go on from.
// It starts again at the top of a transcript that was begun afresh.
func Read(path string, offset int64) (text string, next int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < offset {
		offset = 0
	}
	data, err := io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	return string(data), offset + int64(len(data)), err
}

// Sweep deletes the oldest files of a folder, until those that are left are recent and few enough.
func Sweep(folder string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		total += file.Size()
		if total > maxFolderBytes || time.Since(file.ModTime()) > maxAge {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, file.Name())))
		}
	}
	return err
}
