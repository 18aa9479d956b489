package writer

import (
	"cmp"
	"context"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/toolkit"
)

// This file has what is different in a trial: its agent writes notes for a plan as it goes, and names its own checks.

// Checks are those of the plan, or in a trial those that its agent has named last.
func (t Task) Checks() []gates.Check {
	if !t.isTrial() {
		return t.Acceptance
	}
	return job.ChecksOf(t.Notes.Acceptance)
}

// askInTrial has one kind of agent build and repair, since any answer may revise the notes.
func (w *Writer) askInTrial(ctx context.Context, t Task, rules, trouble []prompt.Section) (agent.ForgeAnswer, error) {
	asked := w.Job.NewPrompt(agent.Experiment).With(rules...).With(t.Brief...).With(trouble...)
	// The work may be published, so it is held to what the repository asks of a forge.
	asked.Additions = map[string]string{asked.Template: cmp.Or(asked.Additions[asked.Template], asked.Additions[string(agent.Forge)])}
	asked.Options.Bug = w.Ticket.IsBug()
	asked.Options.Skeleton = w.Ticket.State.WantsSkeleton
	asked.Options.Related = len(w.Config.Related) > 0
	asked.Options.MaxSize = w.Config.Limits.PlanSize
	answer, err := toolkit.Continue[agent.ExperimentAnswer](ctx, w.Tools, agent.Experiment, asked, trouble)
	reviseNotes(t.Notes, answer.TrialNotes)
	return answer.ForgeAnswer, err
}

// reviseNotes takes each part that an answer gives, and keeps the others. What was ruled out stays so.
func reviseNotes(notes *agent.TrialNotes, said agent.TrialNotes) {
	notes.Goal = cmp.Or(plaintext.OneLine(said.Goal), notes.Goal)
	notes.Skeleton = cmp.Or(said.Skeleton, notes.Skeleton)
	notes.Steps = newest(said.Steps, notes.Steps)
	notes.Files = newest(said.Files, notes.Files)
	notes.Acceptance = newest(said.Acceptance, notes.Acceptance)
	notes.Avoid = newest(said.Avoid, notes.Avoid)
	notes.Parts = newest(said.Parts, notes.Parts)
	notes.Learned = newest(said.Learned, notes.Learned)
	notes.RuledOut = append(notes.RuledOut, lists.Without(said.RuledOut, notes.RuledOut)...)
}

func newest[T any](now, before []T) []T {
	if len(now) > 0 {
		return now
	}
	return before
}
