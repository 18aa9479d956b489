package workspace

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/lists"
)

// Change is one file that differs between two trees.
type Change struct {
	Path           string
	Kind           ChangeKind
	Added, Removed int
	Binary         bool
}

// ChangeKind says what happened to a file, in the word that a plan uses for it.
type ChangeKind string

// The kinds of change.
const (
	Added   ChangeKind = "add"
	Edited  ChangeKind = "edit"
	Deleted ChangeKind = "delete"
)

// difference is a record of git's raw diff. A side that is absent or a submodule has no blob.
type difference struct {
	path          string
	kind          ChangeKind
	before, after string
	// mode is that of the file as it ends up, or as it was if it is deleted.
	mode string
}

// diff calls read with the differences, and the rest of the output that flags
// ask for. The mirror has no work tree or index, so no .gitattributes applies.
func (m *Mirror) diff(ctx context.Context, from, to string, read func([]difference, *bufio.Reader) error, flags ...string) error {
	args := []string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}
	args = slices.Concat(args, flags, []string{from, to, "--"})
	return m.withObjects(ctx, []string{from, to}, func() error {
		return m.git().Read(ctx, func(out *bufio.Reader) error {
			differences, err := readDifferences(out)
			if err != nil {
				return err
			}
			return read(differences, out)
		}, args...)
	})
}

// readDifferences reads the raw part of a diff, in which each record starts with a colon.
func readDifferences(out *bufio.Reader) (differences []difference, err error) {
	for {
		next, err := out.Peek(1)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if string(next) != ":" {
			return differences, nil
		}
		header, headerErr := out.ReadString(0)
		path, pathErr := out.ReadString(0)
		if err := errors.Join(headerErr, pathErr); err != nil {
			return nil, err
		}
		differences = append(differences, parseDifference(strings.Trim(header, ":\x00"), strings.TrimSuffix(path, "\x00")))
	}
}

// parseDifference takes a header of the form "OLDMODE NEWMODE OLDID NEWID STATUS".
func parseDifference(header, path string) difference {
	blob := func(mode, id string) string {
		if mode == absentMode || mode == gitlinkMode {
			return ""
		}
		return id
	}
	fields := strings.Fields(header)
	d := difference{path: path, kind: Edited, before: blob(fields[0], fields[2]), after: blob(fields[1], fields[3]), mode: fields[1]}
	switch fields[4] {
	case "A":
		d.kind = Added
	case "D":
		d.kind = Deleted
		d.mode = fields[0]
	}
	return d
}

// Changes compares two commits or trees. A rename is a delete and an add.
func (m *Mirror) Changes(ctx context.Context, from, to string) (changes []Change, err error) {
	err = m.diff(ctx, from, to, func(differences []difference, out *bufio.Reader) error {
		changes = nil
		for _, d := range differences {
			record, err := out.ReadString(0)
			if err != nil {
				return err
			}
			counts := strings.SplitN(record, "\t", 3)
			change := Change{Path: d.path, Kind: d.kind, Binary: counts[0] == "-"}
			change.Added, _ = strconv.Atoi(counts[0])
			change.Removed, _ = strconv.Atoi(counts[1])
			changes = append(changes, change)
		}
		return nil
	}, "--numstat")
	return changes, err
}

// Paths lists the paths of some changes.
func Paths(changes []Change) []string {
	return lists.Map(changes, func(change Change) string { return change.Path })
}

// Move is a file that has only changed its path.
type Move struct{ From, To string }

// Patch tells of the move in one line, with none of the file's text.
func (m Move) Patch() Patch {
	return Patch{Path: m.To, Text: "renamed, with no other change: " + m.From + " -> " + m.To + "\n"}
}

// Moves pairs the files that were deleted with those that were added with the very same content and mode.
func (m *Mirror) Moves(ctx context.Context, from, to string) (moves []Move, err error) {
	err = m.diff(ctx, from, to, func(differences []difference, _ *bufio.Reader) error {
		moves = nil
		deleted := map[string][]string{}
		for _, d := range differences {
			if d.kind == Deleted && d.before != "" {
				deleted[d.mode+d.before] = append(deleted[d.mode+d.before], d.path)
			}
		}
		for _, d := range differences {
			if sources := deleted[d.mode+d.after]; d.kind == Added && len(sources) > 0 {
				moves = append(moves, Move{From: sources[0], To: d.path})
				deleted[d.mode+d.after] = sources[1:]
			}
		}
		return nil
	})
	return moves, err
}
