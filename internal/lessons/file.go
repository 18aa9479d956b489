package lessons

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/textfile"
)

// MaxFile bounds a lessons file, in bytes.
const MaxFile = 1 << 20

const byteOrderMark = "\ufeff"

// File is a lessons file. Each top-level list item is a lesson, and all else is for people.
type File struct {
	Lessons []Lesson
	// Doubts say what was not understood, by line.
	Doubts []string

	// savedLines keep their own line ends, so that an edit changes nothing else.
	savedLines    []string
	byteOrderMark string
	// newline ends the lines that are added.
	newline string
	// closer ends the code block or HTML comment that the file ends in, if any.
	closer string
	// lineNumbers holds, for each of Lessons, the lines that it is written on.
	lineNumbers [][]int
	// endsRetired is set if the file ends under a heading that retires lessons.
	endsRetired bool
}

// preface starts a new file.
const preface = `# Lessons

Agents are given these once they are merged. Each list item is a lesson; reword, reorder, delete or add to them freely.
Change a lesson's confidence to "retired" to withdraw it, or to "rule" once it has three tickets.
`

var (
	retiredHeading = regexp.MustCompile(`(?i)^\W*retired(?: lessons| ones)?[\s*_]*(?:$|[(:：,–—-])|\(retired\)\W*$`)
	boldLine       = regexp.MustCompile(`^(?:\*\*[^*]+\*\*|__[^_]+__):?$`)
	lineWithEnd    = regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n|$)`)
)

// boldLevel ranks a line in bold, which people use as a heading, below all true headings.
const boldLevel = 7

// Parse reads a file as it was saved. Errors and doubts call it name.
func Parse(name, saved string) (*File, error) {
	text, err := textfile.Decode(strings.NewReader(saved), name, MaxFile)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s is not text; save it as UTF-8", name)
	}
	if plaintext.Unix(strings.TrimPrefix(saved, byteOrderMark)) != text {
		saved = text // UTF-16 is written back as UTF-8.
	}
	f := &File{newline: "\n"}
	body, marked := strings.CutPrefix(saved, byteOrderMark)
	if marked {
		f.byteOrderMark = byteOrderMark
	}
	if strings.Contains(body, "\r\n") {
		f.newline = "\r\n"
	}
	f.savedLines = lineWithEnd.FindAllString(body, -1)
	lines, closer := parseLines(strings.ToValidUTF8(text, "\ufffd"))
	f.closer = closer
	f.readLessons(name, lines)
	return f, nil
}

func (f *File) readLessons(name string, lines []line) {
	// retiredLevel is the level of the "Retired" heading that the reading is under, or else 0.
	retiredLevel := 0
	for len(lines) > 0 {
		first := lines[0]
		level := headingLevel(first)
		length := 1
		switch {
		case level > 0 && (retiredLevel == 0 || level <= retiredLevel):
			retiredLevel = 0
			if retiredHeading.MatchString(first.text) {
				retiredLevel = level
			}
		case first.bullet != "", !first.code && hasFacts(first.text):
			length = itemLength(lines)
			f.readLesson(name, lines[:length], retiredLevel > 0)
		}
		lines = lines[length:]
	}
	f.endsRetired = retiredLevel > 0
}

func headingLevel(l line) int {
	if l.level == 0 && l.bullet == "" && !l.code && boldLine.MatchString(l.text) {
		return boldLevel
	}
	return l.level
}

// itemLength counts the lines of the list item that lines start with. Prose that is not indented
// belongs to it only up to its facts, so that a remark typed below a lesson is no part of it.
func itemLength(lines []line) int {
	first := lines[0]
	complete := hasFacts(first.text)
	for i := 1; i < len(lines); i++ {
		l := lines[i]
		// An item with facts of its own is another lesson, however it is indented.
		nested := l.indentedUnder(first) && (l.bullet == "" || !hasFacts(l.text))
		wrapped := l.bullet == "" && !l.code && !lines[i-1].blank() && !complete
		if !l.blank() && (l.level > 0 || !nested && !wrapped) {
			return i
		}
		if hasFacts(l.text) && strings.HasSuffix(l.text, ")") {
			complete = true
		}
	}
	return len(lines)
}

const nestedAndRetired = "this item and all that is nested in it are one lesson, which is retired; " +
	"to keep some, give each an item of its own"

// readLesson adds the lesson of one list item, and any doubts about it.
func (f *File) readLesson(name string, item []line, underRetired bool) {
	var (
		words   []string
		numbers []int
	)
	for _, l := range item {
		if l.text == "" {
			continue
		}
		numbers = append(numbers, l.number)
		if l.bullet != "" && len(words) > 0 && isFacts(l.text) {
			l.text = "(" + l.text + ")" // The facts are written as a nested list.
		}
		words = append(words, l.text)
	}
	lesson, doubts := readItem(strings.Join(words, " "))
	if lesson.Text == "" {
		return
	}
	isNestedAdvice := func(l line) bool { return l.bullet != "" && !isFacts(l.text) }
	if lesson.Mark == Retired && slices.ContainsFunc(item[1:], isNestedAdvice) {
		doubts = append(doubts, nestedAndRetired)
	}
	if underRetired {
		lesson.Mark = Retired
	}
	if lesson.Mark > lesson.Confidence() {
		doubt := fmt.Sprintf("the lesson has too few tickets to be marked %q, and counts as %s", lesson.Mark, lesson.Confidence())
		doubts = append(doubts, doubt)
	}
	for _, doubt := range doubts {
		f.Doubts = append(f.Doubts, fmt.Sprintf("%s:%d: %s", name, item[0].number+1, doubt))
	}
	lesson.ID = cmp.Or(lesson.ID, Key(lesson.Text))
	f.Lessons = append(f.Lessons, lesson)
	f.lineNumbers = append(f.lineNumbers, numbers)
}

// With returns the file with some changes. A lesson that it has gains tickets, and any other goes at the end.
func (f *File) With(changes []Change) string {
	lines := slices.Clone(f.savedLines)
	var added string
	for _, change := range changes {
		at := slices.IndexFunc(f.Lessons, func(l Lesson) bool { return l.ID == change.ID })
		if at >= 0 {
			addTickets(lines, f.lineNumbers[at], f.Lessons[at], change.Tickets)
		} else {
			added += change.item() + "\n"
		}
	}
	text := strings.Join(lines, "")
	if added != "" {
		text += strings.ReplaceAll(f.beforeAdditions(text)+added, "\n", f.newline)
	}
	return f.byteOrderMark + text
}

// beforeAdditions returns what must follow the file's text for new items to be read as live lessons.
func (f *File) beforeAdditions(text string) string {
	var between string
	if text != "" && !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		between = "\n"
	}
	if f.closer != "" {
		between += f.closer + "\n"
	}
	switch {
	case strings.TrimSpace(text) == "":
		between += preface + "\n"
	case f.endsRetired:
		between += "\n# New lessons\n\n"
	case !f.endsWithLesson():
		between += "\n"
	}
	return between
}

func (f *File) endsWithLesson() bool {
	if len(f.Lessons) == 0 {
		return false
	}
	lastLine := len(f.savedLines) - 1
	for lastLine > 0 && strings.TrimSpace(f.savedLines[lastLine]) == "" {
		lastLine--
	}
	return slices.Contains(f.lineNumbers[len(f.Lessons)-1], lastLine)
}

var (
	ticketsField = regexp.MustCompile(`(?i)\b(?:tickets?|evidence)\s*[:：](?:[ ,]*#?[\w-]*\d\b)*`)
	tentative    = regexp.MustCompile(`(?i)([(;:]\s*)tentative(\s*(?:[;)]|$))`)
)

// addTickets edits the lines of a lesson so that it lists more tickets.
// If they make it reliable, its mark "tentative" is changed too.
func addTickets(lines []string, numbers []int, lesson Lesson, tickets []string) {
	if len(lesson.Tickets) < reliableFrom && len(lesson.Tickets)+len(tickets) >= reliableFrom {
		for _, n := range numbers {
			lines[n] = tentative.ReplaceAllString(lines[n], "${1}reliable${2}")
		}
	}
	more := ticketList(tickets)
	if len(lesson.Tickets) > 0 {
		// The search runs backwards, because the lesson's own text may say "tickets:" too.
		for _, n := range slices.Backward(numbers) {
			fields := ticketsField.FindAllStringIndex(lines[n], -1)
			if len(fields) > 0 {
				end := fields[len(fields)-1][1]
				lines[n] = lines[n][:end] + ", " + more + lines[n][end:]
				return
			}
		}
	}
	first := numbers[0]
	text := strings.TrimRight(lines[first], " \t\r\n")
	lineEnd := strings.TrimPrefix(lines[first], text)
	lines[first] = text + " (tickets: " + more + ")" + lineEnd
}
