package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/guidance"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
)

// recall is the decisions of earlier tickets, and which of them the planner has been given. A prompt numbers each by its place in all.
type recall struct {
	all   []lessons.Decision
	given []int
	// room is how many bytes one prompt may spend on them.
	room int
}

// recallDecisions reads those of the base, and returns the ones that bear on the ticket.
func (p *planner) recallDecisions(ctx context.Context) ([]prompt.Section, error) {
	all, err := p.base.Decisions(ctx)
	if err != nil {
		return nil, err
	}
	p.recall = recall{all: all, room: p.config.Limits.Context / 8}
	words := p.ticket.Title + " " + p.ticket.DescriptionForAgent()
	p.recall.given = lessons.Bearing(all, lessons.Subject{Words: words, Paths: p.job.Paths()}, p.recall.room)
	sections := []prompt.Section{p.recall.section("decisions from earlier tickets, oldest first", p.recall.given)}
	if others := len(all) - len(p.recall.given); others > 0 {
		text := fmt.Sprintf("%s seemed to be about other things. Before you ask a question, search them: `git show %.12s:%s`",
			plaintext.Plural(others, "more decision"), p.base.Tip, guidance.DecisionsFile)
		sections = append(sections, prompt.Section{Title: "where the other decisions are", Text: text, Rank: prompt.Useful})
	}
	return sections, nil
}

func (r recall) section(title string, places []int) prompt.Section {
	entries := lists.Map(places, func(i int) string { return fmt.Sprintf("%d. %s", i+1, r.all[i].Advice()) })
	return prompt.Section{Title: title, Text: strings.Join(entries, "\n"), Rank: prompt.Useful}
}

// missed lists the decisions on a subject that the planner has not been given.
func (r recall) missed(subject lessons.Subject) []int {
	subject.Narrow = true
	return lists.Without(lessons.Bearing(r.all, subject, r.room), r.given)
}

// forFiles holds the decisions on a draft's files that the ticket's words did not lead to.
func (r recall) forFiles(draft markers.Plan) prompt.Section {
	return r.section("more decisions from earlier tickets, for the draft's files", r.missed(lessons.Subject{Paths: draft.Paths()}))
}

// reconsider keeps a question from a person if a decision that the planner was not given may answer it.
// The planner is shown those once, and may then plan, or ask all the same.
func (p *planner) reconsider(ctx context.Context, draft agent.PlanAnswer) (agent.PlanAnswer, error) {
	missed := lists.Keep(p.recall.missed(lessons.Subject{Words: draft.Question}), func(i int) bool {
		return p.recall.all[i].MayAnswer(draft.Question)
	})
	if len(missed) == 0 {
		return draft, nil
	}
	p.recall.given = append(p.recall.given, missed...)
	p.prompt = p.prompt.With(p.recall.section("more decisions from earlier tickets", missed))
	const title = "the question that you were about to ask: ask it again only if no decision settles it"
	question := prompt.Section{Title: title, Text: plaintext.Clip(draft.Question, 8<<10), Rank: prompt.Essential}
	second, err := p.draft(ctx, p.prompt.With(question))
	if _, isSetback := errors.AsType[*setback.Error](err); isSetback {
		return draft, nil // The question is paid for, and worth more than a failure.
	}
	return second, err
}

// remark names the decisions that the planner says it followed, or else those that there are for the plan's files.
func (r recall) remark(numbers []int, plan markers.Plan) markdown.Text {
	var followed, bearing []markdown.Text
	onFiles := lessons.Bearing(r.all, lessons.Subject{Paths: plan.Paths(), Narrow: true}, r.room)
	for i, decision := range slices.Backward(r.all) {
		switch {
		case slices.Contains(numbers, i+1):
			followed = append(followed, describeDecision(decision))
		case slices.Contains(onFiles, i) || slices.Contains(r.given, i) && len(decision.Paths) == 0:
			bearing = append(bearing, describeDecision(decision))
		}
	}
	if len(followed) > 0 {
		return shortList("Decisions followed:", followed)
	}
	return shortList("Decisions that may bear on this:", bearing)
}

func describeDecision(decision lessons.Decision) markdown.Text {
	line := markdown.Line(plaintext.Clip(decision.Text, 200))
	var origin []markdown.Text
	if decision.By != "" {
		origin = append(origin, markdown.Line(plaintext.Clip(decision.By, 100)))
	}
	if decision.Ticket != "" {
		origin = append(origin, markdown.TicketRef(plaintext.Clip(decision.Ticket, 100)))
	}
	if len(origin) == 0 {
		return line
	}
	return markdown.Sprintf("%s (%s)", line, markdown.Join(origin, ", "))
}
