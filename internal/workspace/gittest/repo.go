// Package gittest gives the tests of packages workspace and lease real git
// repositories (repo.go), and an HTTP server for them that can be made to fail (host.go).
package gittest

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/internal/git"
)

// Files holds the content of files by their paths.
type Files = map[string]string

// Repo is a person's own checkout, which also serves as the host.
type Repo struct {
	Dir string
	t   testing.TB
}

// NewRepo makes a repository with one commit on main.
func NewRepo(t testing.TB, content Files) *Repo {
	t.Helper()
	r := &Repo{Dir: t.TempDir(), t: t}
	r.Git("init", "--quiet", "--initial-branch=main", "--template=")
	r.Commit(content)
	return r
}

// Clone copies the repository, with more flags for git clone.
func (r *Repo) Clone(flags ...string) *Repo {
	r.t.Helper()
	clone := &Repo{Dir: r.t.TempDir(), t: r.t}
	clone.Git(append([]string{"clone", "--quiet", "file://" + r.Dir, "."}, flags...)...)
	return clone
}

// Git runs git in the repository, and returns what it printed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return Git(r.t, r.Dir, args...)
}

// Commit changes files as Write does, commits them and returns the commit.
func (r *Repo) Commit(content Files) string {
	r.t.Helper()
	Write(r.t, r.Dir, content)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change")
	return r.Head()
}

// Head returns the newest commit.
func (r *Repo) Head() string { return r.Git("rev-parse", "HEAD") }

// Git runs git in a folder, without the user's settings, and returns what it printed.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	runner := git.Runner{Dir: dir}.Isolated().WithConfig("user.name=Author", "user.email=author@example.com", "gc.auto=0")
	out, err := runner.Run(t.Context(), args...)
	check(t, err)
	return out
}

// Write writes files, and deletes those with no content. A script is made executable.
func Write(t testing.TB, dir string, content Files) {
	t.Helper()
	for name, text := range content {
		path := filepath.Join(dir, name)
		if text == "" {
			check(t, os.RemoveAll(path))
			continue
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		mode := os.FileMode(0o666)
		if strings.HasPrefix(text, "#!") {
			mode = 0o777
		}
		check(t, os.WriteFile(path, []byte(text), mode))
	}
}

// Listing returns the mode and content of everything in a folder but its own .git.
func Listing(t testing.TB, dir string) Files {
	t.Helper()
	all := Files{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == filepath.Join(dir, ".git") {
			return cmp.Or(err, fs.SkipDir)
		}
		info, err := entry.Info()
		check(t, err)
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			data, err := os.ReadFile(path)
			check(t, err)
			content = string(data)
		}
		all[strings.TrimPrefix(path, dir)] = info.Mode().String() + " " + content
		return nil
	}))
	return all
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
