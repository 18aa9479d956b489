package local

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"threadsmith/tracker"
)

// A comment starts at a heading that names its author. A person types "## @name".
// The next write adds the time and a stamp, by which later edits are noticed.
const (
	spacing      = `[ \t\p{Zs}\p{Cf}]*`
	headingStart = spacing + `[#＃]{1,6}` + spacing + `[@＠]`
	// A heading goes on with the author's name, perhaps a date, and then a stamp or the comment's first words.
	headingAuthor = `([^\s\p{Z}\p{Cf},:<]+)`
	headingDate   = `(?:,[^<\n]*\d[^<\n]*|[,:])?`
	headingEnd    = spacing + `(?:<!--(.*)-->` + spacing + `|(.*))`
)

var (
	commentHeading = regexp.MustCompile(`^` + headingStart + headingAuthor + headingDate + headingEnd)
	headingLike    = regexp.MustCompile(`(?m)^(\\*` + headingStart + `)`)
	escapedHeading = regexp.MustCompile(`(?m)^\\(\\*` + headingStart + `)`)
	fenceLine      = regexp.MustCompile("^ {0,3}(```+|~~~+)([^`\n]*)\n?$")
)

// escape keeps text from starting a comment of its own. It is reversed by unescape.
func escape(text string) string { return headingLike.ReplaceAllString(text, `\$1`) }

func unescape(text string) string {
	if strings.Contains(text, `\`) {
		text = escapedHeading.ReplaceAllString(text, "$1")
	}
	return strings.TrimRight(strings.TrimLeft(text, "\n"), " \t\n")
}

// thread is a ticket's text below its front matter.
type thread struct {
	// opening holds the title and description, as written.
	opening  string
	comments []tracker.Comment
	// highestID is the highest id that a comment has.
	highestID int
}

// section is a comment before it is dated.
type section struct {
	author string
	stamp  stamp
	body   string
	// start and end are where its heading lies in the text.
	start, end int
}

// split cuts text into comments. A heading that a person typed inside a code block
// starts none, unless the block is never closed. A stamped heading always starts one.
func split(text string) (sections []section) {
	var (
		fence  string
		fenced []section
		offset int
	)
	for line := range strings.Lines(text) {
		start := offset
		offset += len(line)
		if mark := fenceLine.FindStringSubmatch(line); mark != nil {
			if fence == "" {
				fence = mark[1]
			} else if strings.HasPrefix(mark[1], fence) && strings.TrimSpace(mark[2]) == "" {
				fence = ""
				fenced = nil
			}
		}
		heading := commentHeading.FindStringSubmatch(line)
		if heading == nil {
			continue
		}
		author, stampText, words := heading[1], heading[2], heading[3]
		// Words may follow the name, but "# @param x" is more likely code.
		if words != "" && !strings.HasPrefix(line, "## ") {
			continue
		}
		s := section{author: author, stamp: parseStamp(stampText), start: start, end: start + len(heading[0]) - len(words)}
		fenced = append(fenced, s)
		if fence == "" || s.stamp.id != 0 {
			sections = append(sections, fenced...)
			fence = ""
			fenced = nil
		}
	}
	sections = append(sections, fenced...)
	for i, s := range sections {
		bodyEnd := len(text)
		if i+1 < len(sections) {
			bodyEnd = sections[i+1].start
		}
		sections[i].body = unescape(text[s.end:bodyEnd])
	}
	return sections
}

// unsigned is the author of words typed below the bridge's, under no heading.
const unsigned = "unsigned"

// splitOffUnsigned makes a comment of such words, so that they do not pass for an edit of the bridge's comment.
// It finds them by taking lines off the end until the checksum matches.
func (s section) splitOffUnsigned() []section {
	if !Account(s.author).App {
		return []section{s}
	}
	const maxLines = 100
	end := len(s.body)
	for lines := 0; lines < maxLines && end > 0; lines++ {
		own, rest := s.body[:end], s.body[end:]
		if s.stamp.sum != checksum(Bridge, own) {
			end = strings.LastIndexByte(own, '\n')
			continue
		}
		s.body = strings.TrimRight(own, " \t\n")
		if rest == "" {
			return []section{s}
		}
		return []section{s, {author: unsigned, body: strings.TrimLeft(rest, "\n")}}
	}
	return []section{s}
}

// parseThread reads the text below the front matter. What people have typed or
// edited since the last write is dated by saved, the time of the file.
func parseThread(text string, saved time.Time) thread {
	t := thread{opening: text}
	var sections []section
	for i, s := range split(text) {
		if i == 0 {
			t.opening = text[:s.start]
		}
		t.highestID = max(t.highestID, s.stamp.id)
		if s.stamp.at.After(saved) {
			saved = s.stamp.at
		}
		sections = append(sections, s.splitOffUnsigned()...)
	}
	taken := map[int]bool{}
	for _, s := range sections {
		author := Account(s.author)
		switch {
		case s.stamp.id == 0 || taken[s.stamp.id]: // Typed, or under a heading that was copied.
			// It comes just after the edits, so that one save can mend a plan and approve it.
			t.highestID++
			s.stamp = stamp{id: t.highestID, at: saved.Add(time.Microsecond)}
		case s.stamp.sum != checksum(author.ID, s.body):
			s.stamp.edited = saved
		}
		taken[s.stamp.id] = true
		t.comments = append(t.comments, tracker.Comment{
			ID:      strconv.Itoa(s.stamp.id),
			Author:  author,
			Body:    s.body,
			Created: s.stamp.at,
			Edited:  s.stamp.edited,
		})
	}
	return t
}

func (t *thread) add(author tracker.Account, body string) {
	t.highestID++
	comment := tracker.Comment{ID: strconv.Itoa(t.highestID), Author: author, Body: storable(body), Created: time.Now()}
	t.comments = append(t.comments, comment)
}

func (t thread) String() string {
	var out strings.Builder
	out.WriteString(strings.TrimRight(t.opening, "\n") + "\n")
	for _, c := range t.comments {
		edited := ""
		if !c.Edited.IsZero() {
			edited = " edited=" + c.Edited.UTC().Format(time.RFC3339Nano)
		}
		at := c.Created.UTC()
		stampText := fmt.Sprintf("id=%s at=%s%s sum=%s", c.ID, at.Format(time.RFC3339Nano), edited, checksum(c.Author.ID, c.Body))
		fmt.Fprintf(&out, "\n## @%s, %s <!-- %s -->\n\n%s\n", c.Author.Login, at.Format("2 Jan 2006 15:04 MST"), stampText, escape(c.Body))
	}
	return out.String()
}

// stamp is what a write records about a comment, in an HTML comment at the end of its heading.
type stamp struct {
	id         int
	at, edited time.Time
	sum        string
}

// parseStamp gives id 0 for a stamp that is missing or damaged.
func parseStamp(text string) stamp {
	var s stamp
	for field := range strings.FieldsSeq(text) {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "id":
			s.id, _ = strconv.Atoi(value)
		case "at":
			s.at, _ = time.Parse(time.RFC3339Nano, value)
		case "edited":
			s.edited, _ = time.Parse(time.RFC3339Nano, value)
		case "sum":
			s.sum = value
		}
	}
	if s.at.IsZero() || s.id < 0 {
		return stamp{}
	}
	return s
}
