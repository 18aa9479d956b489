// Package job is what a stage is given: the ticket as it stood when the step began, its tools, and the means
// to confirm that the step is still wanted, and to publish.
//
// A Job (job.go) is one step on one ticket. Its Tools, from package toolkit, run agents and commands in the checkout that
// wanted.go asks for.
//
// watch.go stops a job whose grounds have changed, and base.go one whose base has. locks.go keeps two forges off the same
// locked paths, publish.go pushes and posts, and setbacks.go says which errors are reported.
//
// material.go, related.go, lessons.go and uses.go say which words reach which agent, later.go what outranks the plan, and
// merges.go what other tickets have merged. repositories.go says why another project is out of reach.
//
// proposal.go measures what a pull request holds, and description.go and undone.go keep its words current. trailers.go holds
// what is written to be found again, and trial.go what passes between the halves of an experiment.
// So that nothing is paid for twice, kept.go puts unpublished work where any machine finds it.
package job

import (
	"context"
	"slices"
	"time"

	"threadsmith/internal/lease"
	"threadsmith/internal/scope"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/gates"
	"threadsmith/stages/project"
	"threadsmith/stages/prompt"
	"threadsmith/stages/status"
	"threadsmith/stages/ticket"
	"threadsmith/stages/toolkit"
)

// Stage does one step and returns its report. It may instead return one of the errors of package setback.
type Stage func(context.Context, *Job) (markers.Report, error)

// NoReply is the report of a stage that has read some talk, and has nothing to say to it. Only the status comment records it.
// A stage that leaves nothing to record returns the zero Report, and one whose note the next report replaces sets Quiet.
func NoReply() markers.Report { return markers.Report{Marker: markers.Marker{Kind: markers.Status}} }

// IsNoReply reports whether a report came from NoReply.
func IsNoReply(report markers.Report) bool { return report.Marker.Kind == markers.Status }

// Tickets is what is known of the tickets of any project.
type Tickets interface {
	// Tickets are as last seen, and Sync brings them up to date.
	Tickets() []*ticket.Facts
	Sync(ctx context.Context) error
	// Record takes facts that were read afresh.
	Record(facts ticket.Facts)
}

// Index is what is known of a project's other tickets.
type Index interface {
	Tickets
	toolkit.Spending
	// Of returns the tickets of another project, by the name that the config gives it.
	Of(project string) (Tickets, error)
}

// Job is one step on one ticket. It is for one goroutine at a time, and must be closed.
type Job struct {
	Project *project.Project
	// Ticket is as it stood when the step began.
	Ticket *ticket.Whole
	Action decide.Action
	Lease  *lease.Lease
	Index  Index
	Memo   *toolkit.Memo
	// Nudges says that the ticket has changed, so that a running job looks at once.
	Nudges <-chan struct{}
	// OnLook, if set, is shown each later reading of the ticket. Progress hears of each step of the job.
	OnLook   func(*ticket.Whole)
	Progress *status.Progress

	// Tools is set while a step that runs an agent is under way.
	Tools *toolkit.Tools
	// Unlanded describes the work that would be lost if the pull request were closed now.
	Unlanded []string

	watch *Watch
	// attachments are those of the plan, once they are fetched.
	attachments []prompt.Section
	// merges tell of what other tickets have meanwhile done to the same files.
	merges []prompt.Section
	// uses are the skills and roles that the plan is to be built with, in a step that changes code.
	uses []prompt.Section
	// confirmed is the last look at the ticket, once that has been taken.
	confirmed *ticket.Whole
	locks     []*lease.Lease
	// pushed is the commit that the job has published, if any.
	pushed string
	// pullUpdated is the time of the pull request when its comments were last read.
	pullUpdated time.Time
}

