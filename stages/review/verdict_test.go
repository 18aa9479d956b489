package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/agent"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/gates"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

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
		"Merge: nothing serious.":                                     {},
		"Merge: nothing serious, CI passed.":                          {ci: ticket.CIPassed},
		"Merge: nothing serious, CI never reported.":                  {ci: ticket.CISilent},
		"Merge: 1 minor finding, nothing serious.":                    {answer: found("low")},
		"Hold: 2 findings to fix, 1 minor finding.":                   {answer: found("LOW", "High", "critical")},
		"Hold: 1 red check, CI passed.":                               {results: red, ci: ticket.CIPassed},
		"Hold: CI failed.":                                            {ci: ticket.CIFailed},
		"Refuse: the reviewer finds the approach wrong, 1 red check.": {answer: agent.ReviewAnswer{Refuse: "No."}, results: red},
	} {
		v := &verdict{commit: "abc", reviewed: true, results: c.results, ci: c.ci}
		v.add(c.answer)
		if got := strings.Replace(string(v.report().Gist), " (commit `abc`)", "", 1); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFindingsAreReadBackFromBothPlaces(t *testing.T) {
	v := &verdict{commit: "abc", reviewed: true}
	v.add(found("low", "critical"))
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
	if got := markers.FindingsOnPull(v.pullReview(false, "key").Body); !slices.Equal(got, want) {
		t.Errorf("the pull request gives %+v", got)
	}
}

func TestAFindingInAnUnreadFileStands(t *testing.T) {
	v := &verdict{
		earlier: []markers.Finding{{Severity: "high", Path: "read.go", Text: "A."}, {Severity: "high", Path: "big.go", Text: "B."}},
	}
	v.skip([]string{"big.go"}, []string{"go.sum"})
	fates := string(v.fateOfEarlier(true))
	if v.outcome() != markers.Hold || !v.partial || fates != "- **fixed:** finding 1\n- **still open:** finding 2" {
		t.Errorf("the verdict is %s, with %q", v.outcome(), fates)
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
