package richtext

import (
	"regexp"
	"strings"
	"unicode"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
)

type kind int

const (
	paragraph kind = iota
	heading
	code
	quote
	bullets
	numbers
	item
	table
	row
	cell
	rule
	fold
)

// block is one element of a document.
type block struct {
	kind kind
	// number is a heading's level, or where a numbered list starts.
	number int
	// text is a code block's content, or a fold's title.
	text     string
	language string
	// spans are the content of a paragraph or heading.
	spans    []span
	children []*block
}

// style is a set of flags. Their order is the order in which writers nest them, the outermost first.
type style uint8

const (
	struck style = 1 << iota
	linked
	bold
	italic
	mono
)

// span is a stretch of text in one style. A newline in it breaks the line.
type span struct {
	text  string
	style style
	// href is where a linked span leads. It is empty for what is not on the web.
	href string
}

func (s span) has(style style) bool { return s.style&style != 0 }

var webAddress = regexp.MustCompile(`(?i)^https?://[^\s<>]+$`)

func (s span) linkedTo(href string) span {
	s.style |= linked
	s.href = ""
	if webAddress.MatchString(href) {
		s.href = href
	}
	return s
}

func paragraphOf(spans ...span) *block { return &block{kind: paragraph, spans: spans} }

// placeholder names something that is shown but is not text.
func placeholder(name string) span { return span{text: name, style: linked} }

// attachment stands for a file or picture, with whatever is known of it.
func attachment(details ...string) span {
	known := strings.Join(lists.Without(details, []string{""}), ", ")
	return placeholder(strings.TrimSuffix("attachment: "+plaintext.OneLine(known), ": "))
}

// mention writes a person's name as one word, whatever it holds, so that a marker may follow it.
func mention(name string) string {
	letters := []rune(strings.Map(func(r rune) rune {
		if !isLetterOrNumber(r) {
			return -1
		}
		return r
	}, name))
	if len(letters) == 0 {
		return "@someone"
	}
	return "@" + string(letters[:min(len(letters), 40)])
}

func isLetterOrNumber(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// allSpans returns the text of blocks as one line.
func allSpans(blocks []*block, depth int) []span {
	var spans []span
	for _, b := range blocks {
		if len(spans) > 0 {
			spans = append(spans, span{text: " "})
		}
		switch {
		case b.kind == code:
			spans = append(spans, span{text: b.text, style: mono})
		case depth < maxDepth:
			if b.kind == fold {
				spans = append(spans, span{text: b.text + " "})
			}
			spans = append(append(spans, b.spans...), allSpans(b.children, depth+1)...)
		}
	}
	for i := range spans {
		spans[i].text = strings.ReplaceAll(spans[i].text, "\n", " ")
	}
	return spans
}
