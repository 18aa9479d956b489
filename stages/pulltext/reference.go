package pulltext

import (
	"threadsmith/config"
	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

// TicketReference names a ticket in a commit or a pull request. It is empty for a local one, which readers cannot look up.
func TicketReference(p *project.Project, t *ticket.Whole) string {
	switch {
	case p.Config.Tracker.Kind == config.Local:
		return ""
	case hasKey(t):
		return t.ID
	case p.OneService():
		return "#" + t.ID
	}
	// On the host, its number would mean something else.
	return t.URL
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
