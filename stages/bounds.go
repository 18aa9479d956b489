package stages

import (
	"context"
	"fmt"
	"slices"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/stages/prompt"
)

// bounds are those of the approved plan.
func (j *job) bounds() scope.Bounds {
	set := j.Config.Scope
	return scope.Bounds{
		Planned: j.Files, Open: len(j.Files) == 0, Protected: set.Protected, Always: set.Always, Locked: without(set.Locks, j.Locks),
		// Nobody has read a plan that approved itself.
		Exact: j.State.Approval.Comment == j.State.Plan.Comment,
	}
}

// pullBounds are the plan's, and the files that the pull request has come to change besides.
func (j *job) pullBounds(ctx context.Context) (scope.Bounds, error) {
	bounds := j.bounds()
	fork, err := j.Mirror.MergeBase(ctx, j.site.baseTip, j.site.start)
	if err != nil {
		return bounds, err
	}
	changes, err := j.Mirror.Changes(ctx, fork, j.site.start)
	bounds.Planned = slices.Clone(bounds.Planned)
	for _, change := range changes {
		if j.anywhere().Allows(change.Path) {
			bounds.Planned = append(bounds.Planned, change.Path)
		}
	}
	return bounds, err
}

// anywhere are the bounds of what a person or the base brings about: all but the protected paths.
func (j *job) anywhere() scope.Bounds {
	return scope.Bounds{Planned: j.Files, Open: true, Protected: j.Config.Scope.Protected}
}

func (t task) strays(changes []workspace.Change) []string {
	return changedPaths(slices.DeleteFunc(slices.Clone(changes), func(change workspace.Change) bool {
		return slices.Contains(t.conflicts, change.Path) || t.bounds.Allows(change.Path) && (!t.bounds.Exact || change.Kind != "delete")
	}))
}

func undo(strays []string) prompt.Section {
	return prompt.Section{Title: "changes outside the plan", Rank: prompt.Essential, Text: fmt.Sprintf(
		"These paths may not change. Delete those that are new, and restore the others with `git show HEAD:PATH > PATH`:\n%s", plaintext.Clip(bulleted(strays), 8<<10))}
}

func outOfBounds(strays []string) error {
	return blocked(md("The agent changed %s, outside the plan or protected, and did not undo it. Nothing was pushed.", codes(strays)),
		"to widen the plan, comment `[REJECT]` and the files to add; to try again as it is, "+thenResume)
}
