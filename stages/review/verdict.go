package review

import (
	"cmp"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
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
	// number is its place in the list, by which people dismiss it.
	number int
	// inDiff is set when the change touches its line.
	inDiff bool
}

// past is what earlier reviews of the pull request have left.
type past struct {
	// last is the newest verdict, or the zero value.
	last markers.Reviewed
	// open are its findings that still stand, and dismissed all that approvers have ended.
	open, dismissed []markers.Finding
	// dismissals are those that no verdict has taken into account yet.
	dismissals []markers.Dismissal
	// disputed names the findings that a repair has objected to since.
	disputed []string
}

// verdict is all that is known of one commit. Its outcome is derived, and no agent chooses it.
type verdict struct {
	pull *ticket.Pull
	ci   ticket.CI
	past past
	// follows is set when it is derived again from the last review, with no new one.
	follows bool
	// refusal says why the whole approach is wrong, if the reviewer finds so.
	summary, refusal string
	findings         []finding
	// skipped are the files that nobody read, and partial says that some of those are not mere lock files.
	skipped []string
	partial bool
	results gates.Results
	// heldBefore counts the reasons to hold, other than findings, that a verdict takes over from the review that it follows.
	heldBefore int
	// endsRepair is set when a repair was made since the last review, and rerun when CI has just been started again.
	endsRepair, rerun bool
	// madeReady is set once the bridge has taken the pull request out of draft.
	madeReady bool
}

func newVerdict(pull *ticket.Pull, before past) *verdict {
	return &verdict{pull: pull, ci: pull.SettledCI(), past: before}
}

// followUp derives the last verdict again, from CI and the dismissals as they are now. Findings keep their numbers.
func followUp(pull *ticket.Pull, before past) *verdict {
	v := newVerdict(pull, before)
	last := before.last
	v.follows = true
	v.partial = last.Partial
	if last.Verdict == markers.Refuse {
		v.refusal = "The reviewer's reasons stand."
	}
	for _, problem := range before.open {
		v.findings = append(v.findings, finding{problem: problem, number: last.Number(problem.ID)})
	}
	lifted := lists.Keep(before.dismissals, func(d markers.Dismissal) bool { return last.IsSerious(d.Finding) })
	v.heldBefore = max(last.Held-len(lifted)-v.seriousFindings(), 0)
	return v
}

// known lists the earlier findings as the reviewer is shown them: those that stand, and then those that were dismissed.
func (p past) known() []markers.Finding { return slices.Concat(p.open, p.dismissed) }

// add takes in what one agent found.
func (v *verdict) add(answer agent.ReviewAnswer) {
	v.summary = strings.TrimSpace(v.summary + " " + answer.Summary)
	v.refusal = cmp.Or(v.refusal, strings.TrimSpace(answer.Refuse))
	known := v.past.known()
	for _, said := range answer.Findings {
		problem := markers.Finding{
			Severity: strings.ToLower(said.Severity), Axis: strings.ToLower(said.Axis), Path: said.Path, Line: said.Line, Text: said.Text,
		}
		if !slices.Contains(axes, problem.Axis) {
			problem.Axis = otherAxis
		}
		if said.Earlier > 0 && said.Earlier <= len(known) {
			problem.ID = known[said.Earlier-1].ID
		}
		v.findings = append(v.findings, finding{problem: problem})
	}
}

// keep lets earlier findings stand, where no reviewer could have seen them fixed.
func (v *verdict) keep(earlier []markers.Finding) {
	for _, problem := range earlier {
		v.findings = append(v.findings, finding{problem: problem})
	}
}

// skip notes the files that no reviewer will read. What was found in them before still stands.
func (v *verdict) skip(files, generated []string) {
	v.skipped = files
	v.partial = slices.ContainsFunc(files, func(name string) bool { return !scope.Any(generated, name) })
	v.keep(lists.Keep(v.past.open, func(earlier markers.Finding) bool { return slices.Contains(files, earlier.Path) }))
}

// severities are in the order of their weight.
var severities = []string{"critical", "high", "low"}

