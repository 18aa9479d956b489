package review

import (
	"context"
	"slices"

	"threadsmith/internal/agent"
	"threadsmith/internal/digest"
	"threadsmith/internal/lease"
	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/prompt"
	"threadsmith/stages/ticket"
	"threadsmith/stages/toolkit"
	"threadsmith/tracker"
)

// Review judges the head of a ticket's pull request.
func Review(ctx context.Context, j *job.Job) (markers.Report, error) {
	later, err := j.Later(ctx, j.Tools.Checkout.Start)
	if err != nil {
		return markers.Report{}, err
	}
	r := &reviewer{
		tools:     j.Tools,
		publisher: ticketPublisher(j),
		prompt: j.NewPrompt(agent.Review).With(j.PlanSection()).With(slices.Concat(j.ApprovalNotes(), later.Sections(),
			disputeSections(j.Ticket))...),
		supersede:  later.Supersede,
		acceptance: j.Acceptance(),
		past:       pastOf(j.Ticket, j.Ticket.State.Pull.Newest()),
	}
	v, err := r.review(ctx)
	if err != nil {
		return markers.Report{}, err
	}
	report := v.report()
	if err := j.RenewDescription(ctx, j.Tools.Checkout.Start, report.Record.Superseded); err != nil {
		return report, err
	}
	report.Record.Changed, err = j.ChangedUpTo(ctx, j.Tools.Checkout.Start)
	return report, err
}

// pastOf gathers what a ticket's reviews have left, up to a verdict that is the last to count.
func pastOf(t *ticket.Whole, last markers.Reviewed) past {
	p := past{last: last, dismissals: t.NewDismissals()}
	p.open = lists.Keep(t.History.Event(last.Source).Findings(), func(f markers.Finding) bool { return !t.IsDismissed(f.ID) })
	for _, review := range slices.Backward(t.State.Pull.Reviews) {
		for _, finding := range t.History.Event(review.Source).Findings() {
			if t.IsDismissed(finding.ID) && !hasID(p.dismissed, finding.ID) {
				p.dismissed = append(p.dismissed, finding)
			}
		}
	}
	for _, note := range t.State.Pull.UnheardDisputes() {
		p.disputed = append(p.disputed, t.History.Event(note).Record.Disputed...)
	}
	return p
}

func disputeSections(t *ticket.Whole) []prompt.Section {
	return lists.Map(t.State.Pull.UnheardDisputes(), func(note string) prompt.Section {
		text := plaintext.Clip(markers.ForAgent(t.History.Text(note)), 8<<10)
		return prompt.Section{Title: "a repair's objections to earlier findings", Text: text, Rank: prompt.Essential}
	})
}

// UpdateVerdict follows a change in CI's result or a dismissed finding, with no new review.
func UpdateVerdict(ctx context.Context, j *job.Job) (markers.Report, error) {
	publisher := ticketPublisher(j)
	found, err := publisher.findTraces(ctx)
	if err != nil {
		return markers.Report{}, err
	}
	last, _ := j.Ticket.State.Pull.ReviewOf(j.Ticket.Pull.Head)
	v := followUp(j.Ticket.Pull, pastOf(j.Ticket, last))
	err = publisher.publish(ctx, v, found)
	return v.report(), err
}

func ticketPublisher(j *job.Job) publisher {
	return publisher{
		project:      j.Project,
		pull:         j.Ticket.Pull,
		feedback:     j.Ticket.Said.Feedback,
		round:        len(j.Ticket.State.Pull.Reviews),
		plan:         digest.Of(j.Ticket.URL, j.Ticket.ID, j.Ticket.State.Plan.Comment, j.Ticket.PlanText())[:8],
		confidential: j.Ticket.Confidential(),
		approver:     approverOnHost(j),
		confirm: func(ctx context.Context) error {
			_, err := j.Confirm(ctx)
			return err
		},
	}
}

// approverOnHost is the person who approved the plan, if the tracker's accounts are also the host's.
func approverOnHost(j *job.Job) tracker.Account {
	approval := j.Ticket.State.Approval
	if approval == nil || !j.Project.SharesAccounts() {
		return tracker.Account{}
	}
	comment := j.Ticket.History.Event(approval.Comment).Comment
	// A person may approve from the bridge's own account, and no host lets a pull request's author review it.
	if !comment.Approver || comment.Self {
		return tracker.Account{}
	}
	return comment.Author
}

// Alone reviews a pull request that no ticket names, under a lease whose name also names its transcript and memo.
// The verdict goes on the pull request only, and the report says what it was.
func Alone(
	ctx context.Context, p *project.Project, pull *ticket.Pull, held *lease.Lease, name string, memo *toolkit.Memo,
) (markers.Report, error) {
	look := func(ctx context.Context) error { return job.LookAtPull(ctx, p, decide.Review, pull) }
	watched, watch := job.StartWatch(ctx, p.Config.Limits, nil, look)
	defer watch.Stop()
	checkout, err := toolkit.Prepare(watched, p, toolkit.Wanted{
		Base: pull.Base, Head: pull.Head, HeadRef: pull.HeadRef, Branch: job.BranchOf(pull),
	})
	if err != nil {
		return markers.Report{}, watch.Explain(err)
	}
	tools := toolkit.NewTools(p, name, decide.Action{Step: decide.Review, Why: "it was asked for by command"}, checkout, memo)
	defer tools.Close()
	confirm := func(ctx context.Context) error {
		watch.Stop()
		if err := look(ctx); err != nil {
			return err
		}
		return held.Confirm(ctx)
	}
	r := &reviewer{
		tools:     tools,
		publisher: publisher{project: p, pull: pull, confirm: confirm},
		prompt:    tools.NewPrompt(agent.Review, lessons.Need{Roaming: true}),
	}
	v, err := r.review(watched)
	if err != nil {
		return markers.Report{}, watch.Explain(err)
	}
	return v.report(), nil
}
