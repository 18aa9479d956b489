package agent

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/lessons"
	"threadsmith/markers"
)

// Answer is what a job must end with. Its Go type is also its JSON schema.
type Answer interface {
	// Validate says what is wrong, in words that the agent can act on.
	Validate() error
}

// PlanAnswer is a plan, or the question that must be answered first.
type PlanAnswer struct {
	markers.Plan
	Question string `json:"question,omitempty" jsonschema:"set only when no plan can be made until a person answers this"`
	Lessons  []int  `json:"lessons,omitempty" jsonschema:"the numbers of the lessons that shaped the plan"`
	Playbook string `json:"playbook,omitempty" jsonschema:"the name of a listed playbook that fits the ticket, if one does"`

	Decisions []int `json:"decisions,omitempty" jsonschema:"the numbers of the earlier decisions that the plan follows"`
}

// Validate implements Answer.
func (a PlanAnswer) Validate() error {
	if !blank(a.Question) {
		return nil
	}
	return a.Plan.Validate()
}

// RemarksAnswer is what the planner makes of remarks on a ticket that waits: a PlanAnswer, a reply, or nothing at all.
type RemarksAnswer struct {
	PlanAnswer
	Reply string `json:"reply,omitempty" jsonschema:"your answer, in Markdown, when the remarks call for one and for no new plan"`
}

// Validate implements Answer.
func (a RemarksAnswer) Validate() error {
	if a.IsEmpty() {
		return nil
	}
	return a.PlanAnswer.Validate()
}

// OptionalText is a TextAnswer to remarks that may need none.
type OptionalText struct {
	Text string `json:"text,omitempty" jsonschema:"the reply, in Markdown, with the gist in its first line; empty if none is needed"`
}

// Validate implements Answer.
func (OptionalText) Validate() error { return nil }

// CritiqueAnswer is what a second agent finds wrong with a plan.
type CritiqueAnswer struct {
	Problems []string `json:"problems,omitempty"`
}

// Validate implements Answer.
func (CritiqueAnswer) Validate() error { return nil }

// TextAnswer replies to a person's question.
type TextAnswer struct {
	Text string `json:"text,omitempty" jsonschema:"the reply, in Markdown, with the gist in its first line"`
}

// Validate implements Answer.
func (a TextAnswer) Validate() error {
	if blank(a.Text) {
		return errors.New(`"text" is empty`)
	}
	return nil
}

// ForgeAnswer ends a forge or a repair.
type ForgeAnswer struct {
	Summary string `json:"summary,omitempty" jsonschema:"what changed, and where it departs from the plan, with the gist in its first line"`
	CommitWords

	Sections []Section `json:"sections,omitempty" jsonschema:"only if you were shown a template for the pull request: your answers to it"`
	Title    string    `json:"title,omitempty" jsonschema:"only if a CI job objects to the pull request's title: a better one"`

	Lessons []string `json:"lessons,omitempty" jsonschema:"facts about this repository that would have saved you time"`
	Blocked string   `json:"blocked,omitempty" jsonschema:"set only when a person must act first: what they must do"`
	Needs   []Need   `json:"needs,omitempty" jsonschema:"each file beyond the plan's that the work needs"`

	Disputes []Dispute `json:"disputes,omitempty" jsonschema:"only in a repair: the review's findings that you hold to be wrong"`
}

// CommitWords are the message of the commit that an agent's change becomes.
type CommitWords struct {
	Subject string `json:"subject,omitempty" jsonschema:"the first line of the commit's message, in this repository's style"`
	Body    string `json:"body,omitempty" jsonschema:"the rest of the message, in plain text: why the change was made"`
}

// Section answers one heading of a pull request's template.
type Section struct {
	Heading string `json:"heading,omitempty" jsonschema:"as it stands in the template"`
	Text    string `json:"text,omitempty" jsonschema:"in Markdown, without the template's own words and boxes"`
}

// Dispute is a repair's objection to a finding.
type Dispute struct {
	Finding int    `json:"finding,omitempty" jsonschema:"its number"`
	Why     string `json:"why,omitempty" jsonschema:"what in the code shows that it is wrong"`
}

