package review

import (
	"cmp"
	"fmt"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// maxFindings bounds those that are shown. The most serious come first, and all of them count.
const maxFindings = 40

// report is the short verdict for the ticket. Later jobs read the findings back from it.
func (v *verdict) report() markers.Report {
	report := markers.Report{
		Marker: markers.Marker{Kind: markers.Review},
		Gist:   markdown.Text(v.outcome()) + v.headline(),
		Next:   v.advice(),
		Record: v.record(),
	}
	if v.follows {
		report.Body = markdown.Paragraphs(v.dismissals(), v.ciLines())
		report.Passages = []markers.Passage{{Title: "Findings that stand", Text: listSome(v.findings, 300)}}
		return report
	}
	said := markdown.Line(plaintext.Clip(cmp.Or(v.refusal, v.summary), 1000))
	report.Body = markdown.Paragraphs(said, v.progress(), v.dismissals(), v.checksToHeed(false), v.ciLines())
	report.Passages = []markers.Passage{{Title: markers.FindingsTitle, Text: v.listFindings(1000)}}
	return report
}

func (v *verdict) record() markers.Record {
	record := markers.Record{
		Commit: markers.ShortCommit(v.pull.Head), CI: string(v.ci), Held: v.reasonsToHold(), EndsRepairRound: v.endsRepair,
		Rerun: v.rerun, Follows: v.follows,
	}
	record.NoteDismissals(v.past.dismissals)
	if v.follows {
		record.Lifts = v.reasonsToHold() == 0 && (v.ci != ticket.CIFailed || v.rerun)
		return record
	}
	record.Findings = v.findingIDs()
	record.Partial = v.partial
	for i, check := range v.results.Acceptance {
		if check.Result == gates.Superseded {
			record.Superseded = append(record.Superseded, fmt.Sprint(i+1))
		}
	}
	return record
}

func (v *verdict) findingIDs() []string {
	return lists.Map(lists.First(v.findings, maxFindings), func(f finding) string { return f.problem.ID })
}

func (v *verdict) listFindings(longest int) string {
	problems := lists.Map(lists.First(v.findings, maxFindings), func(f finding) markers.Finding { return f.problem })
	return markers.ListFindings(problems, longest)
}

// listSome lists some of a review's findings under the numbers that they have there.
func listSome(findings []finding, longest int) string {
	shown := lists.Keep(findings, func(f finding) bool { return f.number <= maxFindings })
	return strings.Join(lists.Map(shown, func(f finding) string { return markers.NumberedFinding(f.number, f.problem, longest) }), "\n")
}

var ciWords = map[ticket.CI]markdown.Text{
	ticket.CIPassed:    "CI passed",
	ticket.CIFailed:    "CI failed",
	ticket.CISkipped:   "CI did not run",
	ticket.CICancelled: "CI was cancelled",
	ticket.CIInherited: "CI is red for a reason in the base",
	ticket.CISilent:    "CI never reported",
}

// headline follows the outcome, and says in a sentence or two what it rests on.
func (v *verdict) headline() markdown.Text {
	var found []markdown.Text
	mention := func(count int, noun, after markdown.Text) {
		if count > 0 {
			found = append(found, markdown.Count(count, noun)+after)
		}
	}
	switch {
	case v.refusal != "":
		found = append(found, "an approach that the reviewer finds wrong")
	case v.reasonsToHold() == 0:
		found = append(found, "no serious finding")
	}
	mention(v.seriousFindings(), "finding", " to fix")
	mention(v.redChecks(), "red check", "")
	mention(len(v.findings)-v.seriousFindings(), "minor finding", "")
	mention(len(v.skipped), "file", " not reviewed")
	if last := len(found) - 1; last > 0 {
		found = []markdown.Text{markdown.Join(found[:last], ", "), found[last]}
	}
	line := markdown.Sprintf(": commit %s has %s.", markdown.Code(markers.ShortCommit(v.pull.Head)), markdown.Join(found, " and "))
	switch {
	case v.rerun:
		line += " " + ciWords[v.ci] + ", and has been started again."
	case v.ci != "":
		line += " " + ciWords[v.ci] + "."
	}
	return line
}

func (v *verdict) advice() markdown.Text {
	pushAFix := markdown.Text("push a fix")
	if !v.pull.FromFork() {
		pushAFix += ", unless threadsmith repairs it first"
	}
	switch {
	case v.outcome() == markers.Refuse:
		return "comment `[REJECT]` and what to change for a new plan, or merge it all the same."
	case v.outcome() == markers.Merge && v.partial:
		return "read the pull request, above all the files that went unreviewed; when you agree, take it out of draft and merge it."
	case v.madeReady:
		return "read the pull request; when you agree, merge it."
	case v.outcome() == markers.Merge:
		return "read the pull request; when you agree, take it out of draft and merge it."
	case v.seriousFindings() > 0:
		dismiss := markers.Marker{Kind: markers.Dismiss, Argument: fmt.Sprint(v.findings[0].number)}
		return markdown.Sprintf("%s. If a finding is wrong, %s ends it, by its number.", pushAFix, markdown.Code(dismiss.String()))
	case v.rerun:
		return "nothing yet; the verdict follows the new run."
	case v.redChecks() > 0 || v.ci == ticket.CIFailed:
		return pushAFix + "; each new commit is reviewed."
	case v.ci == ticket.CICancelled:
		return "run CI again; the verdict follows it."
	}
	return "mend the base, or merge this all the same. No agent is asked to repair it, and the verdict follows once the base is green."
}

// progress says what has become of the last review's findings, and of the work, in a sentence.
func (v *verdict) progress() markdown.Text {
	var news []markdown.Text
	if v.endsRepair {
		news = append(news, "an agent repaired the work")
	}
	fixed := lists.Keep(v.past.open, func(earlier markers.Finding) bool { return !v.has(earlier.ID) })
	if len(v.past.open) > 0 {
		news = append(news, markdown.Text(fmt.Sprintf("the reviewer closed %d of %s", len(fixed),
			plaintext.Plural(len(v.past.open), "finding"))))
	}
	if len(news) == 0 {
		return ""
	}
	return markdown.Sprintf("Since the review of %s, %s.", markdown.Code(v.past.last.Commit), markdown.Join(news, ", and "))
}

// dismissals says who has ended which of the last review's findings.
func (v *verdict) dismissals() markdown.Text {
	var sentences []markdown.Text
	for _, dismissal := range v.past.dismissals {
		if number := v.past.last.Number(dismissal.Finding); number > 0 {
			who := markdown.Line(cmp.Or(dismissal.By, "An approver"))
			sentences = append(sentences, markdown.Sprintf("%s dismissed finding %s of the last review.", who, markdown.Number(number)))
		}
	}
	return markdown.Join(sentences, " ")
}

// checksToHeed lists the gates and checks that are red or superseded.
func (v *verdict) checksToHeed(confidential bool) markdown.Text {
	if confidential && len(v.results.Failures()) > 0 {
		// Only their places in the whole list name the acceptance items.
		return evidence.List(v.results, true)
	}
	heeded := v.results
	heeded.Gates = lists.Keep(heeded.Gates, needsHeed)
	heeded.Acceptance = lists.Keep(heeded.Acceptance, needsHeed)
	if confidential {
		heeded.Acceptance = nil
	}
	return evidence.List(heeded, false)
}

func needsHeed(check gates.Check) bool {
	return check.Result != gates.Passed && check.Result != gates.NotChecked
}

// ciLines names the CI jobs that did not pass. Those that are not the change's fault stand apart.
func (v *verdict) ciLines() markdown.Text {
	var lines []markdown.Text
	list := func(opening markdown.Text, names []string) {
		if len(names) > 0 {
			lines = append(lines, opening+markdown.Codes(names))
		}
	}
	list(markers.FailedCI, jobNames(v.pull.OwnFailures()))
	list(markdown.Sprintf("➖ red on the base %s too: CI ", markdown.Code(v.pull.Base)), v.pull.BaseCI.Red)
	list("➖ cancelled: CI ", jobNames(v.pull.ChecksIn(tracker.CheckCancelled)))
	if v.ci != ticket.CISkipped {
		return markdown.Bullets(lines)
	}
	names := markdown.Codes(jobNames(v.pull.Checks))
	if v.pull.Draft {
		return markdown.Sprintf("Every CI job was skipped (%s), as often on a draft. Marking the pull request ready for review "+
			"should start them, and the verdict then follows.", names)
	}
	return markdown.Sprintf("Every CI job was skipped (%s). To start them, meet their conditions or run them by hand, "+
		"and the verdict then follows.", names)
}
