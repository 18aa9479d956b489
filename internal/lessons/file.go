package lessons

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/mdfile"
)

// File is a lessons file. Each top-level list item is a lesson, and all else is for people.
type File struct {
	Lessons []Lesson
	// Doubts say what was not understood, by line.
	Doubts []string

	list list
	// lineNumbers holds, for each of Lessons, the lines that it is written on.
	lineNumbers [][]int
}

// preface starts a new file.
const preface = `# Lessons

Agents are given these once they are merged. Each list item is a lesson; reword, reorder, delete or add to them freely.
Change a lesson's confidence to "retired" to withdraw it, or to "rule" once it has three tickets.
`

// Parse reads a file as it was saved. Errors and doubts call it name.
func Parse(name, saved string) (*File, error) {
	found, err := readList(name, saved, hasFacts)
	if err != nil {
		return nil, err
	}
	f := &File{list: found}
	for _, item := range found.items {
		f.readLesson(name, item)
	}
	return f, nil
}

const nestedAndRetired = "this item and all that is nested in it are one lesson, which is retired; " +
	"to keep some, give each an item of its own"

// readLesson adds the lesson of one list item, and any doubts about it.
func (f *File) readLesson(name string, item item) {
	var words []string
	for _, l := range item.lines {
		if l.Text == "" {
			continue
		}
		if l.Bullet != "" && len(words) > 0 && isFacts(l.Text) {
			l.Text = "(" + l.Text + ")" // The facts are written as a nested list.
		}
		words = append(words, l.Text)
	}
	lesson, doubts := readItem(strings.Join(words, " "))
	if lesson.Text == "" {
		return
	}
	isNestedAdvice := func(l mdfile.Line) bool { return l.Bullet != "" && !isFacts(l.Text) }
	if lesson.Mark == Retired && slices.ContainsFunc(item.lines[1:], isNestedAdvice) {
		doubts = append(doubts, nestedAndRetired)
	}
	if item.retired {
		lesson.Mark = Retired
	}
	if lesson.Mark > lesson.Confidence() {
		doubt := fmt.Sprintf("the lesson has too few tickets to be marked %q, and counts as %s", lesson.Mark, lesson.Confidence())
		doubts = append(doubts, doubt)
	}
	for _, doubt := range doubts {
		f.Doubts = append(f.Doubts, fmt.Sprintf("%s:%d: %s", name, item.lines[0].Number+1, doubt))
	}
	lesson.ID = cmp.Or(lesson.ID, Key(lesson.Text))
	f.Lessons = append(f.Lessons, lesson)
	f.lineNumbers = append(f.lineNumbers, item.numbers())
}

// With returns the file with some changes. A lesson that it has gains tickets, and any other goes at the end.
func (f *File) With(changes []Change) string {
	lines := slices.Clone(f.list.text.Raw)
	var added string
	for _, change := range changes {
		at := slices.IndexFunc(f.Lessons, func(l Lesson) bool { return l.ID == change.ID })
		if at >= 0 {
			addTickets(lines, f.lineNumbers[at], f.Lessons[at], change.Tickets)
		} else {
			added += change.item() + "\n"
		}
	}
	if added != "" {
		added = f.list.beforeAdditions(preface, "New lessons") + added
	}
	return f.list.text.Write(lines, added)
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
