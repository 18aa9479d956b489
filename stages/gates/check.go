// Package gates runs a project's setup, its gates and a plan's acceptance checks in a checkout. It knows no tickets.
//
// A Runner (runner.go) keeps the work apart from what commands leave lying about, so that only the work is ever
// committed. prove.go runs everything on one tree and returns the Results, and clock.go bounds how long that may take.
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
)

// Check is one command and what became of it: the setup, a gate, or the check of an acceptance item.
type Check struct {
	// Command is empty for an acceptance item that has none.
	Name, Command string
	// Skip keeps the command from running, as for a plan that nobody has approved.
	Skip   bool
	Result Result
	// Before is the result on the base, if it was run there.
	Before Result
	// Log is kept only of a failure.
	Log string
}

func (c Check) runnable() bool { return c.Command != "" && !c.Skip }

// Output shows the command and what it printed.
func (c Check) Output() string { return "$ " + c.Command + "\n" + c.Log }

// With returns the checks that have a result.
func With(result Result, checks []Check) []Check {
	return lists.Keep(checks, func(check Check) bool { return check.Result == result })
}

// Results is what the bridge saw on one tree.
type Results struct {
	Gates, Acceptance []Check
}

// All lists the gates and then the acceptance checks.
func (r Results) All() []Check { return slices.Concat(r.Gates, r.Acceptance) }

// Failures lists the gates and acceptance checks that failed.
func (r Results) Failures() []Check { return With(Failed, r.All()) }
