package agent

import (
	"errors"
	"io/fs"
	"os"
)

// Session is one conversation with an agent, which later requests continue where the agent can.
// It serves one request at a time.
type Session struct {
	// file is empty for a session that ends with its job.
	file string
}

// NewSession returns a session whose first request starts a fresh agent.
func (r *Runner) NewSession() *Session { return &Session{} }

// KeptSession returns a session that outlives its job in a file, and continues the one that is there.
// The file is a cache: if it is lost or damaged, the agent starts afresh. The caller deletes it when it is of no more use.
func (r *Runner) KeptSession(file string) *Session { return &Session{file: file} }

// Close ends the use of a session. The file of a kept one stays.
func (s *Session) Close() {}

// Forget makes the session's next request start a fresh agent, and deletes the file of a kept session.
func (s *Session) Forget() error {
	err := os.Remove(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
