package markers

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/util"

	"threadsmith/internal/digest"
	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// A review keeps what it found only in what it posts. This file writes those lists and reads them back. Their form is
// part of the thread format, like a plan's sections.

// Verdict is a review's outcome. It is the first word of a [REVIEW].
type Verdict string

// The verdicts.
const (
	Merge  Verdict = "Merge"
	Hold   Verdict = "Hold"
	Refuse Verdict = "Refuse"
)

func verdictIn(text string) Verdict {
	text = strings.TrimLeft(text, "*_ ")
	for _, verdict := range []Verdict{Merge, Hold, Refuse} {
		if len(text) >= len(verdict) && strings.EqualFold(text[:len(verdict)], string(verdict)) {
			return verdict
		}
	}
	return ""
}

// Finding is one problem that a reviewer found.
type Finding struct {
	// ID stays the same from the review that first found it through all that find it again.
	ID string
	// Severity is critical, high or low, and Axis says what kind of problem it is.
	Severity, Axis string
	Path           string
	Line           int
	// Located is set when that file and line exist.
	Located bool
	Text    string
}

// Serious reports whether the finding should hold up a merge.
func (f Finding) Serious() bool { return f.Severity != "low" }

// String writes the finding on one line.
func (f Finding) String() string {
	where := "unlocated"
	if f.Located {
		where = string(markdown.Code(fmt.Sprintf("%s:%d", f.Path, f.Line)))
	}
	return fmt.Sprintf("%s, %s, %s: %s", f.Severity, f.Axis, where, plaintext.OneLine(f.Text))
}

// FindingsTitle heads the list of findings, on the ticket and on the pull request.
const FindingsTitle = "Findings"

// ListFindings numbers findings, and cuts each to about longest bytes.
func ListFindings(findings []Finding, longest int) string {
	var lines []string
	for i, finding := range findings {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, plaintext.Clip(finding.String(), longest)))
	}
	return strings.Join(lines, "\n")
}

// NewFindingID names a finding by the commit and the place that it was first found in, and by how its text begins.
func NewFindingID(commit string, f Finding) string {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, f.Text)
	return digest.Of(ShortCommit(commit), f.Path, strconv.Itoa(f.Line), plaintext.Clip(letters, 200))[:8]
}

// NumberedFinding writes a finding as an item of a list that has only some of a review's, and so cannot number them itself.
func NumberedFinding(number int, f Finding, longest int) string {
	return fmt.Sprintf("- Finding %d: %s", number, plaintext.Clip(f.String(), longest))
}

var findingLine = regexp.MustCompile(
	"(?m)^ *(?:\\d+\\.|[-*] +Finding \\d+:) +(critical|high|low), (\\w+), (?:unlocated|`+ ?(.+?):(\\d+) ?`+): (.*)$")

func findingsIn(text string) []Finding {
	var findings []Finding
	for _, match := range findingLine.FindAllStringSubmatch(text, -1) {
		line, _ := strconv.Atoi(match[4]) // An unlocated finding has none.
		findings = append(findings, Finding{
			Severity: match[1], Axis: match[2], Path: match[3], Line: line, Located: line > 0, Text: unescaped(match[5]),
		})
	}
	return findings
}

// identify gives a review's findings the ids in its record. The first release wrote none.
func identify(findings []Finding, record Record) []Finding {
	for i, finding := range findings {
		if i < len(record.Findings) {
			findings[i].ID = record.Findings[i]
		} else {
			findings[i].ID = NewFindingID(record.Commit, finding)
		}
	}
	return findings
}

func unescaped(text string) string { return string(util.UnescapePunctuations([]byte(text))) }

// Findings returns those that a review on the ticket lists.
func (e Event) Findings() []Finding { return identify(findingsIn(e.Text), e.Record) }

// FindingsOnPull returns those that the bridge's review on a pull request lists, without their ids.
func FindingsOnPull(body string) []Finding {
	at := strings.LastIndex(body, "\n#### "+FindingsTitle+"\n")
	if at < 0 {
		return nil
	}
	return findingsIn(body[at:])
}

// FindingOf returns the id of the finding that a thread was opened for, or nothing. It does not ask who opened it.
func FindingOf(thread tracker.Discussion) string {
	if len(thread.Comments) == 0 {
		return ""
	}
	record := RecordOf(thread.Comments[0])
	switch {
	case record == nil || record.Read != "" || record.Key != "":
		return ""
	case len(record.Findings) > 0:
		return record.Findings[0]
	}
	// The first release wrote the severity, the text and the record, and no id.
	_, text, _ := strings.Cut(thread.Comments[0].Body, "\n\n")
	text, _, _ = strings.Cut(text, "`threadsmith ")
	return NewFindingID(record.Commit, Finding{Path: thread.Path, Line: cmp.Or(thread.OriginalLine, thread.Line), Text: text})
}
