package forge

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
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

// holdToBounds sets a change's tree to the work, once that is within bounds and holds no secret. The agent gets one
// chance to undo what is out of bounds and was not asked for. What is then left needs a wider plan, or is refused.
func (w *writer) holdToBounds(ctx context.Context, t task, made *change) error {
	if t.isWholeWork() {
		if err := w.gates.TakeSetupOutput(ctx, made.from); err != nil {
			return err
		}
	}
	changes, err := w.mirror.Changes(ctx, made.from, w.gates.Work())
	if err != nil {
		return err
	}
	strays := t.strays(changes)
	unwritten := made.unwritten(t, workspace.Paths(changes))
	made.tree = ""
	made.beyond = slices.Concat(strays, unwritten)
	made.waits = len(unwritten) > 0 || strings.TrimSpace(made.said.Blocked) != ""
	if len(changes) == 0 && !t.merging {
		return nil
	}
	unasked := lists.Keep(strays, func(name string) bool {
		_, asked := made.reasonFor(name)
		return !asked
	})
	if len(unasked) == 0 {
		return w.accept(ctx, t, made)
	}
	explained, err := w.explainByGates(ctx, t, made, unasked)
	switch {
	case err != nil:
		return err
	case explained:
		return w.holdToBounds(ctx, t, made)
	case !made.warned:
		made.warned = true
		return w.revise(ctx, t, agent.Repair, []prompt.Section{undoSection(unasked, t.mayWiden())}, made)
	case t.mayWiden():
		return w.accept(ctx, t, made)
	}
	made.refused = true
	return outOfBounds(strays)
}

// accept refuses work that holds a secret.
func (w *writer) accept(ctx context.Context, t task, made *change) error {
	leaks, err := w.mirror.Leaks(ctx, made.from, w.gates.Work())
	if err != nil {
		return err
	}
	if len(leaks) > 0 {
		names := markdown.Codes(lists.Map(leaks, w.job.Project.Secrets.Redact))
		return setback.Failed(markdown.Sprintf("The agent wrote a key or token into %s, so the work was not published.", names))
	}
	made.tree = w.gates.Work()
	return t.keeper.store(ctx, t, *made, made.tree, !made.waits)
}

// explainByGates deals with the strays that the gates write, since an agent is told to run those. They are dropped, unless
// the gate passes only with them. To find them, the work is proved without its strays, as it must be once they are undone.
func (w *writer) explainByGates(ctx context.Context, t task, made *change, strays []string) (explained bool, err error) {
	if len(w.config.Gates) == 0 {
		return false, nil
	}
	without, err := w.mirror.Overlay(ctx, w.gates.Work(), made.from, strays)
	if err != nil {
		return false, err
	}
	results, err := w.gates.ProveDraft(ctx, w.draftCommit(t, *made, without), nil)
	if err != nil {
		return false, err
	}
	isStray := func(name string) bool { return slices.Contains(strays, name) }
	at := slices.IndexFunc(results.Gates, func(gate gates.Check) bool { return slices.ContainsFunc(gate.Wrote, isStray) })
	if at < 0 {
		return false, nil
	}
	gate := results.Gates[at]
	output := lists.Keep(gate.Wrote, isStray)
	if gate.Result == gates.Failed && t.mayWiden() {
		with, err := w.gates.ProveDraft(ctx, w.draftCommit(t, *made, w.gates.Work()), nil)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(gates.With(gates.Passed, with.Gates), func(other gates.Check) bool { return other.Name == gate.Name }) {
			why := "the gate " + string(markdown.Code(gate.Name)) + " writes it, and fails without it."
			made.needs = append(made.needs, lists.Map(output, func(name string) agent.Need { return agent.Need{Path: name, Why: why} })...)
			return true, nil
		}
	}
	work, err := w.mirror.Overlay(ctx, w.gates.Work(), made.from, output)
	w.gates.SetWork(work)
	made.leftOut = append(made.leftOut, lists.Without(output, made.leftOut)...)
	return true, err
}

// leftOutRemark is empty unless an ignored file or the output of a gate was dropped.
func (c *change) leftOutRemark() markdown.Text {
	ignored := evidence.Ignored(c.ignored)
	if len(c.leftOut) == 0 {
		return ignored
	}
	return markdown.Paragraphs(ignored,
		"Not committed, since a gate writes it and the plan does not list it: "+markdown.Codes(c.leftOut)+".")
}

// strays lists the changed paths that the task does not allow.
func (t task) strays(changes []workspace.Change) []string {
	return workspace.Paths(lists.Keep(changes, func(change workspace.Change) bool {
		allowed := t.bounds.Allows(change.Path) && (!t.bounds.Exact || change.Kind != workspace.Deleted)
		return !allowed && !slices.Contains(t.conflicts, change.Path)
	}))
}

func undoSection(strays []string, mayWiden bool) prompt.Section {
	order := "These paths may not change. Delete those that are new, and restore the others with `git show HEAD:PATH > PATH`.\n"
	if mayWiden {
		order += "If the work cannot do without one, leave it and list it in \"needs\".\n"
	}
	return prompt.Section{
		Title: "changes outside the plan", Text: order + plaintext.Clip(plaintext.Bullets(strays), 8<<10), Rank: prompt.Essential,
	}
}

func outOfBounds(strays []string) error {
	const gist = "The agent changed %s, outside the plan or protected, and did not undo it. The work was not published."
	const next = "to widen the plan, comment `[REJECT]` and the files to add; to try again as it is, " + markers.ThenResume
	return setback.Blocked(markdown.Sprintf(gist, markdown.Codes(strays)), next)
}
