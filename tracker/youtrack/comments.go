package youtrack

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"threadsmith/tracker"
)

// comment reads the wanted fields of a comment, and returns its path. A deleted one can still be restored, but is not found.
func (y *YouTrack) comment(ctx context.Context, id, commentID, wanted string) (found comment, path string, err error) {
	id, err = y.key.ID(id)
	if err != nil {
		return found, "", err
	}
	path = "issues/" + url.PathEscape(id) + "/comments/" + url.PathEscape(commentID)
	err = y.get(ctx, path, fields("deleted,"+wanted), &found)
	if err == nil && found.Deleted {
		err = fmt.Errorf("comment %s of %s was deleted: %w", commentID, id, tracker.ErrNotFound)
	}
	return found, path, err
}

// Edit implements tracker.Tracker. It notifies nobody if the account may apply commands silently.
func (y *YouTrack) Edit(ctx context.Context, id, commentID, body string) error {
	_, path, err := y.comment(ctx, id, commentID, "id")
	if err != nil {
		return err
	}
	change := struct {
		Text string `json:"text"`
	}{body}
	return y.quiet.Write(func(quietly bool) error {
		query := fields("id")
		if quietly {
			query.Set("muteUpdateNotifications", "true")
		}
		_, err := y.call(ctx, http.MethodPost, path, query, change, nil)
		return err
	})
}

type reaction struct {
	Name   string `json:"reaction"`
	Author entity `json:"author,omitzero"`
}

// React implements tracker.Reactor.
func (y *YouTrack) React(ctx context.Context, id, commentID string) error {
	found, path, err := y.comment(ctx, id, commentID, "reactions(reaction,author(id))")
	if err != nil {
		return err
	}
	if len(found.Reactions) > 0 {
		self, err := y.Self(ctx)
		if err != nil || slices.Contains(found.Reactions, reaction{tracker.Eyes, entity{ID: self.ID}}) {
			return err
		}
	}
	_, err = y.post(ctx, path+"/reactions", reaction{Name: tracker.Eyes})
	return err
}
