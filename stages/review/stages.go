package review

import (
	"context"

	"threadsmith/internal/agent"
	"threadsmith/internal/lease"
	"threadsmith/internal/lessons"
	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/ticket"
)

// Review judges the head of a ticket's pull request.
func Review(ctx context.Context, j *job.Job) (markers.Report, error) {
	r := &reviewer{
		tools:      j.Tools,
		publisher:  ticketPublisher(j),
		prompt:     j.NewPrompt(agent.Review).With(j.PlanSection()),
		acceptance: j.Acceptance(),
	}
	r.lastCommit, r.earlier = lastFindings(j.Ticket)
	v, err := r.review(ctx)
	if err != nil {
		return markers.Report{}, err
	}
	return v.report(), nil
}

// lastFindings returns the commit that was reviewed last, and what was found in it.
func lastFindings(t *ticket.Whole) (commit string, findings []markers.Finding) {
	reviews := t.State.Pull.Reviews
	if len(reviews) == 0 {
		return "", nil
	}
	commit = reviews[len(reviews)-1].Commit
	// A verdict that only followed CI lists no findings, so an older one of that commit may have them.
	for _, review := range reviews {
		if found := t.History.Event(review.Comment).Findings(); review.Commit == commit && len(found) > 0 {
			findings = found
		}
	}
	return commit, findings
}

// UpdateVerdict follows a change in CI's result, with no new review.
func UpdateVerdict(ctx context.Context, j *job.Job) (markers.Report, error) {
	publisher := ticketPublisher(j)
	posted, err := publisher.findPosted(ctx)
	if err != nil {
		return markers.Report{}, err
	}
	v := newVerdict(j.Ticket.Pull)
	return v.report(), publisher.publish(ctx, v, posted)
}

func ticketPublisher(j *job.Job) publisher {
	return publisher{
		project:      j.Project,
		pull:         j.Ticket.Pull,
		round:        len(j.Ticket.State.Pull.Reviews),
		confidential: j.Ticket.Confidential(),
		confirm: func(ctx context.Context) error {
			_, err := j.Confirm(ctx)
			return err
		},
	}
}

// Alone reviews a pull request that no ticket names, under a lease whose name also names its transcript and memo.
// The verdict goes on the pull request only, and the report says what it was.
func Alone(
	ctx context.Context, p *project.Project, pull *ticket.Pull, held *lease.Lease, name string, memo *job.Memo,
) (markers.Report, error) {
	look := func(ctx context.Context) error { return job.LookAtPull(ctx, p, decide.Review, pull) }
	watched, watch := job.StartWatch(ctx, nil, look)
	defer watch.Stop()
	checkout, err := job.Prepare(watched, p, job.Wanted{Base: pull.Base, Head: pull.Head, HeadRef: pull.HeadRef})
	if err != nil {
		return markers.Report{}, watch.Explain(err)
	}
	tools := job.NewTools(p, name, decide.Action{Step: decide.Review, Why: "it was asked for by command"}, checkout, memo)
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
		prompt:    tools.NewPrompt(agent.Review, tools.Lessons(lessons.Need{Roaming: true})),
	}
	v, err := r.review(watched)
	if err != nil {
		return markers.Report{}, watch.Explain(err)
	}
	return v.report(), nil
}
