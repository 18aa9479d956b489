// Package stages takes one turn on one ticket: it claims the ticket's lease, reads it afresh, takes the action that is
// due, and repeats until the ticket waits on someone.
//
// Advance (turn.go) is the way in. perform.go runs one step and posts its report, and has the table that leads from
// a step to its stage. labels.go and show.go show the state on the ticket, and pull.go on its pull request.
// quiet.go records the jobs that call for no comment.
// cost.go tells of the runs that came to no report. commands.go has what people ask for by command, and message.go
// the markers that they post with one.
//
// The packages below, in the order that a turn meets them:
//
//   - project holds a project's services, and ticket what is known of one of its tickets.
//   - read fills a ticket in, and decide picks its next action with no I/O.
//   - job is what a stage is given, and status shows it running. Its toolkit uses guidance, prompt, gates and transcript.
//   - plan, parts, forge, repair, address and review hold the stages, and never import each other. They end early with an
//     error of setback. Those that change code share writer.
package stages

import (
	"context"
	"errors"
	"fmt"
	"time"

	"threadsmith/config"
	"threadsmith/internal/lease"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/status"
	"threadsmith/stages/ticket"
	"threadsmith/stages/toolkit"
)

// Order asks for one ticket to be advanced.
type Order struct {
	// Seen is the ticket as last seen. It is read again before anything is done.
	Seen  *ticket.Facts
	Index job.Index
	// Only runs that one job, and the notices that are due before it.
	Only decide.Step
	// Begin is called before each step, and ends the turn by returning false.
	Begin func(decide.Step) bool
	// OnPost, if set, hears of each report as soon as it is posted.
	OnPost func(Posted)
	// Nudges says that the ticket has changed, so that a running job looks at once.
	Nudges <-chan struct{}
	// Queued asks only for the ticket to show that its job waits for a slot.
	Queued bool
	// NextEdit, if set, says when the tracker's quota allows the status comment to be edited again.
	NextEdit func() time.Time
	// HandOver, if set, is called when only the release of the lease is left. It reports whether another ticket now takes
	// this one's place, whose claim the release can then travel with.
	HandOver func() bool
}

// Outcome is what a turn came to.
type Outcome struct {
	Did []Posted
	// TookStep is set once a step has begun, even one that calls for no report.
	TookStep bool
	// Next is where the ticket was left. It is still due if the turn was ended, or went round in a circle.
	Next decide.Action
	// Circled is set when a step was due again although nothing had changed.
	Circled bool
	// Gone is set when the ticket no longer exists.
	Gone bool
	// Refused is set when a rule, rather than a lack of work, stands in the way of the job that was asked for.
	Refused bool
}

// Posted is one report that a turn posted.
type Posted struct {
	Step   decide.Step `json:"action"`
	Marker string      `json:"marker"`
	Gist   string      `json:"gist"`
	// Failed is set for a job that did not come off.
	Failed bool `json:"failed"`
	// Quiet is set for a note that got no comment of its own, since the next report or the status comment covers it.
	Quiet bool          `json:"quiet,omitempty"`
	Usage markers.Usage `json:"usage"`
	Took  time.Duration `json:"-"`
}

// turn is one stretch of work on one ticket, under one lease.
type turn struct {
	project *project.Project
	order   Order
	policy  decide.Policy
	outcome Outcome
	status  *status.Writer

	lease *lease.Lease
	memo  *toolkit.Memo
	ahead *toolkit.Ahead
	// shown is the state that the ticket's labels and status were last made to show.
	shown markers.Phase
	// sawLabel says that the last reading found the enrol label.
	sawLabel bool
	ranJob   bool
	withheld withheld
}

// Advance acts on a ticket until it waits on someone, or a job fails.
// An error means that nothing was posted about it, and that a later scan should try again.
func Advance(ctx context.Context, p *project.Project, order Order) (Outcome, error) {
	t := &turn{project: p, order: order, policy: p.Policy(), status: status.NewWriter(p)}
	defer t.status.Close()
	t.policy.Only = order.Only
	var err error
	switch takes := t.decideNext(order.Seen); {
	case order.Queued:
		t.showHold(ctx, decide.Queued)
	case takes && t.outcome.Next.Step == decide.Relabel, t.outcome.Next.StatusIsStale:
		err = t.show(ctx)
	case takes:
		err = t.work(ctx)
	}
	if hold, found := holdOf(err); found {
		t.showHold(ctx, hold)
	}
	return t.outcome, err
}

// show needs no lease, since labels and the status comment grant nothing.
func (t *turn) show(ctx context.Context) error {
	now, err := t.reread(ctx)
	if err != nil {
		return err
	}
	t.decideNext(&now.Facts)
	return t.finish(ctx, now)
}

