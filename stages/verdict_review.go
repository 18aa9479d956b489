package stages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

const findingsTitle = "Findings"

// review is the whole verdict, for the pull request. Discreet leaves out all that could quote the ticket.
func (j *judgement) review(discreet bool, key string) tracker.Review {
	review := tracker.Review{Commit: j.commit}
	parts := []markdown.Text{md("**%s** %s", markdown.Text(j.verdict()), j.headline())}
	var findings markdown.Text
	if !discreet {
		parts = append(parts, markdown.Prose(plaintext.Clip(j.refuse, 4<<10)), markdown.Prose(plaintext.Clip(j.summary, 4<<10)))
		findings = markdown.Prose(numberedFindings(j.shown(), 600))
		for _, f := range j.shown() {
			if !f.inDiff {
				continue
			}
			body := markdown.Paragraphs(md("**%s, %s**", markdown.Text(f.Severity), markdown.Text(f.Axis)), markdown.Prose(plaintext.Clip(f.Text, 4<<10)), markdown.Code(markers.Record{Commit: short(j.commit)}.String()))
			review.Remarks = append(review.Remarks, tracker.Remark{Path: f.Path, Line: f.Line, Body: string(body)})
		}
	}
	if j.reviewed {
		parts = append(parts, j.axisTable())
	}
	parts = append(parts, titled(findingsTitle, findings), titled("Earlier findings", j.accounting(discreet)),
		titled("Evidence", markdown.Paragraphs(j.evidence.list(discreet), j.aboutCI())), titled("Not reviewed: too large, or not text", codes(j.skipped)))
	if discreet && len(j.findings) > 0 {
		parts = append(parts, "The findings are on the ticket.")
	}
	review.Body = string(markdown.Paragraphs(append(parts, markdown.Code(markers.Record{Key: key, Commit: short(j.commit)}.String()))...))
	return review
}

func titled(title, content markdown.Text) markdown.Text {
	if content == "" {
		return ""
	}
	return markdown.Paragraphs("#### "+title, content)
}

func (j *judgement) axisTable() markdown.Text {
	table := "| Axis | Findings |\n|---|---|"
	for _, axis := range append(slices.Clone(axes), "other") {
		counts := map[string]int{}
		for _, f := range j.findings {
			if f.Axis == axis {
				counts[f.Severity]++
			}
		}
		var cells []string
		for _, severity := range slices.Sorted(maps.Keys(counts)) {
			cells = append(cells, fmt.Sprint(counts[severity], " ", severity))
		}
		if len(cells) > 0 || axis != "other" {
			table += fmt.Sprintf("\n| %s | %s |", axis, cmp.Or(strings.Join(cells, ", "), "none"))
		}
	}
	return markdown.Text(table)
}

// accounting says what became of each earlier finding.
func (j *judgement) accounting(discreet bool) markdown.Text {
	var lines []markdown.Text
	for i, earlier := range j.earlier {
		fate := markdown.Text("fixed")
		if slices.ContainsFunc(j.findings, func(f finding) bool { return f.Earlier == i+1 || f.String() == earlier.String() }) {
			fate = "still open"
		}
		name := earlier.String()
		if discreet {
			name = fmt.Sprintf("finding %d", i+1)
		}
		lines = append(lines, md("**%s:** %s", fate, markdown.Line(plaintext.Clip(name, 200))))
	}
	return markdown.Bullets(lines)
}
