// Package mdfile reads the Markdown files that people keep by hand, such as lessons and playbooks. It forgives the slips
// that a strict parser would punish, and it does no I/O.
//
// lines.go says what part each line plays. saved.go keeps a file as its editor saved it, so that an addition changes nothing
// else. text.go converts between Markdown and plain text.
package mdfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"threadsmith/markers/markdown"
)

// Line is one line of a Markdown file, with the part that it plays.
type Line struct {
	// Number counts from 0.
	Number int
	// Indent is in columns, with four to a tab.
	Indent int
	// Bullet is the marker with which the line starts a list item, if it does.
	Bullet string
	// Level is that of a heading, or else 0.
	Level int
	// Text is what the line says, without any bullet, heading mark or HTML comment.
	Text string
	// Code is set inside a fenced block, and for the fences themselves, whose text is empty.
	Code bool
}

// Blank reports whether the line says nothing and is no part of a code block.
func (l Line) Blank() bool { return !l.Code && l.Text == "" && l.Bullet == "" }

// Numbered reports whether the line starts an item of a numbered list.
func (l Line) Numbered() bool { return strings.ContainsAny(l.Bullet, ".)") }

// IndentedUnder reports whether a line is nested in another. A single stray space nests nothing.
func (l Line) IndentedUnder(other Line) bool { return l.Indent > other.Indent+1 }

var (
	// itemStart also takes the bullets that word processors write, and skips a task's checkbox.
	itemStart    = regexp.MustCompile(`^([-*+•–]|\d{1,3}[.)])(?:\s+|$)(?:\[[ xX]\] )?`)
	equalsRow    = regexp.MustCompile(`^(?:= *){3,}$`)
	commentStart = regexp.MustCompile(`^<!--`)
	comment      = regexp.MustCompile(`(?s)<!--.*?(?:-->|\z)`)
	fence        = regexp.MustCompile("^(?:`+|~+)")
)

// flatParser reads Markdown whose indentation has been taken off, as a flat series of blocks.
//
// Markdown's rules for lists surprise people: an item indented by a tab is code, and "2." cannot
// follow a line of prose. So a list item is parsed as a paragraph that starts with a bullet, and
// the readers of lessons and playbooks decide from its indentation what it is nested in.
var flatParser = parser.NewParser(
	parser.WithBlockParsers(
		util.Prioritized(parser.NewThematicBreakParser(), 1),
		util.Prioritized(parser.NewATXHeadingParser(), 2),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 3),
		util.Prioritized(startingWith{commentStart, parser.NewHTMLBlockParser()}, 4),
		util.Prioritized(startingWith{itemStart, parser.NewParagraphParser()}, 5),
		util.Prioritized(parser.NewParagraphParser(), 6),
	),
	// These two are enough to tell an HTML comment from inline code that shows one.
	parser.WithInlineParsers(
		util.Prioritized(parser.NewCodeSpanParser(), 1),
		util.Prioritized(parser.NewRawHTMLParser(), 2),
	),
)

// startingWith limits one of goldmark's parsers to the lines that match a pattern. Such a line ends a paragraph.
type startingWith struct {
	pattern *regexp.Regexp
	parser.BlockParser
}

