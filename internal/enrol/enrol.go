// Package enrol opens tickets that a project will pick up at its next scan. It is the work behind `threadsmith new`.
package enrol

import (
	"context"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/tracker"
)

// Create opens a ticket with the labels that enrol it and route it to the project. If related is the id of another
// ticket, the two are linked, or the description names the other where the tracker has no links.
//
// If only the link fails, the ticket is returned with the error, so that nobody opens it a second time.
func Create(ctx context.Context, on tracker.Tracker, project config.Project, draft tracker.Draft, related string) (tracker.Ticket, error) {
	linker, hasLinks := on.(tracker.Linker)
	if related != "" && !hasLinks {
		draft.Description = strings.TrimSpace(draft.Description + "\n\nRelated to #" + related + ".")
	}
	labels := append(slices.Clone(draft.Labels), project.Label)
	if len(project.Route.Labels) > 0 {
		// Any one of the route's labels leads to the project.
		labels = append(labels, project.Route.Labels[0])
	}
	slices.Sort(labels)
	draft.Labels = slices.Compact(labels)

	ticket, err := on.Create(ctx, draft)
	if err != nil {
		return tracker.Ticket{}, err
	}
	if related != "" && hasLinks {
		err = linker.Link(ctx, ticket.ID, related)
	}
	return ticket, err
}
