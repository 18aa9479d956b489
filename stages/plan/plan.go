// Package plan has the stages that work from a ticket's conversation and publish no code.
//
// Plan (plan.go) drafts a plan and has it criticised. faults.go checks a draft against the repository, playbook.go and
// family.go add to what the planner reads, and report.go, changes.go and estimate.go lay the plan out for a person.
// decisions.go gives it what earlier tickets have settled, and uses.go the skills and roles that a playbook names.
// auto.go says when a plan may approve itself, and remarks.go what becomes of talk on a plan that waits.
// Experiment (trial.go and trial_report.go) has the work tried first, and plans from what came of it.
// Answer (answer.go) replies to an [ASK]. repositories.go shows the planner related projects.
package plan

import (
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/playbook"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/guidance"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/related"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
	"threadsmith/stages/toolkit"
)

// maxRedrafts is how often a plan's faults go back to the planner.
const maxRedrafts = 2

// planner drafts one plan.
type planner struct {
	job    *job.Job
	ticket *ticket.Whole
	config *config.Project
	base   *guidance.Base

	// material is what the prompt holds of this ticket and its surroundings.
	material []prompt.Section
	prompt   prompt.Prompt
	related  related.Found
	// openToParts names the related projects that a part may be for, and unseen those whose files the planner may not see.
	openToParts, unseen []string
	// files are those of the commit that the plan starts from.
	files []string
	// playbook is the one to follow, if any. While enforced is set, whatever a draft leaves out of it is put back.
	playbook playbook.Playbook
	enforced bool
	// inherited are the skills and roles that a parent's playbook names for this part.
	inherited []playbook.Use
	recall    recall
	// notes go into the plan's outlook.
	notes []markdown.Text
	// reply is what the planner had to say to remarks, besides any plan.
	reply string
	// auto is set once the plan has been found fit to approve itself.
	auto bool
	// trial is the work that the plan is written from, if any, and evidence what the bridge has seen of it.
	trial    *job.Trial
	evidence markdown.Text
}

func newPlanner(j *job.Job) *planner {
	return &planner{job: j, ticket: j.Ticket, config: &j.Project.Config, base: j.Tools.Checkout.Base}
}

// Plan drafts the ticket's next plan, or asks what the planner needs to know.
func Plan(ctx context.Context, j *job.Job) (markers.Report, error) {
	p := newPlanner(j)
	if p.lacksPlaybook() {
		return p.unknownPlaybook(), nil
	}
	if err := p.gather(ctx); err != nil {
		return markers.Report{}, err
	}
	first := p.prompt
	if p.readsRemarks() {
		first = first.With(j.Remarks("a new remark")...)
		first.Options.Remarks = true
		first.Options.Tried = p.ticket.State.Trial.Work != ""
	}
	draft, err := p.draft(ctx, first)
	if err == nil && p.changesNothing(draft) {
		return replyToRemarks(j, p.reply), nil
	}
	if err == nil && draft.Question != "" {
		draft, err = p.reconsider(ctx, draft)
	}
	if err == nil && draft.Question == "" && !p.isSmall(draft.Plan) {
		draft, err = p.critique(ctx, draft)
	}
	if err != nil {
		return markers.Report{}, err
	}
	if draft.Question != "" {
		return markers.NewQuestion(draft.Question), nil
	}
	if j.Tools.SetupFailed {
		p.noteInOutlook("`setup` failed for the planner, so it may not have been able to try its checks.")
	}
	p.auto, err = p.approvesItself(ctx, draft.Plan)
	if err != nil {
		return markers.Report{}, err
	}
	return p.report(draft), nil
}

func (p *planner) noteInOutlook(format string, words ...markdown.Text) {
	p.notes = append(p.notes, markdown.Sprintf(format, words...))
}

