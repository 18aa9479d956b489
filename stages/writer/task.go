package writer

import (
	"threadsmith/internal/agent"
	"threadsmith/internal/scope"
	"threadsmith/stages/gates"
	"threadsmith/stages/prompt"
)

// Task is one change for an agent to make, from what the checkout holds.
type Task struct {
	Job agent.Job
	// Parent is the commit that the change goes on.
	Parent string
	// Subject stands in for the commit's, where an agent's words give none. It may be empty.
	Subject string
	// Brief is told to the first agent and to each that repairs its work, and Trouble to the first alone.
	Brief, Trouble []prompt.Section
	Bounds         scope.Bounds
	Acceptance     []gates.Check
	// Merging is set when the base is being merged in. Such a task need change nothing but its Conflicts,
	// which are the files that must lose their conflict markers.
	Merging   bool
	Conflicts []string
	// Keeper has the work however the job ends, and Earlier is what was so kept for this task, if anything.
	Keeper  Keeper
	Earlier *Earlier
	// RedBefore names a gate that was red before the task began, and so is not its to mend.
	RedBefore string
	// WaitsForBase ends the task as soon as a gate turns out to be red on the base.
	WaitsForBase bool
	// Notes is set in a trial, and holds what its agents have said for the plan so far.
	Notes *agent.TrialNotes
}

// isWholeWork is set for a task that builds a ticket's work, and does not add to what was published.
func (t Task) isWholeWork() bool { return t.Job == agent.Forge || t.isTrial() }

// isTrial is set for the task of an experiment, which alone has notes.
func (t Task) isTrial() bool { return t.Job == agent.Experiment }
