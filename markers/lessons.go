package markers

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"

	"threadsmith/internal/plaintext"
)

// What an agent learned is kept only in its report. This file writes that list and reads it back.

const lessonsTitle = "Lessons"

// LessonsPassage lists lessons for a report. With none, the report shows nothing.
func LessonsPassage(lessons []string) Passage {
	return Passage{Title: lessonsTitle, Text: plaintext.Bullets(lessons)}
}

// lessonsHeading matches the title in both of the forms that Passage.Render gives it.
var lessonsHeading = regexp.MustCompile(`^(?:<details>\s*<summary>` + lessonsTitle + `</summary>|\*\*` + lessonsTitle + `\*\*)$`)

// Lessons returns those that a report lists, each as Markdown.
func (e Event) Lessons() []string {
	if !strings.Contains(e.Text, lessonsTitle) {
		return nil
	}
	doc := commentParser.Parse(e.Text)
	source := func(block ast.Node) string { return strings.TrimSpace(string(block.Lines().Value(doc.Source))) }
	var lessons []string
	for block := doc.Root.FirstChild(); block != nil; block = block.NextSibling() {
		list, isList := block.NextSibling().(*ast.List)
		if !isList || block.IsRaw() && block.Kind() != ast.KindHTMLBlock || !lessonsHeading.MatchString(source(block)) {
			continue
		}
		for item := list.FirstChild(); item != nil; item = item.NextSibling() {
			if item.HasChildren() {
				lessons = append(lessons, source(item.FirstChild()))
			}
		}
	}
	return lessons
}
