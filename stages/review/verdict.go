package review

import (
	"cmp"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/markers"
	"threadsmith/stages/gates"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// axes are the kinds of problem that a reviewer is asked about. Any other is filed under otherAxis.
var axes = []string{"correctness", "security", "stability", "performance", "maintainability", "style", "faithfulness"}

const otherAxis = "other"

// finding is a problem, with what only this review knows of it.
type finding struct {
	problem markers.Finding
	// repeats is the number of the earlier finding that this is again, or 0.
	repeats int
	// inDiff is set when the change touches its line.
	inDiff bool
}

// verdict is all that is known of one commit. Its outcome is derived, and no agent chooses it.
type verdict struct {
	commit string
	// reviewed is false when only CI's result is new.
	reviewed bool
	// refusal says why the whole approach is wrong, if the reviewer finds so.
	summary, refusal string
	findings         []finding
	earlier          []markers.Finding
	// skipped are the files that nobody read, and partial says that some of those are not mere lock files.
	skipped []string
	partial bool
	results gates.Results
	ci      ticket.CI
	// failingJobs names the CI jobs that failed.
	failingJobs []string
	// endsRepair is set when a repair was made since the last review.
	endsRepair bool
}

func newVerdict(pull *ticket.Pull) *verdict {
	failing := lists.Map(pull.ChecksIn(tracker.CheckFailed), func(check tracker.Check) string { return check.Name })
	return &verdict{commit: pull.Head, ci: pull.SettledCI(), failingJobs: failing}
}

// add takes in what one agent found.
func (v *verdict) add(answer agent.ReviewAnswer) {
	v.summary = strings.TrimSpace(v.summary + " " + answer.Summary)
	v.refusal = cmp.Or(v.refusal, strings.TrimSpace(answer.Refuse))
	for _, said := range answer.Findings {
		problem := markers.Finding{
			Severity: strings.ToLower(said.Severity), Axis: strings.ToLower(said.Axis), Path: said.Path, Line: said.Line, Text: said.Text,
		}
		if !slices.Contains(axes, problem.Axis) {
			problem.Axis = otherAxis
		}
		if f := (finding{problem: problem, repeats: said.Earlier}); !slices.Contains(v.findings, f) {
			v.findings = append(v.findings, f)
		}
	}
	// The names of the severities happen to sort by weight.
	slices.SortStableFunc(v.findings, func(a, b finding) int { return cmp.Compare(a.problem.Severity, b.problem.Severity) })
}

// skip notes the files that no reviewer will read. What was found in them before still stands.
func (v *verdict) skip(files, generated []string) {
	v.skipped = files
	v.partial = slices.ContainsFunc(files, func(name string) bool { return !scope.Any(generated, name) })
	for i, earlier := range v.earlier {
		if slices.Contains(files, earlier.Path) {
			v.findings = append(v.findings, finding{problem: earlier, repeats: i + 1})
		}
	}
}

// adopt takes the findings of a review that an interrupted run posted, so that one commit has one review.
func (v *verdict) adopt(posted *postedReview) {
	if posted.verdict == markers.Refuse {
		v.refusal = "The reviewer's reasons are on the pull request."
	}
	v.findings = lists.Map(posted.findings, func(problem markers.Finding) finding { return finding{problem: problem} })
}

func (v *verdict) seriousFindings() int {
	return len(lists.Keep(v.findings, func(f finding) bool { return f.problem.Serious() }))
}

// reasonsToHold counts all of them but CI.
func (v *verdict) reasonsToHold() int { return v.seriousFindings() + len(v.results.Failures()) }

func (v *verdict) outcome() markers.Verdict {
	switch {
	case v.refusal != "":
		return markers.Refuse
	case v.reasonsToHold() > 0 || v.ci == ticket.CIFailed:
		return markers.Hold
	}
	return markers.Merge
}
