package richtext

import (
	"html"
	"regexp"
	"strings"

	"threadsmith/internal/plaintext"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// commonMark knows no link definitions, so "[APPROVE]: fine" stays a paragraph.
var commonMark = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(parser.DefaultInlineParsers()...),
	)),
	goldmark.WithExtensions(extension.Strikethrough, extension.Table),
).Parser()

type markdownReader struct{ source []byte }

var foldStart = regexp.MustCompile(`^<details>\s*<summary>(.*)</summary>$`)

// readMarkdown parses Markdown into the model. It nests blocks only as both of Jira's formats can.
func readMarkdown(markdown string) []*block {
	r := markdownReader{[]byte(plaintext.Unix(markdown))}
	top := &block{}
	into := top
	for node := commonMark.Parse(text.NewReader(r.source)).FirstChild(); node != nil; node = node.NextSibling() {
		raw := r.html(node)
		switch title := foldStart.FindStringSubmatch(raw); {
		case title != nil && into == top:
			into = &block{kind: fold, text: html.UnescapeString(title[1])}
			top.children = append(top.children, into)
		case raw == "</details>" && into != top:
			into = top
		default:
			into.children = append(into.children, r.block(node, 0)...)
		}
	}
	return top.children
}

// html returns the source of an HTML block, and nothing for any other.
func (r markdownReader) html(node ast.Node) string {
	raw, ok := node.(*ast.HTMLBlock)
	if !ok {
		return ""
	}
	source := string(raw.Lines().Value(r.source))
	if raw.HasClosure() {
		source += string(raw.ClosureLine.Value(r.source))
	}
	return strings.TrimSpace(source)
}

func (r markdownReader) children(parent ast.Node, depth int) []*block {
	var blocks []*block
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		blocks = append(blocks, r.block(node, depth)...)
	}
	return blocks
}

// block converts one node. Below the top level it flattens what ADF allows only there: quotes, headings, rules and tables.
func (r markdownReader) block(node ast.Node, depth int) []*block {
	var b block
	switch node := node.(type) {
	case *ast.Heading:
		b = block{kind: heading, number: node.Level, spans: r.spans(node, span{})}
		if depth > 0 {
			b = *paragraphOf(r.spans(node, span{style: bold})...)
		}
	case *ast.FencedCodeBlock:
		b = block{kind: code, language: string(node.Language(r.source)), text: r.code(node)}
	case *ast.CodeBlock:
		b = block{kind: code, text: r.code(node)}
	case *ast.HTMLBlock:
		b = *paragraphOf(span{text: r.html(node)})
	case *ast.ThematicBreak:
		b.kind = rule
		if depth > 0 {
			return nil
		}
	case *ast.Blockquote:
		if depth > 0 {
			return r.children(node, depth)
		}
		b = block{kind: quote, children: r.children(node, depth+1)}
	case *ast.List:
		return r.list(node, depth)
	case *east.Table:
		return r.table(node, depth)
	default:
		b = *paragraphOf(r.spans(node, span{})...)
	}
	return []*block{&b}
}

func (r markdownReader) code(node ast.Node) string {
	return strings.TrimSuffix(string(node.Lines().Value(r.source)), "\n")
}

func (r markdownReader) list(node *ast.List, depth int) []*block {
	list := &block{kind: bullets}
	if node.IsOrdered() {
		list.kind = numbers
		list.number = node.Start
	}
	var flat []*block
	for entry := node.FirstChild(); entry != nil; entry = entry.NextSibling() {
		content := r.children(entry, depth+1)
		list.children = append(list.children, &block{kind: item, children: content})
		flat = append(flat, content...)
	}
	if depth >= maxDepth/2 {
		return flat
	}
	return []*block{list}
}

func (r markdownReader) table(node ast.Node, depth int) []*block {
	grid := &block{kind: table}
	var flat []*block
	for line := node.FirstChild(); line != nil; line = line.NextSibling() {
		cells := &block{kind: row}
		for _, content := range r.children(line, depth) {
			cells.children = append(cells.children, &block{kind: cell, children: []*block{content}})
		}
		grid.children = append(grid.children, cells)
		flat = append(flat, paragraphOf(allSpans(cells.children, 0)...))
	}
	if depth > 0 {
		return flat
	}
	return []*block{grid}
}

var markdownEscape = regexp.MustCompile(`\\[[:punct:]]|&#?\w{1,32};`)

func unescapeMarkdown(source []byte) string {
	return markdownEscape.ReplaceAllStringFunc(string(source), func(escape string) string {
		if escape[0] == '\\' {
			return escape[1:]
		}
		return html.UnescapeString(escape)
	})
}

// spans reads the text below parent, which looks like outer. HTML is shown as typed.
func (r markdownReader) spans(parent ast.Node, outer span) []span {
	var spans []span
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		s := outer
		switch node := node.(type) {
		case *ast.Text:
			s.text = strings.ReplaceAll(string(node.Segment.Value(r.source)), "\n", " ")
			if !s.has(mono) {
				s.text = unescapeMarkdown(node.Segment.Value(r.source))
			}
			if node.SoftLineBreak() || node.HardLineBreak() {
				s.text += "\n"
			}
		case *ast.RawHTML:
			s.text = string(node.Segments.Value(r.source))
		case *ast.AutoLink:
			s.text = string(node.Label(r.source))
			s = s.linkedTo(s.text)
		case *ast.Link:
			s = s.linkedTo(unescapeMarkdown(node.Destination))
		case *ast.Image:
			s = s.linkedTo(unescapeMarkdown(node.Destination))
		case *ast.CodeSpan:
			s.style |= mono
		case *east.Strikethrough:
			s.style |= struck
		case *ast.Emphasis:
			if node.Level == 1 {
				s.style |= italic
			} else {
				s.style |= bold
			}
		}
		if node.HasChildren() {
			spans = append(spans, r.spans(node, s)...)
		} else {
			spans = append(spans, s)
		}
	}
	return spans
}
