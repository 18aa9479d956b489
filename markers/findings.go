package markers

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/util"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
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

var findingLine = regexp.MustCompile("(?m)^ *\\d+\\. +(critical|high|low), (\\w+), (?:unlocated|`+ ?(.+?):(\\d+) ?`+): (.*)$")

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

func unescaped(text string) string { return string(util.UnescapePunctuations([]byte(text))) }

// Findings returns those that a review on the ticket lists.
func (e Event) Findings() []Finding { return findingsIn(e.Text) }

// FindingsOnPull returns those that the bridge's review on a pull request lists.
func FindingsOnPull(body string) []Finding {
	at := strings.LastIndex(body, "\n#### "+FindingsTitle+"\n")
	if at < 0 {
		return nil
	}
	return findingsIn(body[at:])
}

// FailedMark starts the list item for a gate, an acceptance check or a CI job that failed.
const FailedMark = "❌ failed:"

var failedLine = regexp.MustCompile(`(?m)^ *[-*] +(` + FailedMark + `.*)$`)

// FailedChecks returns the items of a review that start with FailedMark.
func (e Event) FailedChecks() []string {
	var lines []string
	for _, match := range failedLine.FindAllStringSubmatch(e.Text, -1) {
		lines = append(lines, unescaped(match[1]))
	}
	return lines
}

// openPoints lists all that a review holds against its commit.
func (e Event) openPoints() []string {
	points := e.FailedChecks()
	for _, finding := range e.Findings() {
		if finding.Serious() {
			points = append(points, finding.String())
		}
	}
	return points
}