// gather writes the prompt, and notes what the planner will not get to read.
func (p *planner) gather(ctx context.Context) (err error) {
	p.files, err = p.job.Project.Mirror.Files(ctx, p.job.Tools.Checkout.Start)
	if err != nil {
		return err
	}
	family, err := p.family(ctx)
	if err != nil {
		return err
	}
	playbooks, err := p.playbookSection(ctx)
	if err != nil {
		return err
	}
	uses, err := p.usesSections(ctx)
	if err != nil {
		return err
	}
	decisions, err := p.recallDecisions(ctx)
	if err != nil {
		return err
	}
	p.related, err = p.job.Related(ctx)
	if err != nil {
		return err
	}
	p.noteRelated()
	p.noteTrials()
	repositories, err := p.relatedRepositories(ctx)
	if err != nil {
		return err
	}
	discussion, withheld := p.job.Discussion()
	if withheld > 0 {
		p.noteInOutlook("The planner did not read %s.", markdown.Count(withheld, "restricted comment"))
	}
	if parts := p.ticket.State.Parts; len(parts) > 0 {
		p.noteInOutlook("Approving this cancels those of the earlier parts %s that are not done.", markdown.TicketRefs(parts, ", "))
	}
	p.material = slices.Concat(decisions, uses, p.related.Sections, family, []prompt.Section{playbooks, repositories}, discussion)
	p.prompt = p.job.NewPrompt(agent.Plan).With(p.material...)
	p.prompt.Options.MayRun = true
	p.prompt.Options.Related = len(p.config.Related) > 0
	p.prompt.Options.Bug = p.ticket.IsBug()
	p.prompt.Options.Skeleton = p.ticket.State.WantsSkeleton
	p.prompt.Options.MaxSize = p.config.Limits.PlanSize
	for _, glob := range p.config.Scope.Locks {
		p.prompt.Options.Locks = append(p.prompt.Options.Locks, string(markdown.Code(glob)))
	}
	if _, omitted, _ := p.prompt.Render(p.config.Limits.Context); len(omitted) > 0 {
		p.noteInOutlook("For length, the planner did not read %s.", markdown.Line(strings.Join(omitted, "; ")))
	}
	return nil
}

func (p *planner) noteRelated() {
	for _, address := range p.related.Claims {
		p.noteInOutlook("An open pull request already says that it closes this ticket: %s", markdown.Text(address))
	}
	if unread := lists.First(p.related.Unread, 30); len(unread) > 0 {
		p.noteInOutlook("The planner could not read %s.", markdown.Join(unread, ", "))
	}
}

// draft asks until the plan fits the repository, or is a question.
func (p *planner) draft(ctx context.Context, asked prompt.Prompt) (agent.PlanAnswer, error) {
	for redrafts := 0; ; redrafts++ {
		draft, err := p.ask(ctx, asked)
		draft.Question = strings.TrimSpace(draft.Question)
		if err != nil || draft.Question != "" || draft.IsEmpty() {
			return draft, err
		}
		inferChanges(draft.Plan, p.files)
		p.nameProjects(draft.Plan)
		if p.enforced {
			draft.Plan, _ = p.playbook.Complete(draft.Plan)
		}
		faults := p.faults(draft)
		if len(faults) == 0 || p.changesNothing(draft) {
			return draft, nil
		}
		if redrafts == maxRedrafts {
			gist := "The planner's plan could not be used, even after two corrections. " + markdown.Line(plaintext.Clip(faults[0], 200))
			return draft, setback.Failed(gist, markers.Passage{Text: plaintext.Bullets(faults)})
		}
		// The count makes each prompt differ, so that a repeated fault does not find the last answer in the memo.
		asked = p.revisionPrompt(draft.Plan, append(faults, plaintext.Plural(maxRedrafts-redrafts, "attempt")+" left."))
	}
}

// withDraft adds a draft to the planner's prompt, and the conventions for its files.
func (p *planner) withDraft(draft markers.Plan) prompt.Prompt {
	asked := p.prompt.With(p.recall.forFiles(draft), prompt.Section{Title: "the draft", Text: planText(draft), Rank: prompt.Useful})
	asked.Conventions = p.job.Tools.Conventions(draft.Paths(), true)
	return asked
}

func (p *planner) revisionPrompt(draft markers.Plan, problems []string) prompt.Prompt {
	text := plaintext.Clip(plaintext.Bullets(problems), 16<<10)
	return p.withDraft(draft).With(prompt.Section{Title: "problems with your draft", Text: text, Rank: prompt.Essential})
}

// critique has a second agent attack the draft, and the planner revise it once.
// A sound draft is worth more than no plan, so it survives their failure.
func (p *planner) critique(ctx context.Context, draft agent.PlanAnswer) (agent.PlanAnswer, error) {
	asked := p.withDraft(draft.Plan)
	asked.Template = string(agent.Critique)
	revised := draft
	found, err := toolkit.Ask[agent.CritiqueAnswer](ctx, p.job.Tools, agent.Critique, asked)
	if err == nil && len(found.Problems) > 0 {
		revised, err = p.draft(ctx, p.revisionPrompt(draft.Plan, found.Problems))
	}
	if back, ok := errors.AsType[*setback.Error](err); ok {
		p.noteInOutlook("Not checked by a second agent: %s", back.Report.Gist)
		return draft, nil
	}
	if len(found.Problems) > 0 {
		p.noteInOutlook("Revised after a second agent raised %s.", markdown.Count(len(found.Problems), "problem"))
	} else {
		p.noteInOutlook("A second agent looked for gaps and found none.")
	}
	return revised, err
}
