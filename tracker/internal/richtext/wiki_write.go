package richtext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// zeroWidthSpace is invisible, and breaks up the markup that no backslash escapes. The reader takes it out again.
const zeroWidthSpace = "\u200b"

func writeWiki(blocks []*block) string {
	var parts []string
	for _, b := range blocks {
		if text := wikiBlock(b); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n\n")
}

func wikiBlock(b *block) string {
	switch b.kind {
	case heading:
		return fmt.Sprintf("h%d. %s", b.number, wikiText(allSpans([]*block{b}, 0)))
	case code:
		return wikiCode(b)
	case quote:
		return wikiQuote(b)
	case bullets, numbers:
		return wikiList(b, "")
	case table:
		return wikiTable(b)
	case rule:
		return "----"
	case fold:
		return writeWiki(append([]*block{paragraphOf(span{text: b.text, style: bold})}, b.children...))
	}
	return wikiText(b.spans)
}

var (
	// Jira prints an error above code in any other language.
	wikiLanguage = regexp.MustCompile(`^(?:bash|sh|c|cpp|css|go|html|java|javascript|js|json|python|ruby|sql|xml|yaml)$`)
	codeTag      = regexp.MustCompile(`(?i)\{(code)`)
	noformatTag  = regexp.MustCompile(`(?i)\{(noformat)`)
)

// wikiCode picks the macro that the code cannot close.
func wikiCode(b *block) string {
	hasCode := codeTag.MatchString(b.text)
	switch {
	case !hasCode && wikiLanguage.MatchString(b.language):
		return "{code:" + b.language + "}\n" + b.text + "\n{code}"
	case !hasCode && noformatTag.MatchString(b.text):
		return "{code:none}\n" + b.text + "\n{code}"
	}
	return "{noformat}\n" + noformatTag.ReplaceAllString(b.text, "{"+zeroWidthSpace+"$1") + "\n{noformat}"
}

// wikiQuote writes paragraphs with bq., and only other blocks with {quote}. That macro does not
// nest, so if someone quoted it once more, its paragraphs would read as their own words.
func wikiQuote(b *block) string {
	var parts []string
	for _, child := range b.children {
		if text := wikiBlock(child); child.kind == paragraph {
			parts = append(parts, prefixed("bq. ", "bq. ", text))
		} else {
			parts = append(parts, "{quote}\n"+text+"\n{quote}")
		}
	}
	return strings.Join(parts, "\n\n")
}

func wikiList(list *block, outer string) string {
	marks := outer + "*"
	if list.kind == numbers {
		marks = outer + "#"
	}
	// Wiki lists count from one, so other numbers are spelt out.
	spelt := list.kind == numbers && list.number != 1 && outer == ""
	var out []string
	for i, entry := range list.children {
		first := zeroWidthSpace
		rest := entry.children
		if len(rest) > 0 && rest[0].kind == paragraph {
			first = wikiBlock(rest[0])
			rest = rest[1:]
		}
		if spelt {
			out = append(out, fmt.Sprintf("%d. %s", list.number+i, first), writeWiki(rest), "")
			continue
		}
		out = append(out, marks+" "+first)
		for _, child := range rest {
			if child.kind == bullets || child.kind == numbers {
				out = append(out, wikiList(child, marks))
			} else {
				out = append(out, wikiBlock(child))
			}
		}
	}
	return strings.TrimRight(strings.Join(out, "\n"), "\n")
}

func wikiTable(grid *block) string {
	var rows []string
	bar := "||"
	for _, line := range grid.children {
		var cells []string
		for _, content := range line.children {
			cells = append(cells, " "+wikiText(allSpans(content.children, 0))+" ")
		}
		rows = append(rows, bar+strings.Join(cells, bar)+bar)
		bar = "|"
	}
	return strings.Join(rows, "\n")
}

var wikiBlockStart = regexp.MustCompile(`^(?:h[1-6]|bq)\.`)

func wikiText(spans []span) string {
	var written []string
	for _, line := range lines(spans) {
		text := strings.TrimSpace(nest(line, struck, wikiLeaf, wikiJoin))
		switch {
		case wikiBlockStart.MatchString(text):
			text = zeroWidthSpace + text
		case strings.HasPrefix(text, "#"), strings.HasPrefix(text, "- "):
			text = `\` + text
		}
		written = append(written, text)
	}
	return strings.Join(written, "\n")
}

var (
	emoticon   = regexp.MustCompile(`^\((?:[ynix/?]|on|off|flag|flagoff)\)`)
	faceOrLink = regexp.MustCompile(`(?i)(:)([pd])|(\w)(:\x{2060}?//)|(mailto|file)(:)`)
)

func wikiLeaf(s span) piece {
	var out strings.Builder
	text := faceOrLink.ReplaceAllString(s.text, "${1}${3}${5}"+zeroWidthSpace+"${2}${4}${6}")
	for i := range len(text) {
		before, after := text[max(i-1, 0):i], text[i+1:min(i+2, len(text))]
		if needsWikiEscape(text, i, before, after) {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
		next, _ := utf8.DecodeRuneInString(after)
		switch c := text[i]; {
		case c == '\\' && !isLetterOrNumber(next), c == '&' && after != "" && entityStart.MatchString(text[i:]),
			// Atlassian's converter reads emphasised text twice, and escapes only once.
			s.has(struck|bold|italic) && strings.IndexByte("{[!", c) >= 0:
			out.WriteString(zeroWidthSpace)
		}
	}
	if !s.has(mono) {
		return piece{text: out.String()}
	}
	// Neither a space nor a brace may touch the braces around code.
	text = out.String()
	if first, _ := utf8.DecodeRuneInString(text); unicode.IsSpace(first) {
		text = zeroWidthSpace + text
	}
	if last, _ := utf8.DecodeLastRuneInString(text); unicode.IsSpace(last) || last == '}' {
		text += zeroWidthSpace
	}
	return piece{text: text, style: mono}
}

// needsWikiEscape reports whether text[i] could be markup. Sparing the rest keeps max_row_len and ABC-1 as they are.
func needsWikiEscape(text string, i int, before, after string) bool {
	switch text[i] {
	case '{', '}', '[', ']', '|', '*', '^', '~':
		return true
	case '_', '-', '+':
		return !inWord(text, i) && (before != " " || after != " ")
	case '!', '@':
		return after != " "
	case '?':
		return before == "?" || after == "?"
	case '(':
		return before == ":" || emoticon.MatchString(text[i:])
	case ')':
		return before == ":" || before == ";"
	}
	return false
}

var wikiAddress = strings.NewReplacer("|", "%7C", "[", "%5B", "]", "%5D", "{", "%7B", "}", "%7D", `\`, "%5C")

func wikiJoin(pieces []piece) string {
	var out strings.Builder
	for i, p := range pieces {
		before, _ := utf8.DecodeLastRuneInString(out.String())
		// Beside a letter or another mark, a mark works only in braces.
		braced := i > 0 && (pieces[i-1].style != 0 || !separatesMark(before))
		if i+1 < len(pieces) {
			after, _ := utf8.DecodeRuneInString(pieces[i+1].text)
			braced = braced || pieces[i+1].style != 0 || !separatesMark(after)
		}
		mark := map[style]string{struck: "-", bold: "*", italic: "_"}[p.style]
		switch {
		case p.style == linked && p.href != "":
			out.WriteString("[" + strings.TrimPrefix(p.text+"|", "|") + wikiAddress.Replace(p.href) + "]")
		case p.style == mono && braced:
			out.WriteString("{{{}" + p.text + "{}}}")
		case p.style == mono:
			out.WriteString("{{" + p.text + "}}")
		case mark != "" && (braced || strings.HasSuffix(p.text, mark)):
			out.WriteString("{" + mark + "}" + p.text + "{" + mark + "}")
		default:
			out.WriteString(mark + p.text + mark)
		}
	}
	return out.String()
}

// separatesMark reports whether a bare mark takes effect beside that character.
func separatesMark(neighbour rune) bool { return strings.ContainsRune(" .,:;\"'", neighbour) }
