package stages

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/util"

	"threadsmith/internal/agent"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
)

// Findings are kept only in what the bridge has posted, and are read back from there.

var (
	findingLine = regexp.MustCompile("(?m)^ *\\d+\\. +(critical|high|low), (\\w+), (?:unlocated|`+ ?(.+?):(\\d+) ?`+): (.*)$")
	redLine     = regexp.MustCompile(`(?m)^ *[-*] +(` + redMark + `.*)$`)
)

func unescaped(text string) string { return string(util.UnescapePunctuations([]byte(text))) }

func findingsIn(text string) []finding {
	var found []finding
	for _, match := range findingLine.FindAllStringSubmatch(text, -1) {
		line, _ := strconv.Atoi(match[4])
		found = append(found, finding{Finding: agent.Finding{Severity: match[1], Axis: match[2], Path: match[3], Line: line, Text: unescaped(match[5])}, located: line > 0})
	}
	return found
}

// openPoints lists what a verdict holds against a commit.
func openPoints(review markers.Reviewed) []string {
	var points []string
	for _, match := range redLine.FindAllStringSubmatch(review.Text, -1) {
		points = append(points, unescaped(match[1]))
	}
	for _, f := range findingsIn(review.Text) {
		if f.Serious() {
			points = append(points, f.String())
		}
	}
	return points
}

// sinceLast takes over the findings of the last review, and notices a round of repairs.
func (j *judgement) sinceLast(reviews []markers.Reviewed, commits []workspace.Commit) {
	if len(reviews) == 0 {
		return
	}
	last := reviews[len(reviews)-1].Commit
	// A verdict that only followed CI lists no findings.
	for _, earlier := range reviews {
		if found := findingsIn(earlier.Text); earlier.Commit == last && len(found) > 0 {
			j.earlier = found
		}
	}
	j.repair = last != "" && slices.ContainsFunc(commits, func(c workspace.Commit) bool { return strings.HasPrefix(c.Trailer(repairTrailer), last) })
}

// skip notes the files that no reviewer will read. What was found in them before still stands.
func (j *judgement) skip(files, generated []string) {
	j.skipped = files
	j.partial = slices.ContainsFunc(files, func(name string) bool { return !scope.Any(generated, name) })
	for i, f := range j.earlier {
		f.Earlier = i + 1
		if slices.Contains(files, f.Path) {
			j.findings = append(j.findings, f)
		}
	}
}

// adopt takes the findings of a review that an interrupted run posted, so that one commit has one.
func (j *judgement) adopt(body string) {
	if strings.HasPrefix(body, "**"+string(markers.Refuse)) {
		j.refuse = "The reviewer's reasons are on the pull request."
	}
	j.findings = nil
	if at := strings.LastIndex(body, "\n#### "+findingsTitle+"\n"); at >= 0 {
		j.findings = findingsIn(body[at:])
	}
}
