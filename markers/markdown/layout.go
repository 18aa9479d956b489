package markdown

import (
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/plaintext"
)

// Paragraphs joins the parts that are not empty with blank lines.
func Paragraphs(parts ...Text) Text { return Join(parts, "\n\n") }

// Bullets makes a list, of items that may span lines.
func Bullets(items []Text) Text {
	return list(items, func(int) string { return "- " })
}

// Numbered makes a list that counts from 1.
func Numbered(items []Text) Text {
	return list(items, func(i int) string { return fmt.Sprintf("%d. ", i+1) })
}

// Section puts a heading above some content. With no content there is no heading either.
func Section(title, content Text) Text {
	if content == "" {
		return ""
	}
	return Paragraphs("#### "+title, content)
}

func list(items []Text, bullet func(i int) string) Text {
	lines := make([]Text, len(items))
	for i, item := range items {
		mark := bullet(i)
		lines[i] = Text(mark) + indent(strings.Repeat(" ", len(mark)), item)[len(mark):]
	}
	return Join(lines, "\n")
}

// Join puts a separator between the parts that are not empty.
func Join(parts []Text, separator string) Text {
	var out strings.Builder
	for _, part := range slices.DeleteFunc(slices.Clone(parts), func(p Text) bool { return p == "" }) {
		if out.Len() > 0 {
			out.WriteString(separator)
		}
		out.WriteString(string(part))
	}
	return Text(out.String())
}

// Lead splits text into a first line short enough to be a gist, and what is left to show.
func Lead(text string) (gist Text, rest string) {
	const longest = 300
	text = strings.TrimSpace(Clean(text))
	first, rest, _ := strings.Cut(text, "\n")
	if len(first) > longest {
		sentence, after, found := strings.Cut(text, ". ")
		if !found || len(sentence) > longest {
			return Line(plaintext.Clip(first, longest/2)), text
		}
		first, rest = sentence+".", after
	}
	if fenceLine.MatchString(first) || strings.HasPrefix(first, "|") {
		return "", text
	}
	return Text(inline(strings.TrimLeft(first, "# "), "", true)), strings.TrimSpace(rest)
}
