package richtext

import (
	"bytes"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/util"

	"threadsmith/internal/plaintext"
)

func writeMarkdown(blocks []*block) string { return markdownBlocks(blocks, 0, false) }

// markdownBlocks leaves out the blank lines that a list item can do without, if tight is set.
func markdownBlocks(blocks []*block, depth int, tight bool) string {
	if depth > maxDepth {
		return markdownText([]span{placeholder("nested too deeply")})
	}
	var out strings.Builder
	for _, b := range blocks {
		text := markdownBlock(b, depth)
		switch {
		case text == "" || out.Len() == 0:
		case tight && (b.kind == code || b.kind == bullets || b.kind == numbers && b.number == 1):
			out.WriteString("\n")
		default:
			out.WriteString("\n\n")
		}
		out.WriteString(text)
	}
	return out.String()
}

var languageName = regexp.MustCompile(`^[\w+#-]{1,20}$`)

func markdownBlock(b *block, depth int) string {
	switch b.kind {
	case heading:
		text := markdownText(allSpans([]*block{b}, 0))
		if strings.HasSuffix(text, " #") || strings.HasSuffix(text, "##") {
			text = text[:len(text)-1] + `\#`
		}
		return strings.TrimSpace(strings.Repeat("#", min(max(b.number, 1), 6)) + " " + text)
	case code:
		fence := backticksAround(b.text, 3)
		return fence + languageName.FindString(b.language) + "\n" + plaintext.Unix(b.text) + "\n" + fence
	case quote:
		return prefixed("> ", "> ", markdownBlocks(b.children, depth+1, false))
	case bullets, numbers:
		return markdownList(b, depth)
	case table:
		return markdownTable(b)
	case rule:
		return "***"
	case fold:
		title := html.EscapeString(plaintext.OneLine(b.text))
		return "<details><summary>" + title + "</summary>\n\n" + markdownBlocks(b.children, depth+1, false) + "\n\n</details>"
	}
	return markdownText(b.spans)
}

func prefixed(first, others, text string) string {
	if text == "" {
		return ""
	}
	return first + strings.ReplaceAll(text, "\n", "\n"+others)
}

func markdownList(list *block, depth int) string {
	var items []string
	for i, entry := range list.children {
		mark := "- "
		if list.kind == numbers {
			mark = strconv.Itoa(min(max(list.number, 0), 1e8)+i) + ". "
		}
		if text := markdownBlocks(entry.children, depth+1, true); text != "" {
			items = append(items, prefixed(mark, strings.Repeat(" ", len(mark)), text))
		}
	}
	return strings.Join(items, "\n")
}

func markdownTable(grid *block) string {
	columns := 0
	for _, line := range grid.children {
		columns = max(columns, len(line.children))
	}
	if columns == 0 {
		return ""
	}
	var rows []string
	for i, line := range grid.children {
		text := []byte("|")
		for _, content := range line.children {
			text = append(text, " "+strings.ReplaceAll(markdownText(allSpans(content.children, 0)), "|", `\|`)+" |"...)
		}
		if i == 0 {
			text = append(text, strings.Repeat(" |", columns-len(line.children))+"\n|"+strings.Repeat(" --- |", columns)...)
		}
		rows = append(rows, string(text))
	}
	return strings.Join(rows, "\n")
}

// blockStart matches a line that Markdown would take for a list, heading, quote, rule or table.
var blockStart = regexp.MustCompile(`^(?:[-+#>=:|]|\d+[.)](?:\s|$))`)

