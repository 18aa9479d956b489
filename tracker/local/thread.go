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
	gap     = `[ \t\p{Zs}\p{Cf}]*`
	opening = gap + `[#＃]{1,6}` + gap + `[@＠]`
)

var (
	commentHeading = regexp.MustCompile(`^` + opening + `([^\s\p{Z}\p{Cf},:<]+)(?:,[^<\n]*\d[^<\n]*|[,:])?` + gap + `(?:<!--(.*)-->` + gap + `|(.*))`)
	headingLike    = regexp.MustCompile(`(?m)^(\\*` + opening + `)`)
	escapedHeading = regexp.MustCompile(`(?m)^\\(\\*` + opening + `)`)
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
	highest  int
}

// section is a comment before it is dated.
type section struct {
	author string
	stamp  stamp
	body   string
	// start and end are where its heading lies in the text.
	start, end int
}

// split passes over typed headings in code blocks. A block that is never closed hides none.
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
				fence, fenced = "", nil
			}
		}
		heading := commentHeading.FindStringSubmatch(line)
		// Words may follow the name, but "# @param x" is more likely code.
		if heading == nil || heading[3] != "" && !strings.HasPrefix(line, "## ") {
			continue
		}
		s := section{author: heading[1], stamp: parseStamp(heading[2]), start: start, end: start + len(heading[0]) - len(heading[3])}
		fenced = append(fenced, s)
		if fence == "" || s.stamp.id != 0 {
			sections, fence, fenced = append(sections, fenced...), "", nil
		}
	}
	sections = append(sections, fenced...)
	for i := len(sections) - 1; i >= 0; i-- {
		sections[i].body, text = unescape(text[sections[i].end:]), text[:sections[i].start]
	}
	return sections
}

// unsigned is the author of words typed below the bridge's, under no heading.
const unsigned = "unsigned"

// parted keeps such words from passing for an edit of the bridge's comment.
func (s section) parted() []section {
	const longest = 100
	end := len(s.body)
	for lines := 0; Account(s.author).App && lines < longest && end > 0; lines++ {
		if own, rest := s.body[:end], s.body[end:]; s.stamp.sum == checksum(Bridge, own) {
			s.body = strings.TrimRight(own, " \t\n")
			if rest != "" {
				return []section{s, {author: unsigned, body: strings.TrimLeft(rest, "\n")}}
			}
			break
		}
		end = strings.LastIndexByte(s.body[:end], '\n')
	}
	return []section{s}
}

// parseThread dates what people typed or edited since the last write by saved, the file's time.
func parseThread(text string, saved time.Time) thread {
	t := thread{opening: text}
	var sections []section
	for i, s := range split(text) {
		if i == 0 {
			t.opening = text[:s.start]
		}
		t.highest = max(t.highest, s.stamp.id)
		if s.stamp.at.After(saved) {
			saved = s.stamp.at
		}
		sections = append(sections, s.parted()...)
	}
	taken := map[int]bool{}
	for _, s := range sections {
		author := Account(s.author)
		switch {
		case s.stamp.id == 0 || taken[s.stamp.id]: // Typed, or under a heading that was copied.
			// It comes just after the edits, so that one save can mend a plan and approve it.
			t.highest++
			s.stamp = stamp{id: t.highest, at: saved.Add(time.Microsecond)}
		case s.stamp.sum != checksum(author.ID, s.body):
			s.stamp.edited = saved
		}
		taken[s.stamp.id] = true
		t.comments = append(t.comments, tracker.Comment{ID: strconv.Itoa(s.stamp.id), Author: author, Body: s.body, Created: s.stamp.at, Edited: s.stamp.edited})
	}
	return t
}

func (t *thread) add(author tracker.Account, body string) {
	t.highest++
	t.comments = append(t.comments, tracker.Comment{ID: strconv.Itoa(t.highest), Author: author, Body: plain(body), Created: time.Now()})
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
		fmt.Fprintf(&out, "\n## @%s, %s <!-- id=%s at=%s%s sum=%s -->\n\n%s\n",
			c.Author.Login, at.Format("2 Jan 2006 15:04 MST"), c.ID, at.Format(time.RFC3339Nano), edited, checksum(c.Author.ID, c.Body), escape(c.Body))
	}
	return out.String()
}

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
