package forge

import (
	"context"
	"slices"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
)

// planBounds are those of the approved plan.
func (w *writer) planBounds() scope.Bounds {
	set := w.config.Scope
	state := &w.ticket.State
	return scope.Bounds{
		Planned:   w.ticket.Files,
		Open:      len(w.ticket.Files) == 0,
		Protected: set.Protected,
		Always:    set.Always,
		Locked:    lists.Without(set.Locks, w.ticket.Locks),
		// Nobody has read a plan that approved itself.
		Exact: state.Approval.Comment == state.Plan.Comment,
	}
}

// pullBounds are the plan's, and the files that the pull request has come to change besides.
func (w *writer) pullBounds(ctx context.Context) (scope.Bounds, error) {
	bounds := w.planBounds()
	fork, err := w.mirror.MergeBase(ctx, w.base.Tip, w.start)
	if err != nil {
		return bounds, err
	}
	changes, err := w.mirror.Changes(ctx, fork, w.start)
	bounds.Planned = slices.Concat(bounds.Planned, lists.Keep(workspace.Paths(changes), w.widestBounds().Allows))
	return bounds, err
}

// widestBounds are for what a person or the base brings about. They hold all but the protected paths.
func (w *writer) widestBounds() scope.Bounds {
	return scope.Bounds{Planned: w.ticket.Files, Open: true, Protected: w.config.Scope.Protected}
}

// strays lists the changed paths that the task does not allow.
func (t task) strays(changes []workspace.Change) []string {
	return workspace.Paths(lists.Keep(changes, func(change workspace.Change) bool {
		allowed := t.bounds.Allows(change.Path) && (!t.bounds.Exact || change.Kind != "delete")
		return !allowed && !slices.Contains(t.conflicts, change.Path)
	}))
}

func undoSection(strays []string) prompt.Section {
	const order = "These paths may not change. Delete those that are new, and restore the others with `git show HEAD:PATH > PATH`:\n"
	return prompt.Section{
		Title: "changes outside the plan", Text: order + plaintext.Clip(plaintext.Bullets(strays), 8<<10), Rank: prompt.Essential,
	}
}

func outOfBounds(strays []string) error {
	const gist = "The agent changed %s, outside the plan or protected, and did not undo it. Nothing was pushed."
	const next = "to widen the plan, comment `[REJECT]` and the files to add; to try again as it is, " + markers.ThenResume
	return setback.Blocked(markdown.Sprintf(gist, markdown.Codes(strays)), next)
}
