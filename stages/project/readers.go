package project

import (
	"context"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/tracker"
)

// Readers says who can read a project's tickets and its code.
type Readers struct{ tickets, code place }

// place holds tickets or code.
type place struct {
	// name is the same for two projects that share the place.
	name       string
	server     string
	visibility tracker.Visibility
	// openToAll is set if anyone in the world can read it. What is public on a company's own server need not be.
	openToAll bool
}

// Readers asks the services afresh, since a repository can be made public at any time.
func (p *Project) Readers(ctx context.Context) (Readers, error) {
	code, err := p.Host.Repo(ctx)
	if err != nil {
		return Readers{}, err
	}
	var tickets tracker.Repo
	if host, holdsCode := p.Tracker.(tracker.Host); p.OneService() {
		tickets = code
	} else if holdsCode {
		tickets, err = host.Repo(ctx)
	}
	return readersOf(&p.Config, tickets, code), err
}

// readersOf takes the repositories that hold the tickets and the code. The first is the zero value for a mere tracker.
func readersOf(settings *config.Project, tickets, code tracker.Repo) Readers {
	return Readers{
		tickets: placeOf("tickets", settings.Tracker, tickets.Hostname(), tickets.TicketVisibility, settings.Visibility),
		code:    placeOf("code", settings.Host, code.Hostname(), code.Visibility, settings.Visibility),
	}
}

// placeOf goes by what the service has told, and by what the config states only where it has told nothing.
func placeOf(holds string, service config.Service, hostname string, told tracker.Visibility, stated string) place {
	found := place{
		name:       strings.Join([]string{holds, service.URL, strings.ToLower(service.Project), service.Path}, " "),
		server:     service.URL,
		visibility: told,
	}
	switch {
	case told != "":
	case stated != "":
		found.visibility = tracker.Visibility(stated)
	case service.Kind == config.Local:
		found.visibility = tracker.Private
	}
	isOnInternet := stated == config.VisibilityPublic || hostname == "github.com" || hostname == "gitlab.com"
	found.openToAll = found.visibility == tracker.Public && isOnInternet
	return found
}

// MayTell reports whether one project's text and code may be repeated in the tickets and the code of another.
// A place that the two share does not count, since each of them reads it and writes to it already.
func (r Readers) MayTell(other Readers) bool {
	for _, from := range r.without(other) {
		if slices.ContainsFunc(other.without(r), from.isExposedIn) {
			return false
		}
	}
	return true
}

// MayQuoteTickets reports whether what people write on the project's tickets may be copied into its repository.
func (r Readers) MayQuoteTickets() bool { return !r.tickets.isExposedIn(r.code) }

// AreKnown is false if neither a service nor the config says who can read the project.
func (r Readers) AreKnown() bool { return r.tickets.visibility != "" && r.code.visibility != "" }

func (r Readers) without(other Readers) []place {
	isShared := func(p place) bool { return p.name == other.tickets.name || p.name == other.code.name }
	return slices.DeleteFunc([]place{r.tickets, r.code}, isShared)
}

// isExposedIn takes what is unknown for private where text comes from, and for public where it goes.
func (p place) isExposedIn(to place) bool {
	switch {
	case p.openToAll || to.visibility == tracker.Private:
		return false
	case p.server != to.server || to.openToAll:
		return true
	}
	return p.visibility != tracker.Public && (p.visibility != tracker.Internal || to.visibility != tracker.Internal)
}
