package review

import (
	"cmp"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/ticket"
)

// maxFindings bounds those that are shown. The most serious come first, and all of them count.
const maxFindings = 40

var advice = map[markers.Verdict]markdown.Text{
	markers.Merge:  "read the pull request; when you agree, take it out of draft and merge it.",
	markers.Hold:   "push a fix, unless the bridge repairs it first; each new commit is reviewed.",
	markers.Refuse: "comment `[REJECT]` and what to change for a new plan, or merge it all the same.",
}

var ciWords = map[ticket.CI]string{ticket.CIPassed: "CI passed", ticket.CIFailed: "CI failed", ticket.CISilent: "CI never reported"}

// report is the short verdict for the ticket. Later jobs read the findings back from it.
func (v *verdict) report() markers.Report {
	failures := gates.Results{Gates: gates.With(gates.Failed, v.results.Gates), Acceptance: gates.With(gates.Failed, v.results.Acceptance)}
	said := markdown.Line(plaintext.Clip(cmp.Or(v.refusal, v.summary), 1000))
	return markers.Report{
		Marker:   markers.Marker{Kind: markers.Review},
		Gist:     markdown.Text(v.outcome()) + " " + v.headline(),
		Body:     markdown.Paragraphs(said, evidence.List(failures, false), v.failedCI()),
		Passages: []markers.Passage{{Title: markers.FindingsTitle, Text: v.listFindings(1000)}},
		Next:     advice[v.outcome()],
		Record:   markers.Record{Commit: markers.ShortCommit(v.commit), CI: string(v.ci), Held: v.reasonsToHold(), Repair: v.endsRepair},
	}
}

func (v *verdict) listFindings(longest int) string {
	problems := lists.Map(lists.First(v.findings, maxFindings), func(f finding) markers.Finding { return f.problem })
	return markers.ListFindings(problems, longest)
}

// headline follows the outcome, and gives its reasons.
func (v *verdict) headline() markdown.Text {
	var reasons []string
	mention := func(count int, noun, after string) {
		if count > 0 {
			reasons = append(reasons, plaintext.Plural(count, noun)+after)
		}
	}
	if v.refusal != "" {
		reasons = append(reasons, "the reviewer finds the approach wrong")
	}
	mention(v.seriousFindings(), "finding", " to fix")
	mention(len(v.results.Failures()), "red check", "")
	mention(len(v.findings)-v.seriousFindings(), "minor finding", "")
	if v.outcome() == markers.Merge {
		reasons = append(reasons, "nothing serious")
	}
	if v.ci != "" {
		reasons = append(reasons, ciWords[v.ci])
	}
	mention(len(v.skipped), "file", " not reviewed")
	line := markdown.Sprintf("(commit %s): %s.", markdown.Code(markers.ShortCommit(v.commit)), markdown.Text(strings.Join(reasons, ", ")))
	if !v.reviewed {
		line += " Only CI's result is new."
	}
	return line
}

// failedCI is a list item that names the CI jobs that failed, if any did.
func (v *verdict) failedCI() markdown.Text {
	if v.ci != ticket.CIFailed {
		return ""
	}
	return markdown.Sprintf("- %s CI %s", markers.FailedMark, markdown.Codes(v.failingJobs))
}
