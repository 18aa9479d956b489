package web

import (
	"os"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/stages/transcript"
)

// Of a transcript, the last logWindow bytes are read. Up to maxTail of them are shown, and up to maxLogLine of one line.
const (
	logWindow  = 256 << 10
	maxTail    = 32 << 10
	maxLogLine = 2 << 10
)

// logLine is known by its offset, so that the browser keeps its place while the tail moves on.
type logLine struct {
	Offset int64
	Text   string
}

// Heading reports whether the bridge wrote the line, to say what follows.
func (l logLine) Heading() bool { return strings.HasPrefix(l.Text, "== ") }

// tail returns a transcript's last whole lines. A ticket that no job has run on here has none.
func (s *site) tail(path string) (lines []logLine) {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	text, offset, _ := transcript.Read(path, max(info.Size()-logWindow, 0))
	room := maxTail
	for _, line := range slices.Backward(slices.Collect(strings.Lines(text))) {
		offset -= int64(len(line))
		text = text[:len(text)-len(line)]
		// A window that begins within the file may begin within a line.
		if text == "" && offset > 0 {
			break
		}
		line = plaintext.Clip(s.clean(strings.TrimSuffix(line, "\n")), maxLogLine) + "\n"
		room -= len(line)
		if room < 0 {
			break
		}
		lines = append(lines, logLine{offset, line})
	}
	if offset > 0 {
		lines = append(lines, logLine{offset, "…\n"})
	}
	slices.Reverse(lines)
	return lines
}
