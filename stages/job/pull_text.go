package job

import (
	"strings"

	"threadsmith/config"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

// PullTitle starts with a key such as SHOP-12, by which trackers link to a pull request.
func PullTitle(t *ticket.Whole) string {
	title := plaintext.OneLine(markers.ForAgent(t.Title))
	if t.IsBug() && t.Plan.Goal != "" && !t.PlanIsRestricted() {
		// A bug's own title says what is wrong, and a squash would put that in the history.
		title = strings.TrimSuffix(t.Plan.Goal, ".")
	}
	switch {
	case t.Confidential() || title == "":
		title = "Work on ticket " + t.ID
	case !strings.HasPrefix(string(markdown.TicketRef(t.ID)), "#"):
		title = t.ID + ": " + title
	}
	return markdown.Plain(plaintext.Clip(title, 200))
}

// TicketLink leads from a pull request to its ticket, and closes the ticket where the host can.
func TicketLink(p *project.Project, t *ticket.Whole) markdown.Text {
	switch {
	case p.Config.Tracker.Kind == config.Local:
		return markdown.Sprintf("For local ticket %s.", markdown.Line(t.ID))
	case p.OneService():
		return "Closes " + markdown.TicketRef(t.ID)
	}
	return markdown.Sprintf("For %s", markdown.Line(t.URL))
}

// The bridge's text lies between these in a description, so that what people add around it survives.
const (
	frameOpens  = "<!-- threadsmith: report -->"
	frameCloses = "<!-- threadsmith: end of report -->"
)

// Describe returns a pull request's description, which may be empty, with the bridge's part of it renewed.
func Describe(p *project.Project, description string, text markdown.Text) string {
	framed := p.Secrets.Redact(string(markdown.Paragraphs(frameOpens, text, frameCloses)))
	before, after, _ := strings.Cut(description, frameOpens)
	if _, rest, closed := strings.Cut(after, frameCloses); closed {
		after = rest
	}
	return strings.TrimSpace(strings.TrimSpace(before) + "\n\n" + framed + "\n\n" + strings.TrimSpace(after))
}
