package stages

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// memo is what this machine knows of a ticket beyond its thread. It saves money
// and time, and may be lost at any moment. Only the holder of the lease uses it.
type memo struct {
	path string
	// Usage is what no report has told yet, unless one with Key turns out to exist.
	Usage markers.Usage
	Key   string
	// Answers holds unpublished answers by the digest of their prompt.
	Answers map[string]json.RawMessage
	// Replies holds those to review comments that came with no commit.
	Replies map[string]markdown.Text
	// Evidence is the newest, and Proved names what it is about.
	Proved   string
	Evidence Evidence
	// Parts holds the tickets made by a split, which a tracker may be slow to list.
	Parts map[string]string
}

func (p *Project) ticketFile(id, extension string) string {
	return filepath.Join(p.Dir, "tickets", url.QueryEscape(id)+extension)
}

func (p *Project) openMemo(id string) *memo {
	m := &memo{Answers: map[string]json.RawMessage{}, Replies: map[string]markdown.Text{}, Parts: map[string]string{}}
	if saved, ok := load[memo](p.ticketFile(id, ".json")); ok && saved.Answers != nil && saved.Replies != nil && saved.Parts != nil {
		m = &saved
	}
	m.path = p.ticketFile(id, ".json")
	return m
}

func (m *memo) save() { store(m.path, m) }

func (m *memo) charge(usage markers.Usage) {
	m.Usage, m.Key = m.Usage.Plus(usage), ""
	m.save()
}

func (m *memo) posting(key string) {
	if m.Usage.Runs > 0 {
		m.Key = key
		m.save()
	}
}

func (m *memo) posted() {
	if m.Usage.Runs+len(m.Answers) > 0 {
		m.Usage, m.Key = markers.Usage{}, ""
		clear(m.Answers)
		clear(m.Replies)
		m.save()
	}
}

// settle notices a post that took effect although its reply was lost.
func (m *memo) settle(state markers.State) {
	if m != nil && m.Key != "" && state.Keys[m.Key] {
		m.posted()
	}
}

// load reads a disposable file. One that is missing or damaged is no error.
func load[T any](path string) (value T, ok bool) {
	data, err := os.ReadFile(path)
	return value, err == nil && json.Unmarshal(data, &value) == nil
}

// store writes a disposable file, if it can.
func store[T any](path string, value T) {
	if data, err := json.Marshal(value); err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
}
