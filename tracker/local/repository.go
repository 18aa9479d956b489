package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"threadsmith/internal/git"
	"threadsmith/internal/once"
	"threadsmith/tracker"
)

// repoURL names no path, so that a moved folder's threads still hold.
const repoURL = "local://repo"

// Repository is a git repository on this machine. Its pull requests are
// described in files inside its git folder, beside the branches.
type Repository struct {
	people
	git    git.Runner
	gitDir func() (string, error)
}

var (
	_ tracker.Host    = (*Repository)(nil)
	_ tracker.Reviews = (*Repository)(nil)
)

// NewRepository takes any folder of a checkout, or a bare repository.
func NewRepository(dir string) *Repository {
	r := &Repository{people: people{Account(Bridge)}, git: git.Runner{Dir: dir}}
	r.gitDir = once.Succeeded(func() (string, error) {
		gitDir, err := r.git.Run(context.Background(), "rev-parse", "--path-format=absolute", "--git-common-dir")
		if wasKilled(err) {
			return "", err
		}
		if err != nil {
			return "", fmt.Errorf("%s is not a git repository; run git init there, or set host.path in the config (%w)", dir, err)
		}
		return gitDir, nil
	})
	return r
}

func (r *Repository) pulls() (folder, error) {
	gitDir, err := r.gitDir()
	return folder(filepath.Join(gitDir, "threadsmith", "pulls")), err
}

// Repo implements tracker.Host.
func (r *Repository) Repo(ctx context.Context) (tracker.Repo, error) {
	gitDir, err := r.gitDir()
	if err != nil {
		return tracker.Repo{}, err
	}
	branch, err := r.defaultBranch(ctx, filepath.Base(gitDir) != ".git")
	return tracker.Repo{URL: repoURL, CloneURL: gitDir, DefaultBranch: branch}, err
}

// Credential implements tracker.Host.
func (r *Repository) Credential(context.Context) (tracker.Credential, error) {
	return tracker.Credential{}, nil
}

// PullChanges implements tracker.Host. Any change to a branch or a file may concern any pull request.
func (r *Repository) PullChanges(ctx context.Context, cursor string) (tracker.PullChanges, error) {
	pulls, err := r.pulls()
	if err != nil {
		return tracker.PullChanges{}, err
	}
	files := pulls.fingerprint()
	branches, err := r.git.Run(ctx, "for-each-ref", "refs/heads")
	if err != nil || files == "" {
		return tracker.PullChanges{All: true}, err
	}
	next := fmt.Sprintf("%x", sha256.Sum256([]byte(files+branches)))
	return tracker.PullChanges{All: next != cursor, Cursor: next}, nil
}

// NoReplyAddress implements tracker.Host. A folder has no accounts.
func (r *Repository) NoReplyAddress(context.Context, tracker.Account, tracker.Repo) (string, error) {
	return "", nil
}
