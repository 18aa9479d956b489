package forge

import (
	"context"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
	"threadsmith/stages/setback"
)

// keepPeoplesWork sends a repair back once if it takes back what people did or asked for, and then leaves it to a person.
func (w *writer) keepPeoplesWork(ctx context.Context, t task, made change, peoples []workspace.Commit) (change, error) {
	undone, err := w.undoneBy(ctx, made, peoples)
	if err != nil || len(undone) == 0 {
		return made, err
	}
	const title = "changes by people that you have taken back: restore them, and mend the trouble in another way or leave it"
	trouble := prompt.Section{Title: title, Text: plaintext.Bullets(undone), Rank: prompt.Essential}
	if err := w.revise(ctx, t, agent.Repair, []prompt.Section{trouble}, &made); err != nil || made.tree == "" {
		return made, err
	}
	made, err = w.mend(ctx, t, made)
	if err != nil {
		return made, err
	}
	undone, err = w.undoneBy(ctx, made, peoples)
	if err != nil || len(undone) == 0 {
		return made, err
	}
	gist := markdown.Sprintf("The repair would undo what a person did or asked for (%s), so nothing was pushed.", markdown.Codes(undone))
	return made, setback.Blocked(gist, "fix the branch, or ask for the change in a comment and "+markers.ThenResume)
}

// undoneBy names each file and commit of people's that a change takes back in part or in whole.
func (w *writer) undoneBy(ctx context.Context, made change, peoples []workspace.Commit) (undone []string, err error) {
	if made.tree == "" || len(peoples) == 0 {
		return nil, nil
	}
	ours, err := w.mirror.Patches(ctx, made.from, made.tree)
	if err != nil {
		return nil, err
	}
	for _, commit := range peoples {
		theirs, err := w.mirror.Patches(ctx, commit.Parents[0], commit.ID)
		if err != nil {
			return nil, err
		}
		// Not every change has lines, as that of an image or of a mode shows. So a file that is as it was before is undone too.
		since, err := w.mirror.Changes(ctx, commit.Parents[0], made.tree)
		if err != nil {
			return nil, err
		}
		for _, patch := range theirs {
			at := slices.IndexFunc(ours, func(our workspace.Patch) bool { return our.Path == patch.Path })
			if at >= 0 && (undoes(ours[at].Text, patch.Text) || !slices.Contains(workspace.Paths(since), patch.Path)) {
				undone = append(undone, patch.Path+" in "+markers.ShortCommit(commit.ID))
			}
		}
	}
	return undone, nil
}

// edit is a run of changed lines in a patch, without its blank lines and its indentation.
type edit struct{ removed, added []string }

func editsIn(patch string) []edit {
	_, hunks, _ := strings.Cut(patch, "\n@@")
	edits := []edit{{}}
	for line := range strings.Lines(hunks) {
		last := &edits[len(edits)-1]
		switch text := strings.TrimSpace(line[1:]); {
		case line[0] == ' ' || line[0] == '@':
			edits = append(edits, edit{})
		case text == "":
		case line[0] == '-':
			last.removed = append(last.removed, text)
		case line[0] == '+':
			last.added = append(last.added, text)
		}
	}
	return lists.Keep(edits, func(e edit) bool { return !slices.Equal(e.removed, e.added) })
}

// undoes reports whether a later patch puts back what an earlier one replaced or removed, or deletes what it wrote.
// To build on a line or move it is no undoing.
func undoes(later, earlier string) bool {
	laterEdits := editsIn(later)
	var written []string
	for _, ours := range laterEdits {
		written = append(written, ours.added...)
	}
	return slices.ContainsFunc(editsIn(earlier), func(theirs edit) bool {
		isMoved := len(theirs.added) > 0 && len(lists.Without(theirs.added, written)) == 0
		return !isMoved && slices.ContainsFunc(laterEdits, theirs.isUndoneBy)
	})
}

func (e edit) isUndoneBy(later edit) bool {
	switch {
	case len(e.added) == 0:
		return slices.Equal(later.added, e.removed)
	case len(later.added) == 0:
		return len(lists.Without(e.added, later.removed)) == 0
	}
	// One line of several may be what mattered.
	takesOut := slices.ContainsFunc(lists.Without(e.added, e.removed), func(line string) bool {
		return slices.Contains(later.removed, line) && !slices.Contains(later.added, line)
	})
	putsBack := slices.ContainsFunc(lists.Without(e.removed, e.added), func(line string) bool {
		return slices.Contains(later.added, line) && !slices.Contains(later.removed, line)
	})
	return takesOut && putsBack
}
