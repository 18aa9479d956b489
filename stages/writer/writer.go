// Package writer has agents change code, for the stages forge, repair and address.
//
// A Writer (writer.go) takes a Task (task.go) and makes a Change (change.go). It sends an agent's work back until that is within
// bounds (bounds.go) and passes the gates (mend.go), and then commits it (commits.go) in the agent's words (words.go).
//
// No work is paid for twice: kept.go keeps it however a job ends, trailers.go has what a kept commit says of itself, and widen.go
// asks for the files that the work needs beyond the plan. ignored.go notes the files that an ignore rule keeps out, and notes.go
// has what is different in an experiment.
package writer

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

// Writer has agents change code for one job. Most of its fields are short ways to parts of that job.
type Writer struct {
	Job    *job.Job
	Ticket *ticket.Whole
	Config *config.Project
	Mirror *workspace.Mirror
	Tools  *toolkit.Tools
	Gates  *gates.Runner
	Base   *guidance.Base
	// Start is the commit that was checked out: the head of the pull request, or else the tip of the base.
	Start string
	// LastKept names what this job has kept last, so that it is not stored twice. A Keeper clears it to have work stored again.
	LastKept string
}

// New takes a job whose step writes code, and so has its Tools.
func New(j *job.Job) *Writer {
	return &Writer{
		Job: j, Ticket: j.Ticket, Config: &j.Project.Config, Mirror: j.Project.Mirror,
		Tools: j.Tools, Gates: j.Tools.Gates, Base: j.Tools.Checkout.Base, Start: j.Tools.Checkout.Start,
	}
}

// MayWrite refuses work that must not be done, whatever the approval says.
func (w *Writer) MayWrite() error {
	if w.Ticket.PlanIsRestricted() {
		return setback.Blocked("The plan is in a restricted comment, and more people could read what is built from it.",
			"post the plan without the restriction, and approve it.")
	}
	if defaultBranch := w.Tools.Checkout.DefaultBranch; w.Start != w.Base.Tip && w.Ticket.Pull.Branch == defaultBranch {
		const gist = "The pull request comes from the default branch, %s, which threadsmith never pushes to."
		return setback.Blocked(markdown.Sprintf(gist, markdown.Code(defaultBranch)),
			"finish it by hand, or close it and "+markers.ThenResume)
	}
	return nil
}

// HandoffSection tells an agent what has happened on the ticket before it.
func (w *Writer) HandoffSection() prompt.Section {
	return prompt.Section{Title: "what has happened so far", Text: strings.Join(w.Ticket.SoFar(), "\n\n"), Rank: prompt.Useful}
}

// Parents are those of the task's commit.
func (w *Writer) Parents(t Task) []string {
	if t.Merging {
		return []string{t.Parent, w.Base.Tip}
	}
	return []string{t.Parent}
}

// Write has an agent make a change, and sends it back until it is in bounds and green. The agent's word counts for nothing here.
func (w *Writer) Write(ctx context.Context, t Task) (Change, error) {
	made, err := w.Draft(ctx, t)
	if err == nil && made.Tree != "" && !made.Waits {
		made, err = w.Mend(ctx, t, made)
	}
	switch {
	case gates.IsTimeoutOfChange(err):
		// The next try is an agent's.
		return made, errors.Join(err, w.keep(ctx, t, made, false))
	case err == nil && len(made.Beyond) > 0 && !t.waitsFor(made.Results) && !t.isTrial():
		return made, w.Widen(ctx, t, made)
	}
	return made, err
}

// Draft has an agent make a change that is within bounds and holds no secret. It is not proved: Mend does that.
func (w *Writer) Draft(ctx context.Context, t Task) (Change, error) {
	made := Change{From: w.Gates.Work()}
	if t.Earlier != nil {
		err := w.resume(ctx, t, &made)
		return made, err
	}
	err := w.Revise(ctx, t, t.Job, t.Trouble, &made)
	return made, err
}

// resume goes on from an earlier try. No agent runs for work that was finished, unless a gate is red on it.
func (w *Writer) resume(ctx context.Context, t Task, made *Change) error {
	w.Gates.SetWork(t.Earlier.Tree)
	made.ask(t, t.Earlier.needs)
	made.Ignored = t.Earlier.Ignored
	made.Disputes = t.Earlier.disputes
	if t.Earlier.Red {
		made.sentBack = version{t.Earlier.Tree, t.Earlier.words.Message}
	}
	trouble := slices.Concat(t.Trouble, t.Earlier.sections())
	if !t.Earlier.Finished {
		return w.Revise(ctx, t, t.Job, trouble, made)
	}
	made.Words = t.Earlier.words
	if err := w.holdToBounds(ctx, t, made); err != nil || made.Tree == "" || made.Waits {
		return err
	}
	results, err := w.prove(ctx, t, *made)
	red := gates.With(gates.Failed, results.Gates)
	if err != nil || len(red) == 0 || t.waitsFor(results) {
		return err
	}
	made.sentBack = made.version()
	return w.Revise(ctx, t, t.Job, append(trouble, w.redSections(*made, red)...), made)
}

