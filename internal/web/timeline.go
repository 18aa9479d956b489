package web

import (
	"cmp"
	"html/template"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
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
	// Used is over the ticket's whole life. Unlisted is the part of it that no entry shows.
	Used, Unlisted markers.Usage
	// Pull is set for an open pull request of the local host.
	Pull *localPull
	// Evidence and Review are the ids of the newest [FORGED] and [REVIEW].
	Evidence, Review string
	Ignored          []markers.Ignored
	// Setback is the failure or block that holds the ticket, if one does.
	Setback *setback
}

type setback struct {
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
}

func (s *site) newTimeline(whole *ticket.Whole) *timeline {
	source := whole.Source
	if source.Confidential {
		return &timeline{Confidential: true}
	}
	t := &timeline{Author: source.Author.Login, Description: s.markdown(plaintext.Clip(s.clean(source.Description), maxComment), false)}
	t.Used = whole.State.Used()
	room := maxTimeline
	isNewestReport := true
	for _, event := range slices.Backward(whole.History.Events) {
		// The status comment is edited in place, so it has no place in time.
		if event.IsReport && event.Written.Report.Kind == markers.Status {
			for _, run := range event.Record.Quiet {
				t.Unlisted = t.Unlisted.Plus(run.Usage)
			}
			continue
		}
		e, text := s.newEntry(event, isNewestReport)
		isNewestReport = isNewestReport && !event.IsReport
		room -= len(text)
		if room < 0 || len(t.Entries) == maxEntries {
			t.Earlier++
			t.Unlisted = t.Unlisted.Plus(event.Record.Usage)
			continue
		}
		t.noteReport(&e, event, &whole.State)
		e.Restricted = whole.IsRestricted(e.ID)
		if !e.Restricted {
			e.Body = s.markdown(text, event.IsReport)
		}
		if !e.Restricted && event.IsReport && isHeldBy(&whole.State, e.ID) {
			gist, _, _ := strings.Cut(text, "\n")
			t.Setback = &setback{ID: e.ID, Marker: e.Markers[0], Gist: s.markdown(plaintext.Clip(gist, maxGist), false)}
		}
		t.Entries = append(t.Entries, e)
		t.Ignored = append(t.Ignored, e.Ignored...)
	}
	slices.Reverse(t.Entries)
	slices.Reverse(t.Ignored)
	return t
}

// isHeldBy reports whether a comment is the failure or block that the ticket now rests on.
func isHeldBy(state *markers.State, comment string) bool {
	return comment == state.Setback.Comment && (state.Name() == markers.PhaseBlocked || state.Turn == comment)
}

// newEntry also returns the text to show. A report keeps its advice on what to do next only while it is the newest.
func (s *site) newEntry(event markers.Event, isNewestReport bool) (entry, string) {
	comment := event.Comment
	e := entry{
		ID: comment.ID, URL: comment.URL, Author: comment.Author.Login, At: comment.Created, Edited: !comment.Edited.IsZero(),
		Record: event.Record, Verdict: event.Verdict(), Ignored: event.Ignored,
	}
	text := comment.Body
	switch {
	case event.IsReport && isNewestReport:
		e.Markers = []markers.Marker{event.Written.Report}
		text = event.Written.Text
	case event.IsReport:
		e.Markers = []markers.Marker{event.Written.Report}
		text = event.Text
	case len(event.Decisions) > 0 && len(event.Ignored) == 0:
		e.Markers = event.Written.Decisions
		text = event.Text
	}
	limit := maxStranger
	if comment.Trusted() {
		limit = maxComment
	}
	return e, plaintext.Clip(s.clean(text), limit)
}

// noteReport is shown the comments newest first, and takes note of the reports that counted.
func (t *timeline) noteReport(e *entry, event markers.Event, state *markers.State) {
	switch event.Report.Kind {
	case markers.Planned, markers.Skeleton:
		e.Superseded = e.ID != state.Plan.Comment
	case markers.Forged:
		if e.ID == state.Pull.Forged.Comment {
			t.Evidence = e.ID
		}
	case markers.Review:
		t.Review = cmp.Or(t.Review, e.ID)
	}
}
