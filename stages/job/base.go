package job

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/decide"
	"threadsmith/stages/setback"
)

// This file keeps a job on its base, which may move or be rewritten while the job runs.

// ErrBaseRewritten means that the base no longer holds the commit that was checked out, which may have been purged.
var ErrBaseRewritten error = &setback.StaleError{Why: "the base was force-pushed"}

// ErrBehindBase means that the host will take a new branch only from the base as it is now.
var ErrBehindBase error = &setback.StaleError{Why: "the base has changed its workflows"}

// isBehindOnWorkflows reports whether a new branch may have been refused only because its base has moved on. GitHub compares
// its workflows with those of the default branch, and takes any difference for a change that the token needs the right to make.
func (j *Job) isBehindOnWorkflows(ctx context.Context, refusal *workspace.RefusedError) bool {
	if !strings.Contains(refusal.Reason, "create or update workflow") {
		return false
	}
	base := j.Tools.Checkout.Base
	tips, err := j.Project.Mirror.HostRefs(ctx, git.Heads+base.Branch)
	return err == nil && tips[git.Heads+base.Branch] != base.Tip
}

// checkBase comes before every push, so that none brings back what the base has dropped.
func (j *Job) checkBase(ctx context.Context) error {
	base := j.Tools.Checkout.Base
	ref := git.Heads + base.Branch
	tips, err := j.Project.Mirror.HostRefs(ctx, ref)
	if err != nil || tips[ref] == base.Tip {
		return err
	}
	tips, err = j.Project.Mirror.Fetch(ctx, ref)
	if err != nil {
		return err
	}
	if tips[ref] == "" {
		return ErrBaseRewritten
	}
	onlyGrew, err := j.Project.Mirror.Contains(ctx, tips[ref], base.Tip)
	if err == nil && !onlyGrew {
		return ErrBaseRewritten
	}
	return err
}

// checkPullOnBase keeps pushes and verdicts off an open pull request whose merge would bring back what the base has dropped.
func (j *Job) checkPullOnBase(ctx context.Context) error {
	mirror, base, head := j.Project.Mirror, j.Tools.Checkout.Base, j.Tools.Checkout.Start
	if head == base.Tip || !j.Action.Step.Info().WritesCode && j.Action.Step != decide.Review {
		return nil
	}
	commits, err := mirror.Log(ctx, base.Tip, head)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		// A commit that was rebased keeps its trailer, but has another parent.
		branch, oldTip, _ := strings.Cut(commit.Trailer(BaseTrailer), " ")
		if branch != base.Branch || !slices.Contains(commit.Parents, oldTip) {
			continue
		}
		isOnBase, err := mirror.Contains(ctx, base.Tip, oldTip)
		if err != nil {
			return err
		}
		if !isOnBase {
			const form = "The base %s was force-pushed, and the pull request still holds commits that it has dropped. " +
				"A merge would bring them back, whatever an earlier review said."
			return setback.Blocked(markdown.Sprintf(form, markdown.Code(base.Branch)),
				"rebase the branch without those commits, or close the pull request and delete its branch, then "+markers.ThenResume)
		}
	}
	return nil
}
