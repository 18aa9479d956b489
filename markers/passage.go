package markers

import (
	"strings"

	"github.com/yuin/goldmark/ast"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

// Passage is text from an agent or a log, which is escaped and, if need be, cut.
type Passage struct {
	// Title folds the passage away, where the tracker can. It is the bridge's own plain words.
	Title markdown.Text
	Text  string
	// Log shows the text as code, and cuts it from the top.
	Log bool
	// Open keeps a passage with a title from being folded away.
	Open bool
}

// Render writes the passage, from at most room bytes of its text.
func (p Passage) Render(folds bool, room int) markdown.Text {
	if strings.TrimSpace(p.Text) == "" {
		return ""
	}
	cut := len(p.Text) > room
	var shown markdown.Text
	switch {
	case p.Log && cut:
		shown = markdown.Block("", "…"+strings.ToValidUTF8(p.Text[len(p.Text)-room:], ""))
	case p.Log:
		shown = markdown.Block("", p.Text)
	case cut:
		shown = markdown.Paragraphs(markdown.Prose(plaintext.Clip(p.Text, room)), "*The rest did not fit.*")
	default:
		shown = markdown.Prose(p.Text)
	}
	switch {
	case p.Title == "":
		return shown
	case folds && !p.Open:
		return markdown.Paragraphs("<details><summary>"+p.Title+"</summary>", shown, "</details>")
	}
	return markdown.Paragraphs("**"+p.Title+"**", shown)
}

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
