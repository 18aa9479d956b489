package lessons

import (
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/mdfile"
	"threadsmith/internal/plaintext"
)

// maxText bounds the text of a lesson that is proposed.
const maxText = 500

// PlainText turns the Markdown of one lesson, without its bullet, into the lesson's text:
// a single line with no escapes, clipped to the length of a lesson that may be proposed.
func PlainText(markdown string) string { return plaintext.Clip(mdfile.FromMarkdown(markdown), maxText) }

// Said returns a comment's own words, without its code blocks and what it quotes.
func Said(comment string) string {
	return PlainText(strings.Join(lists.Map(ownLines(comment), func(l mdfile.Line) string { return l.Text }), " "))
}

// AllSaid is Said at any length. It keeps the numbers of a list, to which an answer may refer.
func AllSaid(comment string) string {
	var words []string
	for _, l := range ownLines(comment) {
		if l.Numbered() {
			words = append(words, l.Bullet)
		}
		words = append(words, l.Text)
	}
	return mdfile.FromMarkdown(strings.Join(words, " "))
}
