package workspace

import (
	"slices"
	"strings"

	"threadsmith/internal/lists"
)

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

// IsUndoneBy reports whether a later patch of the file puts back what this one replaced or removed, or deletes what it wrote.
// To build on a line or move it is no undoing.
func (p Patch) IsUndoneBy(later Patch) bool {
	laterEdits := editsIn(later.Text)
	written := linesWritten(laterEdits)
	return slices.ContainsFunc(editsIn(p.Text), func(theirs edit) bool {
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

// IsCutBy reports whether a later patch of the file deletes even one line that this one wrote, and puts nothing in its place.
func (p Patch) IsCutBy(later Patch) bool {
	laterEdits := editsIn(later.Text)
	gone := lists.Without(linesWritten(editsIn(p.Text)), linesWritten(laterEdits))
	return slices.ContainsFunc(laterEdits, func(e edit) bool {
		return len(e.added) == 0 && slices.ContainsFunc(e.removed, func(line string) bool { return slices.Contains(gone, line) })
	})
}

func linesWritten(edits []edit) (lines []string) {
	for _, e := range edits {
		lines = append(lines, e.added...)
	}
	return lines
}
