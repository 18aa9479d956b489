package forge

import (
	"context"
	"slices"

	"threadsmith/internal/agent"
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

// holdToBounds sets a change's tree to the work, once that is within bounds and holds no secret.
// The agent gets one chance to undo what is not.
func (w *writer) holdToBounds(ctx context.Context, t task, made *change) error {
	if t.job == agent.Forge {
		if err := w.gates.TakeSetupOutput(ctx, made.from); err != nil {
			return err
		}
	}
	changes, err := w.mirror.Changes(ctx, made.from, w.gates.Work())
	if err != nil || len(changes) == 0 && !t.merging {
		return err
	}
	strays := t.strays(changes)
	if len(strays) == 0 {
		return w.accept(ctx, made)
	}
	dropped, err := w.dropGateOutput(ctx, t, made, strays)
	switch {
	case err != nil:
		return err
	case dropped:
		return w.holdToBounds(ctx, t, made)
	case made.warned:
		made.refused = true
		return outOfBounds(strays)
	}
	made.warned = true
	return w.revise(ctx, t, agent.Repair, []prompt.Section{undoSection(strays)}, made)
}

// accept refuses work that holds a secret.
func (w *writer) accept(ctx context.Context, made *change) error {
	leaks, err := w.mirror.Leaks(ctx, made.from, w.gates.Work())
	if err != nil {
		return err
	}
	if len(leaks) > 0 {
		names := markdown.Codes(lists.Map(leaks, w.job.Project.Secrets.Redact))
		return setback.Failed(markdown.Sprintf("The agent wrote a key or token into %s, so nothing was pushed.", names))
	}
	made.tree = w.gates.Work()
	return nil
}

// dropGateOutput takes out of the work the strays that the gates write, since an agent is told to run those.
// It finds them by proving the work without its strays, which is not done again if that turns out to be the work.
func (w *writer) dropGateOutput(ctx context.Context, t task, made *change, strays []string) (dropped bool, err error) {
	if len(w.config.Gates) == 0 {
		return false, nil
	}
	without, err := w.mirror.Overlay(ctx, w.gates.Work(), made.from, strays)
	if err != nil {
		return false, err
	}
	results, err := w.gates.ProveTree(ctx, without, w.parents(t), nil)
	if err != nil {
		return false, err
	}
	var output []string
	for _, gate := range results.Gates {
		output = append(output, lists.Keep(gate.Wrote, func(name string) bool { return slices.Contains(strays, name) })...)
	}
	if len(output) == 0 {
		return false, nil
	}
	work, err := w.mirror.Overlay(ctx, w.gates.Work(), made.from, output)
	w.gates.SetWork(work)
	made.leftOut = append(made.leftOut, lists.Without(output, made.leftOut)...)
	return true, err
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
