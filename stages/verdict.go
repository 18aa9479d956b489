package stages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

var axes = []string{"correctness", "security", "stability", "performance", "maintainability", "style", "faithfulness"}

// maxFindings bounds those that are shown. The most serious come first, and all count.
const maxFindings = 40

type finding struct {
	agent.Finding
	// located is set when the file and line exist, and inDiff when the change touches that line.
	located, inDiff bool
}

// judgement is all that a verdict is derived from.
type judgement struct {
	commit string
	// reviewed is false when only CI's result is new.
	reviewed        bool
	summary, refuse string
	findings        []finding
	earlier         []finding
	// skipped are the files that nobody read, and partial says that some of those are not mere lock files.
	skipped  []string
	partial  bool
	evidence Evidence
	ci       CI
	failing  []string
	repair   bool
}

func (j *judgement) add(answer agent.ReviewAnswer) {
	j.summary = strings.TrimSpace(j.summary + " " + answer.Summary)
	j.refuse = cmp.Or(j.refuse, strings.TrimSpace(answer.Refuse))
	for _, f := range answer.Findings {
		f.Severity, f.Axis = strings.ToLower(f.Severity), strings.ToLower(f.Axis)
		if !slices.Contains(axes, f.Axis) {
			f.Axis = "other"
		}
		if !slices.Contains(j.findings, finding{Finding: f}) {
			j.findings = append(j.findings, finding{Finding: f})
		}
	}
	// The names of the severities happen to sort by weight.
	slices.SortStableFunc(j.findings, func(a, b finding) int { return cmp.Compare(a.Severity, b.Severity) })
}

func (j *judgement) serious() int {
	return len(slices.DeleteFunc(slices.Clone(j.findings), func(f finding) bool { return !f.Serious() }))
}

func (j *judgement) verdict() markers.Verdict {
	switch {
	case j.refuse != "":
		return markers.Refuse
	case j.serious()+len(j.evidence.red()) > 0 || j.ci == CIFailed:
		return markers.Hold
	}
	return markers.Merge
}

// headline follows the verdict.
func (j *judgement) headline() markdown.Text {
	var reasons []string
	if j.refuse != "" {
		reasons = append(reasons, "the reviewer finds the approach wrong")
	}
	if count := j.serious(); count > 0 {
		reasons = append(reasons, plural(count, "finding")+" to fix")
	}
	if count := len(j.evidence.red()); count > 0 {
		reasons = append(reasons, plural(count, "red check"))
	}
	if count := len(j.findings) - j.serious(); count > 0 {
		reasons = append(reasons, plural(count, "minor finding"))
	}
	if j.verdict() == markers.Merge {
		reasons = append(reasons, "nothing serious")
	}
	if j.ci != "" {
		reasons = append(reasons, map[CI]string{CIPassed: "CI passed", CIFailed: "CI failed", CISilent: "CI never reported"}[j.ci])
	}
	if len(j.skipped) > 0 {
		reasons = append(reasons, plural(len(j.skipped), "file")+" not reviewed")
	}
	line := md("(commit %s): %s.", markdown.Code(short(j.commit)), markdown.Text(strings.Join(reasons, ", ")))
	if !j.reviewed {
		line += " Only CI's result is new."
	}
	return line
}

func (j *judgement) aboutCI() markdown.Text {
	if j.ci != CIFailed {
		return ""
	}
	return md("- %s CI %s", redMark, codes(j.failing))
}

const redMark = "❌ failed:"

// numberedFindings lists findings in a form that findingsIn reads back.
func numberedFindings(findings []finding, longest int) string {
	var lines []string
	for i, f := range findings {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, plaintext.Clip(f.String(), longest)))
	}
	return strings.Join(lines, "\n")
}

func (f finding) String() string {
	where := "unlocated"
	if f.located {
		where = string(markdown.Code(fmt.Sprintf("%s:%d", f.Path, f.Line)))
	}
	return fmt.Sprintf("%s, %s, %s: %s", f.Severity, f.Axis, where, strings.Join(strings.Fields(f.Text), " "))
}

func (j *judgement) shown() []finding { return j.findings[:min(len(j.findings), maxFindings)] }

// report is the short verdict for the ticket. Later jobs read the findings back from it.
func (j *judgement) report() markers.Report {
	failures := Evidence{red(j.evidence.Gates), red(j.evidence.Items)}
	return markers.Report{
		Marker:   markers.Marker{Kind: markers.Review},
		Gist:     markdown.Text(j.verdict()) + " " + j.headline(),
		Body:     markdown.Paragraphs(markdown.Line(plaintext.Clip(cmp.Or(j.refuse, j.summary), 1000)), failures.list(false), j.aboutCI()),
		Passages: []markers.Passage{{Title: "Findings", Text: numberedFindings(j.shown(), 1000)}},
		Next: map[markers.Verdict]markdown.Text{
			markers.Merge:  "read the pull request; when you agree, take it out of draft and merge it.",
			markers.Hold:   "push a fix, unless the bridge repairs it first; each new commit is reviewed.",
			markers.Refuse: "comment `[REJECT]` and what to change for a new plan, or merge it all the same.",
		}[j.verdict()],
		Record: markers.Record{Commit: short(j.commit), CI: string(j.ci), Held: j.serious() + len(j.evidence.red()), Repair: j.repair},
	}
}
