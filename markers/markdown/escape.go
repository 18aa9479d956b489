// Package markdown makes other people's text safe to post, and finds what a reader can see of a comment.
//
// escape.go turns any text into the type Text, layout.go and wording.go put such pieces together, and document.go parses
// a comment without its hidden parts, within the bounds in limits.go. outline.go splits a document at its headings, and
// subject.go makes a commit's first line safe. Nothing here knows of markers or tickets' states.
package markdown

import (
	"html"
	"regexp"
	"strings"
	"unicode"

	"threadsmith/internal/plaintext"

	"github.com/yuin/goldmark/util"
)

// Text is Markdown that is safe to post. Anything from an agent, a log or a
// person becomes a Text only through Line, Prose, Code or Block, after which
// it hides nothing, forms no marker, pings nobody and runs no quick action.
type Text string

// joiner is invisible, and breaks up what a tracker would act on even when escaped.
const joiner = "\u2060"

var terminalEscape = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// Clean drops what a reader could not see. Scripts and emoji keep their joiners and selectors.
func Clean(text string) string {
	text = terminalEscape.ReplaceAllString(plaintext.Unix(text), "")
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n', r == '\t', r >= ' ' && r < unicode.MaxASCII, r == '\u200c', r == '\u200d', r == '\ufe0f':
			return r
		case r == '\u2028', r == '\u2029':
			return '\n'
		case IsInvisible(r):
			return -1
		}
		return r
	}, text)
}

// IsInvisible reports whether a character takes no room on a page.
func IsInvisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

var entity = regexp.MustCompile(`^&#?\w{1,32};`)

// EntityAt returns what looks like an HTML entity at the start of text, or nothing.
func EntityAt(text string) string { return entity.FindString(text) }

var lineBreaks = regexp.MustCompile(`[ \t]*\n\s*`)

// Unwrap cleans text and puts it on one line. Other runs of spaces are kept, since they may matter in code.
func Unwrap(text string) string {
	return lineBreaks.ReplaceAllString(strings.TrimSpace(Clean(text)), " ")
}

var blockStart = regexp.MustCompile(`^(\d*)([-+#>=:/.)])`)

