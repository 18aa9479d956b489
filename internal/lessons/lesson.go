// Package lessons holds what a project has learned: its lessons and decisions, how observations become lessons,
// and which of them a job is given. It does no I/O.
//
// lesson.go defines a lesson. file.go reads and edits the lessons file, and parentheses.go what follows each lesson in it.
// decisions.go does the same for the decisions file, and list.go finds the entries of both. guide.go adds to an AGENTS.md.
// said.go turns a comment or an agent's words into a lesson's plain text, and quotes.go leaves out what a comment quotes.
//
// To learn, gather.go groups what tickets taught, and changes.go decides which groups to
// propose. choose.go picks the lessons for a job, and bearing.go the decisions. shared.go finds
// the lessons that several projects have in common, and skill.go exports them for other tools.
package lessons

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"threadsmith/internal/mdfile"
)

// Kind says which jobs a lesson is for. One that is not set is for all.
type Kind string

// The kinds.
const (
	// Strategic lessons are about what to build.
	Strategic Kind = "strategic"
	// Tactical lessons are about how to work in the code.
	Tactical Kind = "tactical"
)

// Confidence is how far a lesson is to be trusted.
type Confidence int

// The confidences, weakest first. Only a person sets the first and the last.
const (
	Retired Confidence = iota + 1
	Observed
	Tentative
	Reliable
	Rule
)

var confidences = []string{Retired: "retired", Observed: "observed", Tentative: "tentative", Reliable: "reliable", Rule: "rule"}

func (c Confidence) String() string { return confidences[c] }

// The tickets that a confidence needs.
const (
	reliableFrom = 2
	ruleFrom     = 3
)

// Lesson is one entry of a lessons file.
type Lesson struct {
	// ID outlasts a person's rewording.
	ID   string
	Text string
	Kind Kind
	// Paths is empty for a lesson about the whole repository.
	Paths   []string
	Tickets []string
	// Mark is the confidence as written, if any.
	Mark Confidence
}

// Confidence is what the evidence bears out, unless a person has marked it lower.
// To be in a file at all, a lesson has a person's word behind it.
func (l Lesson) Confidence() Confidence {
	earned := Tentative
	switch {
	case len(l.Tickets) >= ruleFrom && l.Mark == Rule:
		earned = Rule
	case len(l.Tickets) >= reliableFrom:
		earned = Reliable
	}
	if l.Mark == 0 {
		return earned
	}
	return min(earned, l.Mark)
}

// Key is the same for texts that differ only in case, spacing, emphasis or the marks that end them.
func Key(text string) string {
	sum := sha256.Sum256([]byte(mdfile.Normalise(text)))
	return hex.EncodeToString(sum[:5])
}

// union joins lists without repeats or empty items, in the order of first appearance.
func union(lists ...[]string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(slices.Concat(lists...), func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
