package pulltext

import (
	"strings"

	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
)

// Frame names a part of a pull request's description that is the bridge's. What people add around it survives.
type Frame string

// The frames.
const (
	ReportFrame  Frame = "report"
	VerdictFrame Frame = "verdict"
)

func (f Frame) opens() string  { return "<!-- threadsmith: " + string(f) + " -->" }
func (f Frame) closes() string { return "<!-- threadsmith: end of " + string(f) + " -->" }

// In returns what the frame holds in a description, or nothing.
func (f Frame) In(description string) string {
	_, after, _ := strings.Cut(description, f.opens())
	text, _, _ := strings.Cut(after, f.closes())
	return strings.TrimSpace(text)
}

// Describe returns a pull request's description, which may be empty, with the bridge's report in it renewed.
func Describe(p *project.Project, description string, text markdown.Text) string {
	return ReportFrame.Renew(p, description, text)
}

// Renew returns a description with new text in the frame, which goes at the end if it was not there.
func (f Frame) Renew(p *project.Project, description string, text markdown.Text) string {
	framed := f.opens() + "\n\n" + p.Secrets.Redact(string(text)) + "\n\n" + f.closes()
	before, after, _ := strings.Cut(description, f.opens())
	if _, rest, closed := strings.Cut(after, f.closes()); closed {
		after = rest
	}
	return strings.TrimSpace(strings.TrimSpace(before) + "\n\n" + framed + "\n\n" + strings.TrimSpace(after))
}
