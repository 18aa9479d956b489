package toolkit

import (
	"encoding/json"
	"os"
	"path/filepath"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/gates"
)

// Memo is what this machine knows of a ticket beyond its thread. It saves money and time, and may be lost at any
// moment. Only the holder of the ticket's lease uses it.
type Memo struct {
	// Usage is what no report has told yet, unless a report with Key turns out to exist.
	Usage markers.Usage
	Key   string
	// CostKey is the key of a note that tells Usage alone. Any machine may post it, once this one has lost the lease.
	CostKey string
	// Answers holds unpublished answers by the digest of their prompt.
	Answers map[string]json.RawMessage
	// Replies holds the replies to review comments that came with no commit.
	Replies map[string]markdown.Text
	// Evidence is what gates and checks came to. Its failures are those since the failure or block that Setback names.
	Evidence gates.Memory
	Setback  string
	// Shared is the commit of the kept work on the host, as this machine last saw it.
	Shared string
	// Commit is the newest that a job has made, and Words all that agents said of it, which is more than its message holds.
	Commit string
	Words  json.RawMessage `json:",omitempty"`
	// Session names the plan and the base that the kept session is about.
	Session string
	// Parts holds the tickets made by a split, which a tracker may be slow to list.
	Parts map[string]string

	path string
}

// OpenMemo reads a memo. One that is missing or damaged is begun afresh.
func OpenMemo(path string) *Memo {
	var saved Memo
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &saved) != nil || saved.Answers == nil || saved.Replies == nil || saved.Parts == nil {
		saved = Memo{Answers: map[string]json.RawMessage{}, Replies: map[string]markdown.Text{}, Parts: map[string]string{}}
	}
	if saved.Evidence == nil {
		saved.Evidence = gates.Memory{}
	}
	saved.path = path
	return &saved
}

// Save writes the memo, if it can.
func (m *Memo) Save() {
	if data, err := json.Marshal(m); err == nil && os.MkdirAll(filepath.Dir(m.path), 0o700) == nil {
		_ = os.WriteFile(m.path, data, 0o600)
	}
}

// Charge adds to what the next report must tell.
func (m *Memo) Charge(usage markers.Usage) { m.Owe(m.Usage.Plus(usage)) }

// Owe sets all that the next report must tell.
func (m *Memo) Owe(usage markers.Usage) {
	m.Usage = usage
	m.Key = ""
	m.Save()
}

// Posting notes the key of the report that is about to tell the usage.
func (m *Memo) Posting(key string) {
	if m.Usage.Runs > 0 {
		m.Key = key
		m.Save()
	}
}

// Told forgets the usage alone, which a note has now published.
func (m *Memo) Told() {
	m.Usage = markers.Usage{}
	m.Key = ""
	m.Save()
}

// Posted forgets all that a report has now published.
func (m *Memo) Posted() {
	if m.Usage.Runs == 0 && len(m.Answers) == 0 {
		return
	}
	clear(m.Answers)
	clear(m.Replies)
	m.Told()
}

// Settle notices a post that took effect although its reply was lost. After a failure or a block, what was red is tried again.
func (m *Memo) Settle(history markers.History) {
	if newest := history.State.Setback.Comment; newest != m.Setback {
		m.Setback = newest
		m.Evidence.ForgetFailures()
	}
	if m.Key != "" && history.Keys[m.Key] {
		m.Posted()
	}
	if m.CostKey != "" && history.Keys[m.CostKey] && m.Usage.Runs > 0 {
		m.Told()
	}
}
