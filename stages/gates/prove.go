package gates

import (
	"context"
	"errors"
	"slices"
	"time"

	"threadsmith/internal/workspace"
)

// Unchecked lists the gates and some acceptance checks, with none of them run.
func (r *Runner) Unchecked(acceptance []Check) Results {
	results := Results{Acceptance: slices.Clone(acceptance)}
	for _, gate := range r.timings().cheapestFirst(r.Gates) {
		results.Gates = append(results.Gates, Check{Name: gate.Name, Command: gate.Run, Result: NotChecked})
	}
	return results
}

func (r *Runner) hasWork(acceptance []Check) bool {
	return len(r.Gates) > 0 || slices.ContainsFunc(acceptance, Check.runnable)
}

// Prove runs the gates on a tree or commit until one fails, and then the acceptance checks.
// It starts from that tree alone, so that no ignored file of an agent's can help them.
func (r *Runner) Prove(ctx context.Context, tree string, acceptance []Check) (Results, error) {
	results := r.Unchecked(acceptance)
	if !r.hasWork(acceptance) {
		return results, nil
	}
	setup, err := r.Prepare(ctx, tree)
	if err != nil || setup.Result == Failed {
		results.Gates = slices.Insert(results.Gates, 0, setup)
		return results, err
	}
	for i, gate := range results.Gates {
		began := time.Now()
		results.Gates[i], err = r.Run(ctx, gate)
		if err != nil || results.Gates[i].Result == Failed {
			return results, err
		}
		r.noteTiming(gate.Command, time.Since(began))
	}
	for i, check := range acceptance {
		if !check.runnable() {
			continue
		}
		results.Acceptance[i], err = r.Run(ctx, check)
		if err != nil {
			return results, err
		}
	}
	return results, nil
}

// ProveWork proves the work as a commit on its parent, so that a gate finds a clean checkout, as it would in CI.
// If something fails, git shows the work as uncommitted again, ready for a repair.
func (r *Runner) ProveWork(ctx context.Context, parent string, acceptance []Check) (Results, error) {
	if !r.hasWork(acceptance) {
		return r.Unchecked(acceptance), nil
	}
	work := r.work
	trial, err := r.Mirror.Commit(ctx, workspace.Commit{
		Tree: work, Parents: []string{parent}, Message: "Work to be checked", Unsigned: true,
	})
	if err != nil {
		return Results{}, err
	}
	results, err := r.Prove(ctx, trial, acceptance)
	r.work = work
	if r.files == trial {
		r.files = work
	}
	if err != nil || len(results.Failures()) == 0 {
		return results, err
	}
	return results, r.SetHead(ctx, parent)
}

var errSlowOnBase = errors.New("it did not end in a tenth of limits.job_timeout")

// Baseline runs acceptance checks on the base, which Prepare must have put in the checkout, and sets their Before.
func (r *Runner) Baseline(ctx context.Context, acceptance []Check) ([]Check, error) {
	acceptance = slices.Clone(acceptance)
	for i, check := range acceptance {
		if !check.runnable() {
			continue
		}
		// The bug may be that the program hangs, which must not use up the job's time.
		brief, cancel := context.WithTimeoutCause(ctx, r.Clock.limit/10, errSlowOnBase)
		onBase, err := r.Run(brief, check)
		cancel()
		if err != nil {
			return nil, err
		}
		acceptance[i].Before = onBase.Result
	}
	return acceptance, nil
}
