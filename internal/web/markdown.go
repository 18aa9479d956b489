package web

import (
	"bytes"
	"html"
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"threadsmith/markers/markdown"
)

// Past these, Markdown is shown as typed: short rows are padded to the widest, and one link target may be repeated at will.
const (
	maxCells  = 200_000
	maxGrowth = 32
)

var (
	foldOpens = regexp.MustCompile(`^<details><summary>([^<>]*)</summary>$`)
	anyTag    = regexp.MustCompile(`<[^>]*>`)
)

// markdown renders someone else's text. Its HTML is shown as text, except for a report's folds.
func (s *site) markdown(source string, folds bool) template.HTML {
	marks := 0
	for _, mark := range "[*_>~" {
		marks += strings.Count(source, string(mark))
	}
	if marks > markdown.MaxMarkup || strings.Count(source, "|")*strings.Count(source, "\n") > maxCells {
		return asTyped(source)
	}
	out := s.convert([]byte(source), folds)
	if len(out) > maxGrowth*len(source)+1024 {
		return asTyped(source)
	}
	// Escapes, entities and emphasis can spell what the source does not.
	read := html.UnescapeString(anyTag.ReplaceAllString(out, ""))
	if cleaned := s.clean(read); cleaned != read {
		return asTyped(strings.TrimSpace(cleaned))
	}
	return template.HTML(out)
}

func asTyped(text string) template.HTML {
	return template.HTML("<pre>" + template.HTMLEscapeString(text) + "</pre>")
}

func (s *site) convert(source []byte, folds bool) string {
	// Cells are aligned by attribute, because the page's security policy forbids inline styles.
	tables := extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	md := goldmark.New(
		goldmark.WithExtensions(tables, extension.Strikethrough, extension.Linkify),
		goldmark.WithRendererOptions(goldhtml.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(inert{s}, 0))),
	)
	var (
		out  bytes.Buffer
		open bool
	)
	for block := md.Parser().Parse(text.NewReader(source)).FirstChild(); block != nil; block = block.NextSibling() {
		var tag string
		if folds && block.Kind() == ast.KindHTMLBlock {
			tag = strings.TrimSpace(string(block.Lines().Value(source)))
		}
		switch title := foldOpens.FindStringSubmatch(tag); {
		case title != nil && !open:
			open = true
			out.WriteString("<details><summary>" + template.HTMLEscapeString(title[1]) + "</summary>")
		case tag == "</details>" && open:
			open = false
			out.WriteString("</details>")
		default:
			_ = md.Renderer().Render(&out, source, block) // A buffer takes anything.
		}
	}
	if open {
		out.WriteString("</details>")
	}
	return out.String()
}

// inert renders the nodes that could load, run or lead to something, or pass for a part of the page.
type inert struct{ site *site }

func (i inert) RegisterFuncs(funcs renderer.NodeRendererFuncRegisterer) {
	wrap := func(kind ast.NodeKind, tags func(source []byte, node ast.Node) (before, after string)) {
		funcs.Register(kind, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
			tag, after := tags(source, node)
			if !entering {
				tag = after
			}
			_, err := w.WriteString(tag)
			return ast.WalkContinue, err
		})
	}
	escape := func(text []byte) string { return template.HTMLEscapeString(string(text)) }
	wrap(ast.KindHeading, func([]byte, ast.Node) (string, string) { return "<h3>", "</h3>" })
	wrap(ast.KindLink, func(_ []byte, n ast.Node) (string, string) { return i.anchor(n.(*ast.Link).Destination) })
	wrap(ast.KindImage, func(_ []byte, n ast.Node) (string, string) {
		before, after := i.anchor(n.(*ast.Image).Destination)
		return before + "[image: ", "]" + after
	})
	wrap(ast.KindAutoLink, func(source []byte, n ast.Node) (string, string) {
		before, after := i.anchor(n.(*ast.AutoLink).URL(source))
		return before + escape(n.(*ast.AutoLink).Label(source)), after
	})
	wrap(ast.KindFencedCodeBlock, func(source []byte, n ast.Node) (string, string) {
		return "<pre><code>" + escape(n.Lines().Value(source)), "</code></pre>"
	})
	wrap(ast.KindRawHTML, func(source []byte, n ast.Node) (string, string) {
		return escape(n.(*ast.RawHTML).Segments.Value(source)), ""
	})
	wrap(ast.KindHTMLBlock, func(source []byte, n ast.Node) (string, string) {
		raw := escape(n.Lines().Value(source))
		if block := n.(*ast.HTMLBlock); block.HasClosure() {
			raw += escape(block.ClosureLine.Value(source))
		}
		return "<pre>" + raw, "</pre>"
	})
}

func (i inert) anchor(destination []byte) (before, after string) {
	address := i.site.link(string(util.URLEscape(destination, true)))
	if address == "" {
		return "", ""
	}
	return `<a rel="nofollow" href="` + template.HTMLEscapeString(address) + `">`, "</a>"
}
