package lessons

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

// maxText bounds the text of a lesson that is proposed.
const maxText = 500

const escapeOrURL = `\\[[:punct:]]|<https?://[^\s<>]+>`

// codeSpan is the pattern of inline code, backticks included.
const codeSpan = "``.+?``|`[^`]+`"

var (
	// literal matches what Markdown shows literally: an escaped mark, a URL in angle brackets, and inline code.
	literal = regexp.MustCompile(escapeOrURL + "|" + codeSpan)
	// literalStart matches the same, but of inline code only the backticks that open it.
	literalStart = regexp.MustCompile(escapeOrURL + "|`+")
	typography   = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-", "*", "", "_", "", "`", "")
)

// PlainText turns the Markdown of one lesson, without its bullet, into the lesson's text:
// a single line with no escapes, clipped to the length of a lesson that may be proposed.
func PlainText(markdown string) string { return plaintext.Clip(fromMarkdown(markdown), maxText) }

// Said returns a comment's own words, without its code blocks and what it quotes.
func Said(comment string) string {
	return PlainText(strings.Join(lists.Map(ownLines(comment), func(l line) string { return l.text }), " "))
}

// AllSaid is Said at any length. It keeps the numbers of a list, to which an answer may refer.
func AllSaid(comment string) string {
	var words []string
	for _, l := range ownLines(comment) {
		if l.numbered() {
			words = append(words, l.bullet)
		}
		words = append(words, l.text)
	}
	return fromMarkdown(strings.Join(words, " "))
}

// visible drops invisible characters, and turns every kind of space into a plain one.
func visible(text string) string {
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

// fromMarkdown gives Markdown as one line, without its escapes. Inline code keeps its backticks.
func fromMarkdown(typed string) string {
	var plain strings.Builder
	rest := plaintext.OneLine(visible(typed))
	for {
		found := literalStart.FindStringIndex(rest)
		if found == nil {
			return plain.String() + rest
		}
		plain.WriteString(rest[:found[0]])
		written := rest[found[0]:found[1]]
		switch written[0] {
		case '\\':
			plain.WriteString(written[1:])
		case '<':
			plain.WriteString(strings.Trim(written, "<>"))
		default:
			// No pattern can tell which run of backticks closes another.
			if span, closed := markdown.CodeSpanAt(rest[found[0]:]); closed {
				written = span
			}
			plain.WriteString(written)
		}
		rest = rest[found[0]+len(written):]
	}
}

// toMarkdown is the reverse of fromMarkdown. A file pings nobody, so the invisible marks that prevent pings are left out.
func toMarkdown(text string) string { return visible(string(markdown.Line(text))) }

// normalise makes texts equal that differ only in case, spacing, emphasis, typography or the marks that end them.
func normalise(text string) string {
	text = typography.Replace(strings.ToLower(norm.NFKC.String(text)))
	return strings.TrimRight(plaintext.OneLine(text), " .!;。")
}
