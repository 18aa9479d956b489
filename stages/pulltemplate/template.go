// Package pulltemplate fills in a repository's template for pull requests. The template's own text stays, an agent's words go
// under its headings as text, and no box is ticked, since a tick is a claim that the bridge has not checked. It does no I/O.
package pulltemplate

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

// Answer is what an agent has to say under one heading.
type Answer struct{ Heading, Text string }

// longestAnswers bounds all answers together, so that the description has room for the evidence.
const longestAnswers = 12 << 10

const itemMark = `(?m)^([ \t>]*(?:[-*+]|\d+[.)]) +)`

var (
	tickedItem = regexp.MustCompile(itemMark + `\[[xX]\](?:[ \t]+|\r?$)`)
	emptyItem  = regexp.MustCompile(itemMark + `\[ \].*\n?`)
	// asksWhat matches the heading under which a change is described, and asksElse those that only seem to be it.
	asksWhat = regexp.MustCompile(`(?i)descri|summary|what|change|overview|purpose|about`)
	asksElse = regexp.MustCompile(`(?i)type|kind|check|breaking|test|changelog`)
	nonWords = regexp.MustCompile(`[^\pL\pN]+`)
)

// Fill puts each answer at the end of its part of the template. One whose heading is not there goes under the part that asks
// what has changed, or else at the top, and keeps its heading. A template that shows readers nothing gives nothing.
func Fill(template string, answers []Answer) (markdown.Text, error) {
	parts, err := markdown.Outline(tickedItem.ReplaceAllString(template, "$1[ ] "))
	if err != nil {
		return "", err
	}
	parts = slices.Insert(parts, 0, markdown.Part{})
	filled := lists.Map(parts, func(part markdown.Part) markdown.Text { return markdown.Text(strings.Trim(part.Source, "\n")) })
	blank := markdown.Paragraphs(filled...)
	if strings.TrimSpace(string(blank)) == "" {
		return "", nil
	}
	if swallowsWhatFollows(blank) {
		return "", errors.New("it ends inside a block of code, which would take in the evidence")
	}
	room := longestAnswers
	for _, answer := range answers {
		text := plaintext.Clip(withoutBoxes(answer.Text), room)
		if text == "" {
			continue
		}
		at, isItsOwn := placeOf(answer, parts)
		said := markdown.Prose(text)
		if heading := plaintext.Clip(strings.Trim(plaintext.OneLine(answer.Heading), "#*_ "), 200); !isItsOwn && heading != "" {
			said = markdown.Paragraphs("**"+markdown.Line(heading)+"**", said)
			room -= len(heading)
		}
		filled[at] = markdown.Paragraphs(filled[at], framed(said))
		room -= len(text)
		if room <= 0 {
			break
		}
	}
	// A template may give "Fixes #123" as an example.
	return markdown.WithoutClosing(markdown.Paragraphs(filled...)), nil
}

// withoutBoxes keeps an agent's tick from passing for a result. What it ticked stays as its own words, and the other items go.
func withoutBoxes(answer string) string {
	return strings.TrimSpace(tickedItem.ReplaceAllString(emptyItem.ReplaceAllString(answer, ""), "$1"))
}

// These comments set an agent's answer apart from the template, and from what people add.
const (
	answerOpens  = "<!-- threadsmith: answer -->"
	answerCloses = "<!-- threadsmith: end of answer -->"
)

var framedAnswer = regexp.MustCompile(`(?s)` + answerOpens + `.*?` + answerCloses)

func framed(answer markdown.Text) markdown.Text {
	return markdown.Paragraphs(answerOpens, answer, answerCloses)
}

// Withdraw takes the agent's answers out of a description, once they may no longer be true.
func Withdraw(description string) string {
	return framedAnswer.ReplaceAllLiteralString(description, "_A later commit undid part of the work, so this answer was withdrawn._")
}

// HasBoxes reports whether a filled template has boxes to tick.
func HasBoxes(filled markdown.Text) bool { return emptyItem.MatchString(string(filled)) }

func swallowsWhatFollows(text markdown.Text) bool {
	const probe = "What follows"
	parts, err := markdown.Outline(string(text) + "\n\n# " + probe)
	return err == nil && parts[len(parts)-1].Title != probe
}

func placeOf(answer Answer, parts []markdown.Part) (at int, isItsOwn bool) {
	at = slices.IndexFunc(parts, func(part markdown.Part) bool { return part.Title != "" && bare(part.Title) == bare(answer.Heading) })
	if at >= 0 {
		return at, true
	}
	at = slices.IndexFunc(parts, func(part markdown.Part) bool {
		return asksWhat.MatchString(part.Title) && !asksElse.MatchString(part.Title)
	})
	return max(at, 0), false
}

// bare drops the marks, emoji and case in which two copies of a heading may differ.
func bare(heading string) string { return strings.ToLower(nonWords.ReplaceAllString(heading, "")) }
