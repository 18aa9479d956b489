package gates

import (
	"context"
	"errors"
	"slices"

	"threadsmith/internal/workspace"
	"threadsmith/stages/gates/shell"
)

// Unchecked lists the gates and some acceptance checks, with none of them run.
func (r *Runner) Unchecked(acceptance []Check) Results {
	results := Results{Acceptance: slices.Clone(acceptance)}
	for _, gate := range r.Gates {
		results.Gates = append(results.Gates, Check{Name: gate.Name, Command: gate.Run, Result: NotChecked})
	}
	return results
}

// HasWork reports whether there is any command to run.
func (r *Runner) HasWork(acceptance []Check) bool {
	return len(r.Gates) > 0 || slices.ContainsFunc(acceptance, Check.runnable)
}

// Prove runs the gates on a commit, in their order and until one fails, and then the acceptance checks.
// A gate that fails or times out is tried on the base. If it fails on both, the others go on.
func (r *Runner) Prove(ctx context.Context, commit string, acceptance []Check) (Results, error) {
	results := r.Unchecked(acceptance)
	if !r.HasWork(acceptance) {
		return results, nil
	}
	err := r.prove(ctx, commit, &results)
	if errors.Is(err, errSetup) {
		results.Gates = slices.Insert(results.Gates, 0, r.setup)
		return results, nil
	}
	return results, err
}

func (r *Runner) prove(ctx context.Context, commit string, results *Results) error {
	onChange, err := r.newSeries(ctx, commit)
	if err != nil {
		return err
	}
	for i := range results.Gates {
		gate := &results.Gates[i]
		*gate, _, err = onChange.gate(ctx, *gate)
		gate.OfMessage = gate.Result == Failed && judgesMessages(*gate, onChange.unmerged)
		if err == nil && gate.Result == Failed && !gate.OfMessage {
			err = r.tryOnBase(ctx, commit, gate, onChange.before[:i], results.Acceptance)
		}
		if timeout, ok := errors.AsType[*TimeoutError](err); ok && timeout.Check.Command == gate.Command {
			if err := r.tryOnBase(ctx, commit, gate, onChange.before[:i], results.Acceptance); err != nil {
				return err
			}
			timeout.AlsoOnBase = gate.Before == TimedOut
		}
		if err != nil || gate.Result == Failed {
			return err
		}
	}
	for i, check := range results.Acceptance {
		if !check.runnable() {
			continue
		}
		results.Acceptance[i], _, err = onChange.check(ctx, check)
		if err != nil {
			return err
		}
		ran := &results.Acceptance[i]
		ran.OfMessage = ran.Result == Failed && judgesMessages(*ran, onChange.unmerged)
	}
	return nil
}

// tryOnBase runs a gate on the commit that the change was built on, and turns a failure to RedOnBase if it fails there too.
// A gate that the change is meant to mend stays Failed: one that is an acceptance check too, or that names a file which is new.
func (r *Runner) tryOnBase(ctx context.Context, commit string, gate *Check, before []string, acceptance []Check) error {
	fork, err := r.Mirror.MergeBase(ctx, r.Base, commit)
	if err != nil {
		return err
	}
	changes, err := r.Mirror.Changes(ctx, fork, commit)
	if err != nil {
		return err
	}
	parsed := shell.Parse(gate.Command)
	namesNewFile := slices.ContainsFunc(changes, func(change workspace.Change) bool {
		return change.Kind == workspace.Added && parsed.Names(change.Path)
	})
	if namesNewFile || slices.ContainsFunc(acceptance, func(check Check) bool { return check.Command == gate.Command }) {
		return nil
	}
	onBase, err := r.newSeries(ctx, fork)
	if err != nil {
		return err
	}
	onBase.before = slices.Clone(before)
	onBase.limit = r.Limit
	there, _, err := onBase.check(ctx, *gate)
	if errors.Is(err, errSetup) {
		return nil
	}
	if err == nil {
		gate.Before = there.Result
	}
	if gate.Result == Failed && gate.Before == Failed {
		gate.Result = RedOnBase
	}
	return err
}

// Preflight returns the first preflight gate that is red on the base, if there is one. The gates that are written
// before it run only then, since it may lack nothing but their output.
func (r *Runner) Preflight(ctx context.Context) (Check, error) {
	onBase, err := r.newSeries(ctx, r.Base)
	if err != nil {
		return Check{}, err
	}
	var earlier []string
	for _, gate := range r.Gates {
		if gate.Preflight {
			check, _, err := onBase.check(ctx, Check{Name: gate.Name, Command: gate.Run})
			if err == nil && check.Result == Failed {
				onBase.before = slices.Clone(earlier)
				check, _, err = onBase.check(ctx, check)
			}
			if err != nil || check.Result == Failed {
				return check, err
			}
			onBase.before = append(onBase.before, gate.Run)
		}
		earlier = append(earlier, gate.Run)
	}
	return Check{}, nil
}

// ProveDraft proves a commit that is not made yet. So a gate finds a clean checkout and the real message, as it would in CI.
// The draft's tree may be named by a commit.
func (r *Runner) ProveDraft(ctx context.Context, draft workspace.Commit, acceptance []Check) (Results, error) {
	if !r.HasWork(acceptance) {
		return r.Unchecked(acceptance), nil
	}
	commit, err := r.ScratchCommit(ctx, draft)
	if err != nil {
		return Results{}, err
	}
	return r.Prove(ctx, commit, acceptance)
}

// ScratchCommit makes a draft into a commit that commands can run on, and that is never published.
func (r *Runner) ScratchCommit(ctx context.Context, draft workspace.Commit) (id string, err error) {
	draft.Tree, err = r.Mirror.Tree(ctx, draft.Tree)
	if err != nil {
		return "", err
	}
	draft.Unsigned = true
	return r.Mirror.Commit(ctx, draft)
}
