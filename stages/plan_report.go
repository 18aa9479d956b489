package stages

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/agent"
	"threadsmith/internal/scope"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// report lays a plan out with what a person needs to judge it.
func (p *planner) report(draft agent.PlanAnswer) markers.Report {
	plan := draft.Plan
	report := plan.Report(p.State.Plan.Version + 1)
	if p.State.Plan.Version > 0 && !p.private(p.State.Plan.Comment) {
		// The new plan is compared as it will be read back.
		posted := markers.ParsePlan(string(markdown.Paragraphs(report.Gist, report.Body)))
		report.Gist, report.Body = changedSince(p.State.Plan.Version, p.Plan, posted), markdown.Paragraphs(report.Gist, report.Body)
	}
	others := p.Ledger.Tickets()
	size := p.size(plan)
	estimate, samples := estimate(size, others)
	outlook := []markdown.Text{md("Size: %s, %s, on %s.", counted(size, "file"), counted(len(plan.Steps), "step"), markdown.Code(p.site.base))}
	if len(plan.Parts) > 0 {
		outlook[0], estimate = md("Size: %s, each a ticket with its own plan, on %s.", counted(len(plan.Parts), "part"), markdown.Code(p.site.base)), markers.Effort{}
	} else {
		outlook = append(outlook, likely(estimate, samples))
	}
	if overlapping := overlaps(p.ID, paths(plan), others); len(overlapping) > 0 {
		outlook = append(outlook, md("Touches the same files as %s.", ticketRefs(overlapping, ", ")))
	}
	for _, remark := range []markdown.Text{p.playbookRemark(plan, draft.Playbook), lessonsUsed(p.lessonsFor(string(Plan)), draft.Lessons, plan)} {
		if remark != "" {
			outlook = append(outlook, remark)
		}
	}
	report.Next = toApprove
	if p.auto {
		outlook = append(outlook, "Approved by the bridge itself: autonomy is `yolo`, the plan is small, and an approver wrote the ticket.")
		report.Next = "nothing; the work starts now. `[REJECT]` or `[PAUSE]` stops it."
	}
	report.Body = markdown.Paragraphs(report.Body, "#### Outlook", markdown.Bullets(append(outlook, p.remarks...)))
	report.Record = markers.Record{Auto: p.auto, Description: p.descriptionDigest(), Estimate: estimate}
	if len(p.Siblings) > 1 {
		report.Record.Project = p.Config.Name
	}
	return report
}

// changedSince is worked out by code, so that a planner cannot play a change down.
func changedSince(version int, was, is markers.Plan) markdown.Text {
	var changes []string
	if was.Goal != is.Goal {
		changes = append(changes, "the goal")
	}
	if added := without(is.Files, was.Files); len(added) > 0 {
		changes = append(changes, "now touches "+string(codes(paths(markers.Plan{Files: added}))))
	}
	if dropped := without(paths(was), paths(is)); len(dropped) > 0 {
		changes = append(changes, "no longer touches "+string(codes(dropped)))
	}
	changes = slices.Concat(changes,
		listChange("step", was.Steps, is.Steps), listChange("acceptance item", was.Acceptance, is.Acceptance),
		listChange("warning", was.Avoid, is.Avoid), listChange("part", partTexts(was), partTexts(is)))
	if was.Skeleton != is.Skeleton {
		changes = append(changes, "the skeleton")
	}
	if len(changes) == 0 {
		changes = []string{"nothing, or only the order"}
	}
	return markdown.Text(fmt.Sprintf("**Changed since v%d:** %s.", version, strings.Join(changes, "; ")))
}

func partTexts(plan markers.Plan) []string {
	var texts []string
	for _, part := range plan.Parts {
		texts = append(texts, fmt.Sprint(part))
	}
	return texts
}

func without[T comparable](items, others []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(others, item) })
}

func listChange[T comparable](noun string, was, is []T) []string {
	fresh, gone := len(without(is, was)), len(without(was, is))
	var changes []string
	for i, count := range []int{min(fresh, gone), fresh - gone, gone - fresh} {
		if count > 0 {
			changes = append(changes, plural(count, noun)+[]string{" rewritten", " added", " dropped"}[i])
		}
	}
	return changes
}

// estimate scales the median cost and time per file of the project's earlier forges.
func estimate(files int, others []*Facts) (likely markers.Effort, samples int) {
	var costs, times []float64
	for _, other := range others {
		actual := other.State.Plan.Actual
		if actual.Files == 0 || actual.USD == 0 && actual.Time == 0 {
			continue
		}
		samples++
		if actual.USD > 0 {
			costs = append(costs, actual.USD/float64(actual.Files))
		}
		if actual.Time > 0 {
			times = append(times, float64(actual.Time)/float64(actual.Files))
		}
	}
	return markers.Effort{Files: files, USD: median(costs) * float64(files), Time: time.Duration(median(times) * float64(files))}, samples
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

func likely(effort markers.Effort, samples int) markdown.Text {
	if samples == 0 {
		return "Cost and time: unknown, with no earlier forge to go by."
	}
	cost, took := "an unknown cost", "under a minute"
	if effort.USD > 0 {
		cost = fmt.Sprintf("about $%.2f", effort.USD)
	}
	if effort.Time >= time.Minute {
		took = "about " + plural(int(effort.Time.Round(time.Minute).Minutes()), "minute")
	}
	return markdown.Line(fmt.Sprintf("Likely to take %s and %s, going by %s.", cost, took, plural(samples, "earlier forge")))
}

// overlaps lists the other open tickets whose plans touch the same files.
func overlaps(id string, files []string, others []*Facts) []string {
	const most = 10
	var ids []string
	for _, other := range others {
		live := !other.Closed && !slices.Contains([]markers.Phase{markers.PhaseDone, markers.PhaseCancelled, markers.PhaseRejected}, other.State.Name())
		if other.ID != id && live && !other.HasParts && len(scope.Touching(files, other.Files)) > 0 {
			ids = append(ids, other.ID)
		}
	}
	slices.SortFunc(ids, CompareIDs)
	return ids[max(len(ids)-most, 0):]
}

// approvesItself applies autonomy yolo. Globs and folders may hide any amount of work, so each file must be named.
func (p *planner) approvesItself(ctx context.Context, plan markers.Plan) (bool, error) {
	bounds := p.Config.Scope
	if p.Config.Autonomy != yolo || p.everRejected() || !p.small(plan) || len(scope.Touching(bounds.Locks, paths(plan))) > 0 {
		return false, nil
	}
	for _, file := range plan.Files {
		name := path.Clean(file.Path)
		named := slices.Contains(p.files, name) || strings.EqualFold(file.Change, "add") && !scope.IsGlob(name) && !strings.HasSuffix(file.Path, "/") && !exists(name, p.files)
		if !named || strings.EqualFold(file.Change, "delete") || !(scope.Bounds{Open: true, Protected: bounds.Protected}).Allows(name) {
			return false, nil
		}
	}
	reader, err := p.NewReader(ctx)
	if err != nil {
		return false, err
	}
	// A part's author is the bridge, and each part needs its own approval.
	author, err := reader.Role(ctx, p.Ticket.Author)
	return author.Approver && p.State.Parent == "", err
}

// everRejected reports whether a person has sent a plan back, and so wants to see the next.
func (c *Case) everRejected() bool {
	_, found := c.lastRejection()
	return found
}
