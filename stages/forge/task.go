package forge

import (
	"threadsmith/internal/agent"
	"threadsmith/internal/scope"
	"threadsmith/stages/gates"
	"threadsmith/stages/prompt"
)

// task is one change for an agent to make, from what the checkout holds.
type task struct {
	job agent.Job
	// parent is the commit that the change goes on.
	parent string
	// subject stands in for the commit's, where an agent's words give none. It may be empty.
	subject string
	// brief is told to the first agent and to each that repairs its work, and trouble to the first alone.
	brief, trouble []prompt.Section
	bounds         scope.Bounds
	acceptance     []gates.Check
	// merging is set when the base is being merged in. Such a task need change nothing but its conflicts,
	// which are the files that must lose their conflict markers.
	merging   bool
	conflicts []string
	// keeper has the work however the job ends, and earlier is what was so kept for this task, if anything.
	keeper  keeper
	earlier *earlier
	// redBefore names a gate that was red before the task began, and so is not its to mend.
	redBefore string
	// waitsForBase ends the task as soon as a gate turns out to be red on the base.
	waitsForBase bool
	// notes is set in a trial, and holds what its agents have said for the plan so far.
	notes *agent.TrialNotes
}

// isWholeWork is set for a task that builds a ticket's work, and does not add to what was published.
func (t task) isWholeWork() bool { return t.job == agent.Forge || t.isTrial() }

// isTrial is set for the task of an experiment, which alone has notes.
func (t task) isTrial() bool { return t.job == agent.Experiment }
