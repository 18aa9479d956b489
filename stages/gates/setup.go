package gates

import (
	"context"
	"errors"
	"slices"

	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/stages/gates/shell"
)

// load leaves in the checkout a tree or commit with the result of setup, and nothing else.
// So no ignored file of an agent's can help a gate, and nor can anything in a cache or a service.
func (r *Runner) load(ctx context.Context, treeish string) (setup Check, err error) {
	tree, err := r.Mirror.Tree(ctx, treeish)
	if err != nil {
		return setup, err
	}
	if r.loaded == tree && len(r.ran) == 0 {
		return r.setup, r.relabel(ctx, treeish)
	}
	if err := r.Checkout.Session.Reset(); err != nil {
		return setup, err
	}
	if r.untouched != treeish {
		if err := r.Checkout.Replace(ctx, treeish); err != nil {
			return setup, err
		}
	}
	r.Touch()
	r.tracked, r.files, r.ran = treeish, tree, nil
	r.setup, _, err = r.install(ctx, tree, true)
	if err == nil {
		r.loaded = tree
	}
	return r.setup, err
}

// relabel takes the files that are loaded for those of another commit with the same tree.
func (r *Runner) relabel(ctx context.Context, treeish string) error {
	if r.tracked == treeish {
		return nil
	}
	r.tracked = treeish
	return r.Checkout.Switch(ctx, treeish)
}

// install runs setup, or puts back what it left another time. It also returns the files as setup left them.
func (r *Runner) install(ctx context.Context, tree string, mayReuse bool) (setup Check, left string, err error) {
	setup = Check{Name: "setup", Command: r.Setup, Result: Passed}
	if r.Setup == "" {
		return setup, tree, nil
	}
	if mayReuse {
		wrote, reused, err := r.reuseSetup(ctx, tree)
		if err != nil {
			return setup, "", err
		}
		if reused {
			setup.Wrote = wrote
			r.files, err = r.Checkout.Snapshot(ctx, r.planned...)
			return setup, r.files, err
		}
	}
	setup, err = r.shell(ctx, setup)
	if err != nil {
		return setup, "", err
	}
	left, setup.Wrote, err = r.keepOnlyAdditions(ctx)
	if errors.Is(err, workspace.ErrContent) {
		setup.Result = Failed
		setup.Log = err.Error()
		return setup, "", nil
	}
	if err == nil && setup.Result == Passed {
		r.keepCache(ctx, tree)
		err = r.noteSetup(ctx, tree, setup.Wrote)
	}
	return setup, left, err
}

// reuseSetup puts back what setup left on the base with the same inputs, or else on this very tree.
func (r *Runner) reuseSetup(ctx context.Context, tree string) (wrote []string, reused bool, err error) {
	key, err := r.setupKey(ctx, tree)
	if err != nil {
		return nil, false, err
	}
	wrote, reused, err = r.Checkout.ReuseSetup(key)
	if err != nil || reused {
		return wrote, reused, err
	}
	return r.Checkout.ReuseSetup(digest.Of(key, tree))
}

// noteSetup lets the result of setup be reused, unless a part of it is in a service or in a cache that will not last.
// Unmerged code may have had a part in it beyond the inputs, so such a result is for that tree alone.
func (r *Runner) noteSetup(ctx context.Context, tree string, wrote []string) error {
	if session := r.Checkout.Session; session.HasServices() || session.HasUnkeptCache() {
		return nil
	}
	key, err := r.setupKey(ctx, tree)
	if err != nil {
		return err
	}
	if !r.isBase(ctx, tree) {
		key = digest.Of(key, tree)
	}
	r.Checkout.NoteSetup(key, wrote)
	return nil
}

// setupKey names all that the result of setup depends on: the whole tree, or else the inputs and the scripts that setup runs.
func (r *Runner) setupKey(ctx context.Context, tree string) (key string, err error) {
	if len(r.SetupInputs) > 0 {
		scripts := shell.Parse(r.Setup).Scripts
		tree, err = r.Mirror.Digest(ctx, tree, func(name string) bool {
			return scope.Any(r.SetupInputs, name) || slices.Contains(scripts, name)
		})
	}
	cache, cacheErr := r.Checkout.Session.CacheName()
	return digest.Of(r.Settings, r.Setup, r.BaseBranch, cache, tree), errors.Join(err, cacheErr)
}

// TakeSetupOutput adds to the work the planned files that setup writes, such as a lock file. One that the work
// has changed since start stays as the agent made it.
func (r *Runner) TakeSetupOutput(ctx context.Context, start string) error {
	if r.Setup == "" || len(r.planned) == 0 {
		return nil
	}
	changes, err := r.Mirror.Changes(ctx, start, r.work)
	if err != nil {
		return err
	}
	changed := workspace.Paths(changes)
	if !slices.ContainsFunc(r.planned, func(entry string) bool { return !slices.Contains(changed, entry) }) {
		return nil
	}
	setup, err := r.load(ctx, r.work)
	wanted := lists.Without(r.namedInPlan(setup.Wrote), changed)
	if err != nil || setup.Result != Passed || len(wanted) == 0 {
		return err
	}
	// Its changes to tracked files were undone, and it may have run on another tree, so it runs once more.
	tree := r.loaded
	r.Touch()
	if err := errors.Join(r.Checkout.Session.Reset(), r.Checkout.Replace(ctx, tree)); err != nil {
		return err
	}
	r.files = tree
	setup, left, err := r.install(ctx, tree, false)
	if err == nil && setup.Result == Passed {
		r.work, err = r.Mirror.Overlay(ctx, r.work, left, wanted)
	}
	return err
}
