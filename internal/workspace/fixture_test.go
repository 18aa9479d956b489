package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"threadsmith/internal/secrets"
	"threadsmith/internal/workspace/gittest"
	"threadsmith/tracker"
)

const mainRef = "refs/heads/main"

type files = gittest.Files

func localMirror(t testing.TB, r *gittest.Repo) *Mirror { return Open(options(t, r.Dir)) }

func options(t testing.TB, url string) Options {
	return Options{
		Dir:      filepath.Join(t.TempDir(), "state"),
		CloneURL: func(context.Context) (string, error) { return url, nil },
		Secrets:  new(secrets.Set),
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(path...)))(t))
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func tip(t testing.TB, m *Mirror) string {
	t.Helper()
	return must(m.Fetch(t.Context(), mainRef))(t)[mainRef]
}

func checkout(t testing.TB, m *Mirror, commit string) (c *Checkout, dir string) {
	t.Helper()
	c = must(m.Checkout(t.Context(), commit))(t)
	t.Cleanup(func() { ok(t, c.Close()) })
	return c, c.Sandbox(true).Dir
}

// forge commits some edits on top of a commit, as a job does.
func forge(t testing.TB, m *Mirror, parent string, edits files) string {
	t.Helper()
	c, dir := checkout(t, m, parent)
	gittest.Write(t, dir, edits)
	tree := must(c.Snapshot(t.Context()))(t)
	ok(t, c.Close())
	return must(m.Commit(t.Context(), Commit{Tree: tree, Parents: []string{parent}, Message: "Forge"}))(t)
}

// pushBranch makes a new branch on the host, as a lease does: in one push with a ref of the lease's own.
func pushBranch(ctx context.Context, m *Mirror, commit, branch string) error {
	update := RefUpdate{Ref: "refs/heads/" + branch, To: commit}
	if err := m.PrepareBranch(ctx, update); err != nil {
		return err
	}
	message, err := m.WriteMessage(ctx, branch)
	if err != nil {
		return err
	}
	return m.PushRefs(ctx, RefUpdate{Ref: "refs/messages/" + branch, To: message}, update)
}

func loggedIn(opts Options, secret string) Options {
	opts.Credential = func(context.Context) (tracker.Credential, error) {
		return tracker.Credential{User: "bridge", Secret: secret}, nil
	}
	return opts
}

// hosted returns a repository behind an HTTP host, and a mirror that is logged in to it.
func hosted(t testing.TB, content files) (*gittest.Host, *gittest.Repo, *Mirror) {
	h := gittest.NewHost(t)
	r := gittest.NewRepo(t, content)
	return h, r, Open(loggedIn(options(t, h.Serve("shop", r)), gittest.Token))
}

// peer is a mirror of the same repository on another machine.
func peer(t testing.TB, m *Mirror) *Mirror {
	opts := m.opts
	opts.Dir = t.TempDir()
	return Open(opts)
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}
