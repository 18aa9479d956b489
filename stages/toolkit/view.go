package toolkit

import (
	"context"
	"fmt"
	"path/filepath"

	"threadsmith/internal/git"
	"threadsmith/internal/sandbox"
	"threadsmith/stages/project"
)

// This file says what agents see besides the checkout.

// agentsView is the checkout with the attachments and any other repositories.
// Gates do not see those, so no test can come to depend on them.
func (t *Tools) agentsView(writable bool) sandbox.Workspace {
	view := t.Checkout.Files.Sandbox(writable)
	view.ReadOnly = append(view.ReadOnly, t.AttachmentFolder())
	for _, files := range t.shown {
		view.ReadOnly = append(view.ReadOnly, files.Sandbox(false).Dir)
	}
	return view
}

// AttachmentFolder is where a ticket's attachments must be put for agents to see them.
func (t *Tools) AttachmentFolder() string {
	return filepath.Join(t.Checkout.Files.Sandbox(false).Scratch, "attachments")
}

// ShowRepository lets the job's agents read the default branch of another project, and returns the folder that holds it.
// They get its files alone, since its git objects also hold unpublished work. The caller must know that they may see them.
func (t *Tools) ShowRepository(ctx context.Context, other *project.Project) (folder string, err error) {
	repo, err := other.Host.Repo(ctx)
	if err != nil {
		return "", err
	}
	ref := git.Heads + repo.DefaultBranch
	tips, err := other.Mirror.Fetch(ctx, ref)
	if err != nil {
		return "", err
	}
	if tips[ref] == "" {
		return "", fmt.Errorf("it has no branch %s", repo.DefaultBranch)
	}
	files, err := other.Mirror.Checkout(ctx, tips[ref])
	if err != nil {
		return "", err
	}
	t.shown = append(t.shown, files)
	return files.Sandbox(false).Dir, nil
}
