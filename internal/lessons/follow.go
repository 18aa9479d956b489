package lessons

import (
	"regexp"
	"slices"
	"strings"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// Complete adds to a plan what it leaves out of the playbook, and names what that was.
// A plan that is not split takes the parts as steps.
func (p Playbook) Complete(plan markers.Plan) (_ markers.Plan, missing []string) {
	plan.Steps, plan.Parts, plan.Acceptance = slices.Clone(plan.Steps), slices.Clone(plan.Parts), slices.Clone(plan.Acceptance)
	whole, paired := slices.Clone(p.Acceptance), len(plan.Parts) == len(p.Parts)
	// last is where the playbook's previous part is, after which a missing one goes.
	last := -1
	for i, part := range p.Parts {
		if len(plan.Parts) == 0 {
			whole = append(whole, part.Acceptance...)
			at := slices.IndexFunc(plan.Steps, func(step string) bool { return mentions(step, part.Title) })
			if at < 0 {
				at, missing = last+1, append(missing, part.Title)
				plan.Steps = slices.Insert(plan.Steps, at, part.Title)
			}
			last = at
			continue
		}
		at := slices.IndexFunc(plan.Parts, func(other markers.Part) bool { return mentions(other.Title, part.Title) })
		switch {
		case at >= 0:
		case paired:
			at = i // The planner has put it in the ticket's own terms.
		default:
			at, missing = last+1, append(missing, part.Title)
			plan.Parts = insertPart(plan.Parts, at, markers.Part{Title: part.Title, Body: part.Body})
		}
		last = at
		for _, item := range part.Acceptance {
			if body := &plan.Parts[at].Body; !mentions(*body, item.Text) && !mentions(*body, item.Check) {
				*body, missing = strings.TrimSpace(*body+" Acceptance: "+describe(item)), append(missing, describe(item))
			}
		}
	}
	for _, item := range whole {
		at := slices.IndexFunc(plan.Acceptance, func(other markers.Acceptance) bool {
			return mentions(other.Check, item.Check) || mentions(other.Text, item.Text)
		})
		if blank.MatchString(item.Check) {
			item = markers.Acceptance{Text: describe(item)} // As it stands it cannot be run.
		}
		switch {
		case at < 0:
			plan.Acceptance, missing = append(plan.Acceptance, item), append(missing, describe(item))
		case plan.Acceptance[at].Check == "" && item.Check != "":
			plan.Acceptance[at].Check, missing = item.Check, append(missing, describe(item))
		}
	}
	return plan, missing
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

// blank is a place for the planner to fill in, such as <name>.
var blank = regexp.MustCompile(`<[\pL][\pL\d_ -]*[\pL\d]>`)

// mentions reports whether text holds a phrase as whole words, with any words in its blanks.
func mentions(text, phrase string) bool {
	pieces := blank.Split(normal(phrase), -1)
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(piece)
	}
	found, _ := regexp.MatchString(`(?:^|\W)`+strings.Join(pieces, ".*")+`(?:$|\W)`, normal(text)) // Text that is no pattern is not mentioned.
	return found && normal(phrase) != ""
}

func describe(item markers.Acceptance) string {
	if item.Check == "" || item.Text == "" {
		return item.Text + string(markdown.Code(item.Check))
	}
	return strings.TrimRight(item.Text, ".:") + ": " + string(markdown.Code(item.Check))
}
