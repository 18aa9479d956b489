package plan

import (
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
)

// changedSince compares two plans. Code works this out, so that a planner cannot play a change down.
// A plan that was tried stands for new code, even if it reads as the last one did.
func changedSince(version int, was, is markers.Plan, wasTried bool) markdown.Text {
	var changes []string
	if wasTried {
		changes = append(changes, "the code, which a new experiment has built")
	}
	if was.Goal != is.Goal {
		changes = append(changes, "the goal")
	}
	if added := lists.Without(is.Files, was.Files); len(added) > 0 {
		changes = append(changes, "now touches "+string(markdown.Codes(markers.Plan{Files: added}.Paths())))
	}
	if dropped := lists.Without(was.Paths(), is.Paths()); len(dropped) > 0 {
		changes = append(changes, "no longer touches "+string(markdown.Codes(dropped)))
	}
	partText := func(part markers.Part) string { return fmt.Sprint(part) }
	changes = slices.Concat(changes,
		countChanges("step", was.Steps, is.Steps),
		countChanges("acceptance item", was.Acceptance, is.Acceptance),
		countChanges("warning", was.Avoid, is.Avoid),
		countChanges("part", lists.Map(was.Parts, partText), lists.Map(is.Parts, partText)))
	if was.Skeleton != is.Skeleton {
		changes = append(changes, "the skeleton")
	}
	if len(changes) == 0 {
		changes = []string{"nothing, or only the order"}
	}
	return markdown.Text(fmt.Sprintf("**Changed since v%d:** %s.", version, strings.Join(changes, "; ")))
}

// countChanges takes an item that came for one that went as a rewriting.
func countChanges[T comparable](noun string, was, is []T) []string {
	came := len(lists.Without(is, was))
	went := len(lists.Without(was, is))
	var changes []string
	mention := func(count int, verb string) {
		if count > 0 {
			changes = append(changes, plaintext.Plural(count, noun)+" "+verb)
		}
	}
	mention(min(came, went), "rewritten")
	mention(came-went, "added")
	mention(went-came, "dropped")
	return changes
}
