package plan

import (
	"context"
	"errors"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
)

// family gives a part the handoffs of its finished siblings, and then its parent's, which is thus the last to be cut.
func (p *planner) family(ctx context.Context) ([]prompt.Section, error) {
	if p.ticket.State.Parent == "" {
		return nil, nil
	}
	parentRef := markers.ParseRef(p.ticket.State.Parent)
	parent, err := p.relative(ctx, parentRef)
	if parent == nil || parentRef.Leaves(p.config.Name) && !p.isPartOf(parent, parentRef.Project) {
		return nil, err
	}
	const aboutParent = "the larger ticket that this is a part of: keep to its goal, notes and warnings"
	sections := []prompt.Section{{Title: aboutParent, From: parentRef.Project, Text: parent.Handoff().String(), Rank: prompt.Useful}}
	// Until a plan is approved, the handoff holds the description.
	if parent.State.Approval != nil {
		const title = "the description of the larger ticket that this is a part of"
		sections = append(sections, prompt.Section{Title: title, Text: parent.DescriptionForAgent(), Rank: prompt.Useful})
	}
	// An experiment changes only the repository of its own ticket.
	if !parentRef.Leaves(p.config.Name) {
		tried, err := p.parentsTrial(ctx, parent)
		if err != nil {
			return nil, err
		}
		sections = append(sections, tried)
	}
	siblings := lists.Map(parent.State.Parts, func(written string) markers.Ref {
		return markers.ParseRef(written).Moved(parentRef.Project, p.config.Name)
	})
	for _, ref := range lists.Without(siblings, []markers.Ref{{ID: p.ticket.ID}, parentRef}) {
		sibling, err := p.relative(ctx, ref)
		if err != nil {
			return nil, err
		}
		if sibling != nil && sibling.Finished() && (ref.Project == "" || p.hasSameParent(sibling, ref.Project)) {
			const title = "the handoff of an earlier part"
			sections = append(sections, prompt.Section{
				Title: title, From: ref.String(), Text: sibling.Handoff().String(), Rank: prompt.Useful,
			})
		}
	}
	slices.Reverse(sections)
	return sections, nil
}

// isPartOf asks a parent in another project whether it knows this part, since an approver here can name any ticket as the parent.
func (p *planner) isPartOf(parent *ticket.Whole, parentsProject string) bool {
	if slices.Contains(parent.State.Parts, markers.Ref{ID: p.ticket.ID}.Moved(p.config.Name, parentsProject).String()) {
		return true
	}
	// The parent lists its parts only once it has opened the last of them.
	part := p.ticket.Part
	isSplitting := parent.State.Phase == markers.PhaseApproved && parent.State.Plan.Comment == part.Plan
	isInPlan := part.Number > 0 && part.Number <= len(parent.Plan.Parts)
	return isSplitting && isInPlan && !(markers.Ref{Project: p.config.Name}).Leaves(parent.Plan.Parts[part.Number-1].Project)
}

// hasSameParent is the like of isPartOf for a sibling in another project.
func (p *planner) hasSameParent(sibling *ticket.Whole, siblingsProject string) bool {
	return markers.ParseRef(sibling.State.Parent).Moved(siblingsProject, p.config.Name).String() == p.ticket.State.Parent
}

// relative reads another ticket. It is nil if that is gone, or is for fewer eyes than this one.
func (p *planner) relative(ctx context.Context, ref markers.Ref) (*ticket.Whole, error) {
	if ref.Leaves(p.config.Name) {
		other, err := p.relativeElsewhere(ctx, ref)
		if job.IsTemporary(ctx, err) {
			return nil, err
		}
		if err != nil {
			p.job.Project.Log.Warn("a ticket is left out of a plan", "ticket", p.ticket.ID, "other", ref.String(), "error", err)
		}
		if other == nil {
			p.noteInOutlook("The planner could not read %s (absent or restricted).", markdown.TicketRef(ref.String()))
		}
		return other, nil
	}
	other, err := read.Ticket(ctx, p.job.Project, p.job.Project.OwnTicket(ref.String()))
	if errors.Is(err, read.ErrGone) {
		return nil, nil
	}
	if err != nil || other.Confidential() && !p.ticket.Confidential() {
		return nil, err
	}
	if mayRead, err := p.job.Project.MayRead(ctx, &other.Facts); !mayRead {
		return nil, err
	}
	return other, nil
}

func (p *planner) relativeElsewhere(ctx context.Context, ref markers.Ref) (*ticket.Whole, error) {
	there, err := p.job.Project.Other(ref.Project)
	if err != nil {
		return nil, err
	}
	link, err := p.job.Project.Compare(ctx, there)
	if err != nil || !link.MayRead {
		return nil, err
	}
	reader, err := read.New(ctx, there)
	if err != nil {
		return nil, err
	}
	other, err := reader.Thread(ctx, there.OwnTicket(ref.ID))
	if err != nil || other.Confidential() {
		return nil, err
	}
	return other, nil
}
