package lessons

import (
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/mdfile"
)

// list is a file in which each top-level list item is an entry, and all else is for people.
type list struct {
	text  mdfile.Saved
	items []item
	// endsRetired is set if the file ends under a heading that retires its entries.
	endsRetired bool
}

// item is a top-level list item, with all that is nested in it.
type item struct {
	lines []mdfile.Line
	// retired is set under a heading that says so.
	retired bool
}

// numbers lists the lines of the item that say something.
func (i item) numbers() (numbers []int) {
	for _, l := range i.lines {
		if l.Text != "" {
			numbers = append(numbers, l.Number)
		}
	}
	return numbers
}

var (
	retiredHeading = regexp.MustCompile(`(?i)^\W*retired(?: lessons| decisions| ones)?[\s*_]*(?:$|[(:：,–—-])|\(retired\)\W*$`)
	boldLine       = regexp.MustCompile(`^(?:\*\*[^*]+\*\*|__[^_]+__):?$`)
)

// boldLevel ranks a line in bold, which people use as a heading, below all true headings.
const boldLevel = 7

// readList finds a file's items. isWhole reports whether a line is an entry by itself, however it is indented or bulleted.
func readList(name, saved string, isWhole func(text string) bool) (l list, err error) {
	l.text, err = mdfile.Read(name, saved)
	// retiredLevel is the level of the "Retired" heading that the reading is under, or else 0.
	retiredLevel := 0
	for lines := l.text.Lines; len(lines) > 0; {
		first := lines[0]
		level := headingLevel(first)
		length := 1
		switch {
		case level > 0 && (retiredLevel == 0 || level <= retiredLevel):
			retiredLevel = 0
			if retiredHeading.MatchString(first.Text) {
				retiredLevel = level
			}
		case first.Bullet != "", !first.Code && isWhole(first.Text):
			length = itemLength(lines, isWhole)
			l.items = append(l.items, item{lines: lines[:length], retired: retiredLevel > 0})
		}
		lines = lines[length:]
	}
	l.endsRetired = retiredLevel > 0
	return l, err
}

func headingLevel(l mdfile.Line) int {
	if l.Level == 0 && l.Bullet == "" && !l.Code && boldLine.MatchString(l.Text) {
		return boldLevel
	}
	return l.Level
}

// itemLength counts the lines of the list item that lines start with. Prose that is not indented
// belongs to it only until it is whole, so that a remark typed below a lesson is no part of it.
func itemLength(lines []mdfile.Line, isWhole func(text string) bool) int {
	first := lines[0]
	complete := isWhole(first.Text)
	for i := 1; i < len(lines); i++ {
		l := lines[i]
		nested := l.IndentedUnder(first) && (l.Bullet == "" || !isWhole(l.Text))
		wrapped := l.Bullet == "" && !l.Code && !lines[i-1].Blank() && !complete
		if !l.Blank() && (l.Level > 0 || !nested && !wrapped) {
			return i
		}
		if isWhole(l.Text) && strings.HasSuffix(l.Text, ")") {
			complete = true
		}
	}
	return len(lines)
}

// beforeAdditions returns what must follow the file's text for new items to be read as live entries.
// A new file gets the preface, and one that ends with retired entries the heading.
func (l list) beforeAdditions(preface, heading string) string {
	last := l.text.LastLine()
	switch {
	case last < 0:
		return preface + "\n"
	case l.endsRetired:
		return "\n# " + heading + "\n\n"
	case len(l.items) == 0 || !slices.Contains(l.items[len(l.items)-1].numbers(), last):
		return "\n"
	}
	return ""
}
