package review

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
)

// diff is a change as a reviewer is given it.
type diff struct {
	patches []workspace.Patch
	// moves are the files that were only renamed. They have no patches.
	moves []workspace.Move
}

func diffBetween(ctx context.Context, mirror *workspace.Mirror, from, to string) (d diff, err error) {
	d.patches, err = mirror.Patches(ctx, from, to)
	if err != nil || len(d.patches) < 2 {
		return d, err
	}
	d.moves, err = mirror.Moves(ctx, from, to)
	moved := map[string]bool{}
	for _, move := range d.moves {
		moved[move.From] = true
		moved[move.To] = true
	}
	d.patches = slices.DeleteFunc(d.patches, func(patch workspace.Patch) bool { return moved[patch.Path] })
	return d, err
}

func (d diff) isEmpty() bool { return len(d.patches)+len(d.moves) == 0 }

// touches reports whether the change adds or alters a line.
func (d diff) touches(path string, line int) bool {
	return slices.ContainsFunc(d.patches, func(p workspace.Patch) bool { return p.Path == path && slices.Contains(p.Lines, line) })
}

// paths names a file that was renamed by both of its names.
func (d diff) paths() []string {
	paths := lists.Map(d.patches, func(patch workspace.Patch) string { return patch.Path })
	for _, move := range d.moves {
		paths = append(paths, move.From, move.To)
	}
	return paths
}

// asPatches gives each move a patch of one line, which goes before the others.
func (d diff) asPatches() []workspace.Patch {
	return slices.Concat(lists.Map(d.moves, workspace.Move.Patch), d.patches)
}

// work is what a pull request adds to its base.
type work struct {
	commits []workspace.Commit
	whole   diff
	// unread is the part of it that no review has read. sinceLast is set if that is less than the whole.
	unread    diff
	sinceLast bool
}

// readWork takes the commit that was last read in full under this plan, if there is one.
func readWork(ctx context.Context, mirror *workspace.Mirror, baseTip, head, lastRead string) (w work, err error) {
	fork, err := mirror.MergeBase(ctx, baseTip, head)
	if err != nil {
		return w, err
	}
	w.commits, err = mirror.Log(ctx, baseTip, head)
	if err != nil {
		return w, err
	}
	w.whole, err = diffBetween(ctx, mirror, fork, head)
	w.unread = w.whole
	at := slices.IndexFunc(w.commits, func(commit workspace.Commit) bool { return strings.HasPrefix(commit.ID, lastRead) })
	// A branch that was rewritten is read afresh.
	if err != nil || lastRead == "" || at < 0 {
		return w, err
	}
	w.sinceLast = true
	last := w.commits[at].ID
	forkThen, err := mirror.MergeBase(ctx, baseTip, last)
	if err != nil {
		return w, err
	}
	if forkThen == fork {
		w.unread, err = diffBetween(ctx, mirror, last, head)
		return w, err
	}
	// The base was merged in, and what it brought is not the pull request's work.
	then, err := diffBetween(ctx, mirror, forkThen, last)
	w.unread = w.whole.without(then)
	return w, err
}

// without leaves out the files that an earlier diff changed in the very same way, and names those that only it changed.
func (d diff) without(earlier diff) diff {
	edits := map[string]string{}
	for _, patch := range earlier.patches {
		edits[patch.Path] = editsIn(patch.Text)
	}
	rest := diff{moves: lists.Without(d.moves, earlier.moves)}
	rest.patches = lists.Keep(d.patches, func(patch workspace.Patch) bool {
		before, wasChanged := edits[patch.Path]
		return !wasChanged || patch.Omitted || before != editsIn(patch.Text)
	})
	for _, path := range lists.Without(earlier.paths(), d.paths()) {
		rest.patches = append(rest.patches, workspace.Patch{Path: path, Text: "no longer changed by the pull request: " + path + "\n"})
	}
	return rest
}

// editsIn drops from a patch what moves with the base although the change does not: the ids of the blobs, and the line numbers.
func editsIn(patch string) string {
	var edits strings.Builder
	isText := strings.Contains(patch, "\n@@")
	for line := range strings.Lines(patch) {
		if !isText || !strings.HasPrefix(line, "index ") && !strings.HasPrefix(line, "@@") {
			edits.WriteString(line)
		}
	}
	return edits.String()
}
