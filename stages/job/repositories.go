package job

import (
	"context"
	"fmt"

	"threadsmith/internal/git"
	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
	"threadsmith/tracker"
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

// IsTemporary reports whether an error is one to wait out.
func IsTemporary(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || tracker.IsTemporary(err))
}

// WhyClosed says why text may not pass to a project.
func WhyClosed(link project.Link) markdown.Text {
	if link.Unsure {
		return "it is not known who can read both projects, and `visibility` in the config does not say."
	}
	return "more people may be able to read that project than this one."
}
