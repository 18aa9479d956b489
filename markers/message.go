package markers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// The advice that several reports end with.
const (
	// ThenResume finishes a sentence that says what to mend.
	ThenResume = "comment `[RESUME]`."
	// ToApprove follows a plan.
	ToApprove = "comment `approve` to build this, or `[REJECT]` and what to change."
	// ReviewFollows follows a [FORGED].
	ReviewFollows = "nothing yet; a review follows."
	// NewReviewFollows follows a commit on an open pull request.
	NewReviewFollows = "nothing yet; a new review follows."
)

// Message is what a person or a CI bot posts by command.
type Message struct {
	// Marker is zero for plain words.
	Marker Marker
	Text   string
}

var (
	typedMarker  = regexp.MustCompile(`(?i)^\[? *([a-z-]+) *(?:v(\d{1,6})|: *(.*?))? *\]?$`)
	versionAlone = regexp.MustCompile(`^[vV]\d{1,6}$`)
)

// NewMessage takes a marker in any of its spellings. For one with an argument, that may be given as the text.
// Anything else begins plain words, unless it looks like an attempt at a marker.
func NewMessage(typed, text string) (Message, error) {
	var name, version, argument string
	if match := typedMarker.FindStringSubmatch(typed); match != nil {
		name, version, argument = match[1], match[2], match[3]
	}
	spec, known := Lookup(name)
	if !known {
		return newPlainMessage(typed, text)
	}
	text = strings.TrimSpace(text)
	if spec.Argument != "" && argument == "" {
		argument = text
		text = ""
	}
	if spec.Kind == Approve && version == "" && versionAlone.MatchString(text) {
		version = text[1:]
		text = ""
	}
	m := Message{Marker: Marker{Kind: spec.Kind, Argument: argument}, Text: text}
	m.Marker.Version, _ = strconv.Atoi(version) // With no version, it is 0.
	if text == "" && (spec.Kind == Forged || spec.Kind == Planned) {
		return m, fmt.Errorf("%s needs text: %s", m.Marker, spec.Meaning)
	}
	reading := Parse(m.Marker.String() + " text")
	if reading.Report.Kind != spec.Kind && (len(reading.Decisions) != 1 || len(reading.Misses) > 0) {
		return m, fmt.Errorf("%s is not well formed; write it like %s", m.Marker, spec.Example())
	}
	return m, nil
}

func newPlainMessage(typed, text string) (Message, error) {
	m := Message{Text: strings.TrimSpace(typed + " " + text)}
	isMisspelt := len(strings.Fields(typed)) == 1 && (typed[0] == '[' || resemblesMarker(typed))
	switch {
	case m.Text == "":
		return m, errors.New("there is nothing to post")
	case isMisspelt:
		return m, NotAMarker(typed)
	}
	return m, nil
}

// resemblesMarker allows one slip for every three letters after the first.
func resemblesMarker(word string) bool {
	return slices.ContainsFunc(table, func(spec Spec) bool {
		return levenshtein.ComputeDistance(strings.ToUpper(word), string(spec.Kind)) <= (len(word)-1)/3
	})
}

// NotAMarker is the error for a word that was probably meant as one.
func NotAMarker(word string) error {
	return fmt.Errorf("%q is not a marker; `threadsmith post --help` lists them. To post plain words, put a sentence in quotes", word)
}

// IsPlain reports whether the message has no marker.
func (m Message) IsPlain() bool { return m.Marker.Kind == "" }

// Render writes the message as a comment for a tracker.
func (m Message) Render(traits tracker.Traits) (string, error) {
	if m.IsPlain() {
		return m.renderPlain(traits)
	}
	if m.Marker.Kind.spec().Report {
		return m.report().Render(traits)
	}
	body := strings.TrimSpace(string(markdown.Paragraphs(markdown.Text(m.Marker.String()), markdown.Prose(m.Text))))
	if !traits.Fits(body) {
		return "", ErrTooLong
	}
	if reading := Parse(body); len(reading.Decisions) != 1 || reading.Record != nil {
		return "", errors.New("nothing was posted: the text holds a marker of its own")
	}
	return body, nil
}

// renderPlain refuses words that would decide something, since whoever posts them has not asked for that.
func (m Message) renderPlain(traits tracker.Traits) (string, error) {
	body := string(markdown.Prose(m.Text))
	if !traits.Fits(body) {
		return "", ErrTooLong
	}
	for _, reading := range []Reading{Parse(m.Text), Parse(body)} {
		if len(reading.Decisions) > 0 || reading.Report.Kind != "" || reading.Record != nil {
			return "", errors.New("nothing was posted: the text holds a marker; give that as an argument of its own")
		}
	}
	return body, nil
}

func (m Message) report() Report {
	const longestGist = 200
	report := Report{Marker: m.Marker, Next: "see `threadsmith explain` for where the ticket stands."}
	first, rest, _ := strings.Cut(m.Text, "\n")
	switch m.Marker.Kind {
	case Planned:
		report.Body = markdown.Prose(m.Text)
		report.Next = ToApprove
	case Forged:
		url, more, _ := strings.Cut(first, " ")
		report.Gist = markdown.Text(url) + " " + markdown.Line(more)
		report.Passages = []Passage{{Text: rest}}
		report.Next = ReviewFollows
	case Failed:
		report.Gist = markdown.Line(plaintext.Clip(first, longestGist))
		report.Next = "fix the cause; three failures in a row block the ticket until `[RESUME]`."
		if rest != "" || len(first) > longestGist {
			report.Passages = []Passage{{Title: "Log", Text: plaintext.LogExcerpt(m.Text), Log: true}}
		}
	default:
		report.Gist, rest = markdown.Lead(m.Text)
		report.Passages = []Passage{{Text: rest}}
	}
	return report
}
