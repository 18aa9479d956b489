package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/tracker"
)

// pullReview is the whole verdict, for the pull request. For a confidential ticket, it leaves out all that could quote it.
func (v *verdict) pullReview(confidential bool, key string) tracker.Review {
	review := tracker.Review{Commit: v.commit}
	parts := []markdown.Text{markdown.Sprintf("**%s** %s", markdown.Text(v.outcome()), v.headline())}
	var findings markdown.Text
	if !confidential {
		parts = append(parts, markdown.Prose(plaintext.Clip(v.refusal, 4<<10)), markdown.Prose(plaintext.Clip(v.summary, 4<<10)))
		findings = markdown.Prose(v.listFindings(600))
		review.Remarks = v.remarks()
	}
	if v.reviewed {
		parts = append(parts, v.axisTable())
	}
	parts = append(parts,
		titled(markers.FindingsTitle, findings),
		titled("Earlier findings", v.fateOfEarlier(confidential)),
		titled("Evidence", markdown.Paragraphs(evidence.List(v.results, confidential), v.failedCI())),
		titled("Not reviewed: too large, or not text", markdown.Codes(v.skipped)))
	if confidential && len(v.findings) > 0 {
		parts = append(parts, "The findings are on the ticket.")
	}
	parts = append(parts, markers.Record{Key: key, Commit: markers.ShortCommit(v.commit)}.Markdown())
	review.Body = string(markdown.Paragraphs(parts...))
	return review
}

func titled(title, content markdown.Text) markdown.Text {
	if content == "" {
		return ""
	}
	return markdown.Paragraphs("#### "+title, content)
}

// remarks puts each finding whose line is in the diff on that line.
func (v *verdict) remarks() []tracker.Remark {
	var remarks []tracker.Remark
	for _, f := range lists.First(v.findings, maxFindings) {
		if !f.inDiff {
			continue
		}
		body := markdown.Paragraphs(
			markdown.Sprintf("**%s, %s**", markdown.Text(f.problem.Severity), markdown.Text(f.problem.Axis)),
			markdown.Prose(plaintext.Clip(f.problem.Text, 4<<10)),
			markers.Record{Commit: markers.ShortCommit(v.commit)}.Markdown())
		remarks = append(remarks, tracker.Remark{Path: f.problem.Path, Line: f.problem.Line, Body: string(body)})
	}
	return remarks
}

func (v *verdict) axisTable() markdown.Text {
	table := "| Axis | Findings |\n|---|---|"
	for _, axis := range append(slices.Clone(axes), otherAxis) {
		counts := map[string]int{}
		for _, f := range v.findings {
			if f.problem.Axis == axis {
				counts[f.problem.Severity]++
			}
		}
		var cells []string
		for _, severity := range slices.Sorted(maps.Keys(counts)) {
			cells = append(cells, fmt.Sprint(counts[severity], " ", severity))
		}
		if len(cells) > 0 || axis != otherAxis {
			table += fmt.Sprintf("\n| %s | %s |", axis, cmp.Or(strings.Join(cells, ", "), "none"))
		}
	}
	return markdown.Text(table)
}

// fateOfEarlier says of each earlier finding whether it is fixed.
func (v *verdict) fateOfEarlier(confidential bool) markdown.Text {
	var lines []markdown.Text
	for i, earlier := range v.earlier {
		fate := markdown.Text("fixed")
		if slices.ContainsFunc(v.findings, func(f finding) bool { return f.repeats == i+1 || f.problem.String() == earlier.String() }) {
			fate = "still open"
		}
		name := earlier.String()
		if confidential {
			name = fmt.Sprintf("finding %d", i+1)
		}
		lines = append(lines, markdown.Sprintf("**%s:** %s", fate, markdown.Line(plaintext.Clip(name, 200))))
	}
	return markdown.Bullets(lines)
}
