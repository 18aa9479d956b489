package workspace

import (
	"context"
	"errors"
	"slices"

	"threadsmith/internal/git"
)

// Contains reports whether a commit is in the history of another.
func (m *Mirror) Contains(ctx context.Context, tip, commit string) (contains bool, err error) {
	if tip == commit {
		return true, nil
	}
	err = m.withObjects(ctx, []string{tip, commit}, func() error {
		contains, err = m.git().Test(ctx, "merge-base", "--is-ancestor", commit, tip)
		return err
	})
	return contains, err
}

// Transplant returns the tree of onto, with the changes that lead from one commit to another, whatever their histories.
// A file in which they conflict stays as onto has it, so that nothing comes back which onto has dropped.
func (m *Mirror) Transplant(ctx context.Context, from, to, onto string) (tree string, conflicts []string, err error) {
	// Before version 2.40, git cannot be told the base of a merge, so the other side is made a child of from.
	other, err := m.Commit(ctx, Commit{Tree: onto + "^{tree}", Parents: []string{from}, Unsigned: true})
	if err != nil {
		return "", nil, err
	}
	tree, conflicts, err = mergeTree(ctx, m.git(), other, to)
	if err != nil || len(conflicts) == 0 {
		return tree, nil, err
	}
	tree, err = m.Overlay(ctx, tree, onto, conflicts)
	return tree, conflicts, err
}

// mergeTree stores the merge of two commits as a tree, with conflict markers in its files.
func mergeTree(ctx context.Context, run git.Runner, head, other string) (tree string, conflicts []string, err error) {
	out, err := run.Run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", head, other)
	treeAndPaths := records(out)
	// Git exits with 1 both for conflicts and for some failures, but only prints a tree for the former.
	failed, ok := errors.AsType[*git.Error](err)
	conflicted := ok && failed.Code == 1 && len(treeAndPaths) > 0
	if err != nil && !conflicted {
		return "", nil, err
	}
	return treeAndPaths[0], slices.Compact(treeAndPaths[1:]), nil
}
