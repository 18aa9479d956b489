package plan

import (
	"context"

	"threadsmith/internal/agent"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
)

// Answer replies to every open [ASK] at once.
func Answer(ctx context.Context, j *job.Job) (markers.Report, error) {
	t := j.Ticket
	report := markers.Report{Marker: markers.Marker{Kind: markers.Answer}, Next: t.State.Advice()}
	discussion, _ := j.Discussion()
	asked := j.NewPrompt(agent.Reply).With(discussion...)
	readable := 0
	for _, ask := range t.State.Asks {
		if t.IsRestricted(ask.Comment) {
			continue
		}
		readable++
		question := t.History.Text(ask.Comment)
		// With no text, the ticket itself is the question.
		asked.Options.Research = asked.Options.Research || question == ""
		asked = asked.With(prompt.Section{
			Title: "the question", From: ask.Author, Text: markers.ForAgent(question), Rank: prompt.Essential,
		})
	}
	if readable == 0 {
		report.Gist = "That question is in a restricted comment, and more people could read the answer."
		report.Next = "ask again without the restriction."
		return report, nil
	}
	reply, err := job.Ask[agent.TextAnswer](ctx, j.Tools, agent.Reply, asked)
	gist, rest := markdown.Lead(reply.Text)
	report.Gist = gist
	report.Passages = []markers.Passage{{Text: rest}}
	return report, err
}
