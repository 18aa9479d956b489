package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

const (
	// internal is the audience of an internal note.
	internal = "internal"

	noteFields = `id body system internal createdAt lastEditedAt lastEditedBy { username } author { id username bot }`
	nextPage   = `pageInfo { hasNextPage endCursor }`
)

type note struct {
	ID, Body                string
	System, Internal        bool
	CreatedAt, LastEditedAt time.Time
	LastEditedBy, Author    *user

	// The rest is read for merge requests only.
	Resolvable, Resolved bool
	ResolvedBy           *user
	Discussion           struct{ ID string }
	Position             struct {
		NewPath          string
		NewLine, OldLine int
		DiffRefs         struct{ HeadSha string }
	}
}

// localID takes the number or hash out of a global id, such as gid://gitlab/Note/12.
func localID(global string) string { return path.Base(global) }

// ghost matches the account that stands in for deleted ones. It has a number if its name was taken.
var ghost = regexp.MustCompile(`^ghost\d*$`)

func (n note) editorIsGhost() bool {
	return n.LastEditedBy != nil && ghost.MatchString(n.LastEditedBy.Username)
}

// isEdited goes by the editor, since until a note has one, lastEditedAt follows reactions, replies and resolving.
// Some versions name the ghost for a note that has none, and then only the time is left to go by.
func (n note) isEdited() bool {
	if n.editorIsGhost() {
		return n.LastEditedAt.After(n.CreatedAt)
	}
	return n.LastEditedBy != nil
}

func (n note) comment(page string) tracker.Comment {
	id := localID(n.ID)
	comment := tracker.Comment{
		ID:      id,
		URL:     page + "#note_" + id,
		Author:  n.Author.account(),
		Body:    fromGitLab(n.Body),
		Created: n.CreatedAt,
	}
	if n.isEdited() {
		comment.Edited = cmp.Or(n.LastEditedAt, n.CreatedAt)
	}
	if n.Internal {
		comment.Audience = internal
	}
	return comment
}

// withNotes is an issue or merge request with one page of its notes.
type withNotes struct {
	WebURL string
	Notes  connection[note]
}

// allNotes reads the pages after the first, and returns all notes, oldest first.
func (r *reader) allNotes(ctx context.Context, text, id string, page connection[note]) ([]note, error) {
	notes := page.Nodes
	variables := httpapi.Variables{"iid": id}
	for {
		more, err := page.advance(variables)
		if err != nil {
			return nil, err
		}
		if !more {
			break
		}
		next, err := query[withNotes](ctx, r, text, variables)
		if err != nil {
			return nil, err
		}
		if next == nil {
			return nil, fmt.Errorf("%s vanished while it was read", id)
		}
		page = next.Notes
		notes = append(notes, page.Nodes...)
	}
	if slices.ContainsFunc(notes, note.editorIsGhost) {
		r.gitlab.editsAreUnclear.Store(true)
	}
	slices.SortFunc(notes, func(a, b note) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), numberOf(localID(a.ID))-numberOf(localID(b.ID)))
	})
	return notes, nil
}
