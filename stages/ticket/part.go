package ticket

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// Part says which part of which plan a ticket is. Plan is the id of that plan's comment, and Project is the part's own.
type Part struct {
	Parent, Plan, Project string
	Number                int
}

// Mark ends a part's description. It is how a split that was interrupted finds the part again.
func (p Part) Mark() markdown.Text {
	const form = "threadsmith parent=%s plan=%s project=%s part=%d"
	return markdown.Code(fmt.Sprintf(form, p.Parent, p.Plan, url.QueryEscape(p.Project), p.Number))
}

var partMark = regexp.MustCompile("`threadsmith parent=(\\S+) plan=(\\S+) project=(\\S+) part=(\\d+)`")

// PartIn reads the last mark in a description. Anyone can type one, so the caller must check who opened the ticket.
func PartIn(description string) (Part, bool) {
	marks := partMark.FindAllString(description, -1)
	if marks == nil {
		return Part{}, false
	}
	// The copy lets the description be freed.
	mark := partMark.FindStringSubmatch(strings.Clone(marks[len(marks)-1]))
	project, _ := url.QueryUnescape(mark[3])
	number, _ := strconv.Atoi(mark[4])
	return Part{Parent: mark[1], Plan: mark[2], Project: project, Number: number}, true
}

// PartProgress is how far one part of a split ticket has come.
type PartProgress struct {
	ID       string
	State    markers.Phase
	Finished bool
	// Plan is the comment of the parent's plan that it is a part of.
	Plan string
	// PausedByParent and Carried are as in the part's state.
	PausedByParent bool
	Carried        []string
	// Parent is set for a part in another project, and is how the parent is named there.
	Parent string
	// Detached is set for such a part if its parent has no say over it.
	Detached bool
}

// IsDropped reports whether an approver has cancelled the part.
func (p PartProgress) IsDropped() bool { return p.State == markers.PhaseCancelled }
