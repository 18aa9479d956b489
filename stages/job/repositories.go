package job

import (
	"context"
	"fmt"

	"threadsmith/internal/git"
	"threadsmith/stages/project"
)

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
