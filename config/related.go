package config

import (
	"fmt"
	"slices"
	"strings"
)

// The values of a project's visibility.
const (
	VisibilityPrivate = "private"
	VisibilityPublic  = "public"
)

// tidyRelated spells each related project as its own entry does. It drops a project's own name, which a list under defaults holds.
func tidyRelated(locations []location, projects []Project) {
	var names []string
	for _, p := range projects {
		names = append(names, p.Name)
	}
	for i := range projects {
		p := &projects[i]
		var related []string
		for n, typed := range p.Related {
			found := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, typed) })
			switch {
			case found < 0:
				problem := fmt.Sprintf("names %q, which is no project of this file", typed)
				locations[i].key("related").item(n).fail(problem, "add that project, or name one of "+strings.Join(names, ", "))
			case found != i && !slices.Contains(related, names[found]):
				related = append(related, names[found])
			}
		}
		p.Related = related
	}
}

// RelatedName returns the name under which a project is listed as related, if it is.
func (p Project) RelatedName(typed string) (name string, isRelated bool) {
	for _, name := range p.Related {
		if strings.EqualFold(name, typed) {
			return name, true
		}
	}
	return "", false
}