// Run does the step. One that runs an agent gets its Tools, and is stopped if its grounds change.
func (j *Job) Run(ctx context.Context, stage Stage, ahead *toolkit.Ahead) (markers.Report, error) {
	if !j.Action.Step.RunsAgent() {
		return stage(ctx, j)
	}
	watched, watch := StartWatch(ctx, j.Project.Config.Limits, j.Nudges, j.repeatedLook())
	j.watch = watch
	defer watch.Stop()
	checkout, err := ahead.Take(watched, j.Project, CheckoutFor(j.Project, &j.Ticket.Facts, j.Action.Step))
	if err != nil {
		return markers.Report{}, watch.Explain(err)
	}
	j.Tools = toolkit.NewTools(j.Project, j.Ticket.ID, j.Action, checkout, j.Memo)
	j.Tools.Spent = j.Ticket.State.Spent
	j.Tools.Charges = j.Ticket.State.Charges
	j.Tools.Allowance = toolkit.NewAllowance(j.Project, j.Index, j.Lease, j.Ticket.ID)
	j.HoldGatesToPlan()
	j.Tools.Gates.ForBug = j.Ticket.IsBug()
	j.Tools.ReportTo(j.Progress)
	if err := j.checkPullOnBase(watched); err != nil {
		return markers.Report{}, watch.Explain(err)
	}
	if err := checkout.Files.Session.TakeTurn(watched); err != nil {
		return markers.Report{}, watch.Explain(err)
	}
	j.merges, err = j.readMerges(watched)
	if err != nil {
		return markers.Report{}, watch.Explain(err)
	}
	j.Tools.Clock.Restart()
	if j.Action.Step.Info().WritesCode {
		if err := j.readUses(watched); err != nil {
			return markers.Report{}, watch.Explain(err)
		}
		return j.write(watched, stage)
	}
	report, err := stage(watched, j)
	return report, watch.Explain(err)
}

// write does a step that changes code. It starts from the work that was kept, and keeps what it does not publish.
func (j *Job) write(ctx context.Context, stage Stage) (report markers.Report, err error) {
	if err := j.fetchKept(ctx); err != nil {
		return report, j.watch.Explain(err)
	}
	// Replies are public, so the agent that writes them must not remember a confidential plan.
	if j.Action.Step != decide.Address {
		if err := j.resumeSession(); err != nil {
			return report, err
		}
	}
	report, err = stage(ctx, j)
	if err == nil && j.pushed != "" && j.Action.Step.Info().NeedsPull {
		err = j.RenewDescription(ctx, j.pushed, nil)
	}
	err = j.settleKeptWork(ctx, &report, j.watch.Explain(err))
	return report, err
}

// Close lets go of all that the job holds, except for the ticket's lease.
func (j *Job) Close(ctx context.Context) {
	for _, lock := range j.locks {
		j.Project.Release(ctx, lock)
	}
	if j.Tools != nil {
		j.Tools.Close()
	}
}

// Acceptance lists the plan's acceptance items as checks. Those of a restricted plan are left out, since evidence is published.
func (j *Job) Acceptance() []gates.Check {
	if j.Ticket.PlanIsRestricted() {
		return nil
	}
	var checks []gates.Check
	for _, item := range j.Ticket.Plan.Acceptance {
		// A check is a command, so it runs only once a person has approved it.
		checks = append(checks, gates.Check{
			Name: item.Text, Command: item.Check, Result: gates.NotChecked, Skip: j.Ticket.State.Approval == nil,
		})
	}
	return checks
}

// HoldGatesToPlan has the gates go by the ticket's plan, and by any further paths that the work needs.
func (j *Job) HoldGatesToPlan(further ...string) {
	j.Tools.Gates.HoldTo(slices.Concat(j.Ticket.Files, further), j.Ticket.Plan.Tests())
}

// UnprotectedBounds hold every path that is not protected.
func (j *Job) UnprotectedBounds() scope.Bounds {
	return scope.Bounds{Open: true, Protected: j.Project.Config.Scope.Protected}
}
