package web

import (
	"context"
	"net/http"
	"os"
	"strings"

	"threadsmith/scanner"
	"threadsmith/stages/read"
	"threadsmith/stages/transcript"
)

// ticketPage is one ticket in full.
type ticketPage struct {
	card
	// Timeline is nil if the thread could never be read. Unreadable says why the last try failed.
	Timeline   *timeline
	Unreadable string
	Log        []logLine
}

func (s *site) serveTicket(w http.ResponseWriter, r *http.Request) {
	var (
		row   scanner.Row
		found bool
	)
	scanned := scanner.Named(s.options.Projects, r.PathValue("project"))
	if scanned != nil {
		row, found = scanned.Find(r.PathValue("id"))
	}
	if !found {
		s.render(w, r, http.StatusNotFound, "missing.html", nil)
		return
	}
	page := ticketPage{card: newCard(scanned.Name(), row)}
	var err error
	page.Timeline, err = s.threads.get(r.Context(), page.Page(), row.Facts, func(ctx context.Context) (*timeline, error) {
		c, err := read.Ticket(ctx, scanned.Project, row.Facts.ID)
		if err != nil {
			return nil, err
		}
		return s.newTimeline(c), nil
	})
	if err != nil {
		page.Unreadable = err.Error()
	}
	if page.Timeline != nil && !page.Timeline.Confidential {
		page.Log = tail(scanned.Project.TranscriptFile(row.Facts.ID))
	}
	s.render(w, r, http.StatusOK, "ticket.html", page)
}

// maxTail is how much of a transcript is shown.
const maxTail = 32 << 10

// logLine is known by its offset, so that the browser keeps its place while the tail moves on.
type logLine struct {
	Offset int64
	Text   string
}

// Heading reports whether the bridge wrote the line, to say what follows.
func (l logLine) Heading() bool { return strings.HasPrefix(l.Text, "== ") }

// tail returns a transcript's last whole lines. A ticket that no job has run on here has none.
func tail(path string) (lines []logLine) {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	text, end, _ := transcript.Read(path, max(info.Size()-maxTail, 0))
	offset := end - int64(len(text))
	// A tail that begins within the file may begin within a line.
	partial := offset > 0
	for line := range strings.Lines(text) {
		if !partial {
			lines = append(lines, logLine{offset, line})
		}
		offset += int64(len(line))
		partial = false
	}
	return lines
}
