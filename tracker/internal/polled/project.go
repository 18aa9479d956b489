package polled

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/tracker"
)

// GroupPrefix marks a name under trust as that of a group.
const GroupPrefix = "group:"

// ErrNoRights is the answer to CanWrite.
var ErrNoRights = errors.New("this tracker cannot say who may push: trust.approvers is required")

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

// In is TicketID. It takes 12, #12, ABC-12, or a URL that names the ticket and starts as site does.
func (k Key) In(ref string, site *regexp.Regexp) (id string, ok bool) {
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

// Below matches the start of the URLs below base.
func Below(base string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^` + regexp.QuoteMeta(base) + `/`)
}

// Clause returns a filter in parentheses that it cannot leave, without any sort
// order. literal matches the language's strings, and order a whole sort order.
func Clause(filter string, literal, order *regexp.Regexp) (string, error) {
	bare := literal.ReplaceAllStringFunc(filter, func(text string) string { return strings.Repeat("_", len(text)) })
	if at := order.FindStringIndex(bare); at != nil {
		filter, bare = filter[:at[0]]+filter[at[1]:], bare[:at[0]]+bare[at[1]:]
	}
	depth := 0
	for i := 0; i < len(bare) && depth >= 0; i++ {
		depth += strings.Count(bare[i:i+1], "(") - strings.Count(bare[i:i+1], ")")
	}
	if depth != 0 || strings.ContainsAny(bare, `"{}\`) || literal.MatchString(bare+"'") {
		return "", fmt.Errorf("filter %q has a parenthesis, brace or quote without its partner", filter)
	}
	filter = strings.TrimSpace(strings.ReplaceAll(filter, "\n", " "))
	if filter == "" {
		return "", nil
	}
	return "(" + filter + ")", nil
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

// Choose returns the index of the status of that name. tracker.Closed takes the
// done status that sounds most like success, and never a refusal.
func Choose(name string, choices []Status) (int, error) {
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
