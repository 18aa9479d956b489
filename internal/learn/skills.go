package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"threadsmith/internal/lessons"
	"threadsmith/internal/playbook"
	"threadsmith/markers"
	"threadsmith/stages/guidance"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
)

// LessonsSkill exports the lessons that are in force on the default branch.
func LessonsSkill(ctx context.Context, p *project.Project) (lessons.Skill, error) {
	base, _, err := defaultBase(ctx, p)
	if err != nil {
		return lessons.Skill{}, err
	}
	inForce, err := base.Lessons(ctx)
	if err != nil {
		return lessons.Skill{}, err
	}
	if len(inForce) == 0 {
		return lessons.Skill{}, fmt.Errorf("there is nothing to export: %s on %s holds no lesson", guidance.LessonsFile, base.Branch)
	}
	return lessons.SkillOf(p.Config.Name, inForce), nil
}

// PlaybookSkill exports a playbook of the default branch. If none has that name, it takes the name for a ticket to draft one from.
func PlaybookSkill(ctx context.Context, p *project.Project, typed string) (lessons.Skill, error) {
	base, _, err := defaultBase(ctx, p)
	if err != nil {
		return lessons.Skill{}, err
	}
	if found, exists := base.FindPlaybook(typed); exists {
		text, err := base.Read(ctx, found.File)
		return playbook.AsSkill(found.Name, text), err
	}
	id, isTicket := p.Tracker.TicketID(typed)
	if !isTicket {
		return lessons.Skill{}, fmt.Errorf("there is no playbook %q; %s", typed, base.DescribePlaybooks())
	}
	draft, err := DraftPlaybook(ctx, p, id)
	return playbook.AsSkill("from ticket "+id, draft.String()), err
}

// DraftPlaybook writes down how a finished split ticket was done, from the plans that people approved.
func DraftPlaybook(ctx context.Context, p *project.Project, id string) (draft playbook.Playbook, err error) {
	reader, err := read.New(ctx, p)
	if err != nil {
		return draft, err
	}
	t, err := reader.Thread(ctx, id)
	switch {
	case err != nil:
		return draft, err
	case !t.HasParts || len(t.State.Parts) != len(t.Plan.Parts):
		return draft, fmt.Errorf("ticket %s was not split into parts, so it makes no playbook", id)
	case t.State.Phase != markers.PhaseDone:
		return draft, fmt.Errorf("ticket %s is %s; a playbook is drafted once all its parts are done", id, t.State.Name())
	case t.Confidential() || t.PlanIsRestricted():
		return draft, fmt.Errorf("the plan of ticket %s is not for everyone's eyes, and a playbook is", id)
	}
	goal := cmp.Or(t.Plan.Goal, "The work of ticket "+id)
	draft = playbook.Playbook{
		Title: strings.TrimSuffix(goal, "."), When: "a ticket asks for work like this: " + goal, Acceptance: t.Plan.Acceptance,
	}
	for _, i := range t.Plan.PartOrder() {
		part := playbook.Part{Title: t.Plan.Parts[i].Title, Body: t.Plan.Parts[i].Body}
		if markers.ParseRef(t.State.Parts[i]).Leaves(p.Config.Name) {
			// Its checks are for another repository, whose readers may be fewer.
			draft.Parts = append(draft.Parts, part)
			continue
		}
		part.Acceptance, err = acceptanceOf(ctx, p, reader, t.State.Parts[i])
		if err != nil {
			return draft, err
		}
		draft.Parts = append(draft.Parts, part)
	}
	return draft, nil
}

// acceptanceOf is empty for a ticket that is gone, or whose plan is for fewer eyes than the repository.
func acceptanceOf(ctx context.Context, p *project.Project, reader *read.Reader, id string) ([]markers.Acceptance, error) {
	t, err := reader.Thread(ctx, id)
	if errors.Is(err, read.ErrGone) {
		return nil, nil
	}
	if err != nil || t.Confidential() || t.PlanIsRestricted() {
		return nil, err
	}
	if mayRead, err := p.MayRead(ctx, &t.Facts); !mayRead {
		return nil, err
	}
	return t.Plan.Acceptance, nil
}
