package project

import (
	"sync"
	"time"

	"threadsmith/markers"
)

// Trusted remembers the accounts of one service that were found to be approvers or bots, and when. Strangers are left out,
// so that a right that was just granted counts at once. It is safe for concurrent use, and its zero value is ready.
type Trusted struct {
	mu    sync.Mutex
	found map[string]knownRole
}

type knownRole struct {
	role markers.Role
	// asked is when the service was asked, so the role is at least that new.
	asked time.Time
}

// Since returns an account's role, if the service was asked for it at that time or later.
func (t *Trusted) Since(account string, oldest time.Time) (markers.Role, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	known, found := t.found[account]
	return known.role, found && !known.asked.Before(oldest)
}

// Note takes what a service has answered.
func (t *Trusted) Note(account string, role markers.Role, asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !role.Trusted() {
		delete(t.found, account)
		return
	}
	if t.found == nil {
		t.found = map[string]knownRole{}
	}
	t.found[account] = knownRole{role: role, asked: asked}
}
