package plan

import (
	"context"
	"reflect"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/toolkit"
)

// When no plan was asked for, and an approver has merely said something, the planner chooses what that calls for:
// a new plan, a question, a reply or nothing. Whatever it chooses, it approves nothing.

func (p *planner) readsRemarks() bool { return p.ticket.State.Phase != markers.PhasePlanning }

// ask runs the planner. Only its first answer to remarks may be anything but a plan or a question.
func (p *planner) ask(ctx context.Context, asked prompt.Prompt) (agent.PlanAnswer, error) {
	if !asked.Options.Remarks {
		return toolkit.Ask[agent.PlanAnswer](ctx, p.job.Tools, agent.Plan, asked)
	}
	answer, err := toolkit.Ask[agent.RemarksAnswer](ctx, p.job.Tools, agent.Plan, asked)
	p.reply = strings.TrimSpace(answer.Reply)
	return answer.PlanAnswer, err
}

// changesNothing reports whether an answer to remarks leaves the plan that stands, also by repeating it.
func (p *planner) changesNothing(draft agent.PlanAnswer) bool {
	if !p.readsRemarks() || draft.Question != "" {
		return false
	}
	return draft.IsEmpty() || p.ticket.State.Phase == markers.PhasePlanned && reflect.DeepEqual(asPosted(draft.Plan), p.ticket.Plan)
}

// replyReport answers what was said. The text may be empty.
func replyReport(text string, state *markers.State) markers.Report {
	if strings.TrimSpace(text) == "" {
		return job.NoReply()
	}
	gist, rest := markdown.Lead(text)
	return markers.Report{
		Marker: markers.Marker{Kind: markers.Answer}, Gist: gist, Passages: []markers.Passage{{Text: rest}}, Next: state.Advice(),
	}
}

// replyToRemarks is a reply that settles the talk which the job was given.
func replyToRemarks(j *job.Job, text string) markers.Report {
	report := replyReport(text, &j.Ticket.State)
	report.Record.Heard = j.Heard()
	return report
}
