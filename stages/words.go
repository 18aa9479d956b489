package stages

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

// heads starts the full name of a branch.
const heads = "refs/heads/"

// md fills the bridge's own words with text that is already safe.
func md(format string, safe ...markdown.Text) markdown.Text {
	args := make([]any, len(safe))
	for i, text := range safe {
		args[i] = text
	}
	return markdown.Text(fmt.Sprintf(format, args...))
}

// codes shows names as inline code, and counts those that a reader would skip.
func codes(names []string) markdown.Text {
	const most = 30
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, string(markdown.Code(plaintext.Clip(name, 200))))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return markdown.Text(strings.Join(shown, ", "))
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func counted(count int, noun string) markdown.Text { return markdown.Text(plural(count, noun)) }

func short(commit string) string { return commit[:min(len(commit), 10)] }

// ticketRef writes an id as its tracker links it.
func ticketRef(id string) markdown.Text {
	if strings.Trim(id, "0123456789") == "" {
		return markdown.Text("#" + id)
	}
	return markdown.Line(id)
}

func ticketRefs(ids []string, separator string) markdown.Text {
	refs := make([]string, len(ids))
	for i, id := range ids {
		refs[i] = string(ticketRef(id))
	}
	return markdown.Text(strings.Join(refs, separator))
}

// digest names texts, and cannot be made to name others.
func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%.10x", sum.Sum(nil))
}

func bulleted(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "- " + strings.Join(lines, "\n- ")
}
