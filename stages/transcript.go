package stages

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

// Bounds on transcripts: of one job, of a project's all told, and of their age.
const (
	maxTranscript  = 8 << 20
	maxTranscripts = 1 << 30
	keepTranscript = 30 * 24 * time.Hour
)

// TranscriptFile holds what a ticket's agents and commands printed on this machine.
func (p *Project) TranscriptFile(id string) string { return p.ticketFile(id, ".log") }

// transcript takes text that is already redacted. A job goes on without one.
type transcript struct {
	mu   sync.Mutex
	file *os.File
	room int
}

func (p *Project) openTranscript(id string, action Action) *transcript {
	path := p.TranscriptFile(id)
	if info, err := os.Stat(path); err == nil && info.Size() > maxTranscript {
		_ = os.Rename(path, path+".old")
	}
	t := &transcript{room: maxTranscript}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		t.file, err = os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	}
	if err != nil {
		p.Log.Warn("no transcript is kept", "ticket", id, "error", err)
	}
	t.note("%s, %s: %s", time.Now().Format(time.DateTime), action.Step, action.Why)
	return t
}

func (t *transcript) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.room > 0 {
		_, _ = t.file.Write(text[:min(len(text), t.room)])
		t.room -= len(text)
		if t.room <= 0 {
			_, _ = fmt.Fprintf(t.file, "\n== the rest is cut: a job's transcript holds %d MiB\n", maxTranscript>>20)
		}
	}
	return len(text), nil
}

func (t *transcript) note(format string, args ...any) {
	_, _ = fmt.Fprintf(t, "== "+format+"\n", args...)
}

func (t *transcript) close() {
	if t != nil {
		_ = t.file.Close()
	}
}

// sweepTickets deletes the oldest transcripts and memos.
func (p *Project) sweepTickets() error {
	dir := filepath.Dir(p.TranscriptFile("any"))
	entries, err := os.ReadDir(dir)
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
		if total > maxTranscripts || time.Since(file.ModTime()) > keepTranscript {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

// ReadTranscript returns the whole lines from an offset on, and the offset to go on from.
// It starts again at the top of a transcript that was begun afresh.
func ReadTranscript(path string, offset int64) (text string, next int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() < offset {
		offset = 0
	}
	data, err := io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	return string(data), offset + int64(len(data)), err
}
