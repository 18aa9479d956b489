package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/gates"
	"threadsmith/stages/guidance"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
	"threadsmith/stages/toolkit"
)

// writer has agents change code for one job. Most of its fields are short ways to parts of that job.
type writer struct {
	job    *job.Job
	ticket *ticket.Whole
	config *config.Project
	mirror *workspace.Mirror
	tools  *toolkit.Tools
	gates  *gates.Runner
	base   *guidance.Base
	// start is the commit that was checked out: the head of the pull request, or else the tip of the base.
	start string
	// lastKept names what this job has kept last.
	lastKept string
}

func newWriter(j *job.Job) *writer {
	return &writer{
		job: j, ticket: j.Ticket, config: &j.Project.Config, mirror: j.Project.Mirror,
		tools: j.Tools, gates: j.Tools.Gates, base: j.Tools.Checkout.Base, start: j.Tools.Checkout.Start,
	}
}

// mayWrite refuses work that must not be done, whatever the approval says.
func (w *writer) mayWrite() error {
	if w.ticket.PlanIsRestricted() {
		return setback.Blocked("The plan is in a restricted comment, and more people could read what is built from it.",
			"post the plan without the restriction, and approve it.")
	}
	if defaultBranch := w.tools.Checkout.DefaultBranch; w.start != w.base.Tip && w.ticket.Pull.Branch == defaultBranch {
		const gist = "The pull request comes from the default branch, %s, which threadsmith never pushes to."
		return setback.Blocked(markdown.Sprintf(gist, markdown.Code(defaultBranch)),
			"finish it by hand, or close it and "+markers.ThenResume)
	}
	return nil
}

func (w *writer) handoffSection() prompt.Section {
	return prompt.Section{Title: "what has happened so far", Text: strings.Join(w.ticket.SoFar(), "\n\n"), Rank: prompt.Useful}
}

// parents are those of the task's commit.
func (w *writer) parents(t task) []string {
	if t.merging {
		return []string{t.parent, w.base.Tip}
	}
	return []string{t.parent}
}

// write has an agent make a change, and sends it back until it is in bounds and green. The agent's word counts for nothing here.
func (w *writer) write(ctx context.Context, t task) (change, error) {
	made, err := w.draft(ctx, t)
	if err == nil && made.tree != "" && !made.waits {
		made, err = w.mend(ctx, t, made)
	}
	switch {
	case gates.IsTimeoutOfChange(err):
		// The next try is an agent's.
		return made, errors.Join(err, w.keep(ctx, t, made, false))
	case err == nil && len(made.beyond) > 0 && !t.waitsFor(made.results) && !t.isTrial():
		return made, w.widen(ctx, t, made)
	}
	return made, err
}

// draft has an agent make a change that is within bounds and holds no secret. It is not proved: mend does that.
func (w *writer) draft(ctx context.Context, t task) (change, error) {
	made := change{from: w.gates.Work()}
	if t.earlier != nil {
		err := w.resume(ctx, t, &made)
		return made, err
	}
	err := w.revise(ctx, t, t.job, t.trouble, &made)
	return made, err
}

// resume goes on from an earlier try. No agent runs for work that was finished, unless a gate is red on it.
func (w *writer) resume(ctx context.Context, t task, made *change) error {
	w.gates.SetWork(t.earlier.tree)
	made.ask(t, t.earlier.needs)
	made.ignored = t.earlier.ignored
	made.disputes = t.earlier.disputes
	if t.earlier.red {
		made.sentBack = version{t.earlier.tree, t.earlier.words.Message}
	}
	trouble := slices.Concat(t.trouble, t.earlier.sections())
	if !t.earlier.finished {
		return w.revise(ctx, t, t.job, trouble, made)
	}
	made.words = t.earlier.words
	if err := w.holdToBounds(ctx, t, made); err != nil || made.tree == "" || made.waits {
		return err
	}
	results, err := w.prove(ctx, t, *made)
	red := gates.With(gates.Failed, results.Gates)
	if err != nil || len(red) == 0 || t.waitsFor(results) {
		return err
	}
	made.sentBack = made.version()
	return w.revise(ctx, t, t.job, append(trouble, w.redSections(*made, red)...), made)
}

