package markdown

import (
	"bytes"
	"regexp"
	"strings"

	"threadsmith/internal/plaintext"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Document is a parsed comment, from which all that a reader cannot see is gone.
type Document struct {
	Source []byte
	Root   ast.Node
}

// Parser reads comments. It is safe for concurrent use.
type Parser struct{ goldmark parser.Parser }

// NewParser makes a Parser that takes a line such as "[label]: words" for text if isText says so.
// Markdown would take it for a link definition, and hide it.
func NewParser(isText func(line []byte) bool) Parser {
	return Parser{goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(parser.DefaultBlockParsers()...),
			parser.WithInlineParsers(parser.DefaultInlineParsers()...),
			parser.WithParagraphTransformers(util.Prioritized(linkDefinitions{isText}, 100)),
		)),
		goldmark.WithExtensions(extension.Strikethrough, extension.Table),
	).Parser()}
}

// linkDefinitions finds the link definitions of every paragraph that has no line which must stay text.
type linkDefinitions struct{ isText func(line []byte) bool }

func (d linkDefinitions) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	for i := range node.Lines().Len() {
		line := node.Lines().At(i)
		if d.isText(line.Value(reader.Source())) {
			return
		}
	}
	parser.LinkReferenceParagraphTransformer.Transform(node, reader, pc)
}

// Parse reads a comment. Call CheckSize first, since some Markdown takes quadratic time to parse.
func (p Parser) Parse(body string) Document {
	source := []byte(strings.TrimPrefix(plaintext.Unix(body), "\ufeff"))
	doc := Document{source, p.goldmark.Parse(text.NewReader(source))}
	// Markdown resumes where hidden HTML stood, so what is left is parsed anew.
	if shown := doc.withoutHidden(); !bytes.Equal(shown, source) {
		return Document{shown, p.goldmark.Parse(text.NewReader(shown))}
	}
	return doc
}

// Visible returns Markdown without what its readers cannot see: HTML comments,
// scripts and attributes, link definitions used as comments, and invisible characters.
func (p Parser) Visible(body string) (string, error) {
	if err := CheckSize(body); err != nil {
		return "", err
	}
	return strings.TrimSpace(Clean(string(p.Parse(body).Source))), nil
}

var (
	hiddenHTML   = regexp.MustCompile(`(?is)(?:<!--(?:-?>|.*?(?:-->|\z))|<[?!][^>]*>?|<(?:script|style)\b.*?</(?:script|style)\s*>)[ \t]*`)
	tagWithAttrs = regexp.MustCompile(`(?i)<([a-z][\w-]*)\s(?:"[^"]*"|'[^']*'|[^>"'])*>`)
	linkAttr     = regexp.MustCompile(`(?i)\s(?:href|src)="[^"\s]*"`)
)

func (d Document) withoutHidden() []byte {
	if !bytes.ContainsRune(d.Source, '<') && !bytes.Contains(d.Source, []byte("]:")) {
		return d.Source
	}
	var shown []byte
	copied := 0
	Walk(d.Root, func(node ast.Node) {
		start, stop, isHTML := HTMLSpan(node)
		definition, isDefinition := node.(*ast.LinkReferenceDefinition)
		if isDefinition && (len(definition.Title) > 0 || !bytes.HasPrefix(definition.Destination, []byte("http"))) {
			start, stop = span(definition.Lines())
		}
		if stop <= start || start < copied {
			return
		}
		shown = append(shown, d.Source[copied:start]...)
		copied = stop
		if !isHTML {
			return
		}
		html := d.Source[start:stop]
		shown = append(shown, tagWithAttrs.ReplaceAllFunc(hiddenHTML.ReplaceAll(html, nil), bareTag)...)
		if open := bytes.LastIndex(html, []byte("<!--")); open >= 0 && !bytes.Contains(html[open:], []byte("-->")) {
			copied = len(d.Source) // A browser hides all that follows an unclosed comment.
		}
	})
	return append(shown, d.Source[copied:]...)
}

func bareTag(tag []byte) []byte {
	return []byte("<" + string(tagWithAttrs.FindSubmatch(tag)[1]) + string(linkAttr.Find(tag)) + ">")
}

// HTMLSpan locates a raw HTML node in the source.
func HTMLSpan(node ast.Node) (start, stop int, ok bool) {
	switch node := node.(type) {
	case *ast.RawHTML:
		start, stop = span(node.Segments)
		return start, stop, true
	case *ast.HTMLBlock:
		start, stop = span(node.Lines())
		if node.HasClosure() {
			stop = node.ClosureLine.Stop
		}
		return start, stop, true
	}
	return 0, 0, false
}

func span(segments *text.Segments) (start, stop int) {
	if segments.Len() == 0 {
		return 0, 0
	}
	return segments.At(0).Start, segments.At(segments.Len() - 1).Stop
}

// Walk visits a node and all below it, in written order.
func Walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		Walk(child, visit)
	}
}
