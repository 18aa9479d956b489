package plan

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
)

// Experiment returns the stage that has the work tried, and then plans from what came of it.
func Experiment(try job.Try) job.Stage {
	return func(ctx context.Context, j *job.Job) (markers.Report, error) {
		p := newPlanner(j)
		if p.lacksPlaybook() {
			return p.unknownPlaybook(), nil
		}
		if err := p.gather(ctx); err != nil {
			return markers.Report{}, err
		}
		// The agent that tries reads what the planner would, and is given lessons of its own.
		trial, err := try(ctx, j, p.material)
		if err != nil {
			return markers.Report{}, err
		}
		p.trial = &trial
		// The plan tells what was built, so nothing that it lacks of a playbook is put back.
		p.enforced = false
		return p.writeUp(ctx)
	}
}

// proven is a plan for a trial's work, with what its checks came to.
type proven struct {
	plan    markers.Plan
	results gates.Results
	proof   gates.Memory
	// idle are the items that were left out, since their checks pass without the work.
	idle []gates.Check
	// faults say why the plan cannot be posted, in words for the planner.
	faults []string
}

// writeUp makes a plan of the trial's own notes. A planner runs only if they will not do, and it changes nothing of the work.
func (p *planner) writeUp(ctx context.Context) (markers.Report, error) {
	proposal := p.trial.Notes.Plan
	// unshown is a plan whose only flaw is that no check shows the change. It is posted, and says so, if no better one comes.
	var unshown *proven
	for redrafts := 0; ; redrafts++ {
		draft, err := p.prove(ctx, p.ofTrial(proposal))
		if err != nil {
			return markers.Report{}, err
		}
		if len(draft.faults) == 0 && (draft.plan.HasChecks() || redrafts > 0) {
			return p.offer(ctx, draft)
		}
		if len(draft.faults) == 0 {
			unshown = &draft
			draft.faults = []string{`No "check" fails on the old code and passes now. Give one that does, if there can be one.`}
		}
		if redrafts == maxRedrafts && unshown != nil {
			return p.offer(ctx, *unshown)
		}
		if redrafts == maxRedrafts {
			return markers.Report{}, p.noPlan(ctx, draft)
		}
		problems := append(draft.faults, plaintext.Plural(maxRedrafts-redrafts, "attempt")+" left.")
		proposal, err = p.askForWriteUp(ctx, p.ofTrial(proposal), problems)
		if err != nil {
			return markers.Report{}, err
		}
	}
}

// ofTrial holds a proposal to the facts: its files are those that changed, and it has parts only if it must.
func (p *planner) ofTrial(plan markers.Plan) markers.Plan {
	// Parts are planned afresh, so a list that would crowd them out of the comment is not needed.
	const mostFiles = 100
	gist, _, _ := strings.Cut(strings.TrimSpace(p.trial.Summary), "\n")
	plan.Goal = cmp.Or(strings.TrimSpace(plan.Goal), plaintext.Clip(gist, 300), markdown.Unwrap(p.ticket.Title))
	tests := plan.Tests()
	plan.Files = lists.Map(p.trial.Changes, func(change workspace.Change) markers.File {
		return markers.File{Path: change.Path, Change: string(change.Kind), Test: scope.Any(tests, change.Path)}
	})
	plan.Avoid = slices.Concat(plan.Avoid, lists.Without(job.ShortList(p.trial.Notes.RuledOut), plan.Avoid))
	p.nameProjects(plan)
	most := p.config.Limits.PlanSize
	if len(plan.Steps) > most {
		plan.Steps = append(slices.Clone(plan.Steps[:most-1]), strings.Join(plan.Steps[most-1:], " "))
	}
	reachesFurther := slices.ContainsFunc(plan.Parts, func(part markers.Part) bool {
		return markers.Ref{Project: part.Project}.Leaves(p.config.Name)
	})
	if len(plan.Files) <= most && !reachesFurther {
		plan.Parts = nil
	} else if len(plan.Parts) > 0 && len(plan.Files) > mostFiles {
		plan.Files = nil
	}
	return plan
}

