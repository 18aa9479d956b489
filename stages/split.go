package stages

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

// A part's description ends with this, which is how an interrupted split finds it again.
var partMark = regexp.MustCompile("`threadsmith parent=(\\S+) plan=(\\S+) project=(\\S+) part=(\\d+)`")

func (p Part) mark() markdown.Text {
	return markdown.Code(fmt.Sprintf("threadsmith parent=%s plan=%s project=%s part=%d", p.Parent, p.Plan, url.QueryEscape(p.Project), p.Number))
}

// partOf believes the mark only on a ticket that someone trusted opened.
func (r *Reader) partOf(ctx context.Context, ticket tracker.Ticket) (Part, error) {
	marks := partMark.FindAllStringSubmatch(ticket.Description, -1)
	if marks == nil {
		return Part{}, nil
	}
	if ticket.Author.ID != r.Self.ID {
		if role, err := r.Role(ctx, ticket.Author); !role.Trusted() {
			return Part{}, err
		}
	}
	mark := marks[len(marks)-1]
	project, _ := url.QueryUnescape(mark[3])
	number, _ := strconv.Atoi(mark[4])
	return Part{Parent: mark[1], Plan: mark[2], Project: project, Number: number}, nil
}

// split makes a ticket of each approved part, exactly once.
func split(ctx context.Context, j *job) (report markers.Report, err error) {
	parts := j.Plan.Parts
	order := partOrder(parts)
	switch {
	case len(order) < len(parts):
		return report, blocked("The plan's parts wait for each other in a cycle, or for a part that does not exist.", "comment `[REJECT]` and what to change.")
	case j.discreet() || j.private(j.State.Plan.Comment):
		return report, blocked("The plan is not for everyone's eyes, and its parts would be ordinary tickets.", "open the parts by hand, or comment `[REJECT]` and ask for one plan.")
	}
	if err := j.Ledger.Sync(ctx); err != nil {
		return report, err
	}
	ids, lines := make([]string, len(parts)), make([]markdown.Text, len(parts))
	for _, i := range order {
		var after []string
		for _, earlier := range parts[i].After {
			after = append(after, ids[earlier])
		}
		ids[i], err = j.makePart(ctx, i, after)
		if err != nil {
			return report, err
		}
		lines[i] = ticketRef(ids[i]) + " " + markdown.Line(parts[i].Title)
		if len(after) > 0 {
			lines[i] += md(", after %s", ticketRefs(after, ", "))
		}
	}
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Split}, Gist: md("The work goes on in %s.", counted(len(parts), "ticket")), Body: markdown.Bullets(lines),
		Next: "approve each part's plan as it arrives. This ticket is done when they all are.", Record: markers.Record{Parts: ids},
	}, nil
}

func (j *job) makePart(ctx context.Context, index int, after []string) (string, error) {
	part := Part{Parent: j.ID, Plan: j.State.Plan.Comment, Project: j.Config.Name, Number: index + 1}
	id := j.memo.Parts[string(part.mark())]
	others := j.Ledger.Tickets()
	if at := slices.IndexFunc(others, func(other *Facts) bool { return other.Part == part }); at >= 0 {
		id = others[at].ID
	}
	if id == "" {
		if err := j.lease.Confirm(ctx); err != nil {
			return "", err
		}
		planned := j.Plan.Parts[index]
		origin := md("Part %s of %s.", markdown.Text(fmt.Sprint(part.Number)), ticketRef(j.ID))
		ticket, err := j.Tracker.Create(ctx, tracker.Draft{
			Title:       markdown.Plain(plaintext.Clip(planned.Title, 200)),
			Description: string(markdown.Paragraphs(markdown.Prose(planned.Body), origin, part.mark())),
			Labels:      []string{j.Config.Label},
		})
		if err != nil {
			return "", err
		}
		id, j.memo.Parts[string(part.mark())] = ticket.ID, ticket.ID
		j.memo.save()
	}
	return id, j.openPart(ctx, id, after)
}

// openPart links a part, and posts the note that it waits for before it is planned.
func (j *job) openPart(ctx context.Context, id string, after []string) error {
	child, err := j.Project.Read(ctx, id)
	if errors.Is(err, ErrGone) {
		return blocked(md("The part %s was opened, but the bridge cannot see it.", ticketRef(id)), "bring it within `tracker.filter`, then "+thenResume)
	}
	if err != nil || child.State.Parent != "" {
		return err
	}
	if linker, ok := j.Tracker.(tracker.Linker); ok {
		if err := linker.Link(ctx, id, j.ID); err != nil {
			return err
		}
	}
	report := markers.Report{
		Marker: markers.Marker{Kind: markers.Note}, Gist: md("This is a part of %s.", ticketRef(j.ID)), Next: "nothing yet; its plan follows, for you to approve.",
		Record: markers.Record{Read: markers.ReadNothing, Key: "part", Parent: j.ID, After: after, Base: j.State.Base},
	}
	if len(after) > 0 {
		report.Gist += md(" It is planned once %s is done.", ticketRefs(after, " and "))
	}
	if j.State.Base != "" {
		report.Gist += md(" Its base is %s.", markdown.Code(j.State.Base))
	}
	if err := j.publish(ctx, id, report); err != nil {
		return err
	}
	child, err = j.Project.Read(ctx, id)
	if err == nil {
		j.Ledger.Record(&child.Facts)
	}
	return err
}
