package polled

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/tracker"
)

// GroupPrefix marks a name under trust as that of a group.
const GroupPrefix = "group:"

// Key is the start of a project's ticket ids: ABC for ABC-12.
type Key string

var (
	keyForm  = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]*$`)
	idForm   = regexp.MustCompile(`^(?:(.+)-|#?)([1-9]\d*)$`)
	urlParts = regexp.MustCompile(`[/?#=&]`)
)

// NewKey refuses what could change the meaning of a query or path.
func NewKey(project string) (Key, error) {
	if !keyForm.MatchString(project) {
		return "", fmt.Errorf("project %q is not a project's key, such as ABC for the ticket ABC-12", project)
	}
	return Key(project), nil
}

// ID returns a ticket's id in its one spelling, or ErrNotFound if it is not of this project.
func (k Key) ID(id string) (string, error) {
	match := idForm.FindStringSubmatch(id)
	if match == nil || !strings.EqualFold(match[1], string(k)) {
		return "", fmt.Errorf("%q is not a ticket of %s: %w", id, k, tracker.ErrNotFound)
	}
	return string(k) + "-" + match[2], nil
}

// Find finds the id of a ticket in ref, which is 12, #12, ABC-12, or a URL that names the ticket and whose start matches site.
func (k Key) Find(ref string, site *regexp.Regexp) (id string, ok bool) {
	ref = strings.TrimSpace(ref)
	candidates := []string{ref, string(k) + "-" + strings.TrimPrefix(ref, "#")}
	if start := site.FindString(ref); start != "" {
		candidates = urlParts.Split(ref[len(start):], -1)
	}
	for _, candidate := range candidates {
		if id, err := k.ID(candidate); err == nil {
			return id, true
		}
	}
	return "", false
}

// URLsBelow matches the start of the URLs below base.
func URLsBelow(base string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^` + regexp.QuoteMeta(base) + `/`)
}

// FilterClause returns a filter in parentheses that it cannot leave, without any sort
// order. literal matches the language's strings, and order a whole sort order.
func FilterClause(filter string, literal, order *regexp.Regexp) (string, error) {
	// With its strings blanked out, all that is left of the filter is syntax, at the same offsets.
	bare := literal.ReplaceAllStringFunc(filter, func(text string) string { return strings.Repeat("_", len(text)) })
	if at := order.FindStringIndex(bare); at != nil {
		filter = filter[:at[0]] + filter[at[1]:]
		bare = bare[:at[0]] + bare[at[1]:]
	}
	// A single quote is left open only in a language whose strings one more would close.
	openQuote := literal.MatchString(bare + "'")
	if !isBalanced(bare) || strings.ContainsAny(bare, `"{}\`) || openQuote {
		return "", fmt.Errorf("filter %q has a parenthesis, brace or quote without its partner", filter)
	}
	filter = strings.TrimSpace(strings.ReplaceAll(filter, "\n", " "))
	if filter == "" {
		return "", nil
	}
	return "(" + filter + ")", nil
}

// isBalanced reports whether every parenthesis has its partner.
func isBalanced(text string) bool {
	depth := 0
	for _, r := range text {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth < 0 {
			return false
		}
	}
	return depth == 0
}

// Status is somewhere that a ticket can move to.
type Status struct {
	Name string
	Done bool
}

var (
	success = regexp.MustCompile(`(?i)^(?:done|fixed|resolved|completed?)$`)
	refusal = regexp.MustCompile(`(?i)won.?t|can.?t|cannot|cancel|declin|reject|duplicate|obsolete|incomplete|invalid`)
)

// ChooseStatus returns the index of the status of that name. tracker.Closed takes the
// done status that sounds most like success, and never a refusal.
func ChooseStatus(name string, choices []Status) (int, error) {
	tests := []func(Status) bool{func(s Status) bool { return strings.EqualFold(s.Name, strings.TrimSpace(name)) }}
	if name == tracker.Closed {
		tests = []func(Status) bool{
			func(s Status) bool { return s.Done && success.MatchString(s.Name) },
			func(s Status) bool { return s.Done && !refusal.MatchString(s.Name) },
		}
	}
	for _, test := range tests {
		if i := slices.IndexFunc(choices, test); i >= 0 {
			return i, nil
		}
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = choice.Name
	}
	return 0, fmt.Errorf("the status %q is not available, only %q", name, names)
}

// FieldNames lists the fields that agents are given: the environment, and those that the config names.
func FieldNames(service config.Service) []string {
	if tracker.ContainsFold(service.Fields, "Environment") {
		return service.Fields
	}
	return append([]string{"Environment"}, service.Fields...)
}
