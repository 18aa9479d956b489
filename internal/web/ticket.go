package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"threadsmith/config"
	"threadsmith/scanner"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
)

// ticketPage is one ticket in full.
type ticketPage struct {
	card
	Health projectHealth
	// Timeline is nil until the thread has been read. Unreadable says why the last try failed.
	Timeline   *timeline
	Unreadable string
	Commands   []command
	Log        []logLine
}

// AsOf is when the tracker last confirmed what the page shows. A reading of the feeds confirms each ticket that could be read.
func (p ticketPage) AsOf() time.Time {
	if p.ReadAt.IsZero() || !p.Unread && p.Health.LastRead.After(p.ReadAt) {
		return p.Health.LastRead
	}
	return p.ReadAt
}

// missingPage is shown in place of a project or a ticket that the board does not know.
type missingPage struct {
	Title, Why string
	// Pending is set if the ticket may well exist. Health is then that of its project.
	Pending bool
	Health  projectHealth
}

func (s *site) serveUnknownProject(w http.ResponseWriter, r *http.Request, name string) {
	why := fmt.Sprintf("This server has no project `%.100s`.", s.clean(name))
	s.render(w, r, http.StatusNotFound, "missing.html", missingPage{Title: "No such project", Why: why})
}

func (s *site) serveTicket(w http.ResponseWriter, r *http.Request) {
	scanned := scanner.Named(s.options.Projects, r.PathValue("project"))
	if scanned == nil {
		s.serveUnknownProject(w, r, r.PathValue("project"))
		return
	}
	health := healthOf(scanned)
	row, found := scanned.Find(r.PathValue("id"))
	switch {
	case !found && (health.LastRead.IsZero() || !health.OK()):
		why := "This page shows the ticket as soon as the tracker has been read, if it is enrolled."
		s.render(w, r, http.StatusServiceUnavailable, "missing.html", missingPage{"Not read yet", why, true, health})
		return
	case !found:
		why := fmt.Sprintf("It is not enrolled in %s.", scanned.Name())
		s.render(w, r, http.StatusNotFound, "missing.html", missingPage{Title: "No such ticket", Why: why})
		return
	}
	page := ticketPage{card: newCard(scanned.Name(), row), Health: health}
	page.Commands = s.commandsFor(page.card, scanned)
	var err error
	page.Timeline, err = s.threads.get(r.Context(), page.Page(), row.Facts, func(ctx context.Context) (*timeline, error) {
		return s.readTimeline(ctx, scanned.Project, row.Facts.ID)
	})
	if err != nil {
		page.Unreadable = err.Error()
	}
	if page.Timeline != nil && !page.Timeline.Confidential {
		page.Log = s.tail(scanned.Project.TranscriptFile(row.Facts.ID))
	}
	s.render(w, r, http.StatusOK, "ticket.html", page)
}

func (s *site) readTimeline(ctx context.Context, p *project.Project, id string) (*timeline, error) {
	whole, err := read.Ticket(ctx, p, id)
	if err != nil {
		return nil, err
	}
	t := s.newTimeline(whole)
	if p.Config.Host.Kind == config.Local && whole.Pull.IsOpen() {
		t.Pull, err = s.readLocalPull(ctx, p, whole.Pull)
	}
	return t, err
}
