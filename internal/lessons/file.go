package lessons

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/textfile"
)

// MaxFile bounds a lessons file, in bytes.
const MaxFile = 1 << 20

// File is a lessons file. Each top-level list item is a lesson, and all else is for people.
type File struct {
	Lessons []Lesson
	// Doubts say what was not understood, by line.
	Doubts []string

	// lines keep their own ends, so that an edit changes nothing else.
	lines             []string
	opening, newline  string
	unclosed          string
	places            [][]int
	endsAmongRetirees bool
}

const preface = `# Lessons

Agents are given these once they are merged. Each list item is a lesson; reword, reorder, delete or add to them freely.
Change a lesson's confidence to "retired" to withdraw it, or to "rule" once it has three tickets.
`

var (
	retiredHeading = regexp.MustCompile(`(?i)^\W*retired(?: lessons| ones)?[\s*_]*(?:$|[(:：,–—-])|\(retired\)\W*$`)
	boldLine       = regexp.MustCompile(`^(?:\*\*[^*]+\*\*|__[^_]+__):?$`)
	lineWithEnd    = regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n|$)`)
)

// Parse reads a file as it was saved. Errors and doubts call it name.
func Parse(name, saved string) (*File, error) {
	text, err := textfile.Decode(strings.NewReader(saved), name, MaxFile)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s is not text; save it as UTF-8", name)
	}
	f := &File{newline: "\n"}
	body := strings.TrimPrefix(saved, "\ufeff")
	if textfile.Unix(body) != text {
		body, saved = text, text // UTF-16 is written back as UTF-8.
	}
	f.opening, f.lines = saved[:len(saved)-len(body)], lineWithEnd.FindAllString(body, -1)
	if strings.Contains(body, "\r\n") {
		f.newline = "\r\n"
	}
	var lines []line
	lines, f.unclosed = scan(strings.ToValidUTF8(text, "\ufffd"))
	retiredLevel := 0
	for len(lines) > 0 {
		first, length := lines[0], 1
		if first.level == 0 && first.bullet == "" && !first.code && boldLine.MatchString(first.text) {
			first.level = 7 // It serves as the least of headings.
		}
		switch {
		case first.level > 0 && (retiredLevel == 0 || first.level <= retiredLevel):
			retiredLevel = 0
			if retiredHeading.MatchString(first.text) {
				retiredLevel = first.level
			}
		case first.bullet != "", !first.code && hasFacts(first.text):
			length = itemLength(lines)
			f.take(name, lines[:length], retiredLevel > 0)
		}
		lines = lines[length:]
	}
	f.endsAmongRetirees = retiredLevel > 0
	return f, nil
}

// itemLength counts the lines of the list item that lines start with. Prose that is not indented
// belongs to it only up to its facts, so that a remark typed below a lesson is no part of it.
func itemLength(lines []line) int {
	first := lines[0]
	complete := hasFacts(first.text)
	for i := 1; i < len(lines); i++ {
		l := lines[i]
		nested := l.indent > first.indent+1 && (l.bullet == "" || !hasFacts(l.text))
		wrapped := l.bullet == "" && !l.code && !lines[i-1].blank() && !complete
		if !l.blank() && (l.level > 0 || !nested && !wrapped) {
			return i
		}
		complete = complete || hasFacts(l.text) && strings.HasSuffix(l.text, ")")
	}
	return len(lines)
}

func (f *File) take(name string, item []line, retired bool) {
	var (
		words []string
		place []int
	)
	for _, l := range item {
		if l.text == "" {
			continue
		}
		place = append(place, l.number)
		if l.bullet != "" && len(words) > 0 && isFacts(l.text) {
			l.text = "(" + l.text + ")"
		}
		words = append(words, l.text)
	}
	lesson, doubts := readItem(strings.Join(words, " "))
	if lesson.Text == "" {
		return
	}
	if lesson.Mark == Retired && slices.ContainsFunc(item[1:], func(l line) bool { return l.bullet != "" && !isFacts(l.text) }) {
		doubts = append(doubts, "this item and all that is nested in it are one lesson, which is retired; to keep some, give each an item of its own")
	}
	if retired {
		lesson.Mark = Retired
	}
	if lesson.Mark > lesson.Confidence() {
		doubts = append(doubts, fmt.Sprintf("the lesson has too few tickets to be marked %q, and counts as %s", lesson.Mark, lesson.Confidence()))
	}
	for _, doubt := range doubts {
		f.Doubts = append(f.Doubts, fmt.Sprintf("%s:%d: %s", name, item[0].number+1, doubt))
	}
	lesson.ID = cmp.Or(lesson.ID, Key(lesson.Text))
	f.Lessons, f.places = append(f.Lessons, lesson), append(f.places, place)
}

// With returns the file with some changes. A lesson that it has gains tickets, and any other goes at the end.
func (f *File) With(changes []Change) string {
	lines, added := slices.Clone(f.lines), ""
	for _, change := range changes {
		if at := slices.IndexFunc(f.Lessons, func(l Lesson) bool { return l.ID == change.ID }); at >= 0 {
			cite(lines, f.places[at], f.Lessons[at], change.Tickets)
		} else {
			added += change.item() + "\n"
		}
	}
	text := strings.Join(lines, "")
	if added == "" {
		return f.opening + text
	}
	var between string
	if text != "" && !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		between = "\n"
	}
	last := len(lines) - 1
	for last > 0 && strings.TrimSpace(lines[last]) == "" {
		last--
	}
	if f.unclosed != "" {
		between += f.unclosed + "\n"
	}
	switch {
	case strings.TrimSpace(text) == "":
		between += preface + "\n"
	case f.endsAmongRetirees:
		between += "\n# New lessons\n\n"
	case len(f.places) == 0 || !slices.Contains(f.places[len(f.places)-1], last):
		between += "\n"
	}
	return f.opening + text + strings.ReplaceAll(between+added, "\n", f.newline)
}

var (
	ticketsField = regexp.MustCompile(`(?i)\b(?:tickets?|evidence)\s*[:：](?:[ ,]*#?[\w-]*\d\b)*`)
	tentative    = regexp.MustCompile(`(?i)([(;:]\s*)tentative(\s*(?:[;)]|$))`)
)

// cite adds tickets to a lesson where it stands, and raises the confidence that they raise.
func cite(lines []string, place []int, lesson Lesson, tickets []string) {
	more, cited := ticketList(tickets), false
	raised := len(lesson.Tickets) < reliableFrom && len(lesson.Tickets)+len(tickets) >= reliableFrom
	for _, n := range slices.Backward(place) {
		if raised {
			lines[n] = tentative.ReplaceAllString(lines[n], "${1}reliable${2}")
		}
		if found := ticketsField.FindAllStringIndex(lines[n], -1); found != nil && !cited && len(lesson.Tickets) > 0 {
			end := found[len(found)-1][1]
			lines[n], cited = lines[n][:end]+", "+more+lines[n][end:], true
		}
	}
	if n := place[0]; !cited {
		text := strings.TrimRight(lines[n], " \t\r\n")
		lines[n] = text + " (tickets: " + more + ")" + lines[n][len(text):]
	}
}
