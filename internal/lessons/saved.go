package lessons

import (
	"fmt"
	"regexp"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/textfile"
)

// MaxFile bounds a file of lessons, of decisions or of instructions, in bytes.
const MaxFile = 1 << 20

const byteOrderMark = "\ufeff"

// savedText is a Markdown file as a person's editor saved it. An addition to it changes nothing else.
type savedText struct {
	// raw holds the lines with their own line ends, and lines says what part each of them plays.
	raw           []string
	lines         []line
	byteOrderMark string
	// newline ends the lines that are added.
	newline string
	// closer ends the code block or HTML comment that the file ends in, if any.
	closer string
}

var lineWithEnd = regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n|$)`)

// readSaved takes a file's content. Errors call it name.
func readSaved(name, saved string) (savedText, error) {
	text, err := textfile.Decode(strings.NewReader(saved), name, MaxFile)
	if err != nil {
		return savedText{}, err
	}
	if strings.Contains(text, "\x00") {
		return savedText{}, fmt.Errorf("%s is not text; save it as UTF-8", name)
	}
	if plaintext.Unix(strings.TrimPrefix(saved, byteOrderMark)) != text {
		saved = text // UTF-16 is written back as UTF-8.
	}
	s := savedText{newline: "\n"}
	body, marked := strings.CutPrefix(saved, byteOrderMark)
	if marked {
		s.byteOrderMark = byteOrderMark
	}
	if strings.Contains(body, "\r\n") {
		s.newline = "\r\n"
	}
	s.raw = lineWithEnd.FindAllString(body, -1)
	s.lines, s.closer = parseLines(strings.ToValidUTF8(text, "\ufffd"))
	return s, nil
}

// lastLine is the number of the last line that is not blank, or -1.
func (s savedText) lastLine() int {
	last := len(s.raw) - 1
	for last >= 0 && strings.TrimSpace(s.raw[last]) == "" {
		last--
	}
	return last
}

// write joins lines, which are the file's own or an edit of them, and puts an addition with LF line ends after them.
func (s savedText) write(lines []string, addition string) string {
	text := strings.Join(lines, "")
	if addition == "" {
		return s.byteOrderMark + text
	}
	if s.closer != "" {
		addition = s.closer + "\n" + addition
	}
	if !endsLine(text) {
		addition = "\n" + addition
	}
	return s.byteOrderMark + text + strings.ReplaceAll(addition, "\n", s.newline)
}

func endsLine(text string) bool {
	return text == "" || strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r")
}
