package stages

import (
	"cmp"
	"fmt"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// Handoff is all that someone new needs to carry a ticket on. It comes from the thread alone.
type Handoff struct {
	Task  string   `json:"task"`
	Goal  string   `json:"goal"`
	Read  []string `json:"read"`
	Known []string `json:"known"`
	Need  []string `json:"need"`
	Avoid []string `json:"avoid"`
}

// Handoff builds the ticket's card.
func (c *Case) Handoff() Handoff {
	card := c.untitledHandoff()
	card.Task += ": " + visible(c.Title)
	if description := plaintext.Clip(visible(c.Ticket.Description), 8<<10); description != "" && c.State.Approval == nil {
		card.Known = append(card.Known, "Its description: "+description)
	}
	return card
}

// untitledHandoff is for agents that write, since a title can change after an approval.
func (c *Case) untitledHandoff() Handoff {
	s, plan := &c.State, c.Plan
	if c.private(s.Plan.Comment) {
		plan = markers.Plan{}
	}
	card := Handoff{
		Task: "Ticket " + c.ID, Goal: plan.Goal, Read: []string{}, Need: []string{}, Avoid: append([]string{}, plan.Avoid...),
		Known: []string{"The ticket is " + string(s.Name()) + "."},
	}
	know := func(said markers.Said, format string) {
		if text := plaintext.Clip(visible(said.Text), 4<<10); text != "" && !c.private(said.Comment) {
			card.Known = append(card.Known, fmt.Sprintf(format, text))
		}
	}
	if card.Goal == "" && len(plan.Steps) == 0 {
		know(s.Plan.Said, "The plan: %s")
	}
	for _, file := range plan.Files {
		card.Read = append(card.Read, strings.TrimSpace(file.Change+" "+file.Path))
	}
	if s.Base != "" {
		card.Known = append(card.Known, "The base is "+s.Base+".")
	}
	for _, note := range c.notes() {
		know(note, "The approval said: %s")
	}
	if plan.Skeleton != "" {
		card.Known = append(card.Known, "The skeleton:\n"+string(markdown.Block("", plan.Skeleton)))
	}
	know(s.Pull.Forged, "Built so far: %s")
	if trouble := s.Trouble; !trouble.At.Before(s.Plan.At) && !trouble.At.Before(s.Pull.Forged.At) {
		know(trouble, "An earlier try ended: %s")
	}
	switch s.Phase {
	case markers.PhaseDone:
		return card
	case markers.PhaseIdle, markers.PhasePlanning, markers.PhaseAsking, markers.PhaseRejected:
		if rejection, _ := c.lastRejection(); !rejection.At.Before(s.Plan.At) {
			know(rejection, "The last plan was sent back: %s")
		}
		if s.Phase == markers.PhaseAsking {
			know(s.Question, "The planner asks: %s")
		}
		card.Need = append(card.Need, "A plan that a person approves.")
		return card
	}
	for _, part := range plan.Parts {
		card.Need = append(card.Need, strings.TrimSpace("Part: "+part.Title+". "+part.Body))
	}
	if reviews := s.Pull.Reviews; s.Phase == markers.PhaseForged && len(reviews) > 0 {
		card.Need = append(card.Need, openPoints(reviews[len(reviews)-1])...)
	} else if s.Phase != markers.PhaseForged {
		card.Need = append(card.Need, plan.Steps...)
	}
	for _, item := range plan.Acceptance {
		if item.Check != "" {
			item.Text += " Check: " + string(markdown.Code(item.Check))
		}
		card.Need = append(card.Need, item.Text)
	}
	return card
}

// String writes the card as Markdown, to paste into any agent.
func (h Handoff) String() string {
	card := fmt.Sprintf("## Task\n\n%s\n\n## Goal\n\n%s\n", h.Task, cmp.Or(h.Goal, "None is set."))
	for i, items := range [][]string{h.Read, h.Known, h.Need, h.Avoid} {
		var lines []string
		for _, item := range items {
			lines = append(lines, strings.ReplaceAll(item, "\n", "\n  "))
		}
		card += fmt.Sprintf("\n## %s\n\n%s\n", []string{"Read", "Known", "Need", "Avoid"}[i], cmp.Or(bulleted(lines), "Nothing."))
	}
	return card
}

func (c *Case) handoffSection() prompt.Section {
	return prompt.Section{Title: "the handoff card", Text: c.untitledHandoff().String(), Rank: prompt.Useful}
}
