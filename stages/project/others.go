package project

import (
	"errors"
	"fmt"
	"strings"

	"threadsmith/markers"
)

// ErrUnknown is wrapped by the error for a name that no project of the config has.
var ErrUnknown = errors.New("there is no such project")

// Others opens each project of the config, by its name. A project is opened only when it is needed,
// so a process needs no token for one that its tickets never lead to.
type Others map[string]func() (*Project, error)

// Other returns the project of a name, which is this one for its own name or none.
func (p *Project) Other(name string) (*Project, error) {
	if name == "" || strings.EqualFold(name, p.Config.Name) {
		return p, nil
	}
	for known, open := range p.others {
		if strings.EqualFold(known, name) {
			return open()
		}
	}
	return nil, fmt.Errorf("%w: %s", ErrUnknown, name)
}

// HasOthers is false for the only project of a config.
func (p *Project) HasOthers() bool { return len(p.others) > 1 }

// OwnTicket returns the id that a reference leads to. It is empty unless the ticket can be one of this project.
func (p *Project) OwnTicket(written string) string {
	ref := markers.ParseRef(written)
	if ref.Leaves(p.Config.Name) {
		return ""
	}
	id, _ := p.Tracker.TicketID(ref.ID)
	return id
}