// Need is a file that the plan lacks.
type Need struct {
	Path string `json:"path,omitempty" jsonschema:"from the repository's root"`
	Why  string `json:"why,omitempty" jsonschema:"in one line"`
}

// Validate implements Answer.
func (a ForgeAnswer) Validate() error {
	for i, need := range a.Needs {
		if !markers.IsInRepository(need.Path) || path.Clean(need.Path) == "." {
			return fmt.Errorf(`needs[%d]: "path" is %q, not a file inside the repository`, i, need.Path)
		}
	}
	for i, dispute := range a.Disputes {
		if dispute.Finding < 1 || blank(dispute.Why) {
			return fmt.Errorf(`disputes[%d] needs the number of a "finding", and "why"`, i)
		}
	}
	if blank(a.Summary+a.Subject+a.Title+a.Blocked) && len(a.Needs)+len(a.Disputes) == 0 {
		return errors.New(`one of "summary" and "blocked" is needed`)
	}
	return nil
}

// AddressAnswer replies to a review comment. It is empty for one that needs no reply.
type AddressAnswer struct {
	//nolint:lll // A tag cannot be broken, and agents are told these very words.
	Reply string `json:"reply,omitempty" jsonschema:"what you changed, your answer, or why you decline; empty when the comment asks nothing of you"`
	CommitWords

	Blocked string `json:"blocked,omitempty" jsonschema:"set only when the comment tells you to stop the work: why"`
}

// Validate implements Answer.
func (AddressAnswer) Validate() error { return nil }

// ReviewAnswer is what a reviewer found. The verdict is derived from it.
type ReviewAnswer struct {
	Summary  string    `json:"summary,omitempty" jsonschema:"one or two sentences"`
	Findings []Finding `json:"findings,omitempty"`
	Refuse   string    `json:"refuse,omitempty" jsonschema:"set only when the whole approach is wrong: why"`
}

// Finding is one problem in a change.
type Finding struct {
	Axis string `json:"axis,omitempty" jsonschema:"correctness, security, stability, performance, maintainability, style or faithfulness"`

	Severity string `json:"severity,omitempty" jsonschema:"critical, high or low"`
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`
	Text     string `json:"text,omitempty"`
	Earlier  int    `json:"earlier,omitempty" jsonschema:"the number of the earlier finding that this repeats, or 0"`
}

// Validate implements Answer.
func (a ReviewAnswer) Validate() error {
	if blank(a.Summary) && blank(a.Refuse) && len(a.Findings) == 0 {
		return errors.New(`"summary" is empty`)
	}
	for i, finding := range a.Findings {
		if !slices.Contains([]string{"critical", "high", "low"}, strings.ToLower(finding.Severity)) {
			return fmt.Errorf(`findings[%d]: "severity" is %q, not critical, high or low`, i, finding.Severity)
		}
		if blank(finding.Text) {
			return fmt.Errorf(`findings[%d]: "text" is empty`, i)
		}
	}
	return nil
}

// LearnAnswer groups and words numbered observations.
type LearnAnswer struct {
	Lessons []lessons.Wording `json:"lessons,omitempty"`
}

// Validate implements Answer.
func (a LearnAnswer) Validate() error {
	for i, lesson := range a.Lessons {
		if blank(lesson.Text) {
			return fmt.Errorf(`lessons[%d]: "text" is empty`, i)
		}
		kind := lessons.Kind(strings.ToLower(lesson.Kind))
		if kind != "" && kind != lessons.Strategic && kind != lessons.Tactical {
			return fmt.Errorf(`lessons[%d]: "kind" is %q, not strategic or tactical`, i, lesson.Kind)
		}
	}
	return nil
}

// SurveyAnswer is what an agent has found out about one area of a repository.
type SurveyAnswer struct {
	Layout      string   `json:"layout,omitempty" jsonschema:"what the area holds and how it is arranged, in one sentence"`
	Stack       []string `json:"stack,omitempty" jsonschema:"the languages, frameworks and services that it is built on"`
	Conventions []string `json:"conventions,omitempty" jsonschema:"the rules that its code follows, each as advice"`
}

// Validate implements Answer.
func (SurveyAnswer) Validate() error { return nil }

func blank(text string) bool { return strings.TrimSpace(text) == "" }