func (t *turn) work(ctx context.Context) (err error) {
	seen := t.order.Seen
	if step := t.outcome.Next.Step; step.RunsAgent() {
		t.ahead = toolkit.PrepareAhead(ctx, t.project, job.CheckoutFor(t.project, seen, step))
		defer t.ahead.Discard()
	}
	t.lease, err = t.project.Claim(ctx, seen.ID)
	if err != nil {
		return err
	}
	defer t.release(ctx)
	leased, cancel := t.lease.Context(ctx)
	defer cancel()
	t.memo = toolkit.OpenMemo(t.project.MemoFile(seen.ID))
	defer t.tellCost(ctx)
	return t.takeSteps(leased)
}

func (t *turn) release(ctx context.Context) {
	// A local push is cheap, and one of several refs would run the repository's hooks.
	if t.project.Config.Host.Kind != config.Local && t.order.HandOver != nil && t.order.HandOver() {
		t.project.ReleaseWithNextClaim(ctx, t.lease)
		return
	}
	t.project.Release(ctx, t.lease)
}

// attempt is a step with all that it rests on. To meet one twice in a turn is to go round in a circle.
type attempt struct {
	step       decide.Step
	turn, head string
	// requests names the review comments that wait.
	requests string
	// remarks counts what approvers have said on the pull request, since a step that waited for one to be read is due again.
	remarks int
}

func (t *turn) takeSteps(ctx context.Context) error {
	tried := map[attempt]bool{}
	for {
		now, err := t.reread(ctx)
		if err != nil {
			return err
		}
		t.memo.Settle(now.History)
		if len(tried) == 0 {
			now, err = t.takeOverCosts(ctx, now)
			if err != nil {
				return err
			}
		}
		if !t.decideNext(&now.Facts) || t.outcome.Next.Step == decide.Relabel || t.isOver() {
			return t.finish(ctx, now)
		}
		next := attempt{step: t.outcome.Next.Step, turn: now.State.Turn, remarks: len(now.Said.Asked)}
		for _, request := range now.AllRequests() {
			next.requests += fmt.Sprint(request.ID(), request.Deferred, request.Wants)
		}
		if now.Pull != nil {
			next.head = now.Pull.Head
		}
		if tried[next] {
			t.outcome.Circled = true
			return t.finish(ctx, now)
		}
		tried[next] = true
		t.outcome.Next = decide.AfterDeaths(t.outcome.Next, t.lease.Abandoned())
		if err := t.perform(ctx, now, t.outcome.Next); err != nil {
			return err
		}
	}
}

func (t *turn) reread(ctx context.Context) (*ticket.Whole, error) {
	now, err := read.Ticket(ctx, t.project, t.order.Seen.ID)
	t.outcome.Gone = errors.Is(err, read.ErrGone)
	if err != nil {
		return nil, err
	}
	// A job that runs before any report has seen the label is the only one to know that it was there.
	now.LabelTakenOff = now.LabelTakenOff || t.sawLabel && !now.Thread.Labelled
	t.sawLabel = now.Thread.Labelled
	t.order.Index.Record(now.Facts)
	t.status.See(ctx, now)
	return now, nil
}

// decideNext sets the next action, and reports whether this turn takes it.
func (t *turn) decideNext(facts *ticket.Facts) bool {
	next := decide.Next(facts, t.policy, t.order.Index.Outlook())
	t.outcome.Next = next
	t.outcome.Refused = t.order.Only != "" && decide.Refuses(facts, t.order.Only, next)
	if !next.Due() || next.Step.RunsAgent() && !t.policy.Wants(next.Step) {
		return false
	}
	return t.order.Begin == nil || t.order.Begin(next.Step)
}

// addPosted adds a report to the outcome, and tells whoever waits to hear of it.
func (t *turn) addPosted(posted Posted) {
	t.outcome.Did = append(t.outcome.Did, posted)
	if t.order.OnPost != nil {
		t.order.OnPost(posted)
	}
}

// isOver reports whether the last job failed, or was the one asked for.
func (t *turn) isOver() bool {
	if len(t.outcome.Did) == 0 {
		return false
	}
	last := t.outcome.Did[len(t.outcome.Did)-1]
	return last.Failed || last.Step == t.order.Only
}

// finish brings the labels and the status comment up to date.
func (t *turn) finish(ctx context.Context, now *ticket.Whole) (err error) {
	now, err = t.recordWithheld(ctx, now)
	if err != nil {
		return err
	}
	if len(t.outcome.Did) > 0 || t.outcome.Next.Step == decide.Relabel {
		facts := now.Facts
		facts.Labels, err = t.showState(ctx, &facts)
		t.order.Index.Record(facts)
		t.outcome.Next = decide.Next(&facts, t.policy, t.order.Index.Outlook())
	}
	// A job that is due and did not run is about to be tried again, so only a comment that says "running" needs an edit.
	if err != nil || t.outcome.Next.Due() && !t.ranJob {
		return err
	}
	wrote, err := t.showStatus(ctx, &now.Facts, t.outcome.Next.Hold)
	if err != nil || !wrote {
		return err
	}
	now, err = t.reread(ctx)
	if err != nil {
		return err
	}
	t.outcome.Next = decide.Next(&now.Facts, t.policy, t.order.Index.Outlook())
	t.outcome.Circled = t.outcome.Circled || t.outcome.Next.StatusIsStale
	return nil
}
