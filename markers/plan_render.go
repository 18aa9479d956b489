package markers

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"threadsmith/markers/markdown"
)

// Report lays the plan out as a comment. The goal is its gist.
func (p Plan) Report(version int) Report {
	report := Report{Marker: Marker{Kind: Planned, Version: version}, Gist: "**Goal:** " + markdown.Line(p.Goal)}
	var skeleton markdown.Text
	if strings.TrimSpace(markdown.Clean(p.Skeleton)) != "" {
		report.Marker.Kind, skeleton = Skeleton, markdown.Block("", p.Skeleton)
	}
	report.Body = markdown.Paragraphs(
		markdown.Section("Steps", markdown.Numbered(each(p.Steps, markdown.Line))),
		markdown.Section("Files", markdown.Bullets(each(p.Files, File.item))),
		markdown.Section("Acceptance", markdown.Bullets(each(p.Acceptance, Acceptance.item))),
		markdown.Section("Avoid", markdown.Bullets(each(p.Avoid, markdown.Line))),
		markdown.Section("Skeleton", skeleton),
		markdown.Section("Parts", markdown.Numbered(each(p.Parts, Part.item))),
	)
	return report
}

// each renders the items, and drops those that come out empty.
func each[T string | File | Acceptance | Part](items []T, render func(T) markdown.Text) []markdown.Text {
	var rendered []markdown.Text
	for _, item := range items {
		if text := render(item); text != "" {
			rendered = append(rendered, text)
		}
	}
	return rendered
}

func (f File) item() markdown.Text {
	item := markdown.Line(strings.ToLower(cmp.Or(f.Change, "edit"))) + " " + markdown.Code(path.Clean(f.Path))
	if f.Test {
		return item + " (test)"
	}
	return item
}

func (a Acceptance) item() markdown.Text {
	check := strings.TrimSpace(markdown.Clean(a.Check))
	if check == "" {
		return markdown.Line(a.Text)
	}
	return cmp.Or(markdown.Line(a.Text), "This passes:") + "\n" + markdown.Block("sh", check)
}

const (
	partBodyLabel    = "What: "
	partAfterLabel   = "After: "
	partProjectLabel = "Project: "
)

func (p Part) item() markdown.Text {
	var facts []markdown.Text
	if p.Project != "" {
		facts = append(facts, partProjectLabel+markdown.Code(p.Project))
	}
	if body := markdown.Line(p.Body); body != "" {
		facts = append(facts, partBodyLabel+body)
	}
	if len(p.After) > 0 {
		var numbers []markdown.Text
		for _, index := range p.After {
			numbers = append(numbers, markdown.Text(fmt.Sprint(index+1)))
		}
		facts = append(facts, partAfterLabel+markdown.Join(numbers, ", "))
	}
	return markdown.Join([]markdown.Text{cmp.Or(markdown.Line(p.Title), "Untitled"), markdown.Bullets(facts)}, "\n")
}
