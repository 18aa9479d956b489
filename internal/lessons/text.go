package lessons

import (
	"regexp"
	"strings"
	"unicode"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"

	"golang.org/x/text/unicode/norm"
)

// maxText bounds the text of a lesson that is proposed.
const maxText = 500

const codeSpan = "``.+?``|`[^`]+`"

var (
	escaped    = regexp.MustCompile(`\\[[:punct:]]|<https?://[^\s<>]+>|` + codeSpan)
	typography = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-", "*", "", "_", "", "`", "")
)

// shown turns invisible characters into nothing, and every kind of space into a plain one.
func shown(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\u200c', r == '\u200d':
			return r // Scripts and emoji need them.
		case unicode.Is(unicode.Cf, r), unicode.IsControl(r) && !unicode.IsSpace(r):
			return -1
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, text)
}

// plain gives Markdown as one line, without its escapes. Inline code keeps its backticks.
func plain(markdown string) string {
	return escaped.ReplaceAllStringFunc(strings.Join(strings.Fields(shown(markdown)), " "), func(found string) string {
		switch found[0] {
		case '\\':
			return found[1:]
		case '<':
			return found[1 : len(found)-1]
		}
		return found
	})
}

// written is the reverse of plain. A file pings nobody, so it needs no invisible marks.
func written(text string) string { return shown(string(markdown.Line(text))) }

func normal(text string) string {
	text = typography.Replace(strings.ToLower(norm.NFKC.String(text)))
	return strings.TrimRight(strings.Join(strings.Fields(text), " "), " .!;。")
}

// line is one of a Markdown file, as a person may have typed it.
type line struct {
	// number counts from 0.
	number, indent int
	// bullet is that of a list item, and level that of a heading. text has neither.
	bullet string
	level  int
	text   string
	// code is set inside a fence, and for the fence itself, whose text is empty.
	code bool
}

func (l line) blank() bool { return !l.code && l.text == "" && l.bullet == "" }

var (
	lineStart = regexp.MustCompile(`^(?:(#{1,6})(?: +|$)|([-*+•–]|\d{1,3}[.)])(?:[ \t]+|$)(?:\[[ xX]\] )?)`)
	fence     = regexp.MustCompile("^(```+|~~~+)[^`]*$")
	ruler     = regexp.MustCompile(`^(?:[-*_=] *){3,}$`)
	hidden    = regexp.MustCompile(codeSpan + `|\\<|<!--.*?(?:-->|$)`)
)

// scan reads text with LF line ends, and leaves out HTML comments. It is looser about
// indentation than Markdown, whose idea of a nested list few people share.
// unclosed is what must be written for anything after the text to be seen.
func scan(text string) (lines []line, unclosed string) {
	fenceIndent := 0
	for number, raw := range strings.Split(shown(text), "\n") {
		if unclosed == "-->" {
			var closed bool
			_, raw, closed = strings.Cut(raw, "-->")
			if closed {
				unclosed = ""
			}
		}
		l := line{number: number, text: strings.TrimSpace(raw), code: unclosed != "" && unclosed != "-->"}
		l.indent = len(strings.ReplaceAll(raw[:len(raw)-len(strings.TrimLeft(raw, " \t"))], "\t", "    "))
		switch open := fence.FindStringSubmatch(l.text); {
		case l.code && strings.HasPrefix(l.text, unclosed) && strings.Trim(l.text, unclosed[:1]) == "":
			l.text, unclosed = "", ""
		case l.code:
			l.text = strings.Repeat(" ", max(l.indent-fenceIndent, 0)) + l.text
		case open != nil:
			l.code, l.text, unclosed, fenceIndent = true, "", open[1], l.indent
		case ruler.MatchString(l.text):
			// It may underline a heading.
			l.text = ""
			if len(lines) > 0 && lines[number-1].bullet == "" && lines[number-1].indent == 0 && lines[number-1].text != "" && (number < 2 || lines[number-2].blank()) {
				lines[number-1].level = max(lines[number-1].level, 2-min(strings.Count(raw, "="), 1))
			}
		default:
			if strings.Contains(l.text, "<!--") {
				l.text = strings.TrimSpace(hidden.ReplaceAllStringFunc(l.text, func(found string) string {
					if found[0] != '<' {
						return found
					}
					if !strings.HasSuffix(found, "-->") {
						unclosed = "-->"
					}
					return ""
				}))
			}
			if start := lineStart.FindStringSubmatch(l.text); start != nil {
				l.level, l.bullet, l.text = len(start[1]), start[2], l.text[len(start[0]):]
			}
		}
		lines = append(lines, l)
	}
	return lines, unclosed
}

var lessonsHeading = regexp.MustCompile(`^(?:<details>\s*<summary>Lessons</summary>|\*\*Lessons\*\*)$`)

// Reported returns the lessons in the text of one of the bridge's reports.
func Reported(report string) (texts []string) {
	if !strings.Contains(report, "Lessons") {
		return nil
	}
	lines, _ := scan(report)
	listing := false
	for _, l := range lines {
		switch {
		case l.code || l.blank():
		case listing && l.bullet != "":
			texts = append(texts, plaintext.Clip(plain(l.text), maxText))
		default:
			listing = lessonsHeading.MatchString(l.text)
		}
	}
	return union(texts)
}

// Said returns a comment's own words, without the code and the people that it quotes.
func Said(comment string) string {
	lines, _ := scan(comment)
	var words []string
	quoting := false
	for _, l := range lines {
		quoting = strings.HasPrefix(l.text, ">") || quoting && !l.blank()
		if !quoting && !l.code {
			words = append(words, l.text)
		}
	}
	return plaintext.Clip(plain(strings.Join(words, " ")), maxText)
}
