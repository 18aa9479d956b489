package plan

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/secrets"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// faults lists all that keeps a draft from being posted, in words for the planner.
func (p *planner) faults(draft agent.PlanAnswer) []string {
	plan := draft.Plan
	faults := slices.Concat(plan.Misfits(p.files), acceptanceFaults(plan), sizeFaults(plan, p.config.Limits.PlanSize))
	faults = append(faults, p.projectFaults(plan)...)
	if p.ticket.State.WantsSkeleton && strings.TrimSpace(plan.Skeleton) == "" {
		faults = append(faults, `"skeleton" was asked for, and is empty.`)
	}
	if !p.fits(p.report(draft)) {
		faults = append(faults, "The plan does not fit in one comment: shorten it, or split it into parts.")
	}
	return faults
}

// fits reports whether a plan's report can be posted in one comment.
func (p *planner) fits(report markers.Report) bool {
	// The long key leaves room for the record, and for the note of an approval, which are not known yet.
	report.Record.Key = strings.Repeat("x", 600)
	_, err := report.Render(p.job.Project.Tracker.Traits())
	return err == nil
}

// acceptanceFaults parses each check, and runs none.
func acceptanceFaults(plan markers.Plan) []string {
	var faults []string
	if !slices.ContainsFunc(plan.Acceptance, func(item markers.Acceptance) bool { return strings.TrimSpace(item.Text+item.Check) != "" }) {
		faults = append(faults, `The plan has no "acceptance" items.`)
	}
	for _, item := range plan.Acceptance {
		if strings.Contains(item.Check, secrets.Mask) {
			faults = append(faults, "A check holds the value of a secret, which cannot be posted: read it from its variable.")
		}
		if _, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(item.Check), ""); err != nil {
			check := markdown.Code(plaintext.Clip(item.Check, 200))
			faults = append(faults, fmt.Sprintf("The check %s is not a POSIX shell command: %v.", check, err))
		}
	}
	return faults
}

func sizeFaults(plan markers.Plan, most int) []string {
	switch {
	case len(plan.Parts) > most:
		return []string{fmt.Sprintf("The plan has more than %d parts.", most)}
	case len(plan.Parts) == 1 && plan.Parts[0].Project == "":
		return []string{`The plan has one part: leave "parts" empty, or split it further.`}
	case len(plan.PartOrder()) < len(plan.Parts):
		return []string{`The parts wait for each other in a cycle: correct "after".`}
	case len(plan.Parts) > 0:
		return nil
	case len(plan.Files) == 0:
		return []string{`The plan lists no "files".`}
	case max(len(plan.Files), len(plan.Steps)) > most:
		return []string{fmt.Sprintf(`The plan has more than %d files or steps: split it into "parts".`, most)}
	}
	return nil
}

// fileCount counts the files that a plan may touch, with globs and folders at what they hold now.
func (p *planner) fileCount(plan markers.Plan) (count int) {
	for _, file := range plan.Files {
		matched := 0
		for _, name := range p.files {
			if !strings.EqualFold(file.Change, "add") && scope.Match(file.Path, name) {
				matched++
			}
		}
		count += max(matched, 1)
	}
	return count
}

func (p *planner) isSmall(plan markers.Plan) bool {
	most := p.config.Limits.SmallPlan
	return len(plan.Parts) == 0 && p.fileCount(plan) <= most && len(plan.Steps) <= 2*most
}

// inferChanges says of each file whether it is added or edited, where the planner did not.
func inferChanges(plan markers.Plan, files []string) {
	for i, file := range plan.Files {
		switch {
		case file.Change != "":
		case file.ExistsIn(files):
			plan.Files[i].Change = "edit"
		default:
			plan.Files[i].Change = "add"
		}
	}
}
