package commitmsg

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"threadsmith/internal/plaintext"
)

var (
	bullet = regexp.MustCompile(`^ *(?:[-*+]|\d+[.)]) +`)
	// verbatim matches the lines whose breaks have a meaning: blank ones, code, tables, quotes and headings.
	verbatim = regexp.MustCompile(`^(\s*$| {4}|\t|[|>]|#+ )`)
	fence    = regexp.MustCompile("^\\s*(```|~~~)")
	// footer starts a line of its own, or the tools that write changelogs miss it.
	footer = regexp.MustCompile(`^BREAKING[ -]CHANGE: `)
	// opensSomething matches the words that make a line a comment, which git drops in a rebase, or a trailer, a footer, a list item,
	// a quote or the start of a patch.
	opensSomething = regexp.MustCompile(`^(?:[#>|]|---|[A-Za-z]+(?:-[A-Za-z]+)+:|BREAKING$|(?:[-*+]|\d+[.)])$)`)
)

// wrap fills each paragraph and list item that has a line which is too long. All others stay as they were written.
func wrap(body string) string {
	var done, item []string
	inFence := false
	for line := range strings.SplitSeq(body, "\n") {
		line = strings.TrimRight(line, " \t")
		isFence := fence.MatchString(line)
		inList := len(item) > 0 && bullet.MatchString(item[0])
		isVerbatim := inFence || isFence || line == "" || verbatim.MatchString(line) && (!inList || line[0] != ' ')
		if isVerbatim || bullet.MatchString(line) || footer.MatchString(line) {
			done = append(done, fill(item)...)
			item = nil
		}
		if isVerbatim {
			done = append(done, line)
		} else {
			item = append(item, line)
		}
		inFence = inFence != isFence
	}
	return strings.Join(append(done, fill(item)...), "\n")
}

func fill(lines []string) []string {
	if !slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) > width }) {
		return lines
	}
	mark := bullet.FindString(lines[0])
	text := strings.Join(lines, " ")[len(mark):]
	filled := strings.Join(plaintext.Wrap(glued(text), width-len(mark)), "\n"+strings.Repeat(" ", len(mark)))
	return []string{mark + strings.ReplaceAll(filled, glue, " ")}
}

// glue stands for a space at which no line may break. No message holds this character.
const glue = "\x00"

// glued ties each word that would mean something else at the start of a line to the one before it.
func glued(text string) string {
	var tied strings.Builder
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
		case opensSomething.MatchString(word):
			tied.WriteString(glue)
		default:
			tied.WriteString(" ")
		}
		tied.WriteString(word)
	}
	return tied.String()
}
