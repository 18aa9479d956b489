package markdown

import (
	"fmt"
	"regexp"
	"strings"

	"threadsmith/internal/plaintext"

	"github.com/yuin/goldmark/util"
)

// Limits on a text that is parsed.
const (
	// MaxBytes bounds its length.
	MaxBytes = 256 << 10
	// MaxNesting bounds the quotes and lists that one line opens.
	MaxNesting = 100
	// MaxMarkup bounds the links and emphasis marks between two blank lines, whose parsing is quadratic.
	MaxMarkup = 4000
)

var deepNesting = regexp.MustCompile(fmt.Sprintf(`^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){%d}`, MaxNesting+1))

// CheckSize says which limit a text is past, if any.
func CheckSize(body string) error {
	if len(body) > MaxBytes {
		return fmt.Errorf("it is %d KiB long, and the limit is %d KiB", (len(body)+1023)>>10, MaxBytes>>10)
	}
	marks := 0
	for line := range strings.Lines(plaintext.Unix(body)) {
		if len(line) > MaxNesting && deepNesting.MatchString(line) {
			return fmt.Errorf("it nests quotes or lists more than %d deep", MaxNesting)
		}
		marks += markup(line)
		if strings.Trim(line, " \t\n") == "" {
			marks = 0
		}
		if marks > MaxMarkup {
			return fmt.Errorf("it has more than %d links and emphasis marks in one paragraph", MaxMarkup)
		}
	}
	return nil
}

// markup counts link targets, link definitions and runs that may open or close emphasis.
func markup(line string) int {
	count := strings.Count(line, "](") + strings.Count(line, "]:")
	for i := range len(line) {
		c := line[i]
		if c != '*' && c != '_' && c != '~' || i > 0 && line[i-1] == c {
			continue
		}
		if inWord := i > 0 && i+1 < len(line) && util.IsAlphaNumeric(line[i-1]) && util.IsAlphaNumeric(line[i+1]); c != '_' || !inWord {
			count++
		}
	}
	return count
}
