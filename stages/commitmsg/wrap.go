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
	filled := plaintext.Wrap(text, width-len(mark))
	return []string{mark + strings.Join(filled, "\n"+strings.Repeat(" ", len(mark)))}
}
