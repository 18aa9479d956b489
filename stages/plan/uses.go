package plan

import (
	"context"

	"threadsmith/internal/lists"
	"threadsmith/internal/playbook"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// maxUses bounds the skills and roles of one ticket.
const maxUses = 20

// usesSections holds the skills and roles that the ticket's playbook names, or else those that its parent's names for this part.
func (p *planner) usesSections(ctx context.Context) (sections []prompt.Section, err error) {
	if len(p.playbook.Missing) > 0 {
		p.noteInOutlook("The playbook names %s, which %s does not have.", describeUses(p.playbook.Missing), markdown.Code(p.base.Branch))
	}
	if p.ticket.State.Playbook == "" {
		p.inherited, err = p.usesOfPart(ctx)
		if err != nil {
			return nil, err
		}
	}
	return p.base.Uses(ctx, lists.First(append(p.playbook.Uses(), p.inherited...), maxUses))
}

// usesOfPart is for a part in its parent's project, since a playbook speaks of its own repository.
func (p *planner) usesOfPart(ctx context.Context) ([]playbook.Use, error) {
	part := p.ticket.Part
	parentRef := markers.ParseRef(part.Parent)
	if part.Parent == "" || parentRef.Leaves(p.config.Name) || len(p.base.Playbooks()) == 0 {
		return nil, nil
	}
	parent, err := p.relative(ctx, parentRef)
	if parent == nil || parent.State.Plan.Comment != part.Plan {
		return nil, err
	}
	chosen, exists := p.base.FindPlaybook(parent.State.Playbook)
	if !exists {
		return nil, nil
	}
	text, err := p.base.Read(ctx, chosen.File)
	return playbook.ParseUsing(text, p.base.HasUse).UsesOfPart(parent.Plan.Parts, part.Number-1), err
}

// usesFor lists those that the builder of a plan is given. A plan that is split has no builder, and its parts find their own.
func (p *planner) usesFor(plan markers.Plan) []playbook.Use {
	if len(plan.Parts) > 0 {
		return nil
	}
	uses := p.playbook.UsesOfSteps(plan.Steps)
	if p.trial != nil {
		uses = p.playbook.Uses() // Its agent had them all, whatever it calls its steps.
	}
	return lists.First(append(uses, p.inherited...), maxUses)
}

func (p *planner) usesRemark(plan markers.Plan) markdown.Text {
	uses := p.usesFor(plan)
	if len(uses) == 0 {
		return ""
	}
	return markdown.Sprintf("Its builder is given %s.", describeUses(uses))
}

func describeUses(uses []playbook.Use) markdown.Text {
	return markdown.Join(lists.Map(lists.First(uses, maxUses), func(use playbook.Use) markdown.Text {
		return markdown.Sprintf("the %s %s", markdown.Line(use.Kind), markdown.Code(use.Name))
	}), ", ")
}
