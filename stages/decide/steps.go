package decide

import "slices"

// Step is one kind of thing that the bridge does. A step that runs an agent is called a job.
// The values are public: they are the names of commands, and what JSON prints as "action".
type Step string

// The jobs.
const (
	Plan    Step = "plan"
	Answer  Step = "answer"
	Forge   Step = "forge"
	Review  Step = "review"
	Repair  Step = "repair"
	Address Step = "address"
	Check   Step = "check"

	Experiment Step = "experiment"
)

// The other steps.
const (
	// Rest means that there is nothing to do and nothing to wait for.
	Rest Step = "none"
	Wait Step = "wait"
	// Note, Block and Finish post a report that follows from the facts alone.
	Note   Step = "note"
	Block  Step = "block"
	Finish Step = "metta"
	// UpdateVerdict follows a change in CI's result or a dismissed finding, with no new review.
	UpdateVerdict Step = "verdict"
	Split         Step = "split"
	// Decline answers the comments on a pull request that no agent may write to, for good or for now.
	Decline Step = "decline"
	// Relay passes a stop, or its end, on to a ticket's parts.
	Relay   Step = "relay"
	Relabel Step = "label"
)

// StepInfo is all that code outside a step needs to know of it.
type StepInfo struct {
	Step Step
	// Summary is the help of the command that runs a job by hand.
	Summary string
	// Doing says in the status comment that the job is running.
	Doing string
	// RunsAgent gives the step a checkout, a slot in the queue and a command, and holds it to the budgets.
	RunsAgent bool
	// OnlyChecks is set for a job that needs all that, although it runs commands and no agent.
	OnlyChecks bool
	// WritesCode lets its agent change files.
	WritesCode bool
	// NeedsApproval stops the step if the approval is withdrawn or changed.
	NeedsApproval bool
	// NeedsPull is set for a step that works on the head of the open pull request.
	NeedsPull bool
	// OpensPull is set for a step that starts a branch, and so must take the locks of scope.locks first.
	OpensPull bool
	// ReadsDiscussion is set for a step that works from the ticket's conversation. The pull request's fate does not stop it.
	ReadsDiscussion bool
}

// steps has a row for each step that does more than post a report. The jobs are in the order that help lists them.
var steps = []StepInfo{
	{
		Step: Plan, Doing: "Planning", RunsAgent: true, ReadsDiscussion: true,
		Summary: "Draft a ticket's plan, and add the label first if the ticket lacks it",
	},
	{
		Step: Answer, Doing: "Working on an answer", RunsAgent: true, ReadsDiscussion: true,
		Summary: "Answer the question that someone asked on a ticket with [ASK]",
	},
	{
		Step: Experiment, Doing: "Trying the work", RunsAgent: true, WritesCode: true,
		Summary: "Try the work that an [EXPERIMENT] asks for, and plan from it",
	},
	{
		Step: Forge, Doing: "Building the approved plan", RunsAgent: true, WritesCode: true, NeedsApproval: true,
		OpensPull: true,
		Summary:   "Build an approved plan into a draft pull request",
	},
	{
		Step: Review, Doing: "Reviewing the pull request", RunsAgent: true, NeedsPull: true,
		Summary: "Review the newest commit of a ticket's pull request, or of any pull request",
	},
	{
		Step: Repair, Doing: "Repairing the pull request", RunsAgent: true, WritesCode: true, NeedsApproval: true, NeedsPull: true,
		Summary: "Repair a pull request that failed its review or CI, or has conflicts",
	},
	{
		Step: Address, Doing: "Working on the review comments", RunsAgent: true, WritesCode: true, NeedsApproval: true, NeedsPull: true,
		Summary: "Turn review comments into commits and replies",
	},
	{
		Step: Check, Doing: "Checking the whole", RunsAgent: true, OnlyChecks: true, NeedsApproval: true, ReadsDiscussion: true,
		Summary: "Run the checks of a ticket that was split, once all its parts are done",
	},
	{Step: Decline, NeedsPull: true},
	{Step: Relay},
	{Step: UpdateVerdict, NeedsPull: true},
	{Step: Split, NeedsApproval: true},
}

// Steps lists the rows of the table.
func Steps() []StepInfo { return slices.Clone(steps) }

// Info returns the step's row, which is empty for a step that has none.
func (s Step) Info() StepInfo {
	for _, info := range steps {
		if info.Step == s {
			return info
		}
	}
	return StepInfo{Step: s}
}

// RunsAgent reports whether the step is a job.
func (s Step) RunsAgent() bool { return s.Info().RunsAgent }

// Words says what a step does, as it reads after "to". It is empty for a step with no work to do.
func (s Step) Words() string {
	return map[Step]string{
		Plan:          "draft a plan",
		Answer:        "answer",
		Experiment:    "try the work",
		Forge:         "build the plan",
		Review:        "review the pull request",
		Repair:        "repair the pull request",
		Address:       "work on the pull request",
		Check:         "run the plan's checks",
		Note:          "post a note",
		Block:         "block the ticket",
		Finish:        "mark the ticket as done",
		UpdateVerdict: "update the verdict",
		Split:         "open a ticket for each part",
		Decline:       "reply that no agent can make changes",
		Relay:         "pass a decision on",
		Relabel:       "update the ticket's labels",
	}[s]
}