func (p startingWith) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	next, _ := reader.PeekLine()
	if !p.pattern.Match(next) {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

func (startingWith) CanInterruptParagraph() bool { return true }

// ParseLines describes each line of a text with LF line ends. If the text ends inside
// a code block or an HTML comment, closer is what must be written to end that.
func ParseLines(typed string) (lines []Line, closer string) {
	typed = Visible(typed)
	for number, raw := range strings.Split(typed, "\n") {
		indentation := raw[:len(raw)-len(strings.TrimLeft(raw, " \t"))]
		lines = append(lines, Line{Number: number, Indent: len(strings.ReplaceAll(indentation, "\t", "    "))})
	}
	uncommented, closer := withoutComments(typed)
	doc := parseFlat(uncommented)
	for block := doc.root.FirstChild(); block != nil; block = block.NextSibling() {
		first := doc.lineAt(block.Pos())
		switch block := block.(type) {
		case *ast.FencedCodeBlock:
			closed := doc.describeCode(lines[first:], block)
			if !closed {
				closer = fence.FindString(doc.lines[first])
			}
		case *ast.Heading:
			lines[first].Level = block.Level
			lines[first].Text = string(block.Lines().Value(doc.source))
		case *ast.ThematicBreak:
			markUnderlined(lines[:first], 2)
		case *ast.Paragraph:
			for number := first; number < first+block.Lines().Len(); number++ {
				if equalsRow.MatchString(doc.lines[number]) {
					markUnderlined(lines[:number], 1)
				} else {
					lines[number].Bullet, lines[number].Text = CutBullet(doc.lines[number])
				}
			}
		}
	}
	return lines, closer
}

// withoutComments removes the HTML comments of a text, and keeps every line at its number.
func withoutComments(typed string) (rest, closer string) {
	if !strings.Contains(typed, "<!--") {
		return typed, ""
	}
	onlyLineEnds := func(found string) string { return strings.Repeat("\n", strings.Count(found, "\n")) }
	doc := parseFlat(typed)
	var kept strings.Builder
	copied := 0
	markdown.Walk(doc.root, func(node ast.Node) {
		start, stop, isHTML := markdown.HTMLSpan(node)
		if !isHTML {
			return
		}
		html := string(doc.source[start:stop])
		kept.Write(doc.source[copied:start])
		kept.WriteString(comment.ReplaceAllStringFunc(html, onlyLineEnds))
		copied = stop
		if commentStart.MatchString(html) && !strings.Contains(html, "-->") {
			closer = "-->"
		}
	})
	kept.Write(doc.source[copied:])
	return strings.TrimSuffix(kept.String(), "\n"), closer
}

// flatDocument is a text that flatParser has read.
type flatDocument struct {
	// lines have no space around them, and source holds them with a line end after each.
	lines  []string
	source []byte
	// lineEnds holds the offset in source at which each line ends.
	lineEnds []int
	root     ast.Node
}

func parseFlat(typed string) flatDocument {
	var doc flatDocument
	for raw := range strings.SplitSeq(typed, "\n") {
		trimmed := strings.TrimSpace(raw)
		doc.lines = append(doc.lines, trimmed)
		doc.source = append(doc.source, trimmed...)
		doc.lineEnds = append(doc.lineEnds, len(doc.source))
		doc.source = append(doc.source, '\n')
	}
	doc.root = flatParser.Parse(text.NewReader(doc.source))
	return doc
}

// lineAt returns the number of the line that holds an offset in the source.
func (d flatDocument) lineAt(offset int) int {
	number, _ := slices.BinarySearch(d.lineEnds, offset)
	return number
}

// describeCode takes the lines from a block's opening fence onwards.
func (d flatDocument) describeCode(lines []Line, block *ast.FencedCodeBlock) (closed bool) {
	opening := &lines[0]
	opening.Code = true
	closing := block.Lines().Len() + 1
	for i := 1; i < closing; i++ {
		l := &lines[i]
		l.Code = true
		l.Text = strings.Repeat(" ", max(l.Indent-opening.Indent, 0)) + d.lines[l.Number]
	}
	closed = closing < len(lines)
	if closed {
		lines[closing].Code = true
	}
	return closed
}

// markUnderlined takes the lines above a divider, and makes the last one a heading if it stands alone.
// Markdown would also make a heading of several lines, but there people mean only a divider.
func markUnderlined(above []Line, level int) {
	count := len(above)
	if count == 0 {
		return
	}
	last := &above[count-1]
	standsAlone := count == 1 || above[count-2].Blank()
	if standsAlone && last.Text != "" && last.Bullet == "" && last.Indent == 0 {
		last.Level = max(last.Level, level)
	}
}

// CutBullet parts a list item's marker from its text. The marker is empty if there is none.
func CutBullet(typed string) (bullet, rest string) {
	match := itemStart.FindStringSubmatch(typed)
	if match == nil {
		return "", typed
	}
	return match[1], strings.TrimPrefix(typed, match[0])
}
