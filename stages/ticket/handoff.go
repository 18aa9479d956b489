package ticket

import (
	"cmp"
	"fmt"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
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

func (t *Whole) visiblePlan() markers.Plan {
	if t.PlanIsRestricted() {
		return markers.Plan{}
	}
	return t.Plan
}

// Handoff builds the ticket's card.
func (t *Whole) Handoff() Handoff {
	plan := t.visiblePlan()
	// The lists are never nil, so that JSON shows them as empty.
	card := Handoff{
		Task: "Ticket " + t.ID + ": " + markdown.Unwrap(t.Title), Goal: plan.Goal, Read: []string{}, Known: t.known(plan),
		Need: append([]string{}, t.needed(plan)...), Avoid: append([]string{}, plan.Avoid...),
	}
	for _, file := range plan.Files {
		card.Read = append(card.Read, strings.TrimSpace(file.Change+" "+file.Path))
	}
	description := plaintext.Clip(markers.ForAgent(t.Source.Description), 8<<10)
	if description != "" && t.State.Approval == nil {
		card.Known = append(card.Known, "Its description: "+description)
	}
	return card
}

// SoFar is the part of the card that tells what has been built and tried. An agent that has the plan needs no more of it.
func (t *Whole) SoFar() []string {
	state := &t.State
	told := t.quote("Built so far: ", state.Pull.Forged.Comment)
	if setback := state.Setback; !setback.At.Before(state.Plan.At) && !setback.At.Before(state.Pull.Forged.At) {
		told = append(told, t.quote("An earlier try ended: ", setback.Comment)...)
	}
	return told
}

// quote gives a comment as one item, or as none if it is empty or no agent may read it.
func (t *Whole) quote(opening, comment string) []string {
	text := plaintext.Clip(markers.ForAgent(t.History.Text(comment)), 4<<10)
	if text == "" || t.IsRestricted(comment) {
		return nil
	}
	return []string{opening + text}
}

func (t *Whole) needsPlan() bool {
	switch t.State.Phase {
	case markers.PhaseIdle, markers.PhasePlanning, markers.PhaseAsking, markers.PhaseRejected:
		return true
	}
	return false
}

func (t *Whole) known(plan markers.Plan) []string {
	state := &t.State
	known := []string{"The ticket is " + string(state.Name()) + "."}
	quote := func(opening, comment string) { known = append(known, t.quote(opening, comment)...) }
	if plan.Goal == "" && len(plan.Steps) == 0 {
		quote("The plan: ", state.Plan.Comment)
	}
	if state.Base != "" {
		known = append(known, "The base is "+state.Base+".")
	}
	for _, note := range t.ApprovalNotes() {
		quote("The approval said: ", note.Comment.ID)
	}
	if plan.Skeleton != "" {
		known = append(known, "The skeleton:\n"+string(markdown.Block("", plan.Skeleton)))
	}
	if !t.PlanIsRestricted() {
		for _, learned := range t.PlanEvent().Learned() {
			known = append(known, "An experiment showed: "+learned)
		}
	}
	known = append(known, t.SoFar()...)
	if rejection, found := t.LastRejection(); found && t.needsPlan() && !rejection.Comment.Created.Before(state.Plan.At) {
		quote("The last plan was sent back: ", rejection.Comment.ID)
	}
	if state.Phase == markers.PhaseAsking {
		quote("The planner asks: ", state.Question.Comment)
	}
	return known
}

func (t *Whole) needed(plan markers.Plan) []string {
	switch {
	case t.State.Phase == markers.PhaseDone:
		return nil
	case t.needsPlan():
		return []string{"A plan that a person approves."}
	}
	var needed []string
	for _, part := range plan.Parts {
		needed = append(needed, strings.TrimSpace("Part: "+part.Title+". "+part.Body))
	}
	switch reviews := t.State.Pull.Reviews; {
	case t.State.Phase != markers.PhaseForged:
		needed = append(needed, plan.Steps...)
	case len(reviews) > 0:
		needed = append(needed, reviews[len(reviews)-1].Open...)
	}
	for _, item := range plan.Acceptance {
		if item.Check != "" {
			item.Text += " Check: " + string(markdown.Code(item.Check))
		}
		needed = append(needed, item.Text)
	}
	return needed
}

// String writes the card as Markdown, to paste into any agent.
func (h Handoff) String() string {
	section := func(title string, items []string) string {
		indented := lists.Map(items, func(item string) string { return strings.ReplaceAll(item, "\n", "\n  ") })
		return fmt.Sprintf("\n## %s\n\n%s\n", title, cmp.Or(plaintext.Bullets(indented), "Nothing."))
	}
	opening := fmt.Sprintf("## Task\n\n%s\n\n## Goal\n\n%s\n", h.Task, cmp.Or(h.Goal, "None is set."))
	return opening + section("Read", h.Read) + section("Known", h.Known) + section("Need", h.Need) + section("Avoid", h.Avoid)
}
