package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/gates"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

var pull = &ticket.Pull{Head: "abc"}

func untouched(string, int) bool { return false }

func found(severities ...string) agent.ReviewAnswer {
	var answer agent.ReviewAnswer
	for i, severity := range severities {
		answer.Findings = append(answer.Findings, agent.Finding{Severity: severity, Axis: "Style", Text: fmt.Sprint("Fault *", i, "*.")})
	}
	return answer
}

func TestTheVerdictIsDerived(t *testing.T) {
	red := gates.Results{Acceptance: []gates.Check{{Result: gates.Failed}}}
	for want, c := range map[string]struct {
		answer  agent.ReviewAnswer
		results gates.Results
		ci      ticket.CI
	}{
		"Merge: has no serious finding.":                                         {},
		"Merge: has no serious finding. CI passed.":                              {ci: ticket.CIPassed},
		"Merge: has no serious finding. CI never reported.":                      {ci: ticket.CISilent},
		"Merge: has no serious finding. CI did not run.":                         {ci: ticket.CISkipped},
		"Hold: has no serious finding. CI was cancelled.":                        {ci: ticket.CICancelled},
		"Merge: has no serious finding and 1 minor finding.":                     {answer: found("low")},
		"Hold: has 2 findings to fix and 1 minor finding.":                       {answer: found("LOW", "High", "critical")},
		"Hold: has 1 red check. CI passed.":                                      {results: red, ci: ticket.CIPassed},
		"Hold: has no serious finding. CI failed.":                               {ci: ticket.CIFailed},
		"Refuse: has an approach that the reviewer finds wrong and 1 red check.": {answer: agent.ReviewAnswer{Refuse: "No."}, results: red},
	} {
		v := &verdict{pull: pull, results: c.results, ci: c.ci}
		v.add(c.answer)
		if got := strings.Replace(string(v.report().Gist), " commit `abc`", "", 1); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFindingsAreReadBackFromBothPlaces(t *testing.T) {
	v := &verdict{pull: pull}
	v.add(found("low", "critical"))
	v.settle(untouched)
	v.findings[0].problem.Path, v.findings[0].problem.Line, v.findings[0].problem.Located = "a b.go", 3, true
	want := []markers.Finding{v.findings[0].problem, v.findings[1].problem}

	body, err := v.report().Render(tracker.Traits{Fits: tracker.UpTo(65535), Folds: true})
	if err != nil {
		t.Fatal(err)
	}
	comment := markers.Comment{Comment: tracker.Comment{ID: "1", Body: body}, Role: markers.Role{Self: true}}
	history, err := markers.Fold(markers.Thread{Comments: []markers.Comment{comment}})
	if got := history.Event("1").Findings(); err != nil || !slices.Equal(got, want) {
		t.Errorf("the ticket gives %+v (%v)", got, err)
	}
	adopted := &verdict{pull: pull}
	adopted.adopt(reviewIn(string(v.pullText(false, "key-Hold")), "key"))
	if got := lists.Map(adopted.findings, func(f finding) markers.Finding { return f.problem }); !slices.Equal(got, want) {
		t.Errorf("the pull request gives %+v", got)
	}
}

func TestAFindingInAnUnreadFileStands(t *testing.T) {
	v := newVerdict(pull, past{open: []markers.Finding{
		{ID: "a", Severity: "high", Path: "read.go", Text: "A."}, {ID: "b", Severity: "high", Path: "big.go", Text: "B."},
	}})
	v.skip([]string{"big.go"}, []string{"go.sum"})
	v.settle(untouched)
	if v.outcome() != markers.Hold || !v.partial || !slices.Equal(v.findingIDs(), []string{"b"}) {
		t.Errorf("the verdict is %s, with %q", v.outcome(), v.findingIDs())
	}
}

func TestADismissedFindingIsKnownAgain(t *testing.T) {
	dismissed := markers.Finding{ID: "old", Severity: "high", Axis: "style", Path: "a.go", Line: 3, Located: true, Text: "Too long."}
	for name, c := range map[string]struct {
		again           agent.Finding
		rewritten, ends bool
	}{
		"by its number": {again: agent.Finding{Severity: "high", Earlier: 1, Text: "Wordy."}, ends: true},
		"by its words":  {again: agent.Finding{Severity: "high", Path: "a.go", Line: 9, Text: "Too\nlong."}, ends: true},
		"by its place":  {again: agent.Finding{Severity: "high", Axis: "style", Path: "a.go", Line: 3, Text: "Wordy."}, ends: true},
		"not on a new line": {
			again: agent.Finding{Severity: "high", Axis: "style", Path: "a.go", Line: 3, Text: "Wordy."}, rewritten: true,
		},
		"not on another axis":  {again: agent.Finding{Severity: "high", Axis: "security", Path: "a.go", Line: 3, Text: "A hole."}},
		"not in another file":  {again: agent.Finding{Severity: "high", Axis: "style", Path: "b.go", Line: 3, Text: "Too long."}},
		"not by a wild number": {again: agent.Finding{Severity: "high", Earlier: 2, Text: "Wordy."}},
	} {
		v := newVerdict(pull, past{dismissed: []markers.Finding{dismissed}})
		v.add(agent.ReviewAnswer{Findings: []agent.Finding{c.again}})
		v.findings[0].problem.Located = c.again.Line > 0
		v.settle(func(string, int) bool { return c.rewritten })
		if ends := len(v.findings) == 0; ends != c.ends {
			t.Errorf("%s: the findings are %+v", name, v.findings)
		}
	}
}

func TestADiffIsCutIntoPasses(t *testing.T) {
	const size = 1000
	patch := func(path string, lines int) workspace.Patch {
		return workspace.Patch{Path: path, Text: strings.Repeat("+23456789\n", lines)}
	}
	for name, c := range map[string]struct {
		patches []workspace.Patch
		passes  int
		skipped []string
	}{
		"small":                  {patches: []workspace.Patch{patch("a", 40), patch("b", 40)}, passes: 1},
		"a file is kept whole":   {patches: []workspace.Patch{patch("a", 60), patch("b", 60)}, passes: 2},
		"a file spans passes":    {patches: []workspace.Patch{patch("a", 250)}, passes: 3},
		"too large":              {patches: []workspace.Patch{patch("a", 900), patch("b", 1)}, passes: 1, skipped: []string{"a"}},
		"no pass for lock files": {patches: []workspace.Patch{patch("go.sum", 60), patch("a", 60)}, passes: 1, skipped: []string{"go.sum"}},
	} {
		passes, skipped := inPasses(c.patches, []string{"go.sum"}, size)
		tooLong := slices.ContainsFunc(passes, func(pass string) bool { return len(pass) > size })
		if len(passes) != c.passes || !slices.Equal(skipped, c.skipped) || tooLong {
			t.Errorf("%s: %d passes, and skipped %q", name, len(passes), skipped)
		}
	}
}
