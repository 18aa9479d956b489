package markers

import (
	"regexp"

	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
)

// commentParser reads comments as Markdown, except that "[APPROVE]: fine" is a marker and not a link definition.
var commentParser = markdown.NewParser(startsWithMarkerAndColon)

var definitionLabel = regexp.MustCompile(`^ *\[ *([A-Za-z-]+?)(?: *[vV] *\d+| *[:：].*?)? *\]:`)

func startsWithMarkerAndColon(line []byte) bool {
	label := definitionLabel.FindSubmatch(line)
	if label == nil {
		return false
	}
	_, isMarker := Lookup(string(label[1]))
	return isMarker
}

// Visible returns a comment without what its readers cannot see. It refuses one that is past the limits.
func Visible(body string) (string, error) { return commentParser.Visible(body) }

// ForAgent is Visible for text that goes into a prompt. A text that is past the limits is replaced by the reason.
func ForAgent(text string) string {
	shown, err := Visible(plaintext.Clip(text, markdown.MaxBytes-8))
	if err != nil {
		return "(left out: " + err.Error() + ")"
	}
	return shown
}
