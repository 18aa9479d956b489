package plan

import (
	"context"

	"threadsmith/internal/agent"
	"threadsmith/markers"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/toolkit"
)

// Answer replies to every open [ASK] at once. With none, it reads talk that no other job will.
func Answer(ctx context.Context, j *job.Job) (markers.Report, error) {
	t := j.Ticket
	discussion, _ := j.Discussion()
	around, err := j.Related(ctx)
	if err != nil {
		return markers.Report{}, err
	}
	asked := j.NewPrompt(agent.AnswerJob).With(around.Sections...).With(discussion...)
	if len(t.State.Asks) == 0 {
		asked.Options.Remarks = true
		reply, err := toolkit.Ask[agent.OptionalText](ctx, j.Tools, agent.AnswerJob, asked.With(j.Remarks("a new remark")...))
		return replyToRemarks(j, reply.Text), err
	}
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
		report := replyReport("That question is in a restricted comment, and more people could read the answer.", &t.State)
		report.Next = "ask again without the restriction."
		return report, nil
	}
	reply, err := toolkit.Ask[agent.TextAnswer](ctx, j.Tools, agent.AnswerJob, asked)
	return replyReport(reply.Text, &t.State), err
}
