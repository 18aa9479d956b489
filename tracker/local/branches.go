package local

import (
	"context"
	"errors"
	"slices"
	"strings"

	"threadsmith/internal/git"
)

// tips returns the commits of those of the branches that exist.
func (r *Repository) tips(ctx context.Context, branches ...string) (map[string]string, error) {
	args := []string{"for-each-ref", "--format=%(objectname) %(refname:strip=2)"}
	for _, branch := range branches {
		args = append(args, "refs/heads/"+branch)
	}
	out, err := r.git.Run(ctx, args...)
	tips := map[string]string{}
	for line := range strings.Lines(out) {
		commit, branch, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		tips[branch] = commit
	}
	return tips, err
}

// defaultBranch guesses which branch work is merged into. It trusts HEAD first only in a
// bare repository, since in a checkout that is whatever the person is working on.
func (r *Repository) defaultBranch(ctx context.Context, bare bool) (string, error) {
	// Both are often unset, which leaves them empty.
	head, headErr := r.git.Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	upstream, upstreamErr := r.git.Run(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	if wasKilled(headErr) || wasKilled(upstreamErr) {
		return "", errors.Join(headErr, upstreamErr)
	}
	head = strings.TrimPrefix(head, "refs/heads/")
	candidates := []string{strings.TrimPrefix(upstream, "refs/remotes/origin/"), "main", "master", "trunk", head}
	if bare {
		candidates[0] = head
	}
	candidates = slices.DeleteFunc(candidates, func(name string) bool { return name == "" })
	tips, err := r.tips(ctx, candidates...)
	for _, name := range candidates {
		if tips[name] != "" {
			return name, err
		}
	}
	return head, err
}

func wasKilled(err error) bool {
	failed, ok := errors.AsType[*git.Error](err)
	return ok && failed.Killed()
}

// descendsFrom reports whether tip is commit, or came from it.
func (r *Repository) descendsFrom(ctx context.Context, tip, commit string) (bool, error) {
	if exists, err := r.git.Test(ctx, "cat-file", "-e", commit); !exists {
		return false, err
	}
	return r.git.Test(ctx, "merge-base", "--is-ancestor", commit, tip)
}

// compare tells whether base has gained head's work since fork, by a merge, a
// rebase or a squash, and if not whether the two conflict.
func (r *Repository) compare(ctx context.Context, head, fork, base string) (merged, conflicted bool, err error) {
	// The commits of a deleted branch are pruned in time, unless they were merged.
	if exists, err := r.git.Test(ctx, "cat-file", "-e", head); !exists {
		return false, false, err
	}
	tree, err := r.git.Run(ctx, "merge-tree", "--write-tree", base, head)
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Code == 1 {
		conflicted = true
		err = nil
	}
	if err != nil || base == fork {
		return false, conflicted, err
	}
	merged, err = r.merged(ctx, head, fork, base, tree)
	return merged, conflicted && !merged, err
}

// merged reports whether base has head's work. tree is what merging head into base now would give.
func (r *Repository) merged(ctx context.Context, head, fork, base, tree string) (bool, error) {
	// A plus marks each commit for which base has no equal.
	commits, err := r.git.Run(ctx, "cherry", base, head)
	if err != nil {
		return false, err
	}
	if !strings.Contains(commits, "+") {
		// A branch with no commits of its own has not been merged: it is empty.
		emptied, err := r.descendsFrom(ctx, fork, head)
		return !emptied && err == nil, err
	}
	whole, err := r.patchIDs(ctx, "diff", base+"..."+head)
	if err != nil || len(whole) == 0 {
		return false, err
	}
	// A squash may hold more than head. Then merging adds nothing, or its message lists head, as git's own does.
	if present, err := r.git.Run(ctx, "rev-parse", base+"^{tree}"); err != nil || present == tree {
		return err == nil, err
	}
	listing, err := r.git.Run(ctx, "rev-list", "--max-count=1", "--grep=^commit "+head, head+".."+base, "--")
	if err != nil || listing != "" {
		return err == nil, err
	}
	landed, err := r.patchIDs(ctx, "log", "--format=commit %H", "--no-merges", head+".."+base)
	return slices.Contains(landed, whole[0]), err
}

// patchIDs returns git's fingerprint of each patch that the command prints. It leaves out context lines, which the base may have changed.
func (r *Repository) patchIDs(ctx context.Context, command ...string) ([]string, error) {
	args := append(command, "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--full-index", "--")
	patches, err := r.git.Run(ctx, args...)
	if err != nil {
		return nil, err
	}
	out, err := r.git.WithStdin(patches+"\n").Run(ctx, "patch-id", "--stable")
	var ids []string
	for line := range strings.Lines(out) {
		id, _, _ := strings.Cut(line, " ")
		ids = append(ids, id)
	}
	return ids, err
}