// Line shows text literally, on one line. Only its inline code keeps a meaning.
func Line(text string) Text {
	line := inline(Unwrap(text), "*_~|", true)
	if start := blockStart.FindStringSubmatch(line); start != nil && (start[1] != "") == strings.Contains(".)", start[2]) {
		line = start[1] + `\` + line[len(start[1]):]
	}
	return Text(line)
}

var (
	fenceLine   = regexp.MustCompile("^([ \t]*)(?:(`{3,})([^`]*)|(~{3,})(.*))$")
	quickAction = regexp.MustCompile(`^( {0,3})/`)
	tableRule   = regexp.MustCompile(`(?m)^[ \t>|:-]*-[ \t>|:-]*$`)
)

// Prose keeps text's lists, tables, emphasis and code, and shows the rest literally.
func Prose(text string) Text {
	text = strings.TrimSpace(Clean(text))
	// In a table, a pipe splits even inline code.
	pipesInCode := !tableRule.MatchString(text)
	var out []string
	for lines := strings.Split(text, "\n"); len(lines) > 0; {
		line := lines[0]
		lines = lines[1:]
		if open := fenceLine.FindStringSubmatch(line); open != nil {
			var code string
			code, lines = fenced(lines, open[1], open[2]+open[4])
			out = append(out, string(Block(open[3]+open[5], code)))
			continue
		}
		out = append(out, quickAction.ReplaceAllString(inline(line, "", pipesInCode), `$1\/`))
	}
	return Text(strings.Join(out, "\n"))
}

// fenced takes a code block's lines, up to its closing fence or the end.
func fenced(lines []string, indent, fence string) (code string, rest []string) {
	var body []string
	for i, line := range lines {
		if bare := strings.TrimSpace(line); strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
			rest = lines[i+1:]
			break
		}
		body = append(body, strings.TrimPrefix(line, indent))
	}
	return strings.Join(body, "\n"), rest
}

var (
	webURL    = regexp.MustCompile(`^https?://[\w.~:/?#@!$&+,;=%-]*[A-Za-z0-9/=]`)
	backticks = regexp.MustCompile("`+")
)

// inline escapes one line: always what could hide text or reach out, and the characters in also.
func inline(line, also string, pipesInCode bool) string {
	var out strings.Builder
	for i := 0; i < len(line); {
		rest, c := line[i:], line[i]
		afterWord := i > 0 && util.IsAlphaNumeric(line[i-1])
		take := 1
		switch {
		case c == '`':
			span, closed := CodeSpanAt(rest)
			take = len(span)
			if closed && (pipesInCode || !strings.Contains(span, "|")) {
				out.WriteString(span)
			} else {
				take = len(backticks.FindString(rest))
				out.WriteString(strings.Repeat("\\`", take))
			}
		case c == 'h' && !afterWord && webURL.MatchString(rest):
			// Left bare, a URL would swallow the backslash of an escape that follows it.
			url := webURL.FindString(rest)
			out.WriteString("<" + url + ">")
			take = len(url)
		case c == '@' && !afterWord, c == ':' && strings.HasPrefix(rest, "://"), c == '.' && strings.EqualFold(line[max(i-3, 0):i], "www"):
			out.WriteString(string(c) + joiner)
		case c == '_' && afterWord && len(rest) > 1 && util.IsAlphaNumeric(rest[1]):
			out.WriteByte(c)
		case strings.IndexByte(`\<[$`+also, c) >= 0, c == '&' && EntityAt(rest) != "":
			out.WriteString(`\` + string(c))
		default:
			out.WriteByte(c)
		}
		i += take
	}
	return out.String()
}

// CodeSpanAt returns the inline code that text starts with, backticks included.
func CodeSpanAt(text string) (span string, closed bool) {
	width := len(text) - len(strings.TrimLeft(text, "`"))
	for end := width; ; {
		next := strings.IndexByte(text[end:], '`')
		if next < 0 {
			return "", false
		}
		start := end + next
		end = len(text) - len(strings.TrimLeft(text[start:], "`"))
		if end-start == width {
			return text[:end], true
		}
	}
}

// fenceFor returns more backticks than text has in a row.
func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// Code shows text as inline code.
func Code(text string) Text {
	text = Unwrap(text)
	if text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if text[0] == '`' || text[len(text)-1] == '`' {
		text = " " + text + " "
	}
	return Text(fence + text + fence)
}

// Languages that trackers run or draw are left out.
var highlighted = regexp.MustCompile(
	`^(?:sh|bash|console|diff|go|python|rust|java|c|cpp|js|javascript|ts|typescript|tsx|json|yaml|toml|sql|ruby|html|css)$`)

// Block shows text as a code block.
func Block(language, text string) Text {
	text = strings.Trim(Clean(text), "\n")
	fence := fenceFor(text, 3)
	block := fence + highlighted.FindString(strings.TrimSpace(language)) + "\n" + text + "\n" + fence
	if strings.Contains(block, "\n/") {
		// Markdown takes this indent off again, and no quick action is indented.
		return indent(" ", Text(block))
	}
	return Text(block)
}

func indent(by string, text Text) Text {
	return Text(by + strings.ReplaceAll(string(text), "\n", "\n"+by))
}

var (
	closingWord = regexp.MustCompile(`(?i)\b(c|f|r|i)((?:los|ix|esolv|eopen|mplement)\w*[\s:*_~\\(\[<` + "`" +
		`]+(?:issues?\s+)?(?:[\w./-]*\\?[#!]\d|https?:|[a-z]\w*-\d))`)
	mention = regexp.MustCompile(`\B@\b`)
	// command is how Jira and YouTrack are told, from a commit, to move a ticket.
	command = regexp.MustCompile(`\B([#^])(\pL)`)
	skipCI  = regexp.MustCompile(`(?i)(\[|\b)((?:skip|no)[ _-](?:ci|actions|checks)|(?:ci|actions)[ _-]skip)`)
)

// WithoutClosing breaks up "fixes #3" and its like, which close tickets from a pull request or a commit.
func WithoutClosing(text Text) Text {
	return Text(closingWord.ReplaceAllString(string(text), "${1}"+joiner+"${2}"))
}

// Plain is for titles and commit messages, which are not Markdown but can still ping, close and skip CI.
func Plain(text string) string {
	text = mention.ReplaceAllString(strings.TrimSpace(Clean(text)), "@"+joiner)
	text = command.ReplaceAllString(text, "${1}"+joiner+"${2}")
	return string(WithoutClosing(Text(skipCI.ReplaceAllString(text, "${1}"+joiner+"${2}"))))
}

var escapeOrEntity = regexp.MustCompile(`\\[[:punct:]]|&#?\w+;`)

// Unescape gives a line as it reads, for a place that shows no Markdown. The backticks of code stay.
func Unescape(line string) string {
	// One pass keeps an escaped ampersand from starting an entity.
	return escapeOrEntity.ReplaceAllStringFunc(line, func(found string) string {
		if found[0] == '\\' {
			return found[1:]
		}
		return html.UnescapeString(found)
	})
}
