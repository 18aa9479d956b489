package gates

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"threadsmith/internal/digest"
	"threadsmith/internal/workspace"
)

// Memory holds what commands came to, by the tree and the commit messages that they ran on, and the commands that ran before them.
type Memory map[string]Outcome

// Outcome is what one command came to.
type Outcome struct {
	Result Result
	Log    string
	Wrote  []string
	Took   time.Duration
	// Builds says that it left files, which a later command may need.
	Builds bool
}

// mostOutcomes bounds a Memory. A ticket that passes it starts afresh.
const mostOutcomes = 500

// ForgetFailures lets all that did not pass be tried again, since its cause may have been outside the files.
func (m Memory) ForgetFailures() {
	maps.DeleteFunc(m, func(_ string, outcome Outcome) bool { return outcome.Result != Passed })
}

// trial is a series of commands on one commit. The checkout is filled only if one of them has to run.
type trial struct {
	runner       *Runner
	commit, tree string
	// unmerged are the commits whose messages a command may judge.
	unmerged []workspace.Commit
	// before holds the commands that precede the next.
	before []string
	// limit, if set, is how long a command may take before it counts as TimedOut. Otherwise a timeout is an error.
	limit time.Duration
}

// errSetup ends a trial on whose files setup fails.
var errSetup = errors.New("setup failed")

func (r *Runner) newTrial(ctx context.Context, commit string) (*trial, error) {
	tree, err := r.Mirror.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	unmerged, err := r.unmerged(ctx, commit)
	return &trial{runner: r, commit: commit, tree: tree, unmerged: unmerged}, err
}

// gate is check for a command whose files the later ones may use.
func (t *trial) gate(ctx context.Context, check Check) (Check, Outcome, error) {
	check, outcome, err := t.check(ctx, check)
	t.before = append(t.before, check.Command)
	return check, outcome, err
}

// check returns what a command comes to after the gates so far. The error may be errSetup.
func (t *trial) check(ctx context.Context, check Check) (Check, Outcome, error) {
	r := t.runner
	key := digest.Of(slices.Concat([]string{r.Settings, r.Setup, t.tree, wordingOf(t.unmerged)}, t.before, []string{check.Command})...)
	outcome, known := r.Memory[key]
	if !known || outcome.Result == TimedOut && t.limit == 0 {
		var err error
		outcome, err = t.run(ctx, check)
		if err != nil {
			return check, outcome, err
		}
		r.remember(key, outcome)
	}
	if r.proof != nil {
		r.proof[key] = outcome
	}
	check.Result, check.Log, check.Wrote = outcome.Result, outcome.Log, outcome.Wrote
	return check, outcome, nil
}

func (t *trial) run(ctx context.Context, check Check) (outcome Outcome, err error) {
	r := t.runner
	if err := t.reach(ctx, check.Command); err != nil {
		return outcome, t.unlessTimeout(&outcome, err)
	}
	// A folder that cannot be read has no digest, and is then taken for something built.
	untracked, beforeErr := r.Checkout.Untracked()
	began := time.Now()
	if t.limit > 0 {
		defer func(whole time.Duration) { r.Limit = whole }(r.Limit)
		r.Limit = t.limit
	}
	check, err = r.Run(ctx, check)
	outcome = Outcome{Result: check.Result, Log: check.Log, Wrote: check.Wrote, Took: time.Since(began)}
	left, afterErr := r.Checkout.Untracked()
	outcome.Builds = left != untracked || beforeErr != nil || afterErr != nil
	return outcome, t.unlessTimeout(&outcome, err)
}

func (t *trial) unlessTimeout(outcome *Outcome, err error) error {
	if t.limit > 0 && errors.As(err, new(*TimeoutError)) {
		outcome.Result = TimedOut
		return nil
	}
	return err
}

// reach brings the checkout to where the commands so far would have left it. Those that were remembered run after all.
// The next command never meets its own leftovers, as it would on another commit with the same tree.
func (t *trial) reach(ctx context.Context, next string) error {
	r := t.runner
	shared := min(len(r.ran), len(t.before))
	isOnTheWay := len(r.ran) > 0 && slices.Equal(r.ran[:shared], t.before[:shared]) && !slices.Contains(r.ran[shared:], next)
	if r.loaded != t.tree || !isOnTheWay {
		if _, err := r.load(ctx, t.commit); err != nil {
			return err
		}
		shared = 0
	}
	if r.setup.Result == Failed {
		return errSetup
	}
	if err := r.relabel(ctx, t.commit); err != nil {
		return err
	}
	for _, command := range t.before[shared:] {
		if _, err := r.Run(ctx, Check{Command: command}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) remember(key string, outcome Outcome) {
	if r.Memory == nil {
		r.Memory = Memory{}
	}
	if len(r.Memory) >= mostOutcomes {
		clear(r.Memory)
	}
	r.Memory[key] = outcome
	if r.Save != nil {
		r.Save()
	}
}
