package stages

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/secrets"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// ungrounded lists where a plan contradicts the files of a commit.
func ungrounded(plan markers.Plan, files []string) []string {
	var faults []string
	for _, file := range plan.Files {
		name := markdown.Code(file.Path)
		switch change := strings.ToLower(file.Change); {
		case change == "add" && slices.Contains(files, path.Clean(file.Path)):
			faults = append(faults, fmt.Sprintf("%s is to be added, but exists.", name))
		case (change == "edit" || change == "delete") && !exists(file.Path, files):
			faults = append(faults, fmt.Sprintf("%s is listed to %s, but does not exist.", name, change))
		}
	}
	return faults
}

// unsound lists what is wrong with a plan by itself. Its checks are parsed, never run.
func unsound(plan markers.Plan, maxSize int) []string {
	var faults []string
	if !slices.ContainsFunc(plan.Acceptance, func(item markers.Acceptance) bool { return strings.TrimSpace(item.Text+item.Check) != "" }) {
		faults = append(faults, `The plan has no "acceptance" items.`)
	}
	for _, item := range plan.Acceptance {
		if strings.Contains(item.Check, secrets.Mask) {
			faults = append(faults, "A check holds the value of a secret, which cannot be posted: read it from its variable.")
		}
		if _, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(item.Check), ""); err != nil {
			faults = append(faults, fmt.Sprintf("The check %s is not a POSIX shell command: %v.", markdown.Code(plaintext.Clip(item.Check, 200)), err))
		}
	}
	switch {
	case len(plan.Parts) > maxSize:
		faults = append(faults, fmt.Sprintf("The plan has more than %d parts.", maxSize))
	case len(plan.Parts) == 1:
		faults = append(faults, `The plan has one part: leave "parts" empty, or split it further.`)
	case len(plan.Parts) > 0:
		if len(partOrder(plan.Parts)) < len(plan.Parts) {
			faults = append(faults, `The parts wait for each other in a cycle: correct "after".`)
		}
	case len(plan.Files) == 0:
		faults = append(faults, `The plan lists no "files".`)
	case max(len(plan.Files), len(plan.Steps)) > maxSize:
		faults = append(faults, fmt.Sprintf(`The plan has more than %d files or steps: split it into "parts".`, maxSize))
	}
	return faults
}

// partOrder lists each part after those that it waits for, and leaves out any that never gets its turn.
func partOrder(parts []markers.Part) []int {
	var order []int
	for progress := true; progress; {
		progress = false
		for i, part := range parts {
			waits := slices.ContainsFunc(part.After, func(other int) bool { return !slices.Contains(order, other) })
			if !waits && !slices.Contains(order, i) {
				order, progress = append(order, i), true
			}
		}
	}
	return order
}

// size counts the files that a plan may touch, with globs and folders at what they hold now.
func (p *planner) size(plan markers.Plan) (count int) {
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

func (p *planner) small(plan markers.Plan) bool {
	most := p.Config.Limits.SmallPlan
	return len(plan.Parts) == 0 && p.size(plan) <= most && len(plan.Steps) <= 2*most
}

// inferChanges fills in what a planner left unsaid.
func (p *planner) inferChanges(plan markers.Plan) {
	for i, file := range plan.Files {
		if file.Change == "" && exists(file.Path, p.files) {
			plan.Files[i].Change = "edit"
		} else if file.Change == "" {
			plan.Files[i].Change = "add"
		}
	}
}

func exists(pattern string, files []string) bool {
	return slices.ContainsFunc(files, func(name string) bool { return scope.Match(pattern, name) })
}
