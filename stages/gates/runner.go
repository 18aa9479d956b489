package gates

import (
	"context"
	"errors"
	"io"
	"slices"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
	"threadsmith/internal/workspace"
	"threadsmith/stages/transcript"
)

// Runner runs commands in one checkout. Call Begin before anything else. It is for one goroutine at a time.
type Runner struct {
	Checkout *workspace.Checkout
	Mirror   *workspace.Mirror
	Sandbox  *sandbox.Sandbox
	Secrets  *secrets.Set
	Setup    string
	Gates    []config.Gate
	Clock    *Clock
	// Log gets all that the commands print.
	Log io.Writer
	// TimingsFile keeps how long each gate took.
	TimingsFile string

	// work is the tree that would be committed.
	work string
	// files is the tree of the checkout as it was last looked at: the work, and whatever setup added to it.
	files string
	// untouched is what the checkout holds as long as nothing has run in it, and is empty after that.
	untouched string
}

// Begin says which commit the checkout holds.
func (r *Runner) Begin(commit string) { r.work, r.files, r.untouched = commit, commit, commit }

// Work returns the tree or commit that holds the work so far.
func (r *Runner) Work() string { return r.work }

// Touch says that something other than this Runner may have changed the checkout.
func (r *Runner) Touch() { r.untouched = "" }

// Prepare puts exactly a tree or commit in the checkout, makes it the work, and runs setup on it.
func (r *Runner) Prepare(ctx context.Context, tree string) (setup Check, err error) {
	if r.untouched != tree {
		if err := r.Checkout.Reset(ctx, tree); err != nil {
			return setup, err
		}
		if err := r.Checkout.Clean(ctx); err != nil {
			return setup, err
		}
	}
	r.Begin(tree)
	if r.Setup == "" {
		return Check{Result: Passed}, nil
	}
	setup, err = r.shell(ctx, Check{Name: "setup", Command: r.Setup})
	if err != nil {
		return setup, err
	}
	err = r.keepOnlyAdditions(ctx)
	if errors.Is(err, workspace.ErrContent) {
		setup.Result = Failed
		setup.Log = err.Error()
		return setup, nil
	}
	return setup, err
}

// keepOnlyAdditions undoes what setup did to the work's own files, and notes the files that it added.
func (r *Runner) keepOnlyAdditions(ctx context.Context) (err error) {
	r.files, err = r.Checkout.Snapshot(ctx)
	if err != nil {
		r.files = r.work
		return err
	}
	changes, err := r.Mirror.Changes(ctx, r.work, r.files)
	altered := lists.Keep(changes, func(change workspace.Change) bool { return change.Kind != "add" })
	if err != nil || len(altered) == 0 {
		return err
	}
	r.files, err = r.Mirror.Overlay(ctx, r.files, r.work, workspace.Paths(altered))
	if err != nil {
		return err
	}
	return r.Checkout.Reset(ctx, r.files)
}

// Run runs one command, and then undoes all that it did to files that are not ignored.
func (r *Runner) Run(ctx context.Context, check Check) (Check, error) {
	check, err := r.shell(ctx, check)
	if err != nil {
		return check, err
	}
	return check, r.Checkout.Reset(context.WithoutCancel(ctx), r.files)
}

// shell gives no error for a command that merely fails.
func (r *Runner) shell(ctx context.Context, check Check) (Check, error) {
	r.Touch()
	transcript.Heading(r.Log, "$ "+r.Secrets.Redact(check.Command))
	bounded, cancel := r.Clock.Bound(ctx)
	defer cancel()
	var output tail
	err := r.Sandbox.Shell(bounded, r.Checkout.Sandbox(true), check.Command, io.MultiWriter(&output, r.Log))
	if err == nil {
		check.Result = Passed
		return check, nil
	}
	check.Result = Failed
	check.Log = plaintext.LogExcerpt(string(output.kept)) + "\n(" + err.Error() + ")"
	switch {
	case errors.As(err, new(*sandbox.ExitError)), errors.Is(err, errSlowOnBase):
		return check, nil
	case errors.Is(err, ErrTimeout):
		return check, &TimeoutError{Check: check, Cause: err}
	}
	return check, err
}

// TakeChanges adds to the work what an agent has changed in the checkout. What setup added stays out of it.
func (r *Runner) TakeChanges(ctx context.Context) error {
	r.Touch()
	now, err := r.Checkout.Snapshot(ctx)
	if err != nil {
		return err
	}
	work := now
	if r.files != r.work {
		changes, err := r.Mirror.Changes(ctx, r.files, now)
		if err != nil {
			return err
		}
		work, err = r.Mirror.Overlay(ctx, r.work, now, workspace.Paths(changes))
		if err != nil {
			return err
		}
	}
	r.work = work
	r.files = now
	return nil
}

// SetHead makes a commit the one that git shows as checked out, and leaves the files as they were last seen.
func (r *Runner) SetHead(ctx context.Context, commit string) error {
	if err := r.Checkout.Reset(ctx, commit); err != nil {
		return err
	}
	return r.Checkout.Reset(ctx, r.files)
}

// Show puts a commit's files in the checkout for an agent to read. Ignored files, such as what setup built, stay.
func (r *Runner) Show(ctx context.Context, commit string) error {
	if r.untouched == commit {
		return nil
	}
	return r.Checkout.Reset(ctx, commit)
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(text []byte) (int, error) {
	const size = 256 << 10
	t.kept = append(t.kept, text...)
	if len(t.kept) > 2*size {
		t.kept = slices.Clone(t.kept[len(t.kept)-size:])
	}
	return len(text), nil
}
