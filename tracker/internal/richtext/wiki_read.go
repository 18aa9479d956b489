package richtext

import (
	"cmp"
	"regexp"
	"strings"

	"threadsmith/internal/plaintext"
)

// wikiTag matches a macro that spans blocks, or the markup that keeps one from being seen.
var wikiTag = regexp.MustCompile(`(?i)\\[\\{]|\{\{\w+\}\}|\{(` + wikiMacros + `)(?::([^{}\n]*))?\}`)

const wikiMacros = `code|noformat|html|quote|panel|info|note|tip|warning|expand|color|anchor`

// readWiki takes macros first, as Jira does: they may start anywhere in a line.
// One that is never closed takes in the rest, so no marker escapes it.
func readWiki(source string) []*block {
	source = plaintext.Unix(source)
	open := []*wikiFrame{{}}
	closeTo := func(depth int) {
		for len(open) > depth {
			inner := open[len(open)-1]
			open = open[:len(open)-1]
			outer := open[len(open)-1]
			outer.add(&block{kind: quote, children: inner.finish()})
		}
	}
	for {
		frame := open[len(open)-1]
		at := wikiTag.FindStringIndex(source)
		if at == nil {
			frame.pending.WriteString(source)
			closeTo(1)
			return open[0].finish()
		}
		before := source[:at[0]]
		tag := wikiTag.FindStringSubmatch(source[at[0]:at[1]])
		source = source[at[1]:]
		frame.pending.WriteString(before)
		name := strings.ToLower(tag[1])
		options := tag[2]
		var body string
		switch name {
		case "": // It is no macro, only markup that could be taken for one.
			frame.pending.WriteString(tag[0])
		case "anchor", "color":
			if name == "color" && isInvisible(options, frame.background) {
				_, source = untilClosed(source, name)
			}
			// A cell that is left empty must stay a cell, but two bars that meet would count as one.
			if strings.HasSuffix(frame.pending.String(), "|") && strings.HasPrefix(source, "|") {
				frame.pending.WriteString(" ")
			}
		case "html":
			_, source = untilClosed(source, name)
			frame.add(paragraphOf(placeholder("macro")))
		case "code", "noformat":
			body, source = untilClosed(source, name)
			body = strings.TrimSuffix(strings.TrimPrefix(body, "\n"), "\n")
			language, _, _ := strings.Cut(cmp.Or(option(options, "language"), options), "|")
			if title := option(options, "title"); title != "" {
				frame.add(paragraphOf(placeholder(title)))
			}
			frame.add(&block{kind: code, language: wikiLanguage.FindString(language), text: strings.ReplaceAll(body, zeroWidthSpace, "")})
		default:
			if depth := openAt(open, name); depth > 0 {
				closeTo(depth)
			} else {
				open = append(open, openMacro(name, options))
			}
		}
	}
}

// option finds name=value among a macro's options.
func option(options, name string) string {
	for entry := range strings.SplitSeq(options, "|") {
		if key, value, _ := strings.Cut(entry, "="); strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// openMacro starts the frame of a macro that holds blocks, with its title as the first.
func openMacro(name, options string) *wikiFrame {
	frame := &wikiFrame{macro: name, background: option(options, "bgColor")}
	title := option(options, "title")
	if name == "expand" && !strings.Contains(options, "=") {
		title = options
	}
	if title != "" {
		frame.blocks = []*block{paragraphOf(span{text: title, style: bold})}
	}
	return frame
}

// openAt returns the depth at which the macro is open, or 0 if it is not.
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
	macro, background string
	blocks            []*block
	// pending is the text since the last macro.
	pending strings.Builder
	// lists are the open lists, outermost first, and last is the block that the next line may continue.
	lists []*block
	last  *block
	// table is set while the last line was part of one.
	table *wikiGrid
}

func (f *wikiFrame) finish() []*block {
	all := strings.Split(f.pending.String(), "\n")
	f.pending.Reset()
	for i, line := range all {
		// A macro on a line of its own leaves no blank line behind.
		line = strings.TrimSpace(line)
		switch {
		case i == 0 && f.table != nil: // This is what follows a macro in a cell.
			f.table.read(line)
		case line != "" || i > 0 && i < len(all)-1:
			f.line(line)
		}
	}
	return f.blocks
}

func (f *wikiFrame) add(b *block) {
	startsLine := strings.HasSuffix(strings.TrimRight(f.pending.String(), " \t"), "\n")
	f.finish()
	if f.table != nil && (f.table.open != nil || !startsLine) {
		f.table.place(b)
		return
	}
	f.table = nil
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
	*into = append(*into, b)
	f.last = b
}

var wikiLine = regexp.MustCompile(`^(?:h([1-6])\.|(bq\.)|(-{4,})$|([*#-]+)[\s\p{Z}])`)

func (f *wikiFrame) line(line string) {
	if line == "" {
		f.lists = nil
		f.last = nil
		f.table = nil
		return
	}
	if f.tableLine(line) {
		return
	}
	start := wikiLine.FindStringSubmatch(line)
	// Two or three hyphens are a dash, unless they go on with a list.
	if start == nil || strings.HasPrefix(start[4], "--") && len(f.lists) == 0 {
		f.extend(paragraph, line)
		return
	}
	headingLevel, quoteMark, ruleMark, listMarks := start[1], start[2], start[3], start[4]
	if listMarks == "" {
		f.lists = nil
	}
	switch rest := line[len(start[0]):]; {
	case headingLevel != "":
		f.place(&block{kind: heading, number: int(headingLevel[0] - '0'), spans: wikiSpans(rest)})
	case quoteMark != "":
		f.extend(quote, rest)
	case ruleMark != "":
		f.place(&block{kind: rule})
	default:
		f.item(listMarks[:min(len(listMarks), maxDepth)])
		f.place(paragraphOf(wikiSpans(rest)...))
	}
}

// tableLine takes a line that starts a row or goes on with an open cell, and reports whether it was one.
func (f *wikiFrame) tableLine(line string) bool {
	startsRow := line[0] == '|'
	if !startsRow && (f.table == nil || f.table.open == nil) {
		f.table = nil
		return false
	}
	if f.table == nil {
		f.lists = nil
		f.table = &wikiGrid{grid: &block{kind: table}}
		f.place(f.table.grid)
	}
	// A bar by itself only closes the cell above it.
	if startsRow && (f.table.open == nil || strings.Trim(line, "|") != "") {
		f.table.startRow()
	}
	f.table.read(line)
	return true
}

// extend adds a line to the open paragraph or quote, or starts one.
func (f *wikiFrame) extend(what kind, line string) {
	if f.last == nil || f.last.kind != what {
		f.place(&block{kind: what})
	}
	text := f.last
	if what == quote {
		if text.children == nil {
			text.children = []*block{paragraphOf()}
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
