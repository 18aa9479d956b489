package richtext

import (
	"regexp"
	"strings"

	"threadsmith/internal/textfile"
)

// wikiTag matches a macro that spans blocks, or the markup that keeps one from being seen.
var wikiTag = regexp.MustCompile(`(?i)\\[\\{]|\{\{\w+\}\}|\{(code|noformat|html|quote|panel|info|note|tip|warning|expand|color|anchor)(?::([^{}\n]*))?\}`)

// readWiki takes macros first, as Jira does: they may start anywhere in a line.
// One that is never closed takes in the rest, so no marker escapes it.
func readWiki(source string) []*block {
	source = textfile.Unix(source)
	open := []*wikiFrame{{}}
	closeTo := func(depth int) {
		for ; len(open) > depth; open = open[:len(open)-1] {
			open[len(open)-2].add(&block{kind: quote, children: open[len(open)-1].finish()})
		}
	}
	for {
		frame := open[len(open)-1]
		at := wikiTag.FindStringSubmatchIndex(source)
		if at == nil {
			frame.pending.WriteString(source)
			closeTo(1)
			return open[0].finish()
		}
		if at[2] < 0 {
			frame.pending.WriteString(source[:at[1]])
			source = source[at[1]:]
			continue
		}
		frame.pending.WriteString(source[:at[0]])
		name, options := strings.ToLower(source[at[2]:at[3]]), source[max(at[4], 0):max(at[5], 0)]
		source = source[at[1]:]
		var body string
		switch name {
		case "anchor":
		case "color":
			if unseen(options) {
				_, source = untilClosed(source, name)
			}
		case "html":
			_, source = untilClosed(source, name)
			frame.add(plain(standIn("macro")))
		case "code", "noformat":
			body, source = untilClosed(source, name)
			body = strings.TrimSuffix(strings.TrimPrefix(body, "\n"), "\n")
			language, _, _ := strings.Cut(options, "|")
			frame.add(&block{kind: code, language: wikiLanguage.FindString(language), text: strings.ReplaceAll(body, gap, "")})
		default:
			if depth := openAt(open, name); depth > 0 {
				closeTo(depth)
			} else {
				open = append(open, &wikiFrame{macro: name})
			}
		}
	}
}

func openAt(open []*wikiFrame, macro string) int {
	for depth, frame := range open {
		if frame.macro == macro {
			return depth
		}
	}
	return 0
}

func untilClosed(source, macro string) (body, rest string) {
	closer := "{" + macro + "}"
	for i := 0; i+len(closer) <= len(source); i++ {
		if source[i] == '{' && strings.EqualFold(source[i:i+len(closer)], closer) {
			return source[:i], source[i+len(closer):]
		}
	}
	return source, ""
}

// wikiFrame gathers the blocks of the document, or of one open macro.
type wikiFrame struct {
	macro  string
	blocks []*block
	// pending is the text since the last macro.
	pending strings.Builder
	// lists are the open lists, outermost first, and last is the block that the next line may continue.
	lists []*block
	last  *block
}

func (f *wikiFrame) finish() []*block {
	all := strings.Split(f.pending.String(), "\n")
	f.pending.Reset()
	for i, line := range all {
		// A macro on a line of its own leaves no blank line behind.
		line = strings.TrimSpace(line)
		if line != "" || i > 0 && i < len(all)-1 {
			f.line(line)
		}
	}
	return f.blocks
}

func (f *wikiFrame) add(b *block) {
	f.finish()
	f.place(b)
	f.last = nil
}

// place appends a block to the open list item, if there is one.
func (f *wikiFrame) place(b *block) {
	into := &f.blocks
	if len(f.lists) > 0 {
		items := f.lists[len(f.lists)-1].children
		into = &items[len(items)-1].children
	}
	*into, f.last = append(*into, b), b
}

var wikiLine = regexp.MustCompile(`^(?:h([1-6])\.|(bq\.)|(-{4,})$|([*#]+|-)[\s\p{Z}]|(\|))`)

func (f *wikiFrame) line(line string) {
	start := wikiLine.FindStringSubmatch(line)
	switch {
	case line == "":
		f.lists, f.last = nil, nil
		return
	case start == nil:
		f.extend(paragraph, line)
		return
	case start[4] == "":
		f.lists = nil
	}
	switch rest := line[len(start[0]):]; {
	case start[1] != "":
		f.place(&block{kind: heading, number: int(start[1][0] - '0'), spans: wikiSpans(rest)})
	case start[2] != "":
		f.extend(quote, rest)
	case start[3] != "":
		f.place(&block{kind: rule})
	case start[4] != "":
		f.item(start[4][:min(len(start[4]), maxDepth)])
		f.place(plain(wikiSpans(rest)...))
	default:
		if f.last == nil || f.last.kind != table {
			f.place(&block{kind: table})
		}
		f.last.children = append(f.last.children, wikiRow(line))
	}
}

// extend adds a line to the open paragraph or quote, or starts one.
func (f *wikiFrame) extend(what kind, line string) {
	if f.last == nil || f.last.kind != what {
		f.place(&block{kind: what})
	}
	text := f.last
	if what == quote {
		if text.children == nil {
			text.children = []*block{plain()}
		}
		text = text.children[0]
	}
	text.spans = append(append(text.spans, span{text: "\n"}), wikiSpans(line)...)
}

// item starts a list item below the lists that marks such as #* name.
func (f *wikiFrame) item(marks string) {
	f.lists = f.lists[:min(len(f.lists), len(marks))]
	for depth, mark := range marks {
		want := bullets
		if mark == '#' {
			want = numbers
		}
		if depth < len(f.lists) && f.lists[depth].kind == want {
			if depth < len(marks)-1 {
				continue
			}
		} else {
			f.lists = f.lists[:depth]
			f.place(&block{kind: want, number: 1})
			f.lists = append(f.lists, f.last)
		}
		f.lists[depth].children = append(f.lists[depth].children, &block{kind: item})
	}
}

var cellEnd = regexp.MustCompile(`\\.|\[[^\[\]]*\]|\|+|$`)

func wikiRow(line string) *block {
	cells, from := &block{kind: row}, 0
	for _, at := range cellEnd.FindAllStringIndex(line+"|", -1) {
		if at[0] < len(line) && line[at[0]] != '|' {
			continue
		}
		if from < min(at[0], len(line)) {
			cells.children = append(cells.children, &block{kind: cell, children: []*block{plain(wikiSpans(line[from:min(at[0], len(line))])...)}})
		}
		from = at[1]
	}
	return cells
}
