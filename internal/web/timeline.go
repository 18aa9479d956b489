package web

import (
	"html/template"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/stages"
)

// Bounds on what is shown: of one comment, of a stranger's, and of a thread, which keeps its newest comments.
const (
	maxComment  = 64 << 10
	maxStranger = 8 << 10
	maxTimeline = 512 << 10
	maxEntries  = 200
	maxGist     = 500
)

// timeline is a thread, ready to be shown.
type timeline struct {
	// Confidential is set, and nothing else, when the tracker shows the ticket to fewer people than its project.
	Confidential bool
	Author       string
	Description  template.HTML
	// Earlier counts the comments that are left out.
	Earlier int
	Entries []entry
	// Used is over the ticket's whole life.
	Used markers.Usage
	// Evidence and Review are the ids of the newest [FORGED] and [REVIEW].
	Evidence, Review string
	Ignored          []markers.Ignored
	// Trouble is the failure or block that holds the ticket, if one does.
	Trouble *trouble
}

type trouble struct {
	ID     string
	Marker markers.Marker
	Gist   template.HTML
}

type entry struct {
	ID, URL, Author string
	At              time.Time
	Edited          bool
	Restricted      bool
	// Markers are those that it opens with, and Verdict is that of a review.
	Markers []markers.Marker
	Verdict markers.Verdict
	// Record is empty but for a report.
	Record     markers.Record
	Superseded bool
	Body       template.HTML
	Ignored    []markers.Ignored
	text       string
	report     bool
}

func (s *site) newTimeline(c *stages.Case) *timeline {
	if c.Ticket.Confidential {
		return &timeline{Confidential: true}
	}
	t := &timeline{Author: c.Ticket.Author.Login, Description: s.markdown(plaintext.Clip(s.clean(c.Ticket.Description), maxComment), false)}
	ignored := map[string][]markers.Ignored{}
	for _, marker := range c.State.Ignored {
		ignored[marker.Comment] = append(ignored[marker.Comment], marker)
	}
	room, newest := maxTimeline, true
	for _, comment := range slices.Backward(c.Thread.Comments) {
		e := s.newEntry(comment, ignored[comment.ID], newest)
		t.Used, newest = t.Used.Plus(e.Record.Usage), newest && !e.report
		room -= len(e.text)
		if room < 0 || len(t.Entries) == maxEntries {
			t.Earlier++
			continue
		}
		if e.report && len(e.Ignored) == 0 {
			t.place(&e, c.State)
		}
		e.Restricted = comment.Audience != "" && comment.Audience != c.Ticket.Audience
		if !e.Restricted {
			e.Body = s.markdown(e.text, e.report)
			if state := &c.State; e.report && e.ID == state.Trouble.Comment && (state.Name() == markers.PhaseBlocked || state.Turn == e.ID) {
				gist, _, _ := strings.Cut(e.text, "\n")
				t.Trouble = &trouble{e.ID, e.Markers[0], s.markdown(plaintext.Clip(gist, maxGist), false)}
			}
		}
		e.text = ""
		t.Entries, t.Ignored = append(t.Entries, e), append(t.Ignored, e.Ignored...)
	}
	slices.Reverse(t.Entries)
	slices.Reverse(t.Ignored)
	return t
}

// newEntry keeps a report's advice on what to do next only while it is the newest.
func (s *site) newEntry(comment markers.Comment, ignored []markers.Ignored, newest bool) entry {
	e := entry{ID: comment.ID, URL: comment.URL, Author: comment.Author.Login, At: comment.Created, Edited: !comment.Edited.IsZero(), Ignored: ignored}
	text, limit := comment.Body, maxStranger
	if comment.Trusted() {
		limit = maxComment
		switch reading := markers.Parse(comment.Body); {
		case comment.Reports(reading):
			e.report, e.Markers, text = true, []markers.Marker{reading.Report}, reading.Text
			if reading.Record != nil {
				e.Record = *reading.Record
			}
			if at := strings.LastIndex(text, "\n\n**Next:** "); at >= 0 && !newest && !strings.Contains(text[at+2:], "\n") {
				text = text[:at]
			}
		case comment.Approver && len(reading.Decisions) > 0 && len(ignored) == 0:
			e.Markers, text = reading.Decisions, reading.Text
		}
	}
	e.text = plaintext.Clip(s.clean(text), limit)
	return e
}

// place takes the reports that counted, newest first.
func (t *timeline) place(e *entry, state markers.State) {
	switch e.Markers[0].Kind {
	case markers.Planned, markers.Skeleton:
		e.Superseded = e.ID != state.Plan.Comment
	case markers.Forged:
		if e.ID == state.Pull.Forged.Comment {
			t.Evidence = e.ID
		}
	case markers.Review:
		for _, verdict := range []markers.Verdict{markers.Merge, markers.Hold, markers.Refuse} {
			if strings.HasPrefix(e.text, string(verdict)) {
				e.Verdict = verdict
			}
		}
		if t.Review == "" {
			t.Review = e.ID
		}
	}
}
