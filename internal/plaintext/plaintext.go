// Package plaintext shortens, tidies and words text that is not Markdown: titles, logs, prompts and terminal output.
package plaintext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clip shortens text to about limit bytes, and shows that it did.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// ClipWords shortens a line to at most limit characters, and shows that it did. It cuts no word but a first one that is too long.
func ClipWords(line string, limit int) string {
	characters := []rune(line)
	if len(characters) <= limit {
		return line
	}
	kept := string(characters[:limit-1])
	if space := strings.LastIndex(string(characters[:limit]), " "); space > 0 {
		kept = line[:space]
	}
	return strings.TrimRight(kept, " ,;:") + "…"
}

// Wrap breaks text into lines of at most width characters. A word that is longer gets a line of its own.
func Wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if last >= 0 && utf8.RuneCountInString(lines[last])+1+utf8.RuneCountInString(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// Printable drops the characters that could steer a terminal or reorder a line.
// Dropping them can join the halves of a secret, so mask secrets afterwards.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// OneLine turns every run of white space into one space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Plural writes a count with its noun, as in "1 file" and "2 files".
func Plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Bullets writes lines as a list.
func Bullets(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "- " + strings.Join(lines, "\n- ")
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Unix gives text LF line ends.
func Unix(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	return lineEnds.Replace(text)
}
