package agent

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/bmatcuk/doublestar/v4"

	"threadsmith/internal/textfile"
)

// maxSession bounds the files of a conversation. A larger one is not kept.
const maxSession = 64 << 20

// Session is one conversation with an agent, which later requests continue where the agent can.
// It serves one request at a time.
type Session struct {
	// file is empty for a session that ends with its job.
	file string
	// last is nil until an agent has left something to resume.
	last *conversation
}

// conversation is what an agent needs to resume. Each run has a new home, and only these files are carried into it,
// so that no setting or program that one run left behind can reach the next.
type conversation struct {
	// Agent says who can resume it, and ID is that agent's name for it.
	Agent, ID string
	// Dir is the checkout that it took place in.
	Dir   string
	Files map[string][]byte
	// USD and Tokens are the last totals of an agent that reports them for the whole conversation.
	USD    float64
	Tokens int64
}

// NewSession returns a session whose first request starts a fresh agent.
func (r *Runner) NewSession() *Session { return &Session{} }

// KeptSession returns a session that outlives its job in a file, and continues the one that is there.
// The file is a cache: if it is lost or damaged, the agent starts afresh. The caller deletes it when it is of no more use.
func (r *Runner) KeptSession(file string) *Session {
	s := &Session{file: file}
	var kept conversation
	data, err := os.ReadFile(file)
	if err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&kept) == nil {
		s.last = &kept
	}
	return s
}

// Close ends the use of a session. The file of a kept one stays.
func (s *Session) Close() { s.last = nil }

// Forget makes the session's next request start a fresh agent, and deletes the file of a kept session.
func (s *Session) Forget() error {
	s.last = nil
	err := os.Remove(s.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// resumable returns nil unless the session's conversation was with this agent. ACP agents tie one to its folder too.
func (s *Session) resumable(chosen choice, dir string) *conversation {
	if s.last == nil || s.last.Agent != chosen.String() || chosen.product.kind == kindACP && s.last.Dir != dir {
		return nil
	}
	return s.last
}

// keep replaces the conversation. With nil, it only drops the old one, which a later run has overtaken.
func (s *Session) keep(c *conversation) {
	_ = s.Forget() // A session is a cache, here and below.
	s.last = c
	var data bytes.Buffer
	if s.file != "" && c != nil && gob.NewEncoder(&data).Encode(c) == nil {
		_ = textfile.Write(s.file, data.Bytes(), 0o600)
	}
}

// restore puts the conversation that the run resumes into its new home.
func (r *run) restore() error {
	for name, content := range r.resumed.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the session holds a file named %q", name)
		}
		if _, err := r.writeHome(name, string(content)); err != nil {
			return err
		}
	}
	return nil
}

// sessionID matches what is safe to pass to a program as an argument.
var sessionID = regexp.MustCompile(`^\w[\w-]*$`)

// conversation collects what the run has left to resume, or returns nil.
func (r *run) conversation() *conversation {
	// The agent may have filled its home with links and pipes.
	root, err := os.OpenRoot(r.home.Dir())
	if err != nil {
		return nil
	}
	defer func() { _ = root.Close() }()
	c := &conversation{
		Agent: r.describedAs, ID: r.sessionID, Dir: r.request.Workspace.Dir, Files: map[string][]byte{},
		USD: r.meter.earlierUSD + r.meter.usd, Tokens: r.meter.earlierTokens + r.meter.tokens,
	}
	room := int64(maxSession)
	collect := func(name string, _ fs.DirEntry) error {
		info, err := root.Lstat(name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		room -= info.Size()
		if room < 0 {
			return errors.New("the conversation is too large to keep")
		}
		c.Files[name], err = root.ReadFile(name)
		return err
	}
	for _, pattern := range r.agent.product.sessionFiles {
		if doublestar.GlobWalk(root.FS(), pattern, collect, doublestar.WithNoFollow()) != nil {
			return nil
		}
	}
	if len(c.Files) == 0 || !sessionID.MatchString(c.ID) {
		return nil
	}
	return c
}
