package workspace

import (
	"regexp"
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
// To build on a line or move it is no undoing. It is the narrower of the two tests, and guards a person's commits against an agent.
func (p Patch) IsUndoneBy(later Patch) bool {
	laterEdits := editsIn(later.Text)
	written := joined(laterEdits).added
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
	return e.isReversedBy(later)
}

// isReversedBy is true if that holds for one line of several, which may be what mattered.
func (e edit) isReversedBy(later edit) bool {
	takesOut := slices.ContainsFunc(lists.Without(e.added, e.removed), func(line string) bool {
		return slices.Contains(later.removed, line) && !slices.Contains(later.added, line)
	})
	putsBack := slices.ContainsFunc(lists.Without(e.removed, e.added), func(line string) bool {
		return slices.Contains(later.added, line) && !slices.Contains(later.removed, line)
	})
	return takesOut && putsBack
}

// IsTakenBack reports whether a later patch of the file leaves even a part of this one undone: it deletes a line and puts
// nothing in its place, or brings back a line or a word that was replaced. whole is the patch of both together. It tells this
// patch's own lines from others that only read the same, such as a closing brace. It is the wider of the two tests, and
// shows when a pull request's description may no longer be true.
func (p Patch) IsTakenBack(later, whole Patch) bool {
	ours, laterEdits := editsIn(p.Text), editsIn(later.Text)
	made, left := joined(ours), joined(editsIn(whole.Text))
	gone := beyond(made.added, left.added)
	if len(gone)+len(beyond(made.removed, left.removed)) == 0 {
		return false
	}
	gone = lists.Without(gone, joined(laterEdits).added)
	return p.IsUndoneBy(later) || slices.ContainsFunc(laterEdits, func(e edit) bool {
		if !slices.ContainsFunc(e.removed, func(line string) bool { return slices.Contains(gone, line) }) {
			return false
		}
		return len(e.added) == 0 || slices.ContainsFunc(ours, func(our edit) bool { return our.inWords().isReversedBy(e.inWords()) })
	})
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

func (e edit) inWords() edit {
	return edit{word.FindAllString(strings.Join(e.removed, " "), -1), word.FindAllString(strings.Join(e.added, " "), -1)}
}

// beyond returns the lines that are left when each of the others has cancelled one that is like it.
func beyond(lines, others []string) []string {
	unused := map[string]int{}
	for _, line := range others {
		unused[line]++
	}
	return lists.Keep(lines, func(line string) bool {
		unused[line]--
		return unused[line] < 0
	})
}

func joined(edits []edit) (all edit) {
	for _, e := range edits {
		all.removed = append(all.removed, e.removed...)
		all.added = append(all.added, e.added...)
	}
	return all
}
