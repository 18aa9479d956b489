package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

const (
	// internal is the audience of an internal note.
	internal = "internal"

	noteFields = `id body system internal createdAt lastEditedAt lastEditedBy { id } author { id username bot }`
	nextPage   = `pageInfo { hasNextPage endCursor }`
)

type note struct {
	ID, Body                string
	System, Internal        bool
	CreatedAt, LastEditedAt time.Time
	LastEditedBy, Author    *user

	// The rest is read for merge requests only.
	Resolvable, Resolved bool
	Discussion           struct{ ID string }
	Position             struct {
		NewPath string
		NewLine int
	}
}

// localID takes the number or hash out of a global id, such as gid://gitlab/Note/12.
func localID(global string) string { return path.Base(global) }

func (n note) comment(page string) tracker.Comment {
	id := localID(n.ID)
	comment := tracker.Comment{
		ID:      id,
		URL:     page + "#note_" + id,
		Author:  n.Author.account(),
		Body:    fromGitLab(n.Body),
		Created: n.CreatedAt,
	}
	// Until a note has an editor, lastEditedAt follows reactions, replies and resolving.
	if n.LastEditedBy != nil {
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
	slices.SortFunc(notes, func(a, b note) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), numberOf(localID(a.ID))-numberOf(localID(b.ID)))
	})
	return notes, nil
}
