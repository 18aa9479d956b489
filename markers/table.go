package markers

import (
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/lists"
)

// Kind is a marker's name, as the bridge spells it.
type Kind string

// Decisions, written by approvers.
const (
	Start    Kind = "START"
	Approve  Kind = "APPROVE"
	Reject   Kind = "REJECT"
	Ask      Kind = "ASK"
	Base     Kind = "BASE"
	Skeleton Kind = "SKELETON" // with a version or a record, it is a report
	Playbook Kind = "PLAYBOOK"
	After    Kind = "AFTER"
	Dismiss  Kind = "DISMISS"
	Urgent   Kind = "URGENT"
	Pause    Kind = "PAUSE"
	Resume   Kind = "RESUME"
	Cancel   Kind = "CANCEL"

	Experiment Kind = "EXPERIMENT"
)

// Reports, written by the bridge.
const (
	Planned  Kind = "PLAN" // with no text, it is Start
	Forged   Kind = "FORGED"
	Failed   Kind = "FAILED"
	Metta    Kind = "METTA"
	Question Kind = "QUESTION"
	Answer   Kind = "ANSWER"
	Review   Kind = "REVIEW"
	Split    Kind = "SPLIT"
	Blocked  Kind = "BLOCKED"
	Note     Kind = "NOTE"
	Status   Kind = "STATUS"
)

// Spec is one row of the marker table.
type Spec struct {
	Kind    Kind
	Aliases []string
	Meaning string
	// Argument is an example of what follows the colon, for markers that take one.
	Argument  string
	Versioned bool
	Report    bool
	// NeedsRecord is set for reports that are prose without a record, unless a bot wrote them.
	NeedsRecord bool
	// Halts is set for decisions that can stop approved work.
	Halts bool
	// Grants is set for decisions that let an agent write. They count only on the ticket itself, and only unedited.
	Grants    bool
	Conflicts []Kind
}

var table = []Spec{
	{
		Kind: Start, Aliases: []string{"MELLON", "FRIEND"},
		Meaning: "Enrol the ticket, or restart one that is rejected, cancelled, or done and reopened.",
	},
	{
		Kind: Approve, Aliases: []string{"APPROVED", "FORTH"}, Versioned: true, Grants: true,
		Conflicts: []Kind{Reject, Cancel, Skeleton, Playbook, Experiment},
		Meaning:   "Approve the newest plan. Any text is a note to the agent that builds it.",
	},
	{
		Kind: Reject, Aliases: []string{"REVISE", "ALTER", "ENVINYA"}, Halts: true, Conflicts: []Kind{Cancel},
		Meaning: "Ask for a new plan, as the text says. With no text, the ticket is left alone.",
	},
	{
		Kind: Ask, Aliases: []string{"CEIST", "RESEARCH"},
		Meaning: "Have a read-only agent answer. With no text, the ticket is the question.",
	},
	{Kind: Base, Argument: "branch", Halts: true, Meaning: "Set the base branch and the pull request's target."},
	{Kind: Skeleton, Versioned: true, NeedsRecord: true, Halts: true, Meaning: "Draft the plan, or redraft it, with a skeleton."},
	{Kind: Playbook, Argument: "name", Halts: true, Meaning: "Draft the plan from that playbook."},
	{
		Kind: Experiment, Halts: true, Grants: true, Conflicts: []Kind{Reject, Cancel, Skeleton, Playbook},
		Meaning: "Try the work in a throwaway checkout, and plan from what was learned.",
	},
	{Kind: After, Argument: "3, 4", Halts: true, Meaning: "Plan and forge only once those tickets are done. With no list, stop waiting."},
	{Kind: Dismiss, Argument: "1, 3", Meaning: "These findings of the newest review no longer hold the pull request."},
	{Kind: Urgent, Meaning: "Go to the front of the queue."},
	{Kind: Pause, Halts: true, Conflicts: []Kind{Resume}, Meaning: "Stop all work, even a running agent, until `[RESUME]`."},
	{Kind: Resume, Aliases: []string{"RETRY"}, Meaning: "Lift a pause or a block, with fresh tries and budget."},
	{Kind: Cancel, Aliases: []string{"NAY", "NAMARIE", "FAREWELL"}, Halts: true, Meaning: "Stop for good, even a running agent."},

	{Kind: Planned, Aliases: []string{"COUNSEL"}, Report: true, Versioned: true, Meaning: "A plan, waiting for approval."},
	{Kind: Forged, Aliases: []string{"GWAITH", "SHIPPED"}, Report: true, Meaning: "A pull request is open, at the first URL in the text."},
	{Kind: Failed, Report: true, Meaning: "A run failed, and why."},
	{Kind: Metta, Report: true, Meaning: "The ticket is done. Only `[START]` counts after it."},
	{Kind: Question, Aliases: []string{"PARLEY", "AGENT-ASK"}, Report: true, NeedsRecord: true, Meaning: "The planner needs an answer."},
	{Kind: Answer, Aliases: []string{"PEDO"}, Report: true, NeedsRecord: true, Meaning: "The reply to a question from a person."},
	{Kind: Review, Report: true, NeedsRecord: true, Meaning: "The verdict on one commit: Merge, Hold or Refuse."},
	{Kind: Split, Report: true, NeedsRecord: true, Meaning: "The plan's parts exist as tickets."},
	{Kind: Blocked, Report: true, NeedsRecord: true, Meaning: "A person must act."},
	{
		Kind: Note, Aliases: []string{"VINYA", "RENEWED", "ENWINA", "STALE", "DOOM", "VERDICT"}, Report: true, NeedsRecord: true,
		Meaning: "A hint or notice.",
	},
	{Kind: Status, Report: true, NeedsRecord: true, Meaning: "What is running, or what holds the ticket. It is edited in place."},
}

