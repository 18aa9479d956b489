package plan

import (
	"slices"

	"threadsmith/internal/agent"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/playbook"
	"threadsmith/internal/scope"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/ticket"
)

// report lays a plan out with what a person needs to judge it.
func (p *planner) report(draft agent.PlanAnswer) markers.Report {
	last := p.ticket.State.Plan.Version
	report := draft.Report(last + 1)
	if last > 0 && !p.ticket.PlanIsRestricted() {
		report.Body = markdown.Paragraphs(report.Gist, report.Body)
		// The new plan is compared as it will be read back.
		report.Gist = changedSince(last, p.ticket.Plan, markers.ParsePlan(string(report.Body)), p.trial != nil)
	}
	outlook, estimate := p.outlook(draft)
	approvers := decide.WhoApproves(p.config.Trust)
	report.Next = markdown.Sprintf("%s can comment `approve` to build this, or say in plain words what to change.", approvers)
	if p.auto {
		outlook = append(outlook, "Approved by threadsmith: autonomy is `yolo`, the plan is small, and an approver wrote the ticket.")
		report.Next = "nothing; the work starts now. `[REJECT]` or `[PAUSE]` stops it."
	}
	report.Body = markdown.Paragraphs(report.Body, p.evidence, markers.OutlookHeading, markdown.Bullets(append(outlook, p.notes...)))
	report.Record = markers.Record{Auto: p.auto, OnBase: p.base.Branch, Description: p.ticket.DescriptionDigest(), Estimate: estimate}
	report.Record.Title = p.ticket.TitleDigest()
	report.Record.Uses = lists.Map(p.usesFor(draft.Plan), playbook.Use.String)
	report.Record.Attached = p.related.Digests
	if len(p.job.Project.Siblings) > 1 {
		report.Record.Project = p.config.Name
	}
	return report
}

// outlook says how large the work is, and what else bears on it.
func (p *planner) outlook(draft agent.PlanAnswer) (lines []markdown.Text, estimate markers.Effort) {
	plan := draft.Plan
	others := p.job.Index.Tickets()
	base := markdown.Code(p.base.Branch)
	if len(plan.Parts) > 0 {
		lines = append(lines, markdown.Sprintf("Size: %s, each a ticket with its own plan, on %s.",
			markdown.Count(len(plan.Parts), "part"), base), p.partsElsewhere(plan))
	} else if p.trial != nil {
		lines = append(lines, markdown.Sprintf("Size: %s, on %s.", markdown.Count(len(plan.Files), "file"), base))
	} else {
		files := p.fileCount(plan)
		var samples int
		estimate, samples = estimateEffort(files, others)
		size := markdown.Sprintf("Size: %s, %s, on %s.", markdown.Count(files, "file"), markdown.Count(len(plan.Steps), "step"), base)
		lines = append(lines, size, describeEffort(estimate, samples))
	}
	if ids := overlapping(p.ticket.ID, plan.Paths(), others); len(ids) > 0 {
		lines = append(lines, markdown.Sprintf("Touches the same files as %s.", markdown.TicketRefs(ids, ", ")))
	}
	lines = append(lines, p.playbookRemark(plan, draft.Playbook), p.usesRemark(plan))
	lines = append(lines, p.recall.remark(draft.Decisions, plan), lessonsUsed(p.job.Lessons(), draft.Lessons, plan))
	return lists.Without(lines, []markdown.Text{""}), estimate
}

// overlapping lists the newest of the other open tickets whose plans touch the same files.
func overlapping(id string, files []string, others []*ticket.Facts) []string {
	const most = 10
	ended := []markers.Phase{markers.PhaseDone, markers.PhaseCancelled, markers.PhaseRejected}
	var ids []string
	for _, other := range others {
		underWay := !other.Closed && !slices.Contains(ended, other.State.Name())
		if other.ID != id && underWay && !other.HasParts && len(scope.Touching(files, other.Files)) > 0 {
			ids = append(ids, other.ID)
		}
	}
	slices.SortFunc(ids, markers.CompareIDs)
	return ids[max(len(ids)-most, 0):]
}

// lessonsUsed names those that the planner says it used, or else those that it was given for the plan's files.
func lessonsUsed(given []lessons.Lesson, numbers []int, plan markers.Plan) markdown.Text {
	var used, bearing []markdown.Text
	for i, lesson := range given {
		line := markdown.Line(plaintext.Clip(lesson.Text, 200))
		if slices.Contains(numbers, i+1) {
			used = append(used, line)
		}
		if len(plan.Files) == 0 || lesson.Concerns(plan.Paths()) {
			bearing = append(bearing, line)
		}
	}
	if len(used) > 0 {
		return shortList("Lessons used:", used)
	}
	return shortList("Lessons that the planner had for these files:", bearing)
}

// shortList is nothing if there are no lines.
func shortList(heading markdown.Text, lines []markdown.Text) markdown.Text {
	const most = 8
	if len(lines) == 0 {
		return ""
	}
	if more := len(lines) - most; more > 0 {
		lines = append(lines[:most], "and "+markdown.Count(more, "other"))
	}
	return heading + "\n" + markdown.Bullets(lines)
}

// planText is a plan as a comment would show it, without the outlook.
func planText(plan markers.Plan) string {
	shown := plan.Report(1)
	return string(markdown.Paragraphs(shown.Gist, shown.Body))
}

// asPosted is a plan as it would be read back from its comment.
func asPosted(plan markers.Plan) markers.Plan { return markers.ParsePlan(planText(plan)) }
