package gitlab

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
)

var (
	_ tracker.LabelDeleter = (*GitLab)(nil)
	_ tracker.Labeler      = (*GitLab)(nil)
	_ tracker.Directory    = (*GitLab)(nil)
	_ tracker.Attacher     = (*GitLab)(nil)
)

// CreateLabel implements tracker.Labeler.
func (g *GitLab) CreateLabel(ctx context.Context, name string) error {
	_, err := g.ensureLabels(ctx, []string{name}, tracker.EnrolStyle)
	return err
}

// HasLabel implements tracker.Labeler.
func (g *GitLab) HasLabel(ctx context.Context, name string) (bool, error) {
	spellings, err := g.spellings(ctx, name)
	return len(spellings) > 0, err
}

// DeleteLabel implements tracker.LabelDeleter.
func (g *GitLab) DeleteLabel(ctx context.Context, name string) error {
	resp, err := g.api.Labels.DeleteLabel(g.repo.String(), name, nil, sdk.WithContext(ctx))
	err = errorOf(name, resp, err)
	if errors.Is(err, tracker.ErrNotFound) {
		return nil
	}
	return err
}

// Knows implements tracker.Directory. It looks among the members of the project and its groups.
func (g *GitLab) Knows(ctx context.Context, name string) (bool, error) {
	members, err := allPages(func(page sdk.ListOptions) ([]*sdk.ProjectMember, *sdk.Response, error) {
		options := &sdk.ListProjectMembersOptions{ListOptions: page, Query: &name}
		return g.api.ProjectMembers.ListAllProjectMembers(g.repo.String(), options, sdk.WithContext(ctx))
	})
	return slices.ContainsFunc(members, func(m *sdk.ProjectMember) bool { return strings.EqualFold(m.Username, name) }), err
}

// Attach implements tracker.Attacher. An upload belongs to the project, and to an issue only by a note that links to it.
func (g *GitLab) Attach(ctx context.Context, id, name string, content []byte) error {
	file, err := checked(g.api.Projects.UploadFile(g.repo.String(), bytes.NewReader(content), name, sdk.WithContext(ctx)))
	if err != nil {
		return err
	}
	return g.Post(ctx, id, file.Markdown)
}
