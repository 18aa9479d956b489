package markers

import (
	"html"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"threadsmith/markers/markdown"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
	"golang.org/x/text/width"
)

// Control characters stand for structure in a view. A writer's own are dropped.
const (
	quoteMark   = "\x01" // a whole quote
	opaqueMark  = "\x02" // something shown in which markers are inert
	nestedMark  = "\x03" // the start of a list, table or HTML block
	headingMark = "\x04"
	codeOpen    = "\x05"
	codeClose   = "\x06"
)

// view is a comment as it is rendered, flattened to one string for matching:
// escapes resolved, emphasis gone, punctuation narrow, blocks a blank line apart.
type view struct {
	source string
	text   string
	// ends holds, for each byte of text, the offset in source just past its origin.
	ends []int32
}

type viewBuilder struct {
	source string
	text   strings.Builder
	ends   []int32
	at     int
	// inert counts the open HTML elements in which markers do not count.
	inert int
}

func newView(doc markdown.Document) view {
	b := viewBuilder{source: string(doc.Source), ends: make([]int32, 0, len(doc.Source)+8)}
	b.text.Grow(cap(b.ends))
	b.children(doc.Root)
	return view{b.source, b.text.String(), b.ends}
}

func (b *viewBuilder) children(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		b.node(node)
		if node.Type() == ast.TypeBlock {
			b.write("\n\n")
		}
	}
}

func (b *viewBuilder) node(node ast.Node) {
	switch node := node.(type) {
	case *ast.Text:
		b.characters(node.Segment.Start, node.Segment.Stop, !node.IsRaw())
		if node.SoftLineBreak() || node.HardLineBreak() {
			b.write("\n")
		}
	case *ast.CodeSpan:
		if first, ok := node.FirstChild().(*ast.Text); ok {
			b.at = first.Segment.Start
		}
		b.write(codeOpen)
		b.children(node)
		b.write(codeClose)
	case *ast.Blockquote:
		b.write(quoteMark)
	case *ast.CodeBlock, *ast.FencedCodeBlock, *ast.Link, *ast.AutoLink, *ast.Image, *east.Strikethrough:
		b.write(opaqueMark)
	case *ast.ThematicBreak, *ast.List, *east.Table:
		b.write(nestedMark)
		b.children(node)
	case *ast.Heading:
		b.write(headingMark)
		b.children(node)
	case *ast.HTMLBlock, *ast.RawHTML:
		b.html(node)
	default:
		b.children(node)
	}
}

var htmlTag = regexp.MustCompile(`(?i)<(/?)([a-z][\w-]*)[^>]*>`)

func (b *viewBuilder) html(node ast.Node) {
	start, stop, _ := markdown.HTMLSpan(node)
	// A block that only opens or closes an HTML quote is part of that quote.
	source := strings.ToLower(strings.TrimSpace(b.source[start:stop]))
	if node.Type() == ast.TypeBlock && b.inert == 0 && !strings.HasPrefix(source, "<blockquote") && source != "<br>" {
		b.write(nestedMark)
	}
	from := start
	for _, tag := range htmlTag.FindAllStringSubmatchIndex(b.source[start:stop], -1) {
		b.characters(from, start+tag[0], true)
		from = start + tag[1]
		b.at = from
		b.tag(strings.ToLower(b.source[start+tag[4]:start+tag[5]]), tag[3] > tag[2])
	}
	b.characters(from, stop, true)
}

func (b *viewBuilder) tag(name string, closing bool) {
	mark := opaqueMark
	switch name {
	case "br":
		b.write("\n")
	case "code", "kbd", "tt":
		if closing {
			b.write(codeClose)
		} else {
			b.write(codeOpen)
		}
	case "blockquote":
		mark = quoteMark
		fallthrough
	case "a", "pre", "q", "s", "del", "strike":
		if closing {
			b.inert = max(b.inert-1, 0)
		} else {
			b.write(mark)
			b.inert++
		}
	}
}

// characters writes source[start:stop] as it is shown.
func (b *viewBuilder) characters(start, stop int, resolveEscapes bool) {
	for b.at = start; b.at < stop; {
		rest := b.source[b.at:stop]
		r, size := utf8.DecodeRuneInString(rest)
		if resolveEscapes && r == '\\' && len(rest) > 1 && util.IsPunct(rest[1]) {
			r, size = rune(rest[1]), 2
		} else if resolveEscapes && r == '&' {
			if name := markdown.EntityAt(rest); html.UnescapeString(name) != name {
				r, _ = utf8.DecodeRuneInString(html.UnescapeString(name))
				size = len(name)
			}
		}
		b.at += size
		r = narrow(r)
		if r >= 0 {
			b.write(string(r))
		}
	}
}

// narrow maps a character to the one that it stands for, or -1 if it cannot be seen.
func narrow(r rune) rune {
	switch {
	case r == '\n', r >= ' ' && r < unicode.MaxASCII:
		return r
	case r == '【':
		return '['
	case r == '】':
		return ']'
	case unicode.IsSpace(r):
		return ' '
	case markdown.IsInvisible(r):
		return -1
	}
	if folded := width.LookupRune(r).Folded(); folded != 0 {
		return folded
	}
	return r
}

func (b *viewBuilder) write(shown string) {
	if b.inert > 0 {
		return
	}
	b.text.WriteString(shown)
	for range len(shown) {
		b.ends = append(b.ends, int32(b.at))
	}
}

// offset is where the source stands once text[:pos] has been shown.
func (v view) offset(pos int) int {
	if pos == 0 {
		return 0
	}
	return int(v.ends[pos-1])
}
