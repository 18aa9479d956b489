package workspace

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"threadsmith/internal/expect"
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

func read(t testing.TB, path ...string) string {
	t.Helper()
	return string(expect.Value(os.ReadFile(filepath.Join(path...)))(t))
}

func tip(t testing.TB, m *Mirror) string {
	t.Helper()
	return expect.Value(m.Fetch(t.Context(), mainRef))(t)[mainRef]
}

func checkout(t testing.TB, m *Mirror, commit string) (c *Checkout, dir string) {
	t.Helper()
	c = expect.Value(m.Checkout(t.Context(), commit))(t)
	t.Cleanup(func() { expect.OK(t, c.Close()) })
	return c, c.Sandbox(true).Dir
}

// forge commits some edits on top of a commit, as a job does.
func forge(t testing.TB, m *Mirror, parent string, edits files) string {
	t.Helper()
	c, dir := checkout(t, m, parent)
	gittest.Write(t, dir, edits)
	tree := expect.Value(c.Snapshot(t.Context()))(t)
	expect.OK(t, c.Close())
	return expect.Value(m.Commit(t.Context(), Commit{Tree: tree, Parents: []string{parent}, Message: "Forge"}))(t)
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
