package gitea

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"threadsmith/tracker"
)

var (
	_ tracker.PullInspector = (*Gitea)(nil)
	_ tracker.LabelDeleter  = (*Gitea)(nil)
	_ tracker.Labeler       = (*Gitea)(nil)
	_ tracker.Directory     = (*Gitea)(nil)
	_ tracker.Attacher      = (*Gitea)(nil)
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

// DeleteLabel implements tracker.LabelDeleter.
func (g *Gitea) DeleteLabel(ctx context.Context, name string) error {
	labels, err := g.labels(ctx)
	at := slices.Index(namesOf(labels), name)
	if err != nil || at < 0 {
		return err
	}
	return explain(g.api(ctx).DeleteLabel(g.repo.Owner(), g.repo.Base(), labels[at].ID))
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

// InspectPulls implements tracker.PullInspector.
func (g *Gitea) InspectPulls(ctx context.Context) ([]tracker.Obstacle, error) {
	repo, err := checked(g.api(ctx).GetRepo(g.repo.Owner(), g.repo.Base()))
	if err != nil || repo.HasPullRequests {
		return nil, err
	}
	return []tracker.Obstacle{{What: "the repository takes no pull requests", Fix: "switch them on in its settings"}}, nil
}
