package gitea

import (
	"bytes"
	"context"
	"errors"

	"threadsmith/tracker"
)

var (
	_ tracker.Labeler   = (*Gitea)(nil)
	_ tracker.Directory = (*Gitea)(nil)
	_ tracker.Attacher  = (*Gitea)(nil)
)

// CreateLabel implements tracker.Labeler.
func (g *Gitea) CreateLabel(ctx context.Context, name string) error {
	_, err := g.ensureLabels(ctx, []string{name}, tracker.EnrolStyle)
	return err
}

// HasLabel implements tracker.Labeler.
func (g *Gitea) HasLabel(ctx context.Context, name string) (bool, error) {
	labels, err := g.labels(ctx)
	return tracker.ContainsFold(namesOf(labels), name), err
}

// Knows implements tracker.Directory.
func (g *Gitea) Knows(ctx context.Context, name string) (bool, error) {
	_, err := checked(g.api(ctx).GetUserInfo(name))
	if errors.Is(err, tracker.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Attach implements tracker.Attacher.
func (g *Gitea) Attach(ctx context.Context, id, name string, content []byte) error {
	_, err := checked(g.api(ctx).CreateIssueAttachment(g.repo.Owner(), g.repo.Base(), numberOf(id), bytes.NewReader(content), name))
	return err
}
