package writer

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

// PlanBounds are those of the approved plan.
func (w *Writer) PlanBounds() scope.Bounds {
	set := w.Config.Scope
	state := &w.Ticket.State
	return scope.Bounds{
		Planned:   w.Ticket.Files,
		Open:      len(w.Ticket.Files) == 0,
		Protected: set.Protected,
		Always:    set.Always,
		Locked:    lists.Without(set.Locks, w.Ticket.Locks),
		// Nobody has read a plan that approved itself.
		Exact: state.Approval.Comment == state.Plan.Comment,
	}
}

// PullBounds are the plan's, and the files that the pull request has come to change besides.
func (w *Writer) PullBounds(ctx context.Context) (scope.Bounds, error) {
	bounds := w.PlanBounds()
	fork, err := w.Mirror.MergeBase(ctx, w.Base.Tip, w.Start)
	if err != nil {
		return bounds, err
	}
	changes, err := w.Mirror.Changes(ctx, fork, w.Start)
	bounds.Planned = slices.Concat(bounds.Planned, lists.Keep(workspace.Paths(changes), w.WidestBounds().Allows))
	return bounds, err
}

// WidestBounds are for what a person or the base brings about. They hold all but the protected paths.
func (w *Writer) WidestBounds() scope.Bounds {
	return scope.Bounds{Planned: w.Ticket.Files, Open: true, Protected: w.Config.Scope.Protected}
}

// holdToBounds sets a change's tree to the work, once that is within bounds and holds no secret. The agent gets one
// chance to undo what is out of bounds and was not asked for. What is then left needs a wider plan, or is refused.
func (w *Writer) holdToBounds(ctx context.Context, t Task, made *Change) error {
	if t.isWholeWork() {
		if err := w.Gates.TakeSetupOutput(ctx, made.From); err != nil {
			return err
		}
	}
	changes, err := w.Mirror.Changes(ctx, made.From, w.Gates.Work())
	if err != nil {
		return err
	}
	strays := t.Strays(changes)
	unwritten := made.unwritten(t, workspace.Paths(changes))
	made.Tree = ""
	made.Beyond = slices.Concat(strays, unwritten)
	made.Waits = len(unwritten) > 0 || strings.TrimSpace(made.Said.Blocked) != ""
	if len(changes) == 0 && !t.Merging {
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
	case !made.Warned:
		made.Warned = true
		return w.Revise(ctx, t, agent.Repair, []prompt.Section{undoSection(unasked, t.mayWiden())}, made)
	case t.mayWiden():
		return w.accept(ctx, t, made)
	}
	made.Refused = true
	return outOfBounds(strays)
}

// accept refuses work that holds a secret.
func (w *Writer) accept(ctx context.Context, t Task, made *Change) error {
	leaks, err := w.Mirror.Leaks(ctx, made.From, w.Gates.Work())
	if err != nil {
		return err
	}
	if len(leaks) > 0 {
		names := markdown.Codes(lists.Map(leaks, w.Job.Project.Secrets.Redact))
		return setback.Failed(markdown.Sprintf("The agent wrote a key or token into %s, so the work was not published.", names))
	}
	made.Tree = w.Gates.Work()
	return t.Keeper.Store(ctx, t, *made, made.Tree, !made.Waits)
}

// explainByGates deals with the strays that the gates write, since an agent is told to run those. They are dropped, unless
// the gate passes only with them. To find them, the work is proved without its strays, as it must be once they are undone.
func (w *Writer) explainByGates(ctx context.Context, t Task, made *Change, strays []string) (explained bool, err error) {
	if len(w.Config.Gates) == 0 {
		return false, nil
	}
	without, err := w.Mirror.Overlay(ctx, w.Gates.Work(), made.From, strays)
	if err != nil {
		return false, err
	}
	results, err := w.Gates.ProveDraft(ctx, w.DraftCommit(t, *made, without), nil)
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
		with, err := w.Gates.ProveDraft(ctx, w.DraftCommit(t, *made, w.Gates.Work()), nil)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(gates.With(gates.Passed, with.Gates), func(other gates.Check) bool { return other.Name == gate.Name }) {
			why := "the gate " + string(markdown.Code(gate.Name)) + " writes it, and fails without it."
			made.needs = append(made.needs, lists.Map(output, func(name string) agent.Need { return agent.Need{Path: name, Why: why} })...)
			return true, nil
		}
	}
	work, err := w.Mirror.Overlay(ctx, w.Gates.Work(), made.From, output)
	w.Gates.SetWork(work)
	made.leftOut = append(made.leftOut, lists.Without(output, made.leftOut)...)
	return true, err
}

// LeftOutRemark is empty unless an ignored file or the output of a gate was dropped.
func (c *Change) LeftOutRemark() markdown.Text {
	ignored := evidence.Ignored(c.Ignored)
	if len(c.leftOut) == 0 {
		return ignored
	}
	return markdown.Paragraphs(ignored,
		"Not committed, since a gate writes it and the plan does not list it: "+markdown.Codes(c.leftOut)+".")
}

// Strays lists the changed paths that the task does not allow.
func (t Task) Strays(changes []workspace.Change) []string {
	return workspace.Paths(lists.Keep(changes, func(change workspace.Change) bool {
		allowed := t.Bounds.Allows(change.Path) && (!t.Bounds.Exact || change.Kind != workspace.Deleted)
		return !allowed && !slices.Contains(t.Conflicts, change.Path)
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
