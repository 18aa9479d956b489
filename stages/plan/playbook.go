package plan

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/playbook"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/guidance"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
)

// maxOffered bounds the playbooks that a planner may suggest from.
const maxOffered = 40

func (p *planner) chosenPlaybook() (guidance.Playbook, bool) {
	return p.base.FindPlaybook(p.ticket.State.Playbook)
}

// lacksPlaybook reports whether a playbook was asked for that the base does not have.
func (p *planner) lacksPlaybook() bool {
	_, exists := p.chosenPlaybook()
	return !exists && p.ticket.State.Playbook != ""
}

// unknownPlaybook leaves the ticket waiting for a person, by its record.
func (p *planner) unknownPlaybook() markers.Report {
	name := markdown.Code(plaintext.Clip(p.ticket.State.Playbook, 200))
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Note},
		Gist:   markdown.Sprintf("There is no playbook %s. %s", name, p.base.DescribePlaybooks()),
		Next:   "comment `[PLAYBOOK: name]` with another, `[START]` to plan without one, or add it and " + markers.ThenResume,
		Record: markers.Record{NoPlaybook: true},
	}
}

// playbookSection holds the playbook to follow, or else those that the planner may suggest.
func (p *planner) playbookSection(ctx context.Context) (prompt.Section, error) {
	chosen, exists := p.chosenPlaybook()
	if !exists {
		return p.offeredPlaybooks(ctx)
	}
	text, err := p.base.Read(ctx, chosen.File)
	if err != nil {
		return prompt.Section{}, err
	}
	if strings.TrimSpace(text) == "" {
		gist := markdown.Sprintf("The playbook %s is empty.", markdown.Code(chosen.File))
		return prompt.Section{}, setback.Blocked(gist, "comment `[PLAYBOOK: name]` with another, or write it and "+markers.ThenResume)
	}
	p.playbook = playbook.ParseUsing(text, p.base.HasUse)
	p.enforced = !p.playbookWasOverruled()
	return prompt.Section{Title: "the playbook to follow", From: chosen.File, Text: text, Rank: prompt.Essential}, nil
}

func (p *planner) offeredPlaybooks(ctx context.Context) (prompt.Section, error) {
	var offers []string
	for _, found := range lists.First(p.base.Playbooks(), maxOffered) {
		text, err := p.base.Read(ctx, found.File)
		if err != nil {
			return prompt.Section{}, err
		}
		offers = append(offers, found.Name+": "+plaintext.Clip(playbook.Parse(text).When, 300))
	}
	return prompt.Section{
		Title: "playbooks to suggest from, and when each applies", Text: plaintext.Bullets(offers), Rank: prompt.Useful,
	}, nil
}

// playbookWasOverruled reports whether a person has sent a plan back since they chose the playbook,
// perhaps to be rid of a part of it.
func (p *planner) playbookWasOverruled() bool {
	for _, event := range slices.Backward(p.ticket.History.Events) {
		if event.Decides(markers.Playbook, markers.Reject) {
			return !event.Decides(markers.Playbook)
		}
	}
	return false
}

// playbookRemark says how a plan stands to the playbook that was chosen, or names one that fits.
func (p *planner) playbookRemark(plan markers.Plan, suggested string) markdown.Text {
	if chosen, exists := p.chosenPlaybook(); exists {
		if _, missing := p.playbook.Complete(plan); len(missing) > 0 && !p.enforced {
			left := markdown.Line(plaintext.Clip(strings.Join(missing, "; "), 500))
			return markdown.Sprintf("Follows the playbook %s, except for: %s", markdown.Code(chosen.Name), left)
		}
		return markdown.Sprintf("Follows the playbook %s.", markdown.Code(chosen.Name))
	}
	if fitting, exists := p.base.FindPlaybook(suggested); exists {
		choice := markers.Marker{Kind: markers.Playbook, Argument: fitting.Name}
		return markdown.Sprintf("A playbook may fit. To plan from it, comment %s.", markdown.Code(choice.String()))
	}
	return ""
}
