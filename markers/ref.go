package markers

import "strings"

// Ref names a ticket. It is written "api#12" for one of another project, and as the bare id otherwise.
type Ref struct {
	// Project is empty for a ticket of the project in which the Ref is written.
	Project, ID string
}

// ParseRef reads what String writes.
func ParseRef(text string) Ref {
	if project, id, found := strings.Cut(text, "#"); found {
		return Ref{Project: project, ID: id}
	}
	return Ref{ID: text}
}

// String writes the Ref as states and records hold it.
func (r Ref) String() string {
	if r.Project == "" {
		return r.ID
	}
	return r.Project + "#" + r.ID
}

// Leaves reports whether a Ref that is written in a project leads to another.
func (r Ref) Leaves(project string) bool {
	return r.Project != "" && !strings.EqualFold(r.Project, project)
}

// Moved returns what names the same ticket in one project as the Ref does in another.
func (r Ref) Moved(from, to string) Ref {
	if r.Project == "" {
		r.Project = from
	}
	if !r.Leaves(to) {
		r.Project = ""
	}
	return r
}
