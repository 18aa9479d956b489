package trackertest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"threadsmith/internal/git"
	"threadsmith/internal/testneed"
)

// Repository is a real bare repository behind a fake host. Its methods may be
// called from a handler: one that fails marks the test as failed, and returns.
type Repository struct {
	// Dir is also a remote that needs no login.
	Dir string

	t testing.TB
	// changing keeps one push's changes apart from another's.
	changing sync.Mutex
}

// NewRepository starts with one commit, holding README.md, on DefaultBranch.
func NewRepository(t testing.TB) *Repository {
	t.Helper()
	r := &Repository{Dir: t.TempDir(), t: t}
	r.Git("init", "--quiet", "--bare", "--template=", "--initial-branch="+DefaultBranch)
	const first = "commit refs/heads/" + DefaultBranch + "\ncommitter writer <writer@example.com> now\ndata <<END\nStart\nEND\n" +
		"M 100644 inline README.md\ndata <<END\n# shop\nEND\n"
	if _, err := asWriter(r.Dir).WithStdin(first).Run(t.Context(), "fast-import", "--quiet", "--date-format=now"); err != nil {
		t.Fatal(err)
	}
	return r
}

// Git runs git in the repository as Writer, and returns what it printed.
func (r *Repository) Git(args ...string) string {
	r.t.Helper()
	out, err := asWriter(r.Dir).Run(context.Background(), args...)
	if err != nil {
		r.t.Error(err)
	}
	return out
}

// Branches maps each branch to its commit.
func (r *Repository) Branches() map[string]string {
	branches := map[string]string{}
	for line := range strings.Lines(r.Git("for-each-ref", "--format=%(objectname) %(refname:strip=2)", "refs/heads")) {
		commit, branch, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		branches[branch] = commit
	}
	return branches
}

// Tip is a branch's commit, or empty when there is no such branch.
func (r *Repository) Tip(branch string) string { return r.Branches()[branch] }

// Conflicts reports whether merging a branch into base needs a person.
func (r *Repository) Conflicts(branch, base string) bool {
	clean, err := asWriter(r.Dir).Test(context.Background(), "merge-tree", "--write-tree", "refs/heads/"+base, "refs/heads/"+branch)
	if err != nil && !errors.Is(err, git.ErrUnrelated) {
		r.t.Error(err)
	}
	return !clean
}

// Squash lands a branch on base as one commit, which it returns, and deletes the branch.
func (r *Repository) Squash(branch, base, message string) string {
	r.t.Helper()
	r.changing.Lock()
	defer r.changing.Unlock()
	branch = "refs/heads/" + branch
	base = "refs/heads/" + base
	commit := r.Git("commit-tree", "-p", base, "-m", message, r.Git("merge-tree", "--write-tree", base, branch))
	r.Git("update-ref", base, commit)
	r.Git("update-ref", "-d", branch)
	return commit
}

// Handler serves git's smart HTTP at any path whose repository part ends in .git.
// Every request needs a login that allow accepts. Before git hears that a push
// worked, pushed is told each branch that it moved, with an empty commit for a deletion.
func (r *Repository) Handler(allow func(user, secret string) bool, pushed func(branch, commit string)) http.Handler {
	backend := &cgi.Handler{
		Path: testneed.Program(r.t, "git"),
		Args: []string{"-c", "http.receivePack=true", "-c", "receive.autogc=false", "http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if user, secret, given := req.BasicAuth(); !given || !allow(user, secret) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "the login is missing or wrong", http.StatusUnauthorized)
			return
		}
		// CGI takes no chunked body, which is how git sends a large push.
		body, err := io.ReadAll(req.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(body))
		req.ContentLength = int64(len(body))
		req.TransferEncoding = nil
		_, service, _ := strings.Cut(req.URL.Path, ".git/")
		req.URL.Path = "/" + service
		if service != "git-receive-pack" {
			backend.ServeHTTP(w, req)
			return
		}
		reply := httptest.NewRecorder()
		for branch, commit := range r.movedBy(func() { backend.ServeHTTP(reply, req) }) {
			pushed(branch, commit)
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
}

func (r *Repository) movedBy(push func()) map[string]string {
	r.changing.Lock()
	defer r.changing.Unlock()
	before := r.Branches()
	push()
	after := r.Branches()
	for branch, commit := range before {
		switch after[branch] {
		case commit:
			delete(after, branch)
		case "":
			after[branch] = ""
		}
	}
	return after
}

// Files maps paths to their contents.
type Files map[string]string

// Push commits files on top of the branch from, and pushes that commit, which
// it returns, to branch. The two may be the same.
func Push(t testing.TB, remote, from, branch string, files Files) string {
	t.Helper()
	dir := t.TempDir()
	run := func(args ...string) string {
		t.Helper()
		out, err := asWriter(dir).Run(t.Context(), args...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	run("clone", "--quiet", "--template=", "--single-branch", "--branch", from, remote, ".")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	run("add", "--all")
	run("commit", "--quiet", "--allow-empty", "--message", "Change "+branch)
	run("push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
	return run("rev-parse", "HEAD")
}

func asWriter(dir string) git.Runner {
	isolated := git.Runner{Dir: dir}.Isolated()
	return isolated.WithConfig("user.name="+string(Writer), "user.email=writer@example.com", "maintenance.auto=false")
}
