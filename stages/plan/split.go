package plan

import (
	"context"
	"errors"
	"strconv"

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
	if err := j.Index.Sync(ctx); err != nil {
		return report, err
	}
	ids := make([]string, len(parts))
	lines := make([]markdown.Text, len(parts))
	for _, i := range order {
		ids[i], err = findOrCreatePart(ctx, j, i)
		if err != nil {
			return report, err
		}
		after := lists.Map(parts[i].After, func(earlier int) string { return ids[earlier] })
		if err := introducePart(ctx, j, ids[i], after); err != nil {
			return report, err
		}
		lines[i] = markdown.TicketRef(ids[i]) + " " + markdown.Line(parts[i].Title)
		if len(after) > 0 {
			lines[i] += ", after " + markdown.TicketRefs(after, ", ")
		}
	}
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Split},
		Gist:   markdown.Sprintf("The work goes on in %s.", markdown.Count(len(parts), "ticket")),
		Body:   markdown.Bullets(lines),
		Next:   "approve each part's plan as it arrives. This ticket is done when they all are.",
		Record: markers.Record{Parts: ids},
	}, nil
}

// findOrCreatePart returns the id of the ticket for one of the plan's parts.
func findOrCreatePart(ctx context.Context, j *job.Job, index int) (string, error) {
	part := ticket.Part{Parent: j.Ticket.ID, Plan: j.Ticket.State.Plan.Comment, Project: j.Project.Config.Name, Number: index + 1}
	for _, other := range j.Index.Tickets() {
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
	origin := markdown.Sprintf("Part %s of %s.", markdown.Text(strconv.Itoa(part.Number)), markdown.TicketRef(part.Parent))
	created, err := j.Project.Tracker.Create(ctx, tracker.Draft{
		Title:       markdown.Plain(plaintext.Clip(planned.Title, 200)),
		Description: string(markdown.Paragraphs(markdown.Prose(planned.Body), origin, part.Mark())),
		Labels:      []string{j.Project.Config.Label},
		Parent:      j.Ticket.ID,
	})
	if err != nil {
		return "", err
	}
	j.Memo.Parts[string(part.Mark())] = created.ID
	j.Memo.Save()
	return created.ID, nil
}

// introducePart links a part to its parent, and posts the note that the part waits for before it is planned.
func introducePart(ctx context.Context, j *job.Job, id string, after []string) error {
	child, err := read.Ticket(ctx, j.Project, id)
	if errors.Is(err, read.ErrGone) {
		gist := markdown.Sprintf("The part %s was opened, but the bridge cannot see it.", markdown.TicketRef(id))
		return setback.Blocked(gist, "bring it within `tracker.filter`, then "+markers.ThenResume)
	}
	if err != nil || child.State.Parent != "" {
		return err
	}
	if linker, ok := j.Project.Tracker.(tracker.Linker); ok {
		if err := linker.Link(ctx, id, j.Ticket.ID); err != nil {
			return err
		}
	}
	return postOnPart(ctx, j, id, introduction(j.Ticket, after))
}

func introduction(parent *ticket.Whole, after []string) markers.Report {
	base := parent.State.Base
	if held := parent.ApprovedBase(); held != parent.DefaultBranch {
		base = held
	}
	gist := markdown.Sprintf("This is a part of %s.", markdown.TicketRef(parent.ID))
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
		Record: markers.Record{Read: markers.ReadNothing, Key: "part", Parent: parent.ID, After: after, Base: base},
	}
}
