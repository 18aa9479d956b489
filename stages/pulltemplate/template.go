// Package pulltemplate fills in a repository's template for pull requests. The template's own text stays, an agent's words go
// under its headings as text, and no box is ticked, since a tick is a claim that the bridge has not checked. It does no I/O.
package pulltemplate

import (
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

var (
	tickedBox = regexp.MustCompile(`(?m)^([ \t>]*(?:[-*+]|\d+[.)]) +\[)[xX]\]`)
	// asksWhat matches the heading under which a change is described, and asksElse those that only seem to be it.
	asksWhat = regexp.MustCompile(`(?i)descri|summary|what|change|overview|purpose|about`)
	asksElse = regexp.MustCompile(`(?i)type|kind|check|breaking|test|changelog`)
	nonWords = regexp.MustCompile(`[^\pL\pN]+`)
)

// Fill puts each answer at the end of its part of the template. One whose heading is not there goes under the part that asks
// what has changed, or else at the top.
func Fill(template string, answers []Answer) (markdown.Text, error) {
	parts, err := markdown.Outline(tickedBox.ReplaceAllString(template, "$1 ]"))
	if err != nil {
		return "", err
	}
	parts = slices.Insert(parts, 0, markdown.Part{})
	filled := lists.Map(parts, func(part markdown.Part) markdown.Text { return markdown.Text(strings.Trim(part.Source, "\n")) })
	room := longestAnswers
	for _, answer := range answers {
		text := plaintext.Clip(answer.Text, room)
		at := placeOf(answer, parts)
		filled[at] = markdown.Paragraphs(filled[at], framed(markdown.Prose(text)))
		room -= len(text)
		if room <= 0 {
			break
		}
	}
	// A template may give "Fixes #123" as an example.
	return markdown.WithoutClosing(markdown.Paragraphs(filled...)), nil
}

// These comments set an agent's answer apart from the template, and from what people add.
const (
	answerOpens  = "<!-- threadsmith: answer -->"
	answerCloses = "<!-- threadsmith: end of answer -->"
)

var framedAnswer = regexp.MustCompile(`(?s)` + answerOpens + `.*?` + answerCloses)

func framed(answer markdown.Text) markdown.Text {
	if answer == "" {
		return ""
	}
	return markdown.Paragraphs(answerOpens, answer, answerCloses)
}

// Withdraw takes the agent's answers out of a description, once they may no longer be true.
func Withdraw(description string) string {
	return framedAnswer.ReplaceAllLiteralString(description, "_A later commit undid part of the work, so this answer was withdrawn._")
}

func placeOf(answer Answer, parts []markdown.Part) int {
	at := slices.IndexFunc(parts, func(part markdown.Part) bool { return part.Title != "" && bare(part.Title) == bare(answer.Heading) })
	if at < 0 {
		at = slices.IndexFunc(parts, func(part markdown.Part) bool {
			return asksWhat.MatchString(part.Title) && !asksElse.MatchString(part.Title)
		})
	}
	return max(at, 0)
}

// bare drops the marks, emoji and case in which two copies of a heading may differ.
func bare(heading string) string { return strings.ToLower(nonWords.ReplaceAllString(heading, "")) }
