package markers

import (
	"cmp"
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

// Follow ties the report to the comments that its run had read, and to the state that the run has just seen.
// Two bridges that report the same action on the same state thus give it the same key.
func (r *Report) Follow(read []tracker.Comment, now State) {
	r.Record.MarkRead(read)
	r.Record.Key = cmp.Or(r.Record.Key, strings.ToLower(string(r.Marker.Kind))+"-"+now.Turn)
}

// Render writes the report for a tracker.
func (r Report) Render(traits tracker.Traits) (string, error) {
	for room := markdown.MaxBytes; room >= 64; room = room * 3 / 4 {
		parts := []markdown.Text{markdown.Text(strings.TrimSpace(r.Marker.String() + " " + string(r.Gist))), r.Body}
		for _, passage := range r.Passages {
			parts = append(parts, passage.Render(traits.Folds, room))
		}
		body := string(markdown.Paragraphs(append(parts, nextLabel+r.Next, r.Record.Markdown())...))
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

// NewQuestion is the report in which the bridge asks a person for what it needs to plan.
func NewQuestion(text string) Report {
	gist, rest := markdown.Lead(text)
	return Report{
		Marker: Marker{Kind: Question}, Gist: gist, Passages: []Passage{{Text: rest}},
		Next: "answer in a comment, and a plan follows.",
	}
}
