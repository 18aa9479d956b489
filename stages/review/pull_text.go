package review

import (
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/tracker"
)

// pullText is the verdict for the pull request: whole the first time, and after that only what has changed.
// For a confidential ticket, it leaves out all that could quote it.
func (v *verdict) pullText(confidential bool, key string) markdown.Text {
	parts := []markdown.Text{markdown.Sprintf("**%s**%s", markdown.Text(v.outcome()), v.headline())}
	if !confidential {
		parts = append(parts, markdown.Prose(plaintext.Clip(v.refusal, 4<<10)), markdown.Prose(plaintext.Clip(v.summary, 4<<10)))
	}
	findings := v.listFindings(600)
	checks := evidence.List(v.results, confidential)
	if v.isFirst() {
		parts = append(parts, v.axisTable())
	} else {
		findings = listSome(lists.Keep(v.findings, func(f finding) bool { return !hasID(v.past.open, f.problem.ID) }), 600)
		checks = v.checksToHeed(confidential)
	}
	if confidential && len(v.findings) > 0 {
		findings = "The findings are on the ticket."
	}
	record := markers.Record{Key: key, Commit: markers.ShortCommit(v.pull.Head), Findings: v.findingIDs()}
	return markdown.Paragraphs(append(parts,
		v.dismissals(),
		markdown.Section(markers.FindingsTitle, markdown.Prose(findings)),
		markdown.Section("Earlier findings", v.fateOfEarlier(confidential)),
		markdown.Section("Evidence", markdown.Paragraphs(checks, v.ciLines())),
		markdown.Section("Not reviewed: too large, or not text", markdown.Codes(v.skipped)),
		record.Folded())...)
}

// remarks puts each finding whose line is in the diff on that line, unless it has a thread already.
func (v *verdict) remarks(threads map[string]tracker.Discussion) []tracker.Remark {
	var remarks []tracker.Remark
	for _, f := range lists.First(v.findings, maxFindings) {
		if _, hasThread := threads[f.problem.ID]; hasThread || !f.inDiff {
			continue
		}
		body := markdown.Paragraphs(
			markdown.Sprintf("**%s, %s**", markdown.Text(f.problem.Severity), markdown.Text(f.problem.Axis)),
			markdown.Prose(plaintext.Clip(f.problem.Text, 4<<10)),
			markers.Record{Commit: markers.ShortCommit(v.pull.Head), Findings: []string{f.problem.ID}}.Folded())
		remarks = append(remarks, tracker.Remark{Path: f.problem.Path, Line: f.problem.Line, Body: string(body)})
	}
	return remarks
}

// axisTable counts the findings on each axis that has any.
func (v *verdict) axisTable() markdown.Text {
	if len(v.findings) == 0 {
		return ""
	}
	table := "| Axis | Findings |\n|---|---|"
	for _, axis := range append(slices.Clone(axes), otherAxis) {
		counts := map[string]int{}
		for _, f := range v.findings {
			if f.problem.Axis == axis {
				counts[f.problem.Severity]++
			}
		}
		var cells []string
		for _, severity := range severities {
			if counts[severity] > 0 {
				cells = append(cells, fmt.Sprint(counts[severity], " ", severity))
			}
		}
		if len(cells) > 0 {
			table += fmt.Sprintf("\n| %s | %s |", axis, strings.Join(cells, ", "))
		}
	}
	return markdown.Text(table)
}

// fateOfEarlier says of each earlier finding whether it is fixed.
func (v *verdict) fateOfEarlier(confidential bool) markdown.Text {
	var lines []markdown.Text
	for _, earlier := range v.past.open {
		name := plaintext.Clip(earlier.String(), 200)
		if confidential {
			name = fmt.Sprintf("finding %d of the last review", v.past.last.Number(earlier.ID))
		}
		switch number := v.numberOf(earlier.ID); {
		case number > 0:
			lines = append(lines, markdown.Sprintf("**still open:** %s (now finding %s)", markdown.Line(name), markdown.Number(number)))
		case slices.Contains(v.past.disputed, earlier.ID):
			lines = append(lines, "**withdrawn:** "+markdown.Line(name))
		default:
			lines = append(lines, "**fixed:** "+markdown.Line(name))
		}
	}
	return markdown.Bullets(lines)
}
