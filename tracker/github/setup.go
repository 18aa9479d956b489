package github

import (
	"context"
	"errors"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
)

var (
	_ tracker.LabelDeleter = (*GitHub)(nil)
	_ tracker.Labeler      = (*GitHub)(nil)
	_ tracker.Directory    = (*GitHub)(nil)
	_ tracker.CIInspector  = (*GitHub)(nil)
)

// CreateLabel implements tracker.Labeler.
func (g *GitHub) CreateLabel(ctx context.Context, name string) error {
	return g.ensureLabels(ctx, []string{name}, tracker.EnrolStyle)
}

// HasLabel implements tracker.Labeler.
func (g *GitHub) HasLabel(ctx context.Context, name string) (bool, error) {
	return exists(g.rest.Issues.GetLabel(ctx, g.repo.Owner(), g.repo.Base(), segment(name)))
}

// DeleteLabel implements tracker.LabelDeleter.
func (g *GitHub) DeleteLabel(ctx context.Context, name string) error {
	g.labels.Delete(name)
	err := explain(g.rest.Issues.DeleteLabel(ctx, g.repo.Owner(), g.repo.Base(), segment(name)))
	if errors.Is(err, tracker.ErrNotFound) {
		return nil
	}
	return err
}

// Knows implements tracker.Directory.
func (g *GitHub) Knows(ctx context.Context, name string) (bool, error) {
	return exists(g.rest.Repositories.GetPermissionLevel(ctx, g.repo.Owner(), g.repo.Base(), segment(name)))
}

func exists[T any](_ T, resp *sdk.Response, err error) (bool, error) {
	err = explain(resp, err)
	if errors.Is(err, tracker.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
