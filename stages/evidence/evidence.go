// Package evidence puts what the gates saw into words, for reports and for prompts.
// Every sentence is derived from results that the bridge measured, and none from an agent's word.
package evidence

import (
	"fmt"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/gates"
	"threadsmith/stages/prompt"
)

// MaxListed bounds each list in a comment.
const MaxListed = 40

// Partial is the status of work that is not shown to be all that the plan asked for.
const Partial markdown.Text = "**PARTIAL**"

// Status is DONE, FIXED or PARTIAL. A bug counts as fixed only when a check that fails on the old code, with the new tests, passes now.
func Status(results gates.Results, isBug bool) markdown.Text {
	all := results.All()
	switch {
	case len(results.Acceptance) == 0 || len(gates.With(gates.Passed, all)) < len(all):
		return Partial
	case !isBug:
		return "**DONE**"
	case slices.ContainsFunc(results.Acceptance, func(check gates.Check) bool { return check.Before == gates.Failed }):
		return "**FIXED**"
	}
	if slices.ContainsFunc(results.Acceptance, func(check gates.Check) bool { return notShown[check.Before] != "" }) {
		return Partial + " (the fix is not shown)"
	}
	return Partial + " (no check reproduced the bug)"
}

// Tally sums the results up in a sentence.
func Tally(results gates.Results) markdown.Text {
	passed := func(checks []gates.Check, noun string) string {
		return fmt.Sprintf("%d of %s", len(gates.With(gates.Passed, checks)), plaintext.Plural(len(checks), noun))
	}
	aboutGates := "No gates are set"
	if len(results.Gates) > 0 {
		aboutGates = passed(results.Gates, "gate") + " passed"
	}
	aboutItems := "the plan has no acceptance items"
	if len(results.Acceptance) > 0 {
		aboutItems = passed(results.Acceptance, "acceptance item") + " proven"
	}
	if red := len(gates.With(gates.RedOnBase, results.Gates)); red > 0 {
		aboutGates += fmt.Sprintf(" (%d red on the base too)", red)
	}
	tally := markdown.Text(aboutGates + "; " + aboutItems + ".")
	if len(brokenOldTests(results)) > 0 {
		return tally + " The tests as they were no longer pass."
	}
	return tally
}

// List has a line for every result. For a confidential ticket, it leaves out the plan's words.
func List(results gates.Results, confidential bool) markdown.Text {
	var lines []markdown.Text
	for _, gate := range lists.First(results.Gates, MaxListed) {
		lines = append(lines, line(gate, "gate "+markdown.Code(gate.Name), "on the base"))
	}
	oldCode := markdown.Text("on the base")
	if len(results.NewTests) > 0 {
		oldCode = "on the base with the new tests"
	}
	for i, check := range lists.First(results.Acceptance, MaxListed) {
		lines = append(lines, line(check, itemName(check, i+1, confidential), oldCode))
	}
	if more := len(results.All()) - len(lines); more > 0 {
		lines = append(lines, markdown.Text(fmt.Sprintf("and %d more", more)))
	}
	return markdown.Bullets(append(lines, oldTestLines(results, confidential)...))
}

func itemName(check gates.Check, number int, confidential bool) markdown.Text {
	name := markdown.Line(plaintext.Clip(check.Name, 200))
	if confidential || name == "" {
		return markdown.Text(fmt.Sprintf("acceptance item %d", number))
	}
	return name
}

// notShown says why a result on the old code proves nothing.
var notShown = map[gates.Result]markdown.Text{
	gates.TimedOut:    "it timed out on the old code",
	gates.NotRunnable: "it cannot run on the old code",
	gates.Inseparable: "its tests cannot be told from the code",
	gates.OnlyAdded:   "the added files alone make it pass",
}

var marks = map[gates.Result]markdown.Text{
	gates.Passed:     "✅ passed:",
	gates.Failed:     markers.FailedMark,
	gates.NotChecked: "➖ not checked:",
	gates.RedOnBase:  "⚠️ red on the base too:",
	gates.Superseded: "➖ superseded by a person's later change:",
}

func line(check gates.Check, name, oldCode markdown.Text) markdown.Text {
	line := marks[check.Result] + " " + name
	switch {
	case check.Result == gates.Passed && check.Before == gates.Failed:
		return line + " (red " + oldCode + ", green now)"
	case check.Result == gates.Passed && check.Before == gates.Passed:
		return line + " (green " + oldCode + " already, so it only guards against regression)"
	case check.Result == gates.Failed && check.Before == gates.Passed:
		return line + " (green " + oldCode + ")"
	case check.Result == gates.Passed && notShown[check.Before] != "":
		return line + " (red to green is not shown: " + notShown[check.Before] + ")"
	case check.Command == "":
		return line + " (it has no command)"
	}
	return line
}

// Ignored names the files that an ignore rule kept out of a commit. It is empty if there are none.
func Ignored(paths []string) markdown.Text {
	if len(paths) == 0 {
		return ""
	}
	return "⚠️ Not committed, since an ignore rule matches it and the plan does not list it by name: " + markdown.Codes(paths) + "."
}

// Logs shows what the first few failures printed, in a report.
func Logs(failures ...gates.Check) []markers.Passage {
	return lists.Map(lists.First(failures, 3), func(check gates.Check) markers.Passage {
		return markers.Passage{Title: "Log", Text: check.Output(), Log: true}
	})
}

// Sections shows what each failure printed, in a prompt.
func Sections(failures ...gates.Check) []prompt.Section {
	return lists.Map(failures, func(check gates.Check) prompt.Section {
		return prompt.Section{Title: "a command that fails", From: check.Name, Text: check.Output(), Rank: prompt.Useful}
	})
}
