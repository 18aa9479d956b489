package mdfile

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

// Saved is a Markdown file as a person's editor saved it. An addition to it changes nothing else.
type Saved struct {
	// Raw holds the lines with their own line ends, and Lines says what part each of them plays.
	Raw           []string
	Lines         []Line
	byteOrderMark string
	// Newline ends the lines that are added.
	Newline string
	// closer ends the code block or HTML comment that the file ends in, if any.
	closer string
}

var lineWithEnd = regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n|$)`)

// Read takes a file's content. Errors call it name.
func Read(name, saved string) (Saved, error) {
	text, err := textfile.Decode(strings.NewReader(saved), name, MaxFile)
	if err != nil {
		return Saved{}, err
	}
	if strings.Contains(text, "\x00") {
		return Saved{}, fmt.Errorf("%s is not text; save it as UTF-8", name)
	}
	if plaintext.Unix(strings.TrimPrefix(saved, byteOrderMark)) != text {
		saved = text // UTF-16 is written back as UTF-8.
	}
	s := Saved{Newline: "\n"}
	body, marked := strings.CutPrefix(saved, byteOrderMark)
	if marked {
		s.byteOrderMark = byteOrderMark
	}
	if strings.Contains(body, "\r\n") {
		s.Newline = "\r\n"
	}
	s.Raw = lineWithEnd.FindAllString(body, -1)
	s.Lines, s.closer = ParseLines(strings.ToValidUTF8(text, "\ufffd"))
	return s, nil
}

// LastLine is the number of the last line that is not blank, or -1.
func (s Saved) LastLine() int {
	last := len(s.Raw) - 1
	for last >= 0 && strings.TrimSpace(s.Raw[last]) == "" {
		last--
	}
	return last
}

// Write joins lines, which are the file's own or an edit of them, and puts an addition with LF line ends after them.
func (s Saved) Write(lines []string, addition string) string {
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
	return s.byteOrderMark + text + strings.ReplaceAll(addition, "\n", s.Newline)
}

func endsLine(text string) bool {
	return text == "" || strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r")
}