func markdownText(spans []span) string {
	for i := range spans {
		if spans[i].has(bold) { // Markdown pairs nested asterisks unreliably.
			spans[i].style &^= italic
		}
	}
	var written []string
	for _, line := range lines(spans) {
		written = append(written, strings.TrimSpace(nest(line, struck, markdownLeaf, markdownJoin)))
	}
	mayDefine := slices.ContainsFunc(written, func(line string) bool { return strings.Contains(line, "]:") })
	for i, line := range written {
		opensParagraph := i == 0 || written[i-1] == ""
		if blockStart.MatchString(line) || mayDefine && opensParagraph && definitionStart.MatchString(line) {
			rest := strings.TrimLeft(line, "0123456789")
			written[i] = line[:len(line)-len(rest)] + `\` + rest
		}
	}
	return strings.Trim(strings.Join(written, "\n"), "\n")
}

var definitionStart = regexp.MustCompile(`^\[(?:\\.|[^\\\]])*(?:\]:|$)`)

var entityStart = regexp.MustCompile(`^&#?\w{0,32}(?:;|$)`)

// markdownLeaf escapes the text of one span. It leaves brackets bare where they can form no link, so that rows[2] reads as typed.
func markdownLeaf(s span) piece {
	if s.has(mono) {
		fence := backticksAround(s.text, 1)
		pad := ""
		// Markdown takes one space off each end of code, unless it is all spaces.
		losesSpaces := strings.HasPrefix(s.text, " ") && strings.HasSuffix(s.text, " ") && strings.Trim(s.text, " ") != ""
		if losesSpaces || strings.Trim(s.text, "`") != s.text {
			pad = " "
		}
		return piece{text: fence + pad + s.text + pad + fence}
	}
	var out strings.Builder
	for i := range len(s.text) {
		switch c := s.text[i]; {
		case c == '_' && inWord(s.text, i):
		case strings.IndexByte("\\`*_~<", c) >= 0,
			c == '&' && entityStart.MatchString(s.text[i:]),
			c == '(' && i > 0 && s.text[i-1] == ']',
			(c == '[' || c == ']') && s.has(linked):
			out.WriteByte('\\')
		}
		out.WriteByte(s.text[i])
	}
	return piece{text: out.String()}
}

func inWord(text string, i int) bool {
	return i > 0 && i+1 < len(text) && util.IsAlphaNumeric(text[i-1]) && util.IsAlphaNumeric(text[i+1])
}

// backticksAround returns more backticks than text has in a row.
func backticksAround(text string, least int) string {
	run := 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

var markdownAddress = strings.NewReplacer(`\`, "%5C", "(", "%28", ")", "%29", "`", "%60")

// markdownJoin wraps each piece in the marks of its style, and joins them.
func markdownJoin(pieces []piece) string {
	var out []byte
	for i, p := range pieces {
		before, _ := utf8.DecodeLastRune(out)
		after := ' '
		if i+1 < len(pieces) && pieces[i+1].style != linked {
			after, _ = utf8.DecodeRuneInString(pieces[i+1].text)
		}
		first, _ := utf8.DecodeRuneInString(p.text)
		last, _ := utf8.DecodeLastRuneInString(p.text)
		opens := markWorksBetween(before, first)
		closes := markWorksBetween(after, last)
		text := p.text
		switch {
		case p.style == linked && text == "":
			text = "<" + p.href + ">"
		case p.style == linked:
			text = "[" + text + "](" + markdownAddress.Replace(p.href) + ")"
		case p.style == struck && opens && closes && before != '~':
			text = "~~" + text + "~~"
		case p.style == struck: // Emphasis that Markdown cannot show is dropped, but struck text must stay struck.
			text = " ~~" + text + "~~ "
		case p.style == bold && opens && closes && before != '*':
			text = "**" + text + "**"
		case p.style == italic && opens && closes && before != '*':
			text = "*" + text + "*"
		}
		// Two pieces that meet must not form a link, an image or a longer run of backticks.
		switch joint := string(out[max(len(out)-1, 0):]) + text[:1]; joint {
		case "](":
			out = append(out, '\\')
		case "![":
			out = slices.Insert(out, len(out)-1, '\\')
		case "``":
			if !bytes.HasSuffix(out, []byte("\\`")) {
				out = append(out, ' ')
			}
		}
		out = append(out, text...)
	}
	return string(out)
}

// markWorksBetween reports whether a mark between these two characters takes effect.
func markWorksBetween(outside, inside rune) bool {
	return !util.IsPunctRune(inside) || outside == utf8.RuneError || unicode.IsSpace(outside) || util.IsPunctRune(outside)
}