// prove runs a plan's checks as they will be read back, on the work and on the old code.
func (p *planner) prove(ctx context.Context, plan markers.Plan) (draft proven, err error) {
	posted := asPosted(plan)
	if !slices.Equal(posted.Paths(), lists.Map(plan.Paths(), path.Clean)) {
		return draft, p.job.RuleOut(ctx, *p.trial, "it changed a file whose name a plan cannot list.", nil)
	}
	plan.Acceptance = posted.Acceptance
	draft = proven{plan: plan, faults: p.faults(agent.PlanAnswer{Plan: plan})}
	if len(draft.faults) > 0 {
		return draft, nil
	}
	// These are what a forge of the plan will go by.
	runner := p.job.Tools.Gates
	runner.HoldTo(plan.Paths(), plan.Tests())
	draft.results, draft.proof, err = runner.ProveWhole(ctx, p.trial.Commit, job.ChecksOf(plan.Acceptance))
	if err != nil {
		return draft, err
	}
	for _, failure := range draft.results.Failures() {
		const fault = "This fails on the work. Correct it if it is wrong, and keep it if the work is:\n"
		draft.faults = append(draft.faults, fault+failure.Output())
	}
	draft.plan.Acceptance = nil
	for i, check := range draft.results.Acceptance {
		if check.Before == gates.Passed {
			draft.idle = append(draft.idle, check)
		} else {
			draft.plan.Acceptance = append(draft.plan.Acceptance, plan.Acceptance[i])
		}
	}
	if len(draft.faults) == 0 && len(draft.idle) > 0 {
		draft.results, draft.proof, err = runner.ProveWhole(ctx, p.trial.Commit, job.ChecksOf(draft.plan.Acceptance))
	}
	return draft, err
}

// askForWriteUp lends the planner a throwaway copy of the work. A question would leave that work with no plan, so it counts for nothing.
func (p *planner) askForWriteUp(ctx context.Context, draft markers.Plan, problems []string) (markers.Plan, error) {
	if err := p.job.Project.Agents.Check(ctx, agent.Plan); err != nil {
		return draft, err
	}
	diff, err := diffSection(ctx, p.job.Project.Mirror, "the work of the experiment", p.job.Tools.Checkout.Start, p.trial.Commit)
	if err != nil {
		return draft, err
	}
	said := strings.Join(slices.Concat([]string{p.trial.Summary}, p.trial.Notes.Learned), "\n")
	asked := p.revisionPrompt(draft, problems).With(diff, prompt.Section{Title: "what its agent said", Text: said, Rank: prompt.Useful})
	asked.Options.Trial = true
	p.job.Tools.Lent = p.trial.Commit
	answer, err := p.ask(ctx, asked)
	if err != nil || answer.IsEmpty() {
		return draft, err
	}
	return answer.Plan, nil
}

func diffSection(ctx context.Context, mirror *workspace.Mirror, title, from, to string) (prompt.Section, error) {
	patches, err := mirror.Patches(ctx, from, to)
	texts := lists.Map(patches, func(patch workspace.Patch) string {
		return cmp.Or(patch.Text, fmt.Sprintf("(the change to %s is too large to show)\n", patch.Path))
	})
	return prompt.Section{Title: title, Text: plaintext.Clip(strings.Join(texts, ""), 256<<10)}, err
}

// noPlan blames the work only for a check that fails on it. Otherwise the work is kept, and the next try costs only a planner.
func (p *planner) noPlan(ctx context.Context, draft proven) error {
	if failures := draft.results.Failures(); len(failures) > 0 {
		return p.job.RuleOut(ctx, *p.trial, "its work fails the planner's checks.", failures)
	}
	const gist = "The experiment passed the gates, but the planner's plan for it was still unfit after a second try."
	return setback.Failed(gist, markers.Passage{Text: plaintext.Bullets(draft.faults)})
}

// offer keeps the proof with the work, and lays the plan out.
func (p *planner) offer(ctx context.Context, draft proven) (markers.Report, error) {
	work, err := p.job.KeepProof(ctx, draft.proof)
	if err != nil {
		return markers.Report{}, err
	}
	p.evidence = p.trialEvidence(draft)
	report := p.report(agent.PlanAnswer{Plan: draft.plan})
	report.Record.Trial = p.ticket.State.Trial.Leave.Comment
	report.Record.Kept = work
	report.Passages = p.trialPassages()
	report.Next = p.afterTrial(draft.plan)
	if !p.fits(report) {
		return markers.Report{}, setback.Blocked("The experiment passed, but its plan and evidence do not fit in one comment.",
			"comment `[EXPERIMENT]` and a smaller piece of the work, or `[REJECT]` and what to plan.")
	}
	// If an approver has said something meanwhile, the trial goes on from its kept work, with those words.
	return report, p.job.ConfirmAllHeard(ctx)
}
