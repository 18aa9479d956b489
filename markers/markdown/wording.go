package markdown

import (
	"fmt"
	"strconv"
	"strings"

	"threadsmith/internal/plaintext"
)

// Sprintf fills the bridge's own words with text that is already safe. Its only verb is %s.
func Sprintf(format string, safe ...Text) Text {
	args := make([]any, len(safe))
	for i, text := range safe {
		args[i] = text
	}
	return Text(fmt.Sprintf(format, args...))
}

// Codes shows names as inline code, and only counts those that a reader would skip.
func Codes(names []string) Text {
	const most = 30
	var shown []Text
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, Code(plaintext.Clip(name, 200)))
	}
	if len(names) > most {
		shown = append(shown, Text(fmt.Sprintf("and %d more", len(names)-most)))
	}
	return Join(shown, ", ")
}

// Count writes a count with its noun, as in "2 files".
func Count(count int, noun Text) Text { return Text(plaintext.Plural(count, string(noun))) }

// TicketRef writes a ticket's id as its tracker links it. A ticket of another project, such as api#12, is shown as code,
// since the tracker could take that for a repository of its own.
func TicketRef(id string) Text {
	if strings.Contains(id, "#") {
		return Code(id)
	}
	if strings.Trim(id, "0123456789") == "" {
		return Text("#" + id)
	}
	return Line(id)
}

// TicketRefs lists tickets as their tracker links them.
func TicketRefs(ids []string, separator string) Text {
	refs := make([]Text, len(ids))
	for i, id := range ids {
		refs[i] = TicketRef(id)
	}
	return Join(refs, separator)
}

// Number writes a whole number.
func Number(number int) Text { return Text(strconv.Itoa(number)) }
