package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gosimple/slug"

	"threadsmith/internal/lessons"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/stats"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

const (
	playbookFolder = ownFolder + "/playbooks"
	// maxOffered bounds the playbooks that a planner may suggest from.
	maxOffered = 40
)

// ErrNoPlaybook is wrapped by the error for a name that no playbook has.
var ErrNoPlaybook = errors.New("there is no playbook")

func (s *site) playbookNames() []string {
	names := slices.Sorted(maps.Keys(s.markdownIn(playbookFolder)))
	return slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, "README") })
}

// playbookNamed takes a name as people type it, and returns the playbook's own name and its file.
func (s *site) playbookNamed(typed string) (name, file string) {
	names := s.playbookNames()
	loosely := func(name string) string {
		return slug.Make(strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(name), ".md"), "_", "-"))
	}
	at := slices.Index(names, typed)
	if at < 0 && loosely(typed) != "" {
		at = slices.IndexFunc(names, func(name string) bool { return loosely(name) == loosely(typed) })
	}
	if at < 0 {
		return "", ""
	}
	return names[at], s.markdownIn(playbookFolder)[names[at]]
}

func (s *site) playbooksKnown() markdown.Text {
	if names := s.playbookNames(); len(names) > 0 {
		return md("%s has %s.", markdown.Code(s.base), codes(names))
	}
	return md("%s has none in %s.", markdown.Code(s.base), markdown.Code(playbookFolder))
}

// unknownPlaybook leaves the ticket waiting for a person, by its record.
func (j *job) unknownPlaybook() markers.Report {
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Note},
		Gist:   md("There is no playbook %s. %s", markdown.Code(plaintext.Clip(j.State.Playbook, 200)), j.site.playbooksKnown()),
		Next:   "comment `[PLAYBOOK: name]` with another, `[START]` to plan without one, or add it and " + thenResume,
		Record: markers.Record{NoPlaybook: true},
	}
}

// playbooks returns the playbook to follow, or else those that the planner may suggest.
func (p *planner) playbooks(ctx context.Context) (prompt.Section, error) {
	if _, file := p.site.playbookNamed(p.State.Playbook); file != "" {
		text, err := p.site.read(ctx, p.Mirror, file)
		if err == nil && strings.TrimSpace(text) == "" {
			err = blocked(md("The playbook %s is empty.", markdown.Code(file)), "comment `[PLAYBOOK: name]` with another, or write it and "+thenResume)
		}
		p.playbook, p.bound = lessons.ParsePlaybook(text), !p.overruled()
		return prompt.Section{Title: "the playbook to follow", From: file, Text: text, Rank: prompt.Essential}, err
	}
	var offers []string
	names := p.site.playbookNames()
	for _, name := range names[:min(len(names), maxOffered)] {
		_, file := p.site.playbookNamed(name)
		text, err := p.site.read(ctx, p.Mirror, file)
		if err != nil {
			return prompt.Section{}, err
		}
		offers = append(offers, name+": "+plaintext.Clip(lessons.ParsePlaybook(text).When, 300))
	}
	return prompt.Section{Title: "playbooks to suggest from, and when each applies", Text: bulleted(offers), Rank: prompt.Useful}, nil
}

// overruled reports whether a person has sent a plan back since they chose the playbook, perhaps to be rid of a part of it.
func (c *Case) overruled() bool {
	for _, e := range slices.Backward(stats.Events(c.Thread, c.State)) {
		if e.Decides(markers.Playbook, markers.Reject) {
			return !e.Decides(markers.Playbook)
		}
	}
	return false
}

// playbookRemark says how a plan stands to the playbook that was chosen, or names one that fits.
func (p *planner) playbookRemark(plan markers.Plan, suggested string) markdown.Text {
	if name, _ := p.site.playbookNamed(p.State.Playbook); name != "" {
		if _, missing := p.playbook.Complete(plan); len(missing) > 0 && !p.bound {
			return md("Follows the playbook %s, except for: %s", markdown.Code(name), markdown.Line(plaintext.Clip(strings.Join(missing, "; "), 500)))
		}
		return md("Follows the playbook %s.", markdown.Code(name))
	}
	if name, _ := p.site.playbookNamed(suggested); name != "" {
		return md("A playbook may fit. To plan from it, comment %s.", markdown.Code(markers.Marker{Kind: markers.Playbook, Argument: name}.String()))
	}
	return ""
}

// PlaybookSkill exports a playbook of the default branch.
func (p *Project) PlaybookSkill(ctx context.Context, typed string) (lessons.Skill, error) {
	s, _, err := p.defaultSite(ctx)
	if err != nil {
		return lessons.Skill{}, err
	}
	name, file := s.playbookNamed(typed)
	if name == "" {
		return lessons.Skill{}, fmt.Errorf("%w %q; %s", ErrNoPlaybook, typed, s.playbooksKnown())
	}
	text, err := s.read(ctx, p.Mirror, file)
	return lessons.PlaybookSkill(name, text), err
}

// DraftPlaybook writes down how a finished split ticket was done, from the plans that people approved.
func (p *Project) DraftPlaybook(ctx context.Context, id string) (draft lessons.Playbook, err error) {
	reader, err := p.NewReader(ctx)
	if err != nil {
		return draft, err
	}
	c, err := reader.thread(ctx, id)
	switch {
	case err != nil:
		return draft, err
	case !c.HasParts || len(c.State.Parts) != len(c.Plan.Parts):
		return draft, fmt.Errorf("ticket %s was not split into parts, so it makes no playbook", id)
	case c.State.Phase != markers.PhaseDone:
		return draft, fmt.Errorf("ticket %s is %s; a playbook is drafted once all its parts are done", id, c.State.Name())
	case c.discreet() || c.private(c.State.Plan.Comment):
		return draft, fmt.Errorf("the plan of ticket %s is not for everyone's eyes, and a playbook is", id)
	}
	goal := cmp.Or(c.Plan.Goal, "The work of ticket "+id)
	draft = lessons.Playbook{Title: strings.TrimSuffix(goal, "."), When: "a ticket asks for work like this: " + goal, Acceptance: c.Plan.Acceptance}
	for _, i := range partOrder(c.Plan.Parts) {
		part := lessons.Part{Title: c.Plan.Parts[i].Title, Body: c.Plan.Parts[i].Body}
		child, err := reader.thread(ctx, c.State.Parts[i])
		if err != nil && !errors.Is(err, ErrGone) {
			return draft, err
		}
		if err == nil && !child.discreet() && !child.private(child.State.Plan.Comment) {
			part.Acceptance = child.Plan.Acceptance
		}
		draft.Parts = append(draft.Parts, part)
	}
	return draft, nil
}
