package playbook

import (
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/mdfile"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// Complete adds to a plan what it leaves out of the playbook, and names what that was.
// A plan that is not split takes the parts as steps.
func (p Playbook) Complete(plan markers.Plan) (_ markers.Plan, missing []string) {
	plan.Steps = slices.Clone(plan.Steps)
	plan.Parts = slices.Clone(plan.Parts)
	plan.Acceptance = slices.Clone(plan.Acceptance)

	checks := slices.Clone(p.Acceptance)
	if len(plan.Parts) > 0 {
		missing = p.completeParts(&plan)
	} else {
		missing = p.completeSteps(&plan)
		for _, part := range p.Parts {
			checks = append(checks, part.Acceptance...)
		}
	}
	missing = append(missing, completeAcceptance(&plan, checks)...)
	return plan, missing
}

// completeSteps gives a plan a step for each part that it does not mention, after the step of the part before.
func (p Playbook) completeSteps(plan *markers.Plan) (missing []string) {
	previous := -1
	for _, part := range p.Parts {
		at := part.stepIn(plan.Steps)
		if at < 0 {
			at = previous + 1
			plan.Steps = slices.Insert(plan.Steps, at, part.Title)
			missing = append(missing, part.Title)
		}
		previous = at
	}
	return missing
}

// completeParts gives a split plan the parts that it lacks, and each part the checks that it lacks.
func (p Playbook) completeParts(plan *markers.Plan) (missing []string) {
	sameCount := len(plan.Parts) == len(p.Parts)
	previous := -1
	for i, part := range p.Parts {
		at := part.placeIn(plan.Parts)
		if at < 0 && sameCount {
			at = i // The planner has put it in the ticket's own terms.
		}
		if at < 0 {
			at = previous + 1
			plan.Parts = insertPart(plan.Parts, at, markers.Part{Title: part.Title, Body: part.Body})
			missing = append(missing, part.Title)
		}
		previous = at
		planned := &plan.Parts[at]
		for _, item := range part.Acceptance {
			if !mentions(planned.Body, item.Text) && !mentions(planned.Body, item.Check) {
				planned.Body = strings.TrimSpace(planned.Body + " Acceptance: " + describe(item))
				missing = append(missing, describe(item))
			}
		}
	}
	return missing
}

// placeIn finds the part among those of a split plan, and stepIn among the steps of another. Both give -1 if it is not there.
func (p Part) placeIn(parts []markers.Part) int {
	return slices.IndexFunc(parts, func(other markers.Part) bool { return mentions(other.Title, p.Title) })
}

func (p Part) stepIn(steps []string) int {
	return slices.IndexFunc(steps, func(step string) bool { return mentions(step, p.Title) })
}

// completeAcceptance gives a plan the checks that it lacks, and the commands of those that it only words.
func completeAcceptance(plan *markers.Plan, checks []markers.Acceptance) (missing []string) {
	for _, item := range checks {
		at := slices.IndexFunc(plan.Acceptance, func(other markers.Acceptance) bool {
			return mentions(other.Check, item.Check) || mentions(other.Text, item.Text)
		})
		if placeholder.MatchString(item.Check) {
			item = markers.Acceptance{Text: describe(item)} // As it stands it cannot be run.
		}
		switch {
		case at < 0:
			plan.Acceptance = append(plan.Acceptance, item)
			missing = append(missing, describe(item))
		case plan.Acceptance[at].Check == "" && item.Check != "":
			plan.Acceptance[at].Check = item.Check
			missing = append(missing, describe(item))
		}
	}
	return missing
}

// insertPart puts a part in line: after the one before it, and before the one that it displaces.
func insertPart(parts []markers.Part, at int, part markers.Part) []markers.Part {
	for i := range parts {
		parts[i].After = slices.Clone(parts[i].After)
		for n, earlier := range parts[i].After {
			if earlier >= at {
				parts[i].After[n]++
			}
		}
	}
	if at > 0 {
		part.After = []int{at - 1}
	}
	if at < len(parts) {
		parts[at].After = append(parts[at].After, at)
	}
	return slices.Insert(parts, at, part)
}

// placeholder matches a blank for the planner to fill in, such as <name>.
var placeholder = regexp.MustCompile(`<[\pL][\pL\d_ -]*[\pL\d]>`)

// mentions reports whether text holds a phrase as whole words, with any words in its blanks.
func mentions(text, phrase string) bool {
	pieces := placeholder.Split(mdfile.Normalise(phrase), -1)
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(piece)
	}
	pattern := `(?:^|\W)` + strings.Join(pieces, ".*") + `(?:$|\W)`
	found, _ := regexp.MatchString(pattern, mdfile.Normalise(text)) // A phrase that makes no pattern is not mentioned.
	return found && mdfile.Normalise(phrase) != ""
}

func describe(item markers.Acceptance) string {
	if item.Check == "" || item.Text == "" {
		return item.Text + string(markdown.Code(item.Check))
	}
	return strings.TrimRight(item.Text, ".:") + ": " + string(markdown.Code(item.Check))
}
