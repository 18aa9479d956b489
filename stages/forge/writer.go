package forge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/guidance"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
	"threadsmith/stages/ticket"
)

// writer has agents change code for one job. All its fields but the first are short ways to parts of that job.
type writer struct {
	job    *job.Job
	ticket *ticket.Whole
	config *config.Project
	mirror *workspace.Mirror
	tools  *job.Tools
	gates  *gates.Runner
	base   *guidance.Base
	// start is the commit that was checked out: the head of the pull request, or else the tip of the base.
	start string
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
		const gist = "The pull request comes from the default branch, %s, which the bridge never pushes to."
		return setback.Blocked(markdown.Sprintf(gist, markdown.Code(defaultBranch)),
			"finish it by hand, or close it and "+markers.ThenResume)
	}
	return nil
}

func (w *writer) handoffSection() prompt.Section {
	return prompt.Section{Title: "the handoff card", Text: w.ticket.ApprovedHandoff().String(), Rank: prompt.Useful}
}

// task is one change for an agent to make, from what the checkout holds.
type task struct {
	job agent.Job
	// parent is the commit that the change goes on.
	parent string
	// brief is told to the first agent and to each that repairs its work, and trouble to the first alone.
	brief, trouble []prompt.Section
	bounds         scope.Bounds
	acceptance     []gates.Check
	// merging is set when the base is being merged in. Such a task need change nothing but its conflicts,
	// which are the files that must lose their conflict markers.
	merging   bool
	conflicts []string
}

// change is work that is within bounds and has passed the gates.
type change struct {
	// tree is empty when nothing changed.
	tree    string
	summary string
	lessons []string
	results gates.Results
	// refused says that the error which came with it is the bridge's refusal of the work.
	refused bool
}

// maxLessons bounds what one change reports.
const maxLessons = 10

func (c *change) learn(lessons ...string) {
	for _, lesson := range lessons {
		lesson = plaintext.Clip(plaintext.OneLine(lesson), 500)
		if lesson != "" && !slices.Contains(c.lessons, lesson) && len(c.lessons) < maxLessons {
			c.lessons = append(c.lessons, lesson)
		}
	}
}

func nothingChanged(made change) error {
	said := markers.Passage{Title: "What it said", Text: made.summary}
	return setback.Failed("The agent ended without changing anything, so there was nothing to push.", said)
}

// write has an agent make a change, and sends it back until it is in bounds and green. The agent's word counts for nothing here.
func (w *writer) write(ctx context.Context, t task) (made change, err error) {
	start := w.gates.Work()
	kind := t.job
	trouble := t.trouble
	warned := false
	wasRed := map[string]bool{w.ticket.State.Trouble.Gate: true}
	for repairs := 0; ; kind = agent.Repair {
		before := w.gates.Work()
		if err := w.runAgent(ctx, kind, slices.Concat(t.brief, trouble), &made); err != nil {
			return made, err
		}
		changes, err := w.mirror.Changes(ctx, start, w.gates.Work())
		if err != nil || len(changes) == 0 && !t.merging {
			return made, err
		}
		if strays := t.strays(changes); len(strays) > 0 {
			if warned {
				made.refused = true
				return made, outOfBounds(strays)
			}
			warned = true
			trouble = []prompt.Section{undoSection(strays)}
			continue
		}
		made.results, err = w.prove(ctx, t, start)
		if err != nil {
			return made, err
		}
		redGates := gates.With(gates.Failed, made.results.Gates)
		made.learnFromGates(redGates, wasRed)
		// An acceptance item that an agent cannot meet is reported as failed. A red gate is never published.
		agentGaveUp := len(redGates) == 0 && repairs > 0 && w.gates.Work() == before
		isLast := repairs == w.config.Limits.Repairs || agentGaveUp
		if len(redGates) > 0 && isLast {
			made.refused = true
			return made, stillRed(redGates, repairs, made.lessons)
		}
		if len(made.results.Failures()) == 0 || isLast {
			made.tree = w.gates.Work()
			return made, nil
		}
		repairs++
		trouble = evidence.Sections(made.results.Failures()...)
	}
}

// learnFromGates draws a lesson from each gate that is red for the second time, and notes them all as red.
func (c *change) learnFromGates(red []gates.Check, wasRed map[string]bool) {
	for _, gate := range red {
		if wasRed[gate.Name] {
			// The words are the same on every ticket, so that learn can group them.
			name := string(markdown.Code(gate.Name))
			c.learn("The gate " + name + " has failed repeatedly on work like this: run it early, and again before finishing.")
		}
		wasRed[gate.Name] = true
	}
}

func stillRed(red []gates.Check, repairs int, lessons []string) error {
	const form = "The gate %s was still red after %s, so nothing was pushed."
	gist := markdown.Sprintf(form, markdown.Code(red[0].Name), markdown.Count(repairs, "repair"))
	failure := setback.Failed(gist, append(evidence.Logs(red...), markers.LessonsPassage(lessons))...)
	failure.Report.Record.Gate = red[0].Name
	return failure
}

// runAgent runs one agent that may write, and takes in its changes.
func (w *writer) runAgent(ctx context.Context, kind agent.Job, sections []prompt.Section, made *change) error {
	said, err := w.ask(ctx, kind, w.job.NewPrompt(kind).With(sections...))
	if err != nil {
		return err
	}
	if strings.TrimSpace(said.Blocked) != "" {
		gist, rest := markdown.Lead(said.Blocked)
		const next = "see to it and comment `[RESUME]`, or `[REJECT]` and what to change in the plan."
		return setback.Blocked("The agent stopped: "+gist, next, markers.Passage{Text: rest})
	}
	if made.summary == "" {
		made.summary = strings.TrimSpace(said.Summary)
	}
	made.learn(said.Lessons...)
	err = w.gates.TakeChanges(ctx)
	if errors.Is(err, workspace.ErrContent) {
		why := markdown.Line(plaintext.Clip(w.job.Project.Secrets.Redact(err.Error()), 500))
		return setback.Failed("The agent left files that cannot be committed: " + why)
	}
	return err
}

func (w *writer) ask(ctx context.Context, kind agent.Job, asked prompt.Prompt) (agent.ForgeAnswer, error) {
	if kind != agent.Address {
		return job.Ask[agent.ForgeAnswer](ctx, w.tools, kind, asked)
	}
	answer, err := job.Ask[agent.AddressAnswer](ctx, w.tools, kind, asked)
	return agent.ForgeAnswer{Summary: answer.Reply}, err
}

// prove refuses work that holds a secret, takes a conflict marker that is left for a red gate, and runs the gates.
func (w *writer) prove(ctx context.Context, t task, start string) (gates.Results, error) {
	leaks, err := w.mirror.Leaks(ctx, start, w.gates.Work())
	if err != nil {
		return gates.Results{}, err
	}
	if len(leaks) > 0 {
		names := markdown.Codes(lists.Map(leaks, w.job.Project.Secrets.Redact))
		return gates.Results{}, setback.Failed(markdown.Sprintf("The agent wrote a key or token into %s, so nothing was pushed.", names))
	}
	for _, name := range t.conflicts {
		// A file that is gone, or too large to read, has no markers to find.
		if text, _ := w.mirror.File(ctx, w.gates.Work(), name); strings.Contains("\n"+text, "\n<<<<<<< ") {
			merge := gates.Check{Name: "merge", Command: "git merge", Result: gates.Failed, Log: name + " still has conflict markers"}
			return gates.Results{Gates: []gates.Check{merge}}, nil
		}
	}
	return w.gates.ProveWork(ctx, t.parent, t.acceptance)
}
