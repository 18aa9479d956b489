package plan

import (
	"context"
	"errors"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/stages/prompt"
	"threadsmith/stages/read"
	"threadsmith/stages/ticket"
)

// family gives a part the handoffs of its finished siblings, and then its parent's, which is thus the last to be cut.
func (p *planner) family(ctx context.Context) ([]prompt.Section, error) {
	parentRef := p.ticket.State.Parent
	if parentRef == "" {
		return nil, nil
	}
	parent, err := p.relative(ctx, parentRef)
	if parent == nil {
		return nil, err
	}
	const aboutParent = "the larger ticket that this is a part of: keep to its goal, notes and warnings"
	sections := []prompt.Section{{Title: aboutParent, Text: parent.Handoff().String(), Rank: prompt.Useful}}
	// Until a plan is approved, the handoff holds the description.
	if parent.State.Approval != nil {
		const title = "the description of the larger ticket that this is a part of"
		sections = append(sections, prompt.Section{Title: title, Text: parent.DescriptionForAgent(), Rank: prompt.Useful})
	}
	tried, err := p.parentsTrial(ctx, parent)
	if err != nil {
		return nil, err
	}
	sections = append(sections, tried)
	for _, ref := range lists.Without(parent.State.Parts, []string{p.ticket.ID, parentRef}) {
		sibling, err := p.relative(ctx, ref)
		if err != nil {
			return nil, err
		}
		if sibling != nil && sibling.Finished() {
			const title = "the handoff of an earlier part"
			sections = append(sections, prompt.Section{
				Title: title, From: sibling.ID, Text: sibling.Handoff().String(), Rank: prompt.Useful,
			})
		}
	}
	slices.Reverse(sections)
	return sections, nil
}

// relative reads another ticket. It is nil if that is gone, or is for fewer eyes than this one.
func (p *planner) relative(ctx context.Context, ref string) (*ticket.Whole, error) {
	id, _ := p.job.Project.Tracker.TicketID(ref)
	other, err := read.Ticket(ctx, p.job.Project, id)
	if errors.Is(err, read.ErrGone) {
		return nil, nil
	}
	if err != nil || other.Confidential() && !p.ticket.Confidential() {
		return nil, err
	}
	return other, nil
}
