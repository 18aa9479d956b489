package markers

import (
	"time"

	"threadsmith/markers/markdown"
)

// Phase is how far a ticket has come. The last three values are conditions, which cover a phase.
type Phase string

// The phases and conditions.
const (
	PhaseIdle     Phase = "idle"
	PhasePlanning Phase = "planning"
	PhaseAsking   Phase = "asking"
	PhasePlanned  Phase = "planned"
	PhaseApproved Phase = "approved"
	PhaseForged   Phase = "forged"
	PhaseSplit    Phase = "split"
	PhaseDone     Phase = "done"
	PhaseRejected Phase = "rejected"

	PhaseCancelled Phase = "cancelled"
	PhasePaused    Phase = "paused"
	PhaseBlocked   Phase = "blocked"
)

// Phases lists the phases and conditions, in the order that a ticket meets them.
func Phases() []Phase {
	return []Phase{
		PhaseIdle, PhasePlanning, PhaseAsking, PhasePlanned, PhaseApproved, PhaseForged, PhaseSplit,
		PhaseBlocked, PhasePaused, PhaseRejected, PhaseCancelled, PhaseDone,
	}
}

// MaxFailures is how many failures in a row block a ticket.
const MaxFailures = 3

// State is all that a thread says about what should happen next. It names comments and holds none of their texts,
// so that a server can keep thousands. History has the texts.
type State struct {
	Phase                      Phase
	Cancelled, Paused, Blocked bool

	// Plan is the newest plan, or has version 0.
	Plan PlanVersion
	// Approval is nil unless the newest plan has a standing approval.
	Approval *Approval
	// Base is the one that a [BASE] asked for. HeldBase is the one that the newest plan is held to: the base that it
	// showed, or with BaseAsked the one asked for since. Either is empty for the default branch.
	Base, HeldBase string
	BaseAsked      bool
	// Pull is the newest pull request reported, or has an empty ID.
	Pull Pull

	Trial TrialState

	// WantsSkeleton and Playbook shape every later draft.
	WantsSkeleton bool
	Playbook      string
	Parent        string
	After         []string
	// MissingPlaybook is one that was asked for and does not exist. Planning then waits for a person's next word.
	MissingPlaybook string
	// Parts are the tickets of the newest split.
	Parts  []string
	Urgent bool

	// Question is the planner's newest.
	Question Origin
	// Asks are the questions that no answer has read.
	Asks []Origin
	// Talk is what approvers have said in their own words, and no agent has read.
	Talk []Origin
	// Continuing names those of them that are read in one run with the one before.
	Continuing []string
	// ToldToStop is one of them that can only be meant to stop the work, if no [RESUME] has followed it.
	ToldToStop Origin
	// LastWord is the newest comment of an approver that counted.
	LastWord string
	// HearsSince is when the thread came into format 2. It is zero while the thread is in format 1.
	HearsSince time.Time
	// Carried names what notes have brought here from the pull request or the parent.
	Carried []string
	// HaltedBy is the newest comment that paused or cancelled the ticket, or withdrew an approval.
	HaltedBy string
	// PausedByParent is set on a part that goes on when its parent does.
	PausedByParent bool
	Label          LabelState
	Status         StatusComment
	// Failures counts those in a row. Setback is the newest failure or block.
	Failures int
	Setback  Setback
	// Plans, Repairs and Spent are counted since the last [RESUME].
	Plans, Repairs int
	Spent          Usage
	// HasKeptWork says that the host may hold work which a job left unpublished.
	HasKeptWork bool
	// Charges lists all that the ticket has cost.
	Charges []Charge
	// Finished is the time of its [METTA], if any.
	Finished time.Time

	// Ignored lists every marker that did not count. Hints are those for which a note is owed.
	Ignored []Ignored
	Hints   []Ignored
	// Stops are the decisions that halt approved work and that no note has acknowledged.
	Stops []Stop

	// Turn is the newest comment that counted. Bridges that agree on it derive the same keys.
	Turn string
}

// LabelState is what the thread knows of the enrol label.
type LabelState int

// The states of the label.
const (
	LabelUnseen LabelState = iota
	// LabelSeen means that a report saw it on the ticket.
	LabelSeen
	// LabelTakenOff means that the ticket is paused because someone took it off.
	LabelTakenOff
	// LabelWanted means that the ticket was resumed after that, so the label may be put back.
	LabelWanted
)

// Name is the state that people see: the strongest condition, or else the phase.
func (s State) Name() Phase {
	switch {
	case s.Phase == PhaseDone:
		return PhaseDone
	case s.Cancelled:
		return PhaseCancelled
	case s.Paused:
		return PhasePaused
	case s.Blocked:
		return PhaseBlocked
	}
	return s.Phase
}

// Enrolled reports whether the ticket takes part in the loop.
func (s State) Enrolled() bool { return s.Phase != PhaseIdle }

