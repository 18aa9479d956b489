package gates

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/scope"
	"threadsmith/internal/secrets"
	"threadsmith/internal/workspace"
	"threadsmith/stages/transcript"
)

// Runner runs commands in one checkout, which must have a session. Call Begin before anything else. It is for one goroutine at a time.
type Runner struct {
	Checkout    *workspace.Checkout
	Mirror      *workspace.Mirror
	Sandbox     *sandbox.Sandbox
	Secrets     *secrets.Set
	Setup       string
	SetupInputs []string
	Gates       []config.Gate
	// Settings names all that results depend on besides files and commands, such as the sandbox's variables.
	Settings string
	// Limit is how long each command may take.
	Limit time.Duration
	// Base is the tip of the branch that the work is for, and BaseBranch its name.
	Base, BaseBranch string
	// BaseIsDefault says that the base is the default branch, whose code every ticket trusts.
	BaseIsDefault bool
	// Tests holds the paths and globs that the project counts as tests, besides the usual.
	Tests []string
	// ForBug says that the work is to fix a bug, so that red on the old code needs a closer look.
	ForBug bool
	// Memory holds the results so far, and Save, if set, is called when it has grown.
	Memory Memory
	Save   func()
	// Log gets all that the commands print.
	Log io.Writer
	// OnRun, if set, hears of each command before it runs.
	OnRun func(Check)

	// planned and plannedTests are as HoldTo has set them last.
	planned, plannedTests []string
	// work is the tree or commit that would be committed.
	work string
	// tracked is the tree or commit whose files the checkout holds, and files is that with all that commands added to it.
	tracked, files string
	// untouched is what the checkout holds as long as nothing has run in it, and is empty after that.
	untouched string
	// loaded is the tree on which only setup and the commands in ran have run. It is empty once anything else has.
	loaded string
	ran    []string
	// setup is what became of the last setup.
	setup Check
	// proof, if set, collects the outcomes that are asked for.
	proof Memory
}

// Begin says which commit the checkout holds.
func (r *Runner) Begin(commit string) {
	r.work, r.tracked, r.files, r.untouched = commit, commit, commit, commit
}

// HoldTo says which paths and globs the work is meant to change, and which of them its plan marks as tests.
// That holds for every snapshot and proof until the next call.
func (r *Runner) HoldTo(planned, tests []string) {
	r.planned = planned
	r.plannedTests = tests
}

// Work returns the tree or commit that holds the work so far.
func (r *Runner) Work() string { return r.work }

// SetWork replaces the work. The checkout follows when it is next needed.
func (r *Runner) SetWork(tree string) { r.work = tree }

// Touch says that something other than this Runner may have changed the checkout.
func (r *Runner) Touch() { r.untouched, r.loaded = "", "" }

// Prepare puts exactly a tree or commit in the checkout, makes it the work, and runs setup on it.
func (r *Runner) Prepare(ctx context.Context, tree string) (setup Check, err error) {
	r.work = tree
	return r.load(ctx, tree)
}

// Ready comes before an agent writes. It brings the work back if the checkout was used for something else,
// and has git show that work as uncommitted on top of a commit.
func (r *Runner) Ready(ctx context.Context, head string) error {
	if r.tracked != r.work || len(r.ran) > 0 {
		if _, err := r.load(ctx, r.work); err != nil {
			return err
		}
	}
	return r.Checkout.SetHead(head)
}

// TakeChanges adds to the work what an agent has changed in the checkout. What setup added stays out of it.
// If some files cannot be committed, it takes the others where it can, and the error wraps workspace.ErrContent.
func (r *Runner) TakeChanges(ctx context.Context) error {
	r.Touch()
	now, unfit := r.Checkout.Snapshot(ctx, r.planned...)
	if now == "" {
		return unfit
	}
	work, err := r.Mirror.Tree(ctx, r.work)
	if err != nil {
		return err
	}
	if r.files == work {
		work = now
	} else {
		changes, err := r.Mirror.Changes(ctx, r.files, now)
		if err != nil {
			return err
		}
		work, err = r.Mirror.Overlay(ctx, r.work, now, workspace.Paths(changes))
		if err != nil {
			return err
		}
	}
	r.work, r.tracked, r.files = work, work, now
	return unfit
}

