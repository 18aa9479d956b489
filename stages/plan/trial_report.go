package plan

import (
	"context"
	"slices"

	"threadsmith/internal/lease"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/ticket"
)

// This file says what people and later planners are told of a trial.

// trialEvidence holds only what the bridge has measured.
func (p *planner) trialEvidence(draft proven) markdown.Text {
	start := markdown.Code(markers.ShortCommit(p.job.Tools.Checkout.Start))
	opening := markdown.Sprintf("An experiment built this on commit %s, and threadsmith ran the checks. %s", start,
		evidence.Tally(draft.results))
	var unshown, idle markdown.Text
	if !slices.ContainsFunc(draft.results.Acceptance, func(check gates.Check) bool { return check.Before == gates.Failed }) {
		unshown = "⚠️ No check was seen to go from red to green."
	}
	if len(draft.idle) > 0 {
		commands := lists.Map(draft.idle, func(check gates.Check) string { return plaintext.OneLine(check.Command) })
		idle = "Left out of the plan, since it passes without the work: " + markdown.Codes(commands) + "."
	}
	return markdown.Section("Evidence", markdown.Paragraphs(opening, evidence.List(draft.results, false), unshown, idle, p.trial.Cautions))
}

// trialPassages falls back on the summary, so that the plan of a trial always says what came of it.
func (p *planner) trialPassages() []markers.Passage {
	learned := job.ShortList(p.trial.Notes.Learned)
	if len(learned) == 0 {
		learned = job.ShortList([]string{p.trial.Summary})
	}
	return []markers.Passage{markers.LearnedPassage(learned), markers.LessonsPassage(p.trial.Lessons)}
}

func (p *planner) afterTrial(plan markers.Plan) markdown.Text {
	approvers := decide.WhoApproves(p.config.Trust)
	if len(plan.Parts) > 0 {
		return approvers + " can comment `approve` to open the parts, or `[REJECT]` to drop the work."
	}
	return approvers + " can comment `approve` to publish this work with no further agent run, or `[REJECT]` to drop it."
}

// noteTrials tells whoever reads an ordinary plan what it has to do with an earlier experiment.
func (p *planner) noteTrials() {
	state := &p.ticket.State
	switch {
	case state.IsTrying():
	case state.Trial.Work != "":
		p.noteInOutlook("This plan was not tried. It is built afresh, without the work of the experiment.")
	case p.ticket.History.Event(state.Setback.Comment).EndsFailedTrial() && !state.Setback.At.Before(state.Plan.At):
		p.noteInOutlook("This plan was not tried. The planner was told what the experiment ruled out.")
	}
}

// hasExperimented reports whether anyone has asked for a trial. They want to see what follows, so no plan then approves itself.
func (p *planner) hasExperimented() bool {
	return slices.ContainsFunc(p.ticket.History.Events, func(event markers.Event) bool { return event.Decides(markers.Experiment) })
}

// parentsTrial gives a part the work that its parent's plan was written from, if the host still has that very commit.
func (p *planner) parentsTrial(ctx context.Context, parent *ticket.Whole) (prompt.Section, error) {
	work := parent.State.Trial.Work
	if work == "" {
		return prompt.Section{}, nil
	}
	mirror, ref := p.job.Project.Mirror, lease.WorkRef(parent.ID)
	tips, err := mirror.Fetch(ctx, ref)
	if err != nil || tips[ref] != work {
		return prompt.Section{}, err
	}
	const title = "an experiment that built the whole of the larger ticket and passed its gates: plan this part's share of it"
	return diffSection(ctx, mirror, title, work+"^", work)
}
