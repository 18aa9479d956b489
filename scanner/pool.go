package scanner

import (
	"context"

	"threadsmith/stages"
	"threadsmith/stages/decide"
)

// pool is the Dispatcher that takes turns in this process.
type pool struct {
	slots int
	// mayStartAgent is asked before each job of a turn. If it says no, the turn ends there.
	mayStartAgent func() bool
	// onPost is the scanner's TellPosted.
	onPost func(project, ticket string, posted stages.Posted)
}

// Admits does not count the slots that are lent. A project that has lent one starts nothing, since that would only wait too.
func (p pool) Admits(project *Project, underWay []*Task) bool {
	taken := 0
	for _, task := range underWay {
		isLent := task.loan.isOut()
		if isLent && task.Project == project {
			return false
		}
		if !isLent && !task.loan.givenUp.Load() {
			taken++
		}
	}
	return taken < p.slots
}

func (p pool) Run(ctx context.Context, task *Task) (stages.Outcome, error) {
	scanned := task.Project
	begin := func(step decide.Step) bool {
		if step.RunsAgent() && (!p.mayStartAgent() || !task.loan.reclaim(ctx)) {
			return false
		}
		scanned.Queue.update(task.Facts.ID, func(r *run) { r.step = step })
		return true
	}
	handOver := func() bool {
		if !scanned.hasQueue.Load() || !p.mayStartAgent() {
			return false
		}
		task.loan.giveUp()
		return true
	}
	onPost := func(posted stages.Posted) { p.onPost(scanned.Name(), task.Facts.ID, posted) }
	return stages.Advance(ctx, scanned.Project, stages.Order{
		Seen: task.Facts, Index: scanned, Nudges: task.nudges, Begin: begin, Queued: task.queued, NextEdit: scanned.NextPoll,
		HandOver: handOver, OnPost: onPost,
	})
}
