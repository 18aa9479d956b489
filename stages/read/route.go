package read

import (
	"slices"

	"threadsmith/config"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// routes names the projects that a ticket belongs to. Of those whose label enrols it, they are the ones whose route it
// fits. Failing that, a part stays with its parent's project, and any other ticket goes to those that have no route.
func routes(siblings []config.Project, source tracker.Ticket, part ticket.Part) []string {
	labelled := slices.ContainsFunc(siblings, func(sibling config.Project) bool { return source.HasLabel(sibling.Label) })
	hasComponent := func(name string) bool { return tracker.ContainsFold(source.Components, name) }
	var matched, inherited, fallback []string
	for _, sibling := range siblings {
		if labelled && !source.HasLabel(sibling.Label) {
			continue
		}
		switch route := sibling.Route; {
		case slices.ContainsFunc(route.Components, hasComponent) || slices.ContainsFunc(route.Labels, source.HasLabel):
			matched = append(matched, sibling.Name)
		case sibling.Name == part.Project:
			inherited = append(inherited, sibling.Name)
		case route.Empty():
			fallback = append(fallback, sibling.Name)
		}
	}
	switch {
	case len(matched) > 0:
		return matched
	case len(inherited) > 0:
		return inherited
	}
	return fallback
}