// IsFormat1 reports whether the thread is still read as the first release read it.
func (s State) IsFormat1() bool { return s.HearsSince.IsZero() }

// Hears reports whether something that was said on the pull request at that time is read in format 2.
func (s State) Hears(at time.Time) bool {
	// The host's clock may count whole seconds where the tracker's does not.
	return !s.IsFormat1() && !at.Before(s.HearsSince.Truncate(time.Second))
}

// Halted reports whether a condition keeps agents from running.
func (s State) Halted() bool { return s.Cancelled || s.Paused || s.Blocked }

// WaitsForBase reports whether all that halts approved work is a gate that is red on the base.
func (s State) WaitsForBase() bool {
	return s.Name() == PhaseBlocked && s.Setback.RedBase != "" && s.Approval != nil
}

// WaitsFor lists the tickets that must be done before this one can go on.
func (s State) WaitsFor() []string {
	switch s.Phase {
	case PhaseSplit:
		return s.Parts
	case PhaseIdle, PhaseForged, PhaseDone:
		return nil
	}
	return s.After
}

// Advice says what a person can do in this state. It is for the last line of a report.
func (s State) Advice() markdown.Text {
	switch s.Name() {
	case PhaseCancelled:
		return "comment `[START]` to begin again."
	case PhasePaused, PhaseBlocked:
		return "to go on, " + ThenResume
	case PhaseRejected:
		return "comment `[REJECT]` and what to change, for a new plan."
	case PhasePlanned:
		return "comment `approve` to build the plan, or say what to change."
	case PhaseAsking:
		return "answer the question in a comment."
	case PhaseForged:
		return "read the pull request and its review, and merge it when it is right."
	case PhaseDone:
		return "nothing. For more work, reopen the ticket and comment `[START]`."
	case PhaseIdle:
		return "comment `[ASK]` to ask more, or `[START]` for a plan."
	}
	return "nothing yet; `[PAUSE]` or `[CANCEL]` stops the work."
}

// Origin says in which comment something was said, by whom and when.
type Origin struct {
	Comment string
	Author  string
	At      time.Time
}

// Setback is a failure or a block.
type Setback struct {
	Origin
	// Gate names the gate that a failed run left red, if any.
	Gate string
	// RedBase is set for a block that ends when the branch Base is mended. It is the commit on which a gate was red.
	RedBase, Base string
	// ByVerdict is set when it came of repairing what a verdict holds against the work.
	ByVerdict bool
}

// PlanVersion is one posted plan.
type PlanVersion struct {
	Origin
	Version int
	URL     string
	// Project is the one that the plan was made for, where several share a tracker.
	Project string
	// Estimate is the plan's own, and Actual what its forge took.
	Estimate, Actual Effort
	// Took is how long it took to write.
	Took time.Duration
}

// Approval is a standing approval.
type Approval struct {
	Comment string
	Author  string
	At      time.Time
	// Notes are the approval and its repeats, where they came with a text.
	Notes []Origin
}

// Pull is a pull request as the thread knows it.
type Pull struct {
	ID  string
	URL string
	// Forged is the comment that reported it.
	Forged Origin
	// Adopted says that no agent ran for that report, since the work was there already.
	Adopted bool
	// OpenedWith is the short ID of the commit in its first report.
	OpenedWith string
	// Moved says that the report named it under another repository's name, which may be this one's former name.
	Moved bool
	// Retargeted is the base that a note last saw it moved to.
	Retargeted string
	// Closed identifies the closing that a block has reported.
	Closed  string
	Reviews []Reviewed
	// Dismissed and Disputes are about the findings of those reviews.
	Dismissed []Dismissal
	Disputes  []Dispute
	// Resumed is set when a [RESUME] follows the newest review.
	Resumed bool
	// Seen names the comments on it that needed no reply.
	Seen []string
	// Wants gives the locks that a comment on the ticket has had to wait for.
	Wants map[string][]string
	// Changed lists its paths as the newest forge or review saw them, unless the plan's files have to do for that.
	Changed []string
	// Locks are those in the record of its report, and those that it has gained since.
	Locks []string
}

// Ignored is a marker that did nothing.
type Ignored struct {
	Comment string `json:"comment"`
	Author  string `json:"author"`
	// Marker is empty in a hint about a comment that holds none.
	Marker string `json:"marker"`
	// Why holds no text from the thread but branch names, in inline code.
	Why string `json:"why"`
	// Edit is the time of the edit that may have caused it.
	Edit time.Time `json:"-"`
	// OfEdit is set where the comment counted, and only that edit did not.
	OfEdit bool `json:"-"`
}

// Stop is a decision that halts approved work.
type Stop struct {
	Comment string
	Author  string
	Marker  Marker
	// InPlainWords says that the comment only asked for it, and holds no such marker.
	InPlainWords bool
}
