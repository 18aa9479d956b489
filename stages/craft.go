package stages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
)

// task is one change for an agent to make, from what the bench holds.
type task struct {
	job    agent.Job
	prompt prompt.Prompt
	// parent is the commit that the change goes on.
	parent string
	// orders are what a repair of the change is told.
	orders []prompt.Section
	bounds scope.Bounds
	items  []Proof
	// conflicts are files that must lose their conflict markers. Such a task need change nothing else.
	conflicts []string
	merging   bool
}

// piece is a change that is within bounds and has passed the gates.
type piece struct {
	// tree is empty when nothing changed.
	tree     string
	summary  string
	lessons  []string
	evidence Evidence
	// turnedDown says that an error is the bridge's refusal of the change.
	turnedDown bool
}

// maxLessons bounds what one piece reports.
const maxLessons = 10

func (p *piece) learn(lessons ...string) {
	for _, lesson := range lessons {
		lesson = plaintext.Clip(strings.Join(strings.Fields(lesson), " "), 500)
		if lesson != "" && !slices.Contains(p.lessons, lesson) && len(p.lessons) < maxLessons {
			p.lessons = append(p.lessons, lesson)
		}
	}
}

// taught is how lessons are kept on a ticket, for learn to find.
func (p *piece) taught() markers.Passage {
	return markers.Passage{Title: "Lessons", Text: bulleted(p.lessons)}
}

// craft has an agent make a change, and sends it back until it is in bounds and green.
// The agent's word counts for nothing here.
func (j *job) craft(ctx context.Context, t task) (made piece, err error) {
	start, warned, repairs := j.bench.work, false, 0
	wasRed := map[string]bool{}
	for kind, asked := t.job, t.prompt; ; kind = agent.Repair {
		before := j.bench.work
		if err := j.work(ctx, kind, asked, &made); err != nil {
			return made, err
		}
		changes, err := j.Mirror.Changes(ctx, start, j.bench.work)
		if err != nil || len(changes) == 0 && !t.merging {
			return made, err
		}
		repairing := j.newPrompt("repair").With(t.orders...)
		if strays := t.strays(changes); len(strays) > 0 {
			made.turnedDown = warned
			if warned {
				return made, outOfBounds(strays)
			}
			warned, asked = true, repairing.With(undo(strays))
			continue
		}
		if err := j.refuseLeaks(ctx, start); err != nil {
			return made, err
		}
		made.evidence, err = j.examine(ctx, t)
		if err != nil {
			return made, err
		}
		gates, failures := red(made.evidence.Gates), made.evidence.red()
		for _, gate := range gates {
			// The words are the same on every ticket, so that code can group them.
			if name := string(markdown.Code(gate.Name)); wasRed[gate.Name] || strings.Contains(j.State.Trouble.Text, "The gate "+name+" was still red") {
				made.learn("The gate " + name + " has failed repeatedly on work like this: run it early, and again before finishing.")
			}
			wasRed[gate.Name] = true
		}
		// An item that an agent cannot meet is reported as failed. A red gate is never published.
		gaveUp := repairs == j.Config.Limits.Repairs || len(gates) == 0 && repairs > 0 && j.bench.work == before
		switch {
		case len(gates) > 0 && gaveUp:
			made.turnedDown = true
			return made, failed(md("The gate %s was still red after %s, so nothing was pushed.", markdown.Code(gates[0].Name), counted(repairs, "repair")), append(logs(gates), made.taught())...)
		case len(failures) == 0 || gaveUp:
			made.tree = j.bench.work
			return made, nil
		}
		repairs++
		asked = repairing.With(troubles(failures)...)
	}
}

// work runs one agent that may write, and takes in its changes.
func (j *job) work(ctx context.Context, kind agent.Job, asked prompt.Prompt, made *piece) (err error) {
	var said agent.ForgeAnswer
	if kind == agent.Address {
		var reply agent.AddressAnswer
		reply, err = ask[agent.AddressAnswer](ctx, j, kind, asked)
		said.Summary = reply.Reply
	} else {
		said, err = ask[agent.ForgeAnswer](ctx, j, kind, asked)
	}
	j.bench.pristine = ""
	if err != nil {
		return err
	}
	if strings.TrimSpace(said.Blocked) != "" {
		gist, rest := markdown.Lead(said.Blocked)
		return blocked("The agent stopped: "+gist, "see to it and comment `[RESUME]`, or `[REJECT]` and what to change in the plan.", markers.Passage{Text: rest})
	}
	if made.summary == "" {
		made.summary = strings.TrimSpace(said.Summary)
	}
	made.learn(said.Lessons...)
	err = j.bench.harvest(ctx)
	if errors.Is(err, workspace.ErrContent) {
		return failed(md("The agent left files that cannot be committed: %s", markdown.Line(plaintext.Clip(j.Secrets.Redact(err.Error()), 500))))
	}
	return err
}

func (j *job) refuseLeaks(ctx context.Context, start string) error {
	leaks, err := j.Mirror.Leaks(ctx, start, j.bench.work)
	if err != nil || len(leaks) == 0 {
		return err
	}
	for i, name := range leaks {
		leaks[i] = j.Secrets.Redact(name)
	}
	return failed(md("The agent wrote a key or token into %s, so nothing was pushed.", codes(leaks)))
}

// examine treats a conflict marker that is left as a red gate.
func (j *job) examine(ctx context.Context, t task) (Evidence, error) {
	for _, name := range t.conflicts {
		// A file that is gone, or too large to read, has no markers to find.
		if text, _ := j.Mirror.File(ctx, j.bench.work, name); strings.Contains("\n"+text, "\n<<<<<<< ") {
			return Evidence{Gates: []Proof{{Name: "merge", Command: "git merge", Result: Red, Log: name + " still has conflict markers"}}}, nil
		}
	}
	return j.bench.proveWork(ctx, t.parent, t.items)
}

func troubles(failures []Proof) []prompt.Section {
	var sections []prompt.Section
	for _, failure := range failures {
		sections = append(sections, prompt.Section{Title: "a command that fails", From: failure.Name, Text: failure.story(), Rank: prompt.Useful})
	}
	return sections
}
