// Package gates runs a project's setup, its gates and a plan's acceptance checks in a checkout. It knows no tickets.
//
// A Runner (runner.go) keeps the work apart from what commands leave lying about, so that only the work is ever
// committed. setup.go fills the checkout, and memory.go runs no command twice on one tree. prove.go runs everything on
// a commit and returns the Results, with messages.go for the gates that judge its message. compare.go adds what the same
// commands make of the old code and of the old tests, with tests.go and own.go to tell tests from code, and new_tests.go for
// the checks that name a new test. clock.go bounds how long agents and commands may take, and cache.go says when what they
// cached may reach other tickets. proof.go lets results travel to another machine. Package shell tells what a command would run.
package gates

import (
	"slices"

	"threadsmith/internal/lists"
)

// Result is what became of one command.
type Result string

// The results.
const (
	Passed     Result = "passed"
	Failed     Result = "failed"
	NotChecked Result = "not checked"
	// RedOnBase is for a gate that fails without the change as well. It is not among the Failures.
	RedOnBase Result = "red on the base too"
	// Superseded is for an acceptance check that fails because of what an approver did or asked for after the plan.
	Superseded Result = "superseded"
)

// These are results only on other code than the change. None of them counts as red.
const (
	TimedOut Result = "timed out"
	// NotRunnable means that the command failed before it could test anything.
	NotRunnable Result = "not runnable"
	// Inseparable means that the change's tests cannot be had without its code.
	Inseparable Result = "inseparable"
	// OnlyAdded means that the added files alone make a check pass, and they may be nothing but its script or data.
	OnlyAdded Result = "green with the added files"
)

// Check is one command and what became of it: the setup, a gate, or the check of an acceptance item.
type Check struct {
	// Command is empty for an acceptance item that has none.
	Name, Command string
	// Skip keeps the command from running, as for a plan that nobody has approved.
	Skip   bool
	Result Result
	// Before is the result on the old code, if it was run there.
	Before Result
	// Item is the place of an acceptance check in the plan, counted from 1. It is set only among OldTests.
	Item int
	// Log is kept only of a failure.
	Log string
	// OfMessage says that a failure is about the commit's message, and not its files.
	OfMessage bool
	// Wrote lists the files that the command changed or added, other than ignored ones.
	Wrote []string
}

func (c Check) runnable() bool { return c.Command != "" && !c.Skip }

// IsSameAs reports whether two checks have one name and one command.
func (c Check) IsSameAs(other Check) bool { return c.Name == other.Name && c.Command == other.Command }

// Output shows the command and what it printed.
func (c Check) Output() string { return "$ " + c.Command + "\n" + c.Log }

// With returns the checks that have a result.
func With(result Result, checks []Check) []Check {
	return lists.Keep(checks, func(check Check) bool { return check.Result == result })
}

// Results is what the bridge saw on one tree.
type Results struct {
	Gates, Acceptance []Check
	// NewTests are the changed files that the old code was given as tests.
	NewTests []string
	// AlteredTests are those that existed, and that the change edits or deletes.
	AlteredTests []string
	// OldTests has what was run on the new code with the tests as they were. Before is the result on the base.
	OldTests []Check
}

// All lists the gates and then the acceptance checks.
func (r Results) All() []Check { return slices.Concat(r.Gates, r.Acceptance) }

// Failures lists the gates and acceptance checks that failed.
func (r Results) Failures() []Check { return With(Failed, r.All()) }
