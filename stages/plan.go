package stages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lessons"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// maxRedrafts is how often a plan's faults go back to the planner.
const maxRedrafts = 2

// planner drafts one plan.
type planner struct {
	*job
	prompt prompt.Prompt
	// files are those of the commit that the plan starts from.
	files []string
	// playbook is the one to follow, if any. While bound, what a draft leaves out of it is put back.
	playbook lessons.Playbook
	bound    bool
	// remarks go into the plan's outlook.
	remarks []markdown.Text
	// auto is set once the plan has been found fit to approve itself.
	auto bool
}

func plan(ctx context.Context, j *job) (report markers.Report, err error) {
	if name, _ := j.site.playbookNamed(j.State.Playbook); name == "" && j.State.Playbook != "" {
		return j.unknownPlaybook(), nil
	}
	p := &planner{job: j}
	if err := p.gather(ctx); err != nil {
		return report, err
	}
	draft, err := p.draft(ctx, p.prompt)
	if err == nil && draft.Question == "" && !p.small(draft.Plan) {
		draft, err = p.critique(ctx, draft)
	}
	switch {
	case err != nil:
		return report, err
	case draft.Question != "":
		return question(draft.Question), nil
	}
	p.auto, err = p.approvesItself(ctx, draft.Plan)
	if err != nil {
		return report, err
	}
	return p.report(draft), nil
}

func question(text string) markers.Report {
	gist, rest := markdown.Lead(text)
	return markers.Report{Marker: markers.Marker{Kind: markers.Question}, Gist: gist, Passages: []markers.Passage{{Text: rest}}, Next: "answer in a comment, and a plan follows."}
}

func (p *planner) gather(ctx context.Context) (err error) {
	p.files, err = p.Mirror.Files(ctx, p.site.start)
	if err != nil {
		return err
	}
	family, err := p.family(ctx)
	if err != nil {
		return err
	}
	playbook, err := p.playbooks(ctx)
	if err != nil {
		return err
	}
	discussion, withheld := p.discussion()
	if withheld > 0 {
		p.remarks = append(p.remarks, md("The planner did not read %s.", counted(withheld, "restricted comment")))
	}
	if len(p.State.Parts) > 0 {
		p.remarks = append(p.remarks, md("The earlier parts %s go on by themselves: `[CANCEL]` those that this plan replaces.", ticketRefs(p.State.Parts, ", ")))
	}
	limits := p.Config.Limits
	p.prompt = p.newPrompt("plan").With(family...).With(playbook).With(discussion...)
	p.prompt.Options = prompt.Options{Bug: p.isBug(), Skeleton: p.State.WantsSkeleton, MaxSize: limits.PlanSize}
	for _, glob := range p.Config.Scope.Locks {
		p.prompt.Locks = append(p.prompt.Locks, string(markdown.Code(glob)))
	}
	if _, omitted, _ := p.prompt.Render(limits.Context); len(omitted) > 0 {
		p.remarks = append(p.remarks, md("For length, the planner did not read %s.", markdown.Line(strings.Join(omitted, "; "))))
	}
	return nil
}

// draft asks until the plan is grounded, or is a question.
func (p *planner) draft(ctx context.Context, asked prompt.Prompt) (agent.PlanAnswer, error) {
	for redrafts := 0; ; redrafts++ {
		draft, err := ask[agent.PlanAnswer](ctx, p.job, agent.Plan, asked)
		draft.Question = strings.TrimSpace(draft.Question)
		if err != nil || draft.Question != "" {
			return draft, err
		}
		p.inferChanges(draft.Plan)
		if p.bound {
			draft.Plan, _ = p.playbook.Complete(draft.Plan)
		}
		faults := p.faults(draft)
		if len(faults) == 0 {
			return draft, nil
		}
		if redrafts == maxRedrafts {
			return draft, failed("The planner's plan still did not fit the repository after two corrections.", markers.Passage{Text: bulleted(faults)})
		}
		// A repeated fault must not find the last answer in the memo.
		asked = revising(p.prompt, draft.Plan, append(faults, plural(maxRedrafts-redrafts, "attempt")+" left."))
	}
}

func (p *planner) faults(draft agent.PlanAnswer) []string {
	plan := draft.Plan
	faults := slices.Concat(ungrounded(plan, p.files), unsound(plan, p.Config.Limits.PlanSize))
	if p.State.WantsSkeleton && strings.TrimSpace(plan.Skeleton) == "" {
		faults = append(faults, `"skeleton" was asked for, and is empty.`)
	}
	// The record, and the note of an approval, are not known yet.
	trial := p.report(draft)
	trial.Record.Key = strings.Repeat("x", 600)
	if _, err := trial.Render(p.Tracker.Traits()); err != nil {
		faults = append(faults, "The plan does not fit in one comment: shorten it, or split it into parts.")
	}
	return faults
}

func draftSection(plan markers.Plan) prompt.Section {
	shown := plan.Report(1)
	return prompt.Section{Title: "the draft", Text: string(markdown.Paragraphs(shown.Gist, shown.Body)), Rank: prompt.Useful}
}

func revising(asked prompt.Prompt, draft markers.Plan, problems []string) prompt.Prompt {
	return asked.With(draftSection(draft), prompt.Section{Title: "problems with your draft", Text: plaintext.Clip(bulleted(problems), 16<<10), Rank: prompt.Essential})
}

// critique has a second agent attack the draft, and the planner revise it once.
// A grounded draft is worth more than no plan, so it survives their failure.
func (p *planner) critique(ctx context.Context, draft agent.PlanAnswer) (agent.PlanAnswer, error) {
	asked := p.prompt.With(draftSection(draft.Plan))
	asked.Template = "critique"
	found, err := ask[agent.CritiqueAnswer](ctx, p.job, agent.Critique, asked)
	remark, revised := markdown.Text("A second agent looked for gaps and found none."), draft
	if err == nil && len(found.Problems) > 0 {
		remark = md("Revised after a second agent raised %s.", counted(len(found.Problems), "problem"))
		revised, err = p.draft(ctx, revising(p.prompt, draft.Plan, found.Problems))
	}
	if back, ok := errors.AsType[*setback](err); ok {
		remark, revised, err = md("Not checked by a second agent: %s", back.Gist), draft, nil
	}
	p.remarks = append(p.remarks, remark)
	return revised, err
}
