package mdfile

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

const escapeOrURL = `\\[[:punct:]]|<https?://[^\s<>]+>`

// CodeSpan is the pattern of inline code, backticks included.
const CodeSpan = "``.+?``|`[^`]+`"

var (
	// Literal matches what Markdown shows literally: an escaped mark, a URL in angle brackets, and inline code.
	Literal = regexp.MustCompile(escapeOrURL + "|" + CodeSpan)
	// literalStart matches the same, but of inline code only the backticks that open it.
	literalStart = regexp.MustCompile(escapeOrURL + "|`+")
	typography   = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-", "*", "", "_", "", "`", "")
)

// Visible drops invisible characters, and turns every kind of space into a plain one.
func Visible(text string) string {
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

// FromMarkdown gives Markdown as one line, without its escapes. Inline code keeps its backticks.
func FromMarkdown(typed string) string {
	var plain strings.Builder
	rest := plaintext.OneLine(Visible(typed))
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

// ToMarkdown is the reverse of FromMarkdown. A file pings nobody, so the invisible marks that prevent pings are left out.
func ToMarkdown(text string) string { return Visible(string(markdown.Line(text))) }

// Normalise makes texts equal that differ only in case, spacing, emphasis, typography or the marks that end them.
func Normalise(text string) string {
	text = typography.Replace(strings.ToLower(norm.NFKC.String(text)))
	return strings.TrimRight(plaintext.OneLine(text), " .!;。")
}

// CleanPath takes a path as people type it, with quotes, backslashes or a leading slash, and returns it as git has it.
func CleanPath(path string) string {
	path = strings.ReplaceAll(FromMarkdown(path), `\`, "/")
	path = strings.Trim(path, "` \"“”'‘’")
	return strings.TrimPrefix(strings.TrimPrefix(path, "./"), "/")
}
