package markdown

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// Words gives one line of a report as it reads, for a terminal. Emphasis and escapes go, a link is followed by its
// address, and code keeps its backticks. This can join the halves of a secret, so mask secrets afterwards.
func Words(line string) string {
	if CheckSize(line) != nil {
		return line
	}
	source := []byte(line)
	var words strings.Builder
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			words.WriteString(wordsBefore(node, source))
		} else {
			words.WriteString(wordsAfter(node))
		}
		return ast.WalkContinue, nil
	})
	return strings.TrimSpace(Clean(words.String()))
}

func wordsBefore(node ast.Node, source []byte) string {
	switch node := node.(type) {
	case *ast.Text:
		if node.IsRaw() {
			return string(node.Value(source))
		}
		return Unescape(string(node.Value(source)))
	case *ast.AutoLink:
		return string(node.Label(source))
	case *ast.CodeSpan:
		return "`"
	}
	return ""
}

func wordsAfter(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Text:
		if node.SoftLineBreak() || node.HardLineBreak() {
			return " "
		}
	case *ast.Link:
		return ": " + Unescape(string(node.Destination))
	case *ast.CodeSpan:
		return "`"
	case *ast.Paragraph, *ast.TextBlock:
		return " "
	}
	return ""
}
