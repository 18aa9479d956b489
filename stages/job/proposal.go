package job

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/gates"
)

// Proposed is all that a pull request holds, up to one commit.
type Proposed struct {
	// Fork is the base's commit that Head builds on.
	Fork, Head string
	// Commits are newest first.
	Commits []workspace.Commit
	Changes []workspace.Change
	Results gates.Results
	// Untouched are the plan's files that did not change, and Missing those of them that were to be added or deleted.
	Untouched, Missing []string
	// Unplanned are the files that changed although the plan lacks them.
	Unplanned []string
	// Ignored are the files that an agent made for the work, and that an ignore rule kept out of it.
	Ignored []string
}

// Proposal gathers what a pull request's description says of a commit.
func (j *Job) Proposal(ctx context.Context, head string) (work Proposed, err error) {
	mirror, baseTip := j.Project.Mirror, j.Tools.Checkout.Base.Tip
	work.Head = head
	work.Results, err = j.Tools.ResultsOn(ctx, head, j.Acceptance())
	if err != nil {
		return work, err
	}
	work.Commits, err = mirror.Log(ctx, baseTip, head)
	if err != nil {
		return work, err
	}
	work.Results, err = j.laterIn(work.Commits).Supersede(ctx, work.Results)
	if err != nil {
		return work, err
	}
	work.Fork, err = mirror.MergeBase(ctx, baseTip, head)
	if err != nil {
		return work, err
	}
	work.Changes, err = mirror.Changes(ctx, work.Fork, head)
	changed := workspace.Paths(work.Changes)
	for _, commit := range work.Commits {
		work.Ignored = append(work.Ignored, lists.Without(IgnoredIn(commit), slices.Concat(changed, work.Ignored))...)
	}
	if err != nil || len(j.Ticket.Files) == 0 {
		return work, err
	}
	work.Unplanned = lists.Keep(changed, func(name string) bool { return !scope.Any(j.Ticket.Files, name) })
	for _, file := range lists.Keep(j.Ticket.Plan.Files, func(file markers.File) bool { return !file.ExistsIn(changed) }) {
		work.Untouched = append(work.Untouched, file.Path)
		found, err := mirror.Files(ctx, head, file.Path)
		if err != nil {
			return work, err
		}
		isToGo := strings.EqualFold(file.Change, "delete")
		if exists := len(found) > 0; exists == isToGo && !scope.IsGlob(file.Path) {
			work.Missing = append(work.Missing, file.Path)
		}
	}
	return work, nil
}