// settle gives each finding its id and its number, and drops those that are repeated or were dismissed.
// isRewritten reports whether a line has changed since the last review.
func (v *verdict) settle(isRewritten func(path string, line int) bool) {
	rank := func(f finding) int { return slices.Index(severities, f.problem.Severity) }
	slices.SortStableFunc(v.findings, func(a, b finding) int { return cmp.Compare(rank(a), rank(b)) })
	v.recognise(func(f, earlier markers.Finding) bool { return f.Line == earlier.Line && saysTheSame(f, earlier) })
	v.recognise(saysTheSame)
	v.recognise(func(f, earlier markers.Finding) bool {
		isAlike := f.Axis == earlier.Axis && f.Severity == earlier.Severity
		return isAlike && f.Located && f.Path == earlier.Path && f.Line == earlier.Line && !isRewritten(f.Path, f.Line)
	})
	var kept []finding
	for _, f := range v.findings {
		f.problem.ID = cmp.Or(f.problem.ID, markers.NewFindingID(v.pull.Head, f.problem))
		isRepeat := slices.ContainsFunc(kept, func(other finding) bool { return other.problem.ID == f.problem.ID })
		if !isRepeat && !hasID(v.past.dismissed, f.problem.ID) {
			f.number = len(kept) + 1
			kept = append(kept, f)
		}
	}
	v.findings = kept
}

// recognise ties findings to earlier ones, where the reviewer has not said that they are the same. Each is taken once.
func (v *verdict) recognise(isSame func(f, earlier markers.Finding) bool) {
	for _, earlier := range v.past.known() {
		at := slices.IndexFunc(v.findings, func(f finding) bool { return f.problem.ID == "" && isSame(f.problem, earlier) })
		if at >= 0 && !v.has(earlier.ID) {
			v.findings[at].problem.ID = earlier.ID
		}
	}
}

func saysTheSame(f, earlier markers.Finding) bool {
	samePlace := f.Located == earlier.Located && (!f.Located || f.Path == earlier.Path)
	return samePlace && plaintext.Clip(plaintext.OneLine(f.Text), 500) == plaintext.Clip(earlier.Text, 500)
}

func hasID(findings []markers.Finding, id string) bool {
	return slices.ContainsFunc(findings, func(f markers.Finding) bool { return f.ID == id })
}

// has reports whether a finding is in this verdict. It can be asked before the findings are numbered.
func (v *verdict) has(id string) bool {
	return slices.ContainsFunc(v.findings, func(f finding) bool { return f.problem.ID == id })
}

// numberOf returns the number that a finding has in this verdict, or 0 if it is not among them.
func (v *verdict) numberOf(id string) int {
	for _, f := range v.findings {
		if f.problem.ID == id {
			return f.number
		}
	}
	return 0
}

// adopt takes the findings of a review that an interrupted run posted, so that one commit has one review.
// That review lists only those that were new, and its record names them all.
func (v *verdict) adopt(posted *postedReview) {
	if posted.verdict == markers.Refuse {
		v.refusal = "The reviewer's reasons are on the pull request."
	}
	v.findings = nil
	fresh := posted.findings
	for _, id := range posted.ids {
		if at := slices.IndexFunc(v.past.known(), func(f markers.Finding) bool { return f.ID == id }); at >= 0 {
			v.findings = append(v.findings, finding{problem: v.past.known()[at]})
		} else if len(fresh) > 0 {
			fresh[0].ID = id
			v.findings = append(v.findings, finding{problem: fresh[0]})
			fresh = fresh[1:]
		}
	}
}

func (v *verdict) seriousFindings() int {
	return len(lists.Keep(v.findings, func(f finding) bool { return f.problem.Serious() }))
}

func (v *verdict) redChecks() int { return len(v.results.Failures()) + v.heldBefore }

// reasonsToHold counts all of them but CI.
func (v *verdict) reasonsToHold() int { return v.seriousFindings() + v.redChecks() }

func (v *verdict) outcome() markers.Verdict {
	switch {
	case v.refusal != "":
		return markers.Refuse
	case v.reasonsToHold() > 0 || v.ci.Holds():
		return markers.Hold
	}
	return markers.Merge
}

func (v *verdict) isFirst() bool { return v.past.last.Comment == "" }

func jobNames(checks []tracker.Check) []string {
	return lists.Map(checks, func(check tracker.Check) string { return check.Name })
}
