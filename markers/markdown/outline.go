package markdown

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Part is a heading with all that follows it, up to the next one.
type Part struct {
	// Title is the heading's text. It is empty for what precedes the first heading.
	Title string
	// Level is 1 for the largest heading.
	Level int
	// Source is the whole part as it was written.
	Source string
}

// boldLevel is that of a bold line, which people use as the smallest of headings.
const boldLevel = 7

var boldLine = regexp.MustCompile(`^\*\*([^*]+)\*\*:?\s*$`)

// Outline splits a repository's own document at its headings. What readers cannot see is left out.
func Outline(source string) ([]Part, error) {
	if err := CheckSize(source); err != nil {
		return nil, err
	}
	doc := NewParser(func([]byte) bool { return false }).Parse(source)
	parts := []Part{{}}
	start := 0
	for node := doc.Root.FirstChild(); node != nil; node = node.NextSibling() {
		next, isHeading := doc.partAt(node)
		if !isHeading {
			continue
		}
		end := bytes.LastIndexByte(doc.Source[:node.Lines().At(0).Start], '\n') + 1
		parts[len(parts)-1].Source = string(doc.Source[start:end])
		parts = append(parts, next)
		start = end
	}
	parts[len(parts)-1].Source = string(doc.Source[start:])
	return parts, nil
}

func (d Document) partAt(node ast.Node) (part Part, isHeading bool) {
	if node.Lines().Len() == 0 {
		return part, false
	}
	first := node.Lines().At(0)
	line := string(first.Value(d.Source))
	if heading, ok := node.(*ast.Heading); ok {
		return Part{Title: strings.TrimSpace(line), Level: heading.Level}, true
	}
	bold := boldLine.FindStringSubmatch(line)
	if bold == nil || node.Kind() != ast.KindParagraph {
		return part, false
	}
	return Part{Title: bold[1], Level: boldLevel}, true
}
