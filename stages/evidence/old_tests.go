package evidence

import (
	"threadsmith/internal/lists"
	"threadsmith/markers/markdown"
	"threadsmith/stages/gates"
	"threadsmith/stages/prompt"
)

// brokenOldTests lists the commands that pass only because the change altered their tests.
func brokenOldTests(results gates.Results) []gates.Check {
	return lists.Keep(gates.With(gates.Failed, results.OldTests), func(check gates.Check) bool { return check.Before != gates.Failed })
}

// oldTestLines names the tests that the change altered, and says how the new code fares with them as they were.
func oldTestLines(results gates.Results, confidential bool) []markdown.Text {
	if len(results.AlteredTests) == 0 {
		return nil
	}
	const altered = "⚠️ existing tests, or other files that a gate or check runs, were edited or deleted: "
	lines := []markdown.Text{altered + markdown.Codes(results.AlteredTests)}
	for _, check := range lists.First(results.OldTests, MaxListed) {
		name := "gate " + markdown.Code(check.Name)
		if check.Item > 0 {
			name = itemName(check, check.Item, confidential)
		}
		switch {
		case check.Result == gates.Failed && check.Before == gates.Failed:
			lines = append(lines, "⚠️ with the old tests, still fails as it did on the base: "+name)
		case check.Result == gates.Failed:
			lines = append(lines, "⚠️ with the old tests, no longer passes: "+name)
		case check.Result == gates.Inseparable:
			lines = append(lines, "➖ not shown: the old tests in "+markdown.Code(check.Name)+" cannot be told from its code")
		case check.Result != gates.Passed:
			lines = append(lines, "➖ not shown with the old tests, since it timed out or could not run: "+name)
		}
	}
	if len(lines) == 1 && len(results.OldTests) > 0 {
		lines = append(lines, "✅ the old tests still pass on the new code")
	}
	return lines
}

// OldTestSections shows a reviewer what the old tests printed where they fail on the new code.
func OldTestSections(results gates.Results) []prompt.Section {
	const title = "a command that fails on the new code when the tests are as they were: judge whether the plan called for that"
	return lists.Map(gates.With(gates.Failed, results.OldTests), func(check gates.Check) prompt.Section {
		return prompt.Section{Title: title, From: check.Name, Text: check.Output(), Rank: prompt.Useful}
	})
}
