package markers

import (
	"regexp"
	"slices"
	"strings"
)

// FailedMark starts the list item for a gate, an acceptance check or a CI job that failed. FailedCI starts the last kind.
// Like a marker, they are part of the thread format and not of its wording, so they can never change.
const (
	FailedMark = "❌ failed:"
	FailedCI   = FailedMark + " CI "
)

var failedLine = regexp.MustCompile(`(?m)^ *[-*] +(` + FailedMark + `.*)$`)

// FailedChecks returns the items of a review that start with FailedMark.
func (e Event) FailedChecks() []string {
	var lines []string
	for _, match := range failedLine.FindAllStringSubmatch(e.Text, -1) {
		lines = append(lines, unescaped(match[1]))
	}
	return lines
}

// openPoints lists all that a verdict holds against its commit.
func (h History) openPoints(review Reviewed, pull Pull) []string {
	source := h.Event(review.Source)
	points := source.FailedChecks()
	if review.Source != review.Comment {
		points = slices.DeleteFunc(points, func(point string) bool { return strings.HasPrefix(point, FailedCI+"`") })
		points = append(points, h.Event(review.Comment).FailedChecks()...)
	}
	for _, finding := range source.Findings() {
		if finding.Serious() && !pull.IsDismissed(finding.ID) {
			points = append(points, finding.String())
		}
	}
	return points
}
