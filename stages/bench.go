package stages

import (
	"context"
	"errors"
	"io"
	"slices"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/workspace"
	"threadsmith/markers/markdown"
)

// bench runs commands on a job's checkout. It tells the work from what setup
// and gates leave lying about, so that only the work is ever committed.
type bench struct {
	*job
	// work is the tree that would be committed, and seen that of the files as last looked at.
	work, seen string
	// pristine is what the checkout holds, as long as nothing has run in it.
	pristine string
}

// lay puts exactly a tree or commit in the checkout, and runs setup on it.
func (b *bench) lay(ctx context.Context, tree string) (setup Proof, err error) {
	if b.pristine != tree {
		if err := b.site.Reset(ctx, tree); err != nil {
			return setup, err
		}
		if err := b.site.Clean(ctx); err != nil {
			return setup, err
		}
	}
	b.work, b.seen, b.pristine = tree, tree, tree
	if b.Config.Setup == "" {
		return Proof{Result: Passed}, nil
	}
	setup, err = b.shell(ctx, Proof{Name: "setup", Command: b.Config.Setup})
	if err != nil {
		return setup, err
	}
	err = b.keepAdditions(ctx)
	if errors.Is(err, workspace.ErrContent) {
		setup.Result, setup.Log, err = Red, err.Error(), nil
	}
	return setup, err
}

// keepAdditions undoes what setup did to the work's own files, and notes those that it added.
func (b *bench) keepAdditions(ctx context.Context) error {
	now, err := b.site.Snapshot(ctx)
	if err != nil {
		return err
	}
	changes, err := b.Mirror.Changes(ctx, b.work, now)
	changes = slices.DeleteFunc(changes, func(c workspace.Change) bool { return c.Kind == "add" })
	if len(changes) > 0 {
		now, err = b.Mirror.Overlay(ctx, now, b.work, changedPaths(changes))
		if err == nil {
			err = b.site.Reset(ctx, now)
		}
	}
	b.seen = now
	return err
}

func (b *bench) shell(ctx context.Context, proof Proof) (Proof, error) {
	b.pristine = ""
	b.transcript.note("$ %s", b.Secrets.Redact(proof.Command))
	timed, cancel := b.timed(ctx)
	defer cancel()
	var log tail
	err := b.Box.Shell(timed, b.site.Sandbox(true), proof.Command, io.MultiWriter(&log, b.transcript))
	proof.Result = Passed
	if err == nil {
		return proof, nil
	}
	proof.Result, proof.Log = Red, relevant(string(log.kept))+"\n("+err.Error()+")"
	switch {
	case errors.As(err, new(*sandbox.ExitError)), errors.Is(err, errSlowOnBase):
		return proof, nil
	case errors.Is(err, errTimeout):
		return proof, failed(md("%s did not end: %s.", markdown.Code(plaintext.Clip(proof.Command, 100)), markdown.Line(err.Error())), logs([]Proof{proof})...)
	}
	return proof, err
}

// check runs a command, and undoes all that it did to files that are not ignored.
func (b *bench) check(ctx context.Context, proof Proof) (Proof, error) {
	proof, err := b.shell(ctx, proof)
	if err != nil {
		return proof, err
	}
	return proof, b.site.Reset(context.WithoutCancel(ctx), b.seen)
}

// harvest adds what an agent changed to the work.
func (b *bench) harvest(ctx context.Context) error {
	b.pristine = ""
	now, err := b.site.Snapshot(ctx)
	if err != nil {
		return err
	}
	work := now
	if b.seen != b.work {
		changes, err := b.Mirror.Changes(ctx, b.seen, now)
		if err != nil {
			return err
		}
		work, err = b.Mirror.Overlay(ctx, b.work, now, changedPaths(changes))
		if err != nil {
			return err
		}
	}
	b.work, b.seen = work, now
	return nil
}

// standOn makes a commit the one that git shows as checked out, and leaves the files as they were last seen.
func (b *bench) standOn(ctx context.Context, commit string) error {
	if err := b.site.Reset(ctx, commit); err != nil {
		return err
	}
	return b.site.Reset(ctx, b.seen)
}

func changedPaths(changes []workspace.Change) []string {
	var all []string
	for _, change := range changes {
		all = append(all, change.Path)
	}
	return all
}
