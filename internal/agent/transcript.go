package agent

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/secrets"
)

const (
	maxTranscript = 16 << 20
	maxEntry      = 4 << 10
	maxTail       = 1 << 10
)

// transcript is the readable record of a run. Text is always redacted before
// it is cut, so that no cut leaves half a secret. Control characters are dropped
// before that, since dropping them can join the halves of one.
type transcript struct {
	known *secrets.Set
	// speech and stderr are streams, in which a secret may span writes.
	speech, stderr io.WriteCloser

	mu      sync.Mutex
	to      io.Writer
	written int
	midLine bool
	tail    string
}

func newTranscript(to io.Writer, known *secrets.Set) *transcript {
	if to == nil {
		to = io.Discard
	}
	t := &transcript{known: known, to: to}
	t.speech = known.Writer(writerFunc(func(text string) { t.write(text, false) }))
	t.stderr = known.Writer(writerFunc(func(text string) {
		t.write(text, false)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.tail += text
		t.tail = t.tail[max(0, len(t.tail)-maxTail):]
	}))
	return t
}

// say adds a piece of what the agent is saying.
func (t *transcript) say(text string) { _, _ = io.WriteString(t.speech, plaintext.Printable(text)) }

// addStderr adds a piece of the agent's stderr.
func (t *transcript) addStderr(text string) {
	_, _ = io.WriteString(t.stderr, plaintext.Printable(text))
}

// note adds an entry on a line of its own.
func (t *transcript) note(format string, args ...any) {
	_ = t.speech.Close() // This writes out what the stream holds back, and leaves it usable.
	text := t.known.Redact(plaintext.Printable(fmt.Sprintf(format, args...)))
	text = strings.TrimRight(text, " \n")
	if text != "" {
		t.write(plaintext.Clip(text, maxEntry)+"\n", true)
	}
}

// tool notes a call of a tool.
func (t *transcript) tool(name, input string) { t.note("> %s %s", name, input) }

// result notes what a tool gave back.
func (t *transcript) result(output string) {
	t.note("  %s", strings.ReplaceAll(t.known.Redact(output), "\n", "\n  "))
}

// stderrTail returns the end of a finished agent's stderr, ready to be appended to a message.
func (t *transcript) stderrTail() string {
	_ = t.stderr.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	tail := strings.TrimSpace(t.tail)
	if tail == "" {
		return ""
	}
	// Only a message's first line makes the headline, and a program usually gives the cause in its last.
	if end := strings.LastIndexByte(tail, '\n'); end >= 0 {
		return ": " + plaintext.Clip(strings.TrimSpace(tail[end:]), 150) + "\n" + tail
	}
	return ": " + tail
}

// write ignores errors: a full disk should not waste a run that has been paid for.
func (t *transcript) write(text string, ownLine bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.written > maxTranscript {
		return
	}
	if ownLine && t.midLine {
		text = "\n" + text
	}
	t.midLine = !strings.HasSuffix(text, "\n")
	t.written += len(text)
	if t.written > maxTranscript {
		text = "\n[the rest of this run is left out]\n"
	}
	_, _ = io.WriteString(t.to, text)
}

type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}