// revise runs one agent on a change, and holds what it leaves to the bounds.
func (w *writer) revise(ctx context.Context, t task, kind agent.Job, trouble []prompt.Section, made *change) error {
	if err := w.runAgent(ctx, t, kind, trouble, made); err != nil {
		return err
	}
	return w.holdToBounds(ctx, t, made)
}

// resumeOrReject ends the report of work that an agent has handed to a person.
const resumeOrReject = "see to it and comment `[RESUME]`, or `[REJECT]` and what to change in the plan."

// runAgent runs one agent that may write. It takes in and keeps its changes, even if it did not finish.
func (w *writer) runAgent(ctx context.Context, t task, kind agent.Job, trouble []prompt.Section, made *change) error {
	made.tree = ""
	if err := w.gates.Ready(ctx, t.parent); err != nil {
		return err
	}
	before := w.gates.Work()
	ignoredBefore, err := w.tools.Checkout.Files.Ignored(ctx)
	if err != nil {
		return err
	}
	said, ended := w.ask(ctx, t, kind, trouble)
	made.said = said
	made.title = cmp.Or(said.Title, made.title)
	made.learn(said.Lessons...)
	for _, dispute := range said.Disputes {
		dispute.Why = plaintext.Clip(plaintext.OneLine(dispute.Why), 1000)
		made.disputes = append(made.disputes, dispute)
	}
	made.ask(t, said.Needs)
	isBlocked := strings.TrimSpace(said.Blocked) != ""
	// An agent that stops for want of a file is answered by a wider plan.
	if ended == nil && isBlocked && !slices.ContainsFunc(said.Needs, t.lacks) {
		gist, rest := markdown.Lead(said.Blocked)
		ended = setback.Blocked("The agent stopped: "+gist, resumeOrReject, markers.Passage{Text: rest})
	}
	ctx = context.WithoutCancel(ctx)
	err = w.takeChanges(ctx, t, before, made)
	if errors.Is(err, workspace.ErrContent) {
		why := markdown.Line(plaintext.Clip(w.job.Project.Secrets.Redact(err.Error()), 500))
		ended = cmp.Or(ended, error(setback.Failed("The agent's work was not published, since "+why)))
	} else if err != nil {
		return cmp.Or(ended, err)
	}
	if err := w.noteIgnored(ctx, t, ignoredBefore, made); err != nil {
		return cmp.Or(ended, err)
	}
	return cmp.Or(ended, w.keep(ctx, t, *made, ended == nil && !isBlocked))
}

func (w *writer) takeChanges(ctx context.Context, t task, before string, made *change) error {
	needed := lists.Map(made.needs, func(need agent.Need) string { return need.Path })
	if t.isTrial() {
		needed = append(needed, t.notes.Paths()...)
	}
	w.job.HoldGatesToPlan(needed...)
	if err := w.gates.TakeChanges(ctx); err != nil {
		return err
	}
	isSame, err := w.isSameTree(ctx, before, w.gates.Work())
	return cmp.Or(err, w.takeWords(ctx, t, made, !isSame))
}

// ask continues the job's session. An agent that still has the conversation is not given the plan again.
func (w *writer) ask(ctx context.Context, t task, kind agent.Job, trouble []prompt.Section) (agent.ForgeAnswer, error) {
	rules, err := w.houseRules(ctx, t)
	if err != nil {
		return agent.ForgeAnswer{}, err
	}
	if t.isTrial() {
		return w.askInTrial(ctx, t, rules, trouble)
	}
	attachments, err := w.job.PlannedAttachments(ctx)
	if err != nil {
		return agent.ForgeAnswer{}, err
	}
	sections := slices.Concat(t.brief, trouble)
	asked := w.job.NewPrompt(kind).With(rules...).With(attachments...).With(sections...)
	news := lists.Without(sections, w.job.Approved())
	if kind != agent.Address {
		return toolkit.Continue[agent.ForgeAnswer](ctx, w.tools, kind, asked, news)
	}
	answer, err := toolkit.Continue[agent.AddressAnswer](ctx, w.tools, kind, asked, news)
	return agent.ForgeAnswer{Summary: answer.Reply, CommitWords: answer.CommitWords, Blocked: answer.Blocked}, err
}