// SetHead makes a commit of the work the one that git shows as checked out.
func (r *Runner) SetHead(ctx context.Context, commit string) error {
	holdsWork := r.tracked == r.work
	r.work = commit
	if !holdsWork {
		return nil
	}
	r.tracked = commit
	return r.Checkout.Switch(ctx, commit)
}

// Lend readies a commit's files, with the result of setup, for an agent whose changes are not wanted. What gates have just built
// on that commit stays. Whatever runs next starts from fresh files, and nothing that it caches is kept.
func (r *Runner) Lend(ctx context.Context, commit string) (setup Check, err error) {
	defer r.Touch()
	tree, err := r.Mirror.Tree(ctx, commit)
	if err != nil {
		return setup, err
	}
	if r.loaded == tree {
		return r.setup, r.relabel(ctx, commit)
	}
	setup, err = r.load(ctx, commit)
	if timeout, ok := errors.AsType[*TimeoutError](err); ok {
		return timeout.Check, nil // The ticket may be about the very thing that hangs.
	}
	return setup, err
}

// Run runs one command, and then undoes what it did to tracked files. What it added stays for the commands that follow.
func (r *Runner) Run(ctx context.Context, check Check) (Check, error) {
	r.ran = append(r.ran, check.Command)
	check, err := r.shell(ctx, check)
	if err != nil {
		r.Touch()
		return check, err
	}
	r.keepCache(ctx, r.loaded)
	_, check.Wrote, err = r.keepOnlyAdditions(ctx)
	if errors.Is(err, workspace.ErrContent) {
		// Nothing of a command's is committed, so it may leave what it likes.
		return check, r.Checkout.Restore(ctx)
	}
	return check, err
}

// keepOnlyAdditions undoes what a command did to files that were there. It returns the tree as the command left it, and what it wrote.
func (r *Runner) keepOnlyAdditions(ctx context.Context) (left string, wrote []string, err error) {
	left, err = r.Checkout.Snapshot(ctx, r.planned...)
	if err != nil || left == r.files {
		return left, nil, err
	}
	changes, err := r.Mirror.Changes(ctx, r.files, left)
	if err != nil {
		return "", nil, err
	}
	r.files = left
	if slices.ContainsFunc(changes, func(change workspace.Change) bool { return change.Kind != workspace.Added }) {
		if err := r.Checkout.Restore(ctx); err != nil {
			return "", nil, err
		}
		r.files, err = r.Checkout.Snapshot(ctx, r.planned...)
	}
	return left, workspace.Paths(changes), err
}

// namedInPlan keeps the paths that the plan lists one by one.
func (r *Runner) namedInPlan(paths []string) []string {
	return lists.Keep(paths, func(name string) bool { return scope.Names(r.planned, name) })
}

// shell gives no error for a command that merely fails.
func (r *Runner) shell(ctx context.Context, check Check) (Check, error) {
	r.untouched = ""
	if r.OnRun != nil {
		r.OnRun(check)
	}
	transcript.Heading(r.Log, "$ "+r.Secrets.Redact(check.Command))
	bounded, cancel := StartClock(r.Limit).Bound(ctx)
	defer cancel()
	var output plaintext.Tail
	// As in any clone, a command may install hooks, fetch or stash. The bridge never reads that .git, and an agent gets a new one.
	files := r.Checkout.Sandbox(true)
	files.GitWritable = true
	err := r.Sandbox.Shell(bounded, files, check.Command, io.MultiWriter(&output, r.Log))
	if err == nil {
		check.Result = Passed
		return check, nil
	}
	check.Result = Failed
	check.Log = plaintext.LogExcerpt(output.String()) + r.refusedHosts() + "\n(" + err.Error() + ")"
	switch {
	case errors.As(err, new(*sandbox.ExitError)):
		return check, nil
	case errors.Is(err, ErrTimeout):
		check.Result = TimedOut
		return check, &TimeoutError{Check: check, Cause: err}
	}
	return check, err
}

// refusedHosts is a line for the log of a failure, since tools often take a refusal for a missing package.
func (r *Runner) refusedHosts() string {
	refused := r.Checkout.Session.Refused().OfCommands()
	if len(refused) == 0 {
		return ""
	}
	return "\n(during this or an earlier command, " + refused.String() + ")"
}
