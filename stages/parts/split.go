// Package parts has the stages of a ticket whose plan has parts. They ask no agent.
//
// Split (split.go) turns an approved plan's parts into tickets, and homes.go finds the project for each.
// Relay and Check (follow.go) follow the parts to the end.
package parts

import (
	"context"
	"errors"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/read"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// Split makes a ticket of each approved part, exactly once.
func Split(ctx context.Context, j *job.Job) (report markers.Report, err error) {
	parts := j.Ticket.Plan.Parts
	order := j.Ticket.Plan.PartOrder()
	switch {
	case len(order) < len(parts):
		return report, setback.Blocked("The plan's parts wait for each other in a cycle, or for a part that does not exist.",
			"comment `[REJECT]` and what to change.")
	case j.Ticket.Confidential() || j.Ticket.PlanIsRestricted():
		return report, setback.Blocked("The plan is not for everyone's eyes, and its parts would be ordinary tickets.",
			"open the parts by hand, or comment `[REJECT]` and ask for one plan.")
	}
	homes, err := findHomes(ctx, j)
	if err != nil {
		return report, err
	}
	refs := make([]string, len(parts))
	lines := make([]markdown.Text, len(parts))
	for _, i := range order {
		after := lists.Map(parts[i].After, func(earlier int) string { return refs[earlier] })
		child, err := openPart(ctx, j, homes[i], i, after)
		if err != nil {
			return report, homes[i].hideRefusal(j, err)
		}
		refs[i] = markers.Ref{ID: child.ID}.Moved(homes[i].name(), j.Project.Config.Name).String()
		address := ""
		// The address tells where a private repository is.
		if homes[i].isElsewhere && homes[i].mayBeLinked {
			address = child.URL
		}
		lines[i] = linkedRef(refs[i], address) + " " + markdown.Line(parts[i].Title)
		if len(after) > 0 {
			lines[i] += ", after " + markdown.TicketRefs(after, ", ")
		}
	}
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Split},
		Gist:   markdown.Sprintf("The work goes on in %s.", markdown.Count(len(parts), "ticket")),
		Body:   markdown.Bullets(lines),
		Next:   "approve each part's plan as it arrives. This ticket is done when they all are.",
		Record: markers.Record{Parts: refs},
	}, nil
}

// linkedRef is for a ticket of another project, which no tracker links by itself.
func linkedRef(ref, address string) markdown.Text {
	if !strings.HasPrefix(address, "http") {
		return markdown.TicketRef(ref)
	}
	return markdown.Sprintf("[%s](<%s>)", markdown.TicketRef(ref), markdown.Text(address))
}

// openPart makes one of the plan's parts and links it to its parent. It then posts the note that the part waits for
// before it is planned. after names the earlier parts as the parent does.
func openPart(ctx context.Context, j *job.Job, in home, index int, after []string) (*ticket.Whole, error) {
	id, err := findOrCreatePart(ctx, j, in, index)
	if err != nil {
		return nil, err
	}
	name := markdown.TicketRef(markers.Ref{ID: id}.Moved(in.name(), j.Project.Config.Name).String())
	child, err := read.Ticket(ctx, in.project, id)
	switch {
	case errors.Is(err, read.ErrGone):
		gist := markdown.Sprintf("The part %s was opened, but threadsmith cannot see it.", name)
		return nil, setback.Blocked(gist, "bring it within `tracker.filter`, then "+markers.ThenResume)
	case err != nil || child.State.Parent != "":
		return child, err
	case in.isElsewhere && !child.RoutedTo(in.name()):
		gist := markdown.Sprintf("The part %s was opened, but its labels and components lead to another project.", name)
		return nil, setback.Blocked(gist, "correct them, then "+markers.ThenResume)
	}
	if linker, ok := in.project.Tracker.(tracker.Linker); ok && in.project.Config.SharesTickets(j.Project.Config) {
		if err := linker.Link(ctx, id, j.Ticket.ID); err != nil {
			return nil, err
		}
	}
	return child, postOnPart(ctx, j, in, id, introduction(j, in, after))
}

// findOrCreatePart returns the id of the ticket for one of the plan's parts.
func findOrCreatePart(ctx context.Context, j *job.Job, in home, index int) (string, error) {
	part := ticket.Part{Parent: in.nameFor(j, j.Ticket.ID), Plan: j.Ticket.State.Plan.Comment, Project: in.name(), Number: index + 1}
	for _, other := range in.tickets.Tickets() {
		if other.Part == part {
			return other.ID, nil
		}
	}
	if id := j.Memo.Parts[string(part.Mark())]; id != "" {
		return id, nil
	}
	if err := j.Lease.Confirm(ctx); err != nil {
		return "", err
	}
	planned := j.Ticket.Plan.Parts[index]
	draft := tracker.Draft{Title: markdown.Plain(plaintext.Clip(planned.Title, 200)), Labels: []string{in.project.Config.Label}}
	parent := linkedRef(part.Parent, j.Ticket.URL)
	if !in.isElsewhere {
		// A part inherits fields, which in a tracker that is shared could route it back to its parent's project.
		draft.Parent = j.Ticket.ID
		parent = markdown.TicketRef(part.Parent)
	}
	origin := markdown.Sprintf("Part %s of %s.", markdown.Number(part.Number), parent)
	draft.Description = string(markdown.Paragraphs(markdown.Prose(planned.Body), origin, part.Mark()))
	created, err := in.project.Tracker.Create(ctx, draft)
	if err != nil {
		return "", err
	}
	j.Memo.Parts[string(part.Mark())] = created.ID
	j.Memo.Save()
	return created.ID, nil
}

func introduction(j *job.Job, in home, after []string) markers.Report {
	base := j.Ticket.State.Base
	if held := j.Ticket.ApprovedBase(); held != j.Ticket.DefaultBranch {
		base = held
	}
	if in.isElsewhere {
		base = ""
	}
	parent := in.nameFor(j, j.Ticket.ID)
	after = lists.Map(after, func(ref string) string { return in.nameFor(j, ref) })
	gist := markdown.Sprintf("This is a part of %s.", markdown.TicketRef(parent))
	if len(after) > 0 {
		gist += markdown.Sprintf(" It is planned once %s is done.", markdown.TicketRefs(after, " and "))
	}
	if base != "" {
		gist += markdown.Sprintf(" Its base is %s.", markdown.Code(base))
	}
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Note},
		Gist:   gist,
		Next:   "nothing yet; its plan follows, for you to approve.",
		Record: markers.Record{Read: markers.ReadNothing, Key: "part", Parent: parent, After: after, Base: base},
	}
}
