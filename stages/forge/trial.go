package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/setback"
	"threadsmith/stages/toolkit"
)

// Try is the first half of an experiment. It is a forge with no plan to bound it, and it pushes no branch.
// What goes wrong around the work, such as a timeout or a spent budget, leaves the leave standing and the work kept.
func Try(ctx context.Context, j *job.Job, material []prompt.Section) (job.Trial, error) {
	w := newWriter(j)
	t, err := w.trialTask(ctx, material)
	if err != nil {
		return job.Trial{}, err
	}
	if err := w.prepareTrial(ctx, t); err != nil {
		return job.Trial{}, err
	}
	w.gates.SetWork(t.parent)
	made, err := w.write(ctx, t)
	stopped := strings.TrimSpace(made.said.Blocked) != "" && errors.As(err, new(*setback.Error))
	if err != nil && !made.refused && !stopped {
		return job.Trial{}, err
	}
	trial := job.Trial{Summary: made.words.Summary, Notes: *t.notes, Lessons: made.lessons}
	trial.Changes, err = w.mirror.Changes(ctx, t.parent, w.gates.Work())
	if err != nil {
		return trial, err
	}
	if why, failures := whyTrialFailed(t, made); why != "" {
		trial.Summary = cmp.Or(strings.TrimSpace(made.said.Blocked), trial.Summary)
		return trial, j.RuleOut(ctx, trial, why, failures)
	}
	trial.Commit, err = w.gates.ScratchCommit(ctx, w.draftCommit(t, made, made.tree))
	if err != nil {
		return trial, err
	}
	trial.Cautions, err = w.cautions(ctx, made)
	return trial, err
}

func (w *writer) trialTask(ctx context.Context, material []prompt.Section) (t task, err error) {
	t = task{
		job: agent.Experiment, parent: w.start, brief: material, keeper: w, notes: new(agent.TrialNotes),
		// A lock is taken only to publish, by then under a plan that lists each file.
		bounds:  w.job.UnprotectedBounds(),
		subject: pulltext.SubjectOf(w.ticket, markdown.Unwrap(w.ticket.Title)),
	}
	// The trial is held to the plan that waits, though not to its way there. One that was built already describes other work.
	if standing := w.ticket.Plan; !w.ticket.PlanIsRestricted() && !w.isPlanBuilt() {
		t.notes.Plan = markers.Plan{
			Goal: standing.Goal, Files: standing.Files, Acceptance: standing.Acceptance, Avoid: standing.Avoid, Parts: standing.Parts,
		}
	}
	t.earlier, err = w.findEarlier(ctx, t, nil)
	return t, err
}

func (w *writer) isPlanBuilt() bool {
	for _, event := range slices.Backward(w.ticket.History.Events) {
		if event.Report.Kind == markers.Forged || event.Comment.ID == w.ticket.State.Plan.Comment {
			return event.Report.Kind == markers.Forged
		}
	}
	return false
}

// prepareTrial makes sure that an agent can start, and that the base is fit to build on, before any model is paid.
func (w *writer) prepareTrial(ctx context.Context, t task) error {
	if t.earlier == nil {
		if err := w.tools.ForgetSession(); err != nil {
			return err
		}
	} else if t.earlier.finished {
		return nil
	}
	if err := w.job.Project.Agents.Check(ctx, agent.Experiment); err != nil {
		return err
	}
	red, err := w.redPreflight(ctx)
	if err != nil || red == nil {
		return err
	}
	return setback.Blocked(w.redOnBaseAlready(*red), "fix the base, then "+markers.ThenResume, evidence.Logs(*red)...)
}

// whyTrialFailed finishes a sentence, or is empty for work that can be planned from. It also returns what is red.
func whyTrialFailed(t task, made change) (markdown.Text, []gates.Check) {
	failures := made.results.Failures()
	switch {
	case strings.TrimSpace(made.said.Blocked) != "":
		gist, _ := markdown.Lead(made.said.Blocked)
		return "the agent stopped: " + gist, nil
	case made.waits:
		return "the agent needs " + markdown.Codes(made.beyond) + ", and left that unchanged.", nil
	case made.redGate() != "":
		return "the gate " + markdown.Code(made.redGate()) + " stayed red.", failures
	case len(failures) > 0:
		return markdown.Sprintf("%s of %s stayed red.", markdown.Number(len(failures)), markdown.Count(len(t.checks()), "check")), failures
	case made.tree == "":
		return "the agent changed nothing.", nil
	}
	return "", nil
}

// cautions shows the protected files of a trial as a wider plan would, since to approve its plan is to open them.
func (w *writer) cautions(ctx context.Context, made change) (markdown.Text, error) {
	if len(made.beyond) == 0 {
		return made.leftOutRemark(), nil
	}
	patches, err := w.mirror.Patches(ctx, made.from, made.tree)
	if err != nil {
		return "", err
	}
	moves, err := w.mirror.Moves(ctx, made.from, made.tree)
	protected := markdown.Section("Protected files", markdown.Paragraphs(w.reasons(made), diffOf(patches, moves, made.beyond)))
	return markdown.Paragraphs(made.leftOutRemark(), protected), err
}

// checks are those of the plan, or in a trial those that its agent has named last.
func (t task) checks() []gates.Check {
	if !t.isTrial() {
		return t.acceptance
	}
	return job.ChecksOf(t.notes.Acceptance)
}

// askInTrial has one kind of agent build and repair, since any answer may revise the notes.
func (w *writer) askInTrial(ctx context.Context, t task, rules, trouble []prompt.Section) (agent.ForgeAnswer, error) {
	asked := w.job.NewPrompt(agent.Experiment).With(rules...).With(t.brief...).With(trouble...)
	// The work may be published, so it is held to what the repository asks of a forge.
	asked.Additions = map[string]string{asked.Template: cmp.Or(asked.Additions[asked.Template], asked.Additions[string(agent.Forge)])}
	asked.Options.Bug = w.ticket.IsBug()
	asked.Options.Skeleton = w.ticket.State.WantsSkeleton
	asked.Options.Related = len(w.config.Related) > 0
	asked.Options.MaxSize = w.config.Limits.PlanSize
	answer, err := toolkit.Continue[agent.ExperimentAnswer](ctx, w.tools, agent.Experiment, asked, trouble)
	reviseNotes(t.notes, answer.TrialNotes)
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

// trialRemark tells what has become of the work that the approved plan was written from. It is empty for any other plan.
func (w *writer) trialRemark(found *earlier) markdown.Text {
	switch {
	case w.planRecord().Trial == "":
	case found == nil:
		return "The work of the experiment was no longer kept, so an agent built the plan afresh."
	case found.tried && w.tools.Memo.Usage.Runs == 0:
		return "This is the work of the experiment, and no further agent ran."
	}
	return ""
}
