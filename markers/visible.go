package markers

import (
	"regexp"
	"strings"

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

// OutlookHeading opens the list at the end of a plan, which helps a person to judge it and is no part of it.
const OutlookHeading = "#### Outlook"

var outlookList = regexp.MustCompile(`\n\n` + OutlookHeading + `\n+(?:(?:[-*] |  ).*(?:\n+|$))+`)

// ForAgent gives a comment as an agent should read it. A report comes without its record, and without what it says to people alone.
func (e Event) ForAgent() string {
	if !e.IsReport || e.Written.Record == nil {
		return ForAgent(e.Comment.Body)
	}
	return ForAgent(e.Written.Report.String() + " " + strings.TrimSpace(outlookList.ReplaceAllString(e.Text, "\n\n")))
}

// ForAgent is Visible for text that goes into a prompt. A text that is past the limits is replaced by the reason.
func ForAgent(text string) string {
	shown, err := Visible(plaintext.Clip(text, markdown.MaxBytes-8))
	if err != nil {
		return "(left out: " + err.Error() + ")"
	}
	return shown
}
