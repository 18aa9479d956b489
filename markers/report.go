package markers

import (
	"errors"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// ErrTooLong is returned for a report that cannot be cut to fit one comment.
var ErrTooLong = errors.New("it does not fit in one comment")

// Report is a comment by the bridge.
type Report struct {
	Marker Marker
	// Gist follows the marker on the first line.
	Gist markdown.Text
	// Body is never cut.
	Body     markdown.Text
	Passages []Passage
	// Next says in one line what a person can do.
	Next   markdown.Text
	Record Record
}

// Passage is text from an agent or a log, which is escaped and, if need be, cut.
type Passage struct {
	// Title folds the passage away, where the tracker can. It is the bridge's own plain words.
	Title markdown.Text
	Text  string
	// Log shows the text as code, and cuts it from the top.
	Log bool
}

const nextLabel = "**Next:** "

// Render writes the report for a tracker.
func (r Report) Render(traits tracker.Traits) (string, error) {
	for room := markdown.MaxBytes; room >= 64; room = room * 3 / 4 {
		parts := []markdown.Text{markdown.Text(strings.TrimSpace(r.Marker.String() + " " + string(r.Gist))), r.Body}
		for _, passage := range r.Passages {
			parts = append(parts, passage.Render(traits.Folds, room))
		}
		body := string(markdown.Paragraphs(append(parts, nextLabel+r.Next, markdown.Code(r.Record.String()))...))
		if markdown.CheckSize(body) == nil && traits.Fits(body) {
			return body, nil
		}
	}
	return "", ErrTooLong
}

// Render writes the passage, from at most room bytes of its text.
func (p Passage) Render(folds bool, room int) markdown.Text {
	if strings.TrimSpace(p.Text) == "" {
		return ""
	}
	cut := len(p.Text) > room
	var shown markdown.Text
	switch {
	case p.Log && cut:
		shown = markdown.Block("", "…"+strings.ToValidUTF8(p.Text[len(p.Text)-room:], ""))
	case p.Log:
		shown = markdown.Block("", p.Text)
	case cut:
		shown = markdown.Paragraphs(markdown.Prose(plaintext.Clip(p.Text, room)), "*The rest did not fit.*")
	default:
		shown = markdown.Prose(p.Text)
	}
	switch {
	case p.Title == "":
		return shown
	case folds:
		return markdown.Paragraphs("<details><summary>"+p.Title+"</summary>", shown, "</details>")
	}
	return markdown.Paragraphs("**"+p.Title+"**", shown)
}

// withoutNextLine drops a report's advice to people, which is no part of its content.
func withoutNextLine(text string) string {
	if at := strings.LastIndex(text, "\n\n"+nextLabel); at >= 0 && !strings.Contains(text[at+2:], "\n") {
		return text[:at]
	}
	return text
}
