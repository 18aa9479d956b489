package polled

import (
	"regexp"
	"slices"
	"strings"

	"threadsmith/tracker"
)

// Mentions reports whether a filter holds one of the names as whole words.
func Mentions(filter string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		word, err := regexp.Compile(`(?i)(?:^|[^\pL\pN_-])` + regexp.QuoteMeta(name) + `(?:$|[^\pL\pN_-])`)
		return name != "" && err == nil && word.MatchString(filter)
	})
}

// PartLabels adds to a part's own labels those of its parent that the filter mentions.
func PartLabels(own, ofParent []string, filter string) []string {
	labels := slices.Clone(own)
	for _, label := range ofParent {
		if Mentions(filter, label) && !tracker.ContainsFold(labels, label) && !strings.HasPrefix(label, tracker.StateLabelPrefix) {
			labels = append(labels, label)
		}
	}
	return labels
}

// RequiredFields says what follows if a new ticket needs fields that have no default.
func RequiredFields(names []string) []tracker.Obstacle {
	if len(names) == 0 {
		return nil
	}
	return []tracker.Obstacle{{
		What:  "a new ticket needs " + strings.Join(names, ", ") + ": a part takes that from its parent, but `threadsmith new` is refused",
		Fix:   "give each of those fields a default, or open tickets in the tracker",
		Minor: true,
	}}
}
