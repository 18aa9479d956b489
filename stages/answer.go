package stages

import (
	"context"

	"threadsmith/internal/agent"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// answer replies to every open [ASK] at once.
func answer(ctx context.Context, j *job) (markers.Report, error) {
	report := markers.Report{Marker: markers.Marker{Kind: markers.Answer}, Next: nextStep(j.State)}
	discussion, _ := j.discussion()
	p := j.newPrompt("answer").With(discussion...)
	readable := 0
	for _, asked := range j.State.Asks {
		if !j.private(asked.Comment) {
			readable++
			p.Research = p.Research || asked.Text == ""
			p = p.With(prompt.Section{Title: "the question", From: asked.Author, Text: visible(asked.Text), Rank: prompt.Essential})
		}
	}
	if readable == 0 {
		report.Gist, report.Next = "That question is in a restricted comment, and more people could read the answer.", "ask again without the restriction."
		return report, nil
	}
	reply, err := ask[agent.TextAnswer](ctx, j, agent.Reply, p)
	gist, rest := markdown.Lead(reply.Text)
	report.Gist, report.Passages = gist, []markers.Passage{{Text: rest}}
	return report, err
}
