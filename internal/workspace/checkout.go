package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"threadsmith/internal/folder"
	"threadsmith/internal/sandbox"
)

// Checkout is one job's files. It is for one goroutine at a time.
type Checkout struct {
	// Session is the job's session in the sandbox, if it has one. Close ends it.
	Session *sandbox.Session

	slot *slot
	work *workTree
	// installed is the result of setup that the checkout holds, if any.
	installed *installation
}

// Checkout returns the files of a commit and nothing else. It takes over the
// work tree of a finished job if there is one, and writes only what differs.
func (m *Mirror) Checkout(ctx context.Context, commit string) (*Checkout, error) {
	head, tree, err := m.resolve(ctx, commit)
	if err != nil {
		return nil, err
	}
	if head == "" {
		return nil, fmt.Errorf("%s is not a commit", commit)
	}
	s, err := m.takeSlot()
	if err != nil {
		return nil, err
	}
	work := &workTree{mirror: m, dir: filepath.Join(s.dir, "work"), private: filepath.Join(s.dir, "private"), head: head}
	c := &Checkout{slot: s, work: work}
	if err := c.fill(ctx, tree); err != nil {
		return nil, errors.Join(err, s.discard())
	}
	return c, nil
}

// fill brings the slot's files to a tree, starting from those of the last job if it can.
func (c *Checkout) fill(ctx context.Context, tree string) error {
	if err := errors.Join(c.emptyScratch(), c.work.open()); err != nil {
		return err
	}
	warm := c.work.manifest.Tree != ""
	err := c.work.reset(ctx, tree, keepNothing)
	if err == nil || !warm || ctx.Err() != nil {
		return err
	}
	// Whatever the last job did to its files, it must not fail this one.
	if err := c.work.empty(); err != nil {
		return err
	}
	return c.work.reset(ctx, tree, keepNothing)
}

func (c *Checkout) emptyScratch() error {
	return errors.Join(folder.Remove(c.slot.scratch()), os.Mkdir(c.slot.scratch(), 0o700))
}

// Sandbox says what a command needs to see of the checkout.
func (c *Checkout) Sandbox(writable bool) sandbox.Workspace {
	return sandbox.Workspace{
		Dir: c.work.dir, Writable: writable, ReadOnly: c.work.readOnly(), Scratch: c.slot.scratch(), Session: c.Session,
	}
}

// Snapshot stores the tracked files, and the new ones that are not ignored, as
// a tree in the mirror. It also takes the ignored files that are wanted, by path or glob.
// A fault of the files themselves wraps ErrContent. If that is a nested repository, a special file or a change in a
// submodule, the error comes with the tree of all the rest.
func (c *Checkout) Snapshot(ctx context.Context, wanted ...string) (tree string, err error) {
	return c.work.snapshot(ctx, wanted...)
}

// Reset makes the files exactly those of a commit or tree, and keeps ignored
// files. A commit also becomes the agent's HEAD.
func (c *Checkout) Reset(ctx context.Context, treeish string) error {
	return c.reset(ctx, treeish, keepIgnored)
}

// Switch is Reset, but keeps all untracked files.
func (c *Checkout) Switch(ctx context.Context, treeish string) error {
	return c.reset(ctx, treeish, keepAll)
}

// Replace is Reset, but keeps no untracked file, and nothing in the home of setup and gates.
func (c *Checkout) Replace(ctx context.Context, treeish string) error {
	c.shelve()
	return errors.Join(folder.Remove(c.home()), c.reset(ctx, treeish, keepNothing))
}

// Restore undoes all changes to tracked files.
func (c *Checkout) Restore(ctx context.Context) error {
	return c.work.reset(ctx, c.work.manifest.Tree, keepAll)
}

// SetHead makes a commit the agent's HEAD, and changes no file.
func (c *Checkout) SetHead(commit string) error {
	if c.work.head == commit {
		return nil
	}
	c.work.head = commit
	return c.RenewGit()
}

// RenewGit undoes all that commands have done to .git, such as hooks and config.
func (c *Checkout) RenewGit() error {
	if err := folder.Remove(c.work.path(".git")); err != nil {
		return err
	}
	return c.work.writeAgentGit()
}

func (c *Checkout) reset(ctx context.Context, treeish string, keep keeping) error {
	commit, tree, err := c.work.mirror.resolve(ctx, treeish)
	if err != nil {
		return err
	}
	if commit != "" {
		c.work.head = commit
		c.work.merging = ""
	}
	return c.work.reset(ctx, tree, keep)
}

// Merge leaves the merge of two commits in the files, with conflict markers,
// and returns the paths that conflict. The agent's HEAD is head.
func (c *Checkout) Merge(ctx context.Context, head, other string) (conflicts []string, err error) {
	w := c.work
	if _, err := w.mirror.MergeBase(ctx, head, other); err != nil {
		return nil, err
	}
	// With head's files in place, its attributes apply, such as merge=union.
	if err := c.Reset(ctx, head); err != nil {
		return nil, err
	}
	tree, conflicts, err := mergeTree(ctx, w.gitWith(w.mirror.git(), w.index()), head, other)
	if err != nil {
		return nil, err
	}
	if err := w.readAddresses(ctx, other, true); err != nil {
		return nil, err
	}
	w.merging = other
	return conflicts, w.reset(ctx, tree, keepIgnored)
}

// Close empties Scratch and hands the work tree on to a later job. It may be called twice.
func (c *Checkout) Close() error {
	if !c.slot.lock.Locked() {
		return nil
	}
	if c.Session != nil {
		c.Session.Close()
	}
	c.shelve()
	// Removing build output now keeps it off the next job's path to its agent.
	_, strays, err := c.work.walk()
	if err != nil || c.work.remove(strays) != nil {
		return c.slot.discard()
	}
	return errors.Join(folder.Remove(c.slot.scratch()), c.slot.lock.Unlock())
}
