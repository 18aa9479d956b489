package markers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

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
	Next markdown.Text
	// Agent names the program that did the work, if any.
	Agent  string
	Record Record
	// Quiet marks a note that is not worth an email, since the pull request or the next report tells the same.
	// It is not posted. What its record must keep goes into the status comment.
	Quiet bool
}

const nextLabel = "**Next:** "

// Follow ties the report to the comments that its run had read, and to the state that the run has just seen.
// Two bridges that report the same action on the same state thus give it the same key.
func (r *Report) Follow(read []tracker.Comment, now State) {
	r.Record.MarkRead(read)
	r.Record.Key = cmp.Or(r.Record.Key, strings.ToLower(string(r.Marker.Kind))+"-"+now.Turn)
	r.Record.RestOn(now)
}

// RestOn names the standing approval and what it covers, so that deleting a comment cannot move it.
func (r *Record) RestOn(now State) {
	if now.Approval == nil {
		return
	}
	r.Approval = now.Approval.Comment
	r.Plan = now.Plan.Comment
	r.OnBase = cmp.Or(r.OnBase, now.HeldBase)
	r.BaseAsked = now.BaseAsked
}

const (
	footerOpens  = "<details><summary>"
	footerStarts = "Posted by threadsmith"
)

// footer says in words what the report took, and holds the record, folded away where the tracker can.
func (r Report) footer(folds bool) markdown.Text {
	words := markdown.Text(footerStarts)
	if usage := r.Record.Usage; usage.Runs > 0 {
		// The summary of a fold is HTML, so the agent's name keeps only what is plain in both languages.
		agent := cmp.Or(unusualInName.ReplaceAllString(r.Agent, ""), "an agent")
		words += markdown.Text(fmt.Sprintf(", with %s: %s", agent, usage))
	}
	if took := r.Record.Took.Round(time.Second); took > 0 {
		words += markdown.Text(fmt.Sprint(", in ", took))
	}
	if folds {
		return r.Record.foldedUnder(words)
	}
	return words + ". " + r.Record.Markdown()
}

// Folded writes the record as the end of a comment on a pull request, where every host can fold it away.
func (r Record) Folded() markdown.Text { return r.foldedUnder(footerStarts) }

func (r Record) foldedUnder(words markdown.Text) markdown.Text {
	return markdown.Paragraphs(footerOpens+words+".</summary>", r.Markdown(), "</details>")
}

var (
	unusualInName = regexp.MustCompile(`[^\pL\pN ().,/-]`)
	footerWords   = regexp.MustCompile(`\s*(?:` + footerOpens + `)?` + footerStarts + `[^\n]*$`)
)

// withoutFooter takes a report's text that has lost its record already.
func withoutFooter(text string) string {
	lastLine := strings.LastIndexByte(text, '\n') + 1
	return strings.TrimSpace(text[:lastLine] + footerWords.ReplaceAllString(text[lastLine:], ""))
}

// Render writes the report for a tracker.
func (r Report) Render(traits tracker.Traits) (string, error) {
	for room := markdown.MaxBytes; room >= 64; room = room * 3 / 4 {
		parts := []markdown.Text{markdown.Text(strings.TrimSpace(r.Marker.String() + " " + string(r.Gist))), r.Body}
		for _, passage := range r.Passages {
			parts = append(parts, passage.Render(traits.Folds, room))
		}
		body := string(markdown.Paragraphs(append(parts, nextLabel+r.Next, r.footer(traits.Folds))...))
		if markdown.CheckSize(body) == nil && traits.Fits(body) {
			return body, nil
		}
	}
	return "", ErrTooLong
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
