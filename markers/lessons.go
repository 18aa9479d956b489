package markers

import (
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

// Lessons returns those that a report lists, each as Markdown.
func (e Event) Lessons() []string { return e.listUnder(lessonsTitle) }

// listUnder returns the items of the passages with a title.
func (e Event) listUnder(title string) []string {
	if !strings.Contains(e.Text, title) {
		return nil
	}
	doc := commentParser.Parse(e.Text)
	source := func(block ast.Node) string { return strings.TrimSpace(string(block.Lines().Value(doc.Source))) }
	var items []string
	for block := doc.Root.FirstChild(); block != nil; block = block.NextSibling() {
		list, isList := block.NextSibling().(*ast.List)
		if !isList || block.IsRaw() && block.Kind() != ast.KindHTMLBlock || !isPassageTitle(source(block), title) {
			continue
		}
		for item := list.FirstChild(); item != nil; item = item.NextSibling() {
			if item.HasChildren() {
				items = append(items, source(item.FirstChild()))
			}
		}
	}
	return items
}

// isPassageTitle knows both of the forms that Passage.Render gives a title.
func isPassageTitle(block, title string) bool {
	summary, isFolded := strings.CutPrefix(block, "<details>")
	return block == "**"+title+"**" || isFolded && strings.TrimSpace(summary) == "<summary>"+title+"</summary>"
}
