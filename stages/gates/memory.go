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

// series is a row of commands on one commit. The checkout is filled only if one of them has to run.
type series struct {
	runner       *Runner
	commit, tree string
	// unmerged are the commits whose messages a command may judge.
	unmerged []workspace.Commit
	// before holds the commands that precede the next.
	before []string
	// limit, if set, is how long a command may take before it counts as TimedOut. Otherwise a timeout is an error.
	limit time.Duration
}

// errSetup ends a series on whose files setup fails.
var errSetup = errors.New("setup failed")

func (r *Runner) newSeries(ctx context.Context, commit string) (*series, error) {
	tree, err := r.Mirror.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	unmerged, err := r.unmerged(ctx, commit)
	return &series{runner: r, commit: commit, tree: tree, unmerged: unmerged}, err
}

// gate is check for a command whose files the later ones may use.
func (s *series) gate(ctx context.Context, check Check) (Check, Outcome, error) {
	check, outcome, err := s.check(ctx, check)
	s.before = append(s.before, check.Command)
	return check, outcome, err
}

// check returns what a command comes to after the gates so far. The error may be errSetup.
func (s *series) check(ctx context.Context, check Check) (Check, Outcome, error) {
	r := s.runner
	key := digest.Of(slices.Concat([]string{r.Settings, r.Setup, s.tree, wordingOf(s.unmerged)}, s.before, []string{check.Command})...)
	outcome, known := r.Memory[key]
	if !known || outcome.Result == TimedOut && s.limit == 0 {
		var err error
		outcome, err = s.run(ctx, check)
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

func (s *series) run(ctx context.Context, check Check) (outcome Outcome, err error) {
	r := s.runner
	if err := s.reach(ctx, check.Command); err != nil {
		return outcome, s.unlessTimeout(&outcome, err)
	}
	// A folder that cannot be read has no digest, and is then taken for something built.
	untracked, beforeErr := r.Checkout.Untracked()
	began := time.Now()
	if s.limit > 0 {
		defer func(whole time.Duration) { r.Limit = whole }(r.Limit)
		r.Limit = s.limit
	}
	check, err = r.Run(ctx, check)
	outcome = Outcome{Result: check.Result, Log: check.Log, Wrote: check.Wrote, Took: time.Since(began)}
	left, afterErr := r.Checkout.Untracked()
	outcome.Builds = left != untracked || beforeErr != nil || afterErr != nil
	return outcome, s.unlessTimeout(&outcome, err)
}

func (s *series) unlessTimeout(outcome *Outcome, err error) error {
	if s.limit > 0 && errors.As(err, new(*TimeoutError)) {
		outcome.Result = TimedOut
		return nil
	}
	return err
}

// reach brings the checkout to where the commands so far would have left it. Those that were remembered run after all.
// The next command never meets its own leftovers, as it would on another commit with the same tree.
func (s *series) reach(ctx context.Context, next string) error {
	r := s.runner
	shared := min(len(r.ran), len(s.before))
	isOnTheWay := len(r.ran) > 0 && slices.Equal(r.ran[:shared], s.before[:shared]) && !slices.Contains(r.ran[shared:], next)
	if r.loaded != s.tree || !isOnTheWay {
		if _, err := r.load(ctx, s.commit); err != nil {
			return err
		}
		shared = 0
	}
	if r.setup.Result == Failed {
		return errSetup
	}
	if err := r.relabel(ctx, s.commit); err != nil {
		return err
	}
	for _, command := range s.before[shared:] {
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