var spellings = func() map[string]Spec {
	all := map[string]Spec{}
	for _, spec := range table {
		for _, name := range append([]string{string(spec.Kind)}, spec.Aliases...) {
			all[name] = spec
		}
	}
	return all
}()

// Table lists every marker, decisions first.
func Table() []Spec { return slices.Clone(table) }

// Lookup finds a marker by any of its spellings, in any case.
func Lookup(name string) (Spec, bool) {
	spec, ok := spellings[strings.ToUpper(name)]
	return spec, ok
}

// Example shows how the marker is written.
func (s Spec) Example() string { return Marker{Kind: s.Kind, Argument: s.Argument}.String() }

func (k Kind) spec() Spec { return spellings[string(k)] }

// IsPlan reports whether a report of this kind is a plan.
func (k Kind) IsPlan() bool { return k == Planned || k == Skeleton }

// Marker is one use of a marker.
type Marker struct {
	Kind Kind
	// Version is 0 when none is given.
	Version  int
	Argument string
}

// String writes the marker as the bridge does.
func (m Marker) String() string {
	switch {
	case m.Version > 0:
		return fmt.Sprintf("[%s v%d]", m.Kind, m.Version)
	case m.Argument != "":
		return fmt.Sprintf("[%s: %s]", m.Kind, m.Argument)
	}
	return "[" + string(m.Kind) + "]"
}

// Halts reports whether the marker is a decision that can stop approved work.
func (m Marker) Halts() bool { return m.Kind.spec().Halts }

// Grants reports whether the marker is a decision that lets an agent write.
func (m Marker) Grants() bool { return m.Kind.spec().Grants }

// JoinMarkers writes markers as they open a comment.
func JoinMarkers(markers []Marker) string {
	return strings.Join(lists.Map(markers, Marker.String), " ")
}

// Has reports whether one of the markers is of one of those kinds.
func Has(markers []Marker, kinds ...Kind) bool {
	return slices.ContainsFunc(markers, func(m Marker) bool { return slices.Contains(kinds, m.Kind) })
}
