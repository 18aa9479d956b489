package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"threadsmith/markers"
	"threadsmith/stages/decide"
	"threadsmith/stages/job"
	"threadsmith/stages/project"
	"threadsmith/stages/read"
	"threadsmith/stages/review"
	"threadsmith/stages/toolkit"
)

// RunJob runs one job that a person asked for by command. Asking for a plan enrols the ticket.
// It is an error if a rule keeps the job from running, though not if there is simply nothing for it to do.
func RunJob(ctx context.Context, p *project.Project, index job.Index, id string, step decide.Step, onPost func(Posted)) (Outcome, error) {
	now, err := read.Ticket(ctx, p, id)
	if err == nil && step == decide.Plan && !now.State.Enrolled() && !now.Closed {
		if err := p.Tracker.Relabel(ctx, id, []string{p.Config.Label}, nil); err != nil {
			return Outcome{}, err
		}
		now, err = read.Ticket(ctx, p, id)
	}
	if err != nil {
		return Outcome{}, err
	}
	index.Record(now.Facts)
	outcome, err := Advance(ctx, p, Order{Seen: &now.Facts, Index: index, Only: step, OnPost: onPost})
	if err == nil && !outcome.Ran(step) && (outcome.Refused || outcome.Circled) {
		err = fmt.Errorf("the %s job did not run, since %s", step, outcome.Next.Why)
		if step == decide.Experiment && !now.State.IsTrying() {
			err = errors.New("the experiment did not run, since it needs an approver's [EXPERIMENT] on the ticket")
		}
	}
	return outcome, err
}

// Ran reports whether the turn did a job. A split stands for the forge of a plan with parts.
func (o Outcome) Ran(step decide.Step) bool {
	return slices.ContainsFunc(o.Did, func(posted Posted) bool { return posted.Step == step || posted.Step == decide.Split })
}

// ReviewPull reviews a pull request that no ticket names. The verdict goes on the pull request only.
func ReviewPull(ctx context.Context, p *project.Project, id string) (Outcome, error) {
	reader, err := read.New(ctx, p)
	if err != nil {
		return Outcome{}, err
	}
	pull, err := reader.Pull(ctx, id)
	switch {
	case err != nil:
		return Outcome{}, err
	case !pull.IsOpen():
		return Outcome{}, fmt.Errorf("there is no open pull request %s", id)
	case pull.AwaitsCI(p.Config.Limits.CIWait, time.Now()):
		return Outcome{Next: decide.WaitForCI(pull)}, nil
	}
	name := "pull-" + id
	held, err := p.Claim(ctx, name)
	if err != nil {
		return Outcome{}, err
	}
	defer p.Release(ctx, held)
	outcome := Outcome{Next: decide.Action{Step: decide.Rest, Why: "commit " + markers.ShortCommit(pull.Head) + " has its verdict"}}
	if reviewed, err := review.HasVerdict(ctx, p, pull); reviewed || err != nil {
		return outcome, err
	}
	memo := toolkit.OpenMemo(p.MemoFile(name))
	report, err := review.Alone(ctx, p, pull, held, name, memo)
	if back := job.SetbackOf(p, err); back != nil {
		report = back.Report
	} else if err != nil {
		return outcome, err
	}
	report.Record.Usage = memo.Usage
	memo.Posted()
	outcome.Did = []Posted{Posted{Step: decide.Review, Failed: report.Marker.Kind != markers.Review}.with(p, report)}
	return outcome, nil
}