// Revise runs one agent on a change, and holds what it leaves to the bounds.
func (w *Writer) Revise(ctx context.Context, t Task, kind agent.Job, trouble []prompt.Section, made *Change) error {
	if err := w.runAgent(ctx, t, kind, trouble, made); err != nil {
		return err
	}
	return w.holdToBounds(ctx, t, made)
}

// resumeOrReject ends the report of work that an agent has handed to a person.
const resumeOrReject = "see to it and comment `[RESUME]`, or `[REJECT]` and what to change in the plan."

// runAgent runs one agent that may write. It takes in and keeps its changes, even if it did not finish.
func (w *Writer) runAgent(ctx context.Context, t Task, kind agent.Job, trouble []prompt.Section, made *Change) error {
	made.Tree = ""
	if err := w.Gates.Ready(ctx, t.Parent); err != nil {
		return err
	}
	before := w.Gates.Work()
	ignoredBefore, err := w.Tools.Checkout.Files.Ignored(ctx)
	if err != nil {
		return err
	}
	said, ended := w.ask(ctx, t, kind, trouble)
	made.Said = said
	made.Title = cmp.Or(said.Title, made.Title)
	made.learn(said.Lessons...)
	for _, dispute := range said.Disputes {
		dispute.Why = plaintext.Clip(plaintext.OneLine(dispute.Why), 1000)
		made.Disputes = append(made.Disputes, dispute)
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
		why := markdown.Line(plaintext.Clip(w.Job.Project.Secrets.Redact(err.Error()), 500))
		ended = cmp.Or(ended, error(setback.Failed("The agent's work was not published, since "+why)))
	} else if err != nil {
		return cmp.Or(ended, err)
	}
	if err := w.noteIgnored(ctx, t, ignoredBefore, made); err != nil {
		return cmp.Or(ended, err)
	}
	return cmp.Or(ended, w.keep(ctx, t, *made, ended == nil && !isBlocked))
}

func (w *Writer) takeChanges(ctx context.Context, t Task, before string, made *Change) error {
	needed := lists.Map(made.needs, func(need agent.Need) string { return need.Path })
	if t.isTrial() {
		needed = append(needed, t.Notes.Paths()...)
	}
	w.Job.HoldGatesToPlan(needed...)
	if err := w.Gates.TakeChanges(ctx); err != nil {
		return err
	}
	isSame, err := w.IsSameTree(ctx, before, w.Gates.Work())
	return cmp.Or(err, w.takeWords(ctx, t, made, !isSame))
}

// ask continues the job's session. An agent that still has the conversation is not given the plan again.
func (w *Writer) ask(ctx context.Context, t Task, kind agent.Job, trouble []prompt.Section) (agent.ForgeAnswer, error) {
	rules, err := w.houseRules(ctx, t)
	if err != nil {
		return agent.ForgeAnswer{}, err
	}
	if t.isTrial() {
		return w.askInTrial(ctx, t, rules, trouble)
	}
	attachments, err := w.Job.PlannedAttachments(ctx)
	if err != nil {
		return agent.ForgeAnswer{}, err
	}
	sections := slices.Concat(t.Brief, trouble)
	asked := w.Job.NewPrompt(kind).With(rules...).With(attachments...).With(sections...)
	news := lists.Without(sections, w.Job.Approved())
	if kind != agent.Address {
		return toolkit.Continue[agent.ForgeAnswer](ctx, w.Tools, kind, asked, news)
	}
	answer, err := toolkit.Continue[agent.AddressAnswer](ctx, w.Tools, kind, asked, news)
	return agent.ForgeAnswer{Summary: answer.Reply, CommitWords: answer.CommitWords, Blocked: answer.Blocked}, err
}

// OtherReport ends a job early with a report that is no setback: a question, or a wider plan.
type OtherReport struct{ Report markers.Report }

func (e *OtherReport) Error() string { return string(e.Report.Gist) }

// OrOtherReport turns an OtherReport into the stage's report, and passes anything else on.
func OrOtherReport(report markers.Report, err error) (markers.Report, error) {
	if other, ok := errors.AsType[*OtherReport](err); ok {
		return other.Report, nil
	}
	return report, err
}
