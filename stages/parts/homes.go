package parts

import (
	"context"
	"errors"
	"strings"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/setback"
	"threadsmith/tracker"
)

// home is the project that holds a part.
type home struct {
	project *project.Project
	tickets job.Tickets
	// isElsewhere is set unless it is the parent's own.
	isElsewhere bool
	// mayBeLinked lets the parent show the addresses of its tickets.
	mayBeLinked bool
}

// homeNamed returns the parent's own project for an empty name.
func homeNamed(j *job.Job, name string) (home, error) {
	p, err := j.Project.Other(name)
	if err != nil || p == j.Project {
		return home{project: p, tickets: j.Index}, err
	}
	tickets, err := j.Index.Of(p.Config.Name)
	return home{project: p, tickets: tickets, isElsewhere: true}, err
}

func (h home) name() string { return h.project.Config.Name }

// nameFor returns how the home names a ticket that the parent names by ref.
func (h home) nameFor(j *job.Job, ref string) string {
	return markers.ParseRef(ref).Moved(j.Project.Config.Name, h.name()).String()
}

// findHomes returns that of each of the plan's parts, with its tickets up to date. It looks at all of them before
// any part is opened, since the plan may be a person's, and a project may have changed since it was written.
func findHomes(ctx context.Context, j *job.Job) ([]home, error) {
	var homes []home
	byName := map[string]home{}
	for _, part := range j.Ticket.Plan.Parts {
		name := part.Project
		if strings.EqualFold(name, j.Project.Config.Name) {
			name = ""
		}
		found, isKnown := byName[name]
		if !isKnown {
			var err error
			found, err = findHome(ctx, j, name)
			if err != nil {
				return nil, err
			}
			if err := found.tickets.Sync(ctx); err != nil {
				return nil, found.hideRefusal(j, err)
			}
			byName[name] = found
		}
		homes = append(homes, found)
	}
	return homes, nil
}

func findHome(ctx context.Context, j *job.Job, name string) (home, error) {
	if name == "" {
		return homeNamed(j, name)
	}
	link, err := j.Project.LinkTo(ctx, name)
	shown := markdown.Codes([]string{name})
	switch {
	case errors.Is(err, project.ErrUnrelated):
		gist := markdown.Sprintf("A part is for the project %s, which is not listed under `related`. No part was opened.", shown)
		return home{}, setback.Blocked(gist, "comment `[REJECT]` and what to change, or list it in the config and "+markers.ThenResume)
	case job.IsTemporary(ctx, err):
		return home{}, err
	case err != nil:
		return home{}, outOfReach(j, name, err)
	case !link.MayWrite:
		gist := markdown.Sprintf("No part was opened, since this ticket's words must not reach %s: %s", shown, job.WhyClosed(link))
		const next = "open a ticket there by hand, and comment `[REJECT]` for a plan of the rest. " +
			"`[AFTER: project#12]` waits for that ticket."
		return home{}, setback.Blocked(gist, next)
	}
	found, err := homeNamed(j, name)
	found.mayBeLinked = link.MayRead
	return found, err
}

// hideRefusal keeps what another project's service has said off the parent, where a refusal would otherwise be quoted.
func (h home) hideRefusal(j *job.Job, err error) error {
	if h.isElsewhere && errors.Is(err, tracker.ErrRefused) {
		return outOfReach(j, h.name(), err)
	}
	return err
}

func outOfReach(j *job.Job, name string, cause error) error {
	j.Project.Log.Warn("a part cannot be opened", "ticket", j.Ticket.ID, "related", name, "error", cause)
	gist := markdown.Sprintf("A part cannot be opened in the project %s.", markdown.Code(name))
	return setback.Blocked(gist, "whoever runs threadsmith can see why in its log. Once that is mended, "+markers.ThenResume)
}
