package lease

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/expect"
	"threadsmith/internal/secrets"
	"threadsmith/internal/workspace"
	"threadsmith/internal/workspace/gittest"
	"threadsmith/tracker"
)

const mainRef = "refs/heads/main"

type files = gittest.Files

func options(t testing.TB, url string) workspace.Options {
	return workspace.Options{Dir: t.TempDir(), CloneURL: func(context.Context) (string, error) { return url, nil }}
}

func tip(t testing.TB, m *workspace.Mirror) string {
	t.Helper()
	return expect.Value(m.Fetch(t.Context(), mainRef))(t)[mainRef]
}

// forge commits some edits on top of a commit, as a job does.
func forge(t testing.TB, m *workspace.Mirror, parent string, edits files) string {
	t.Helper()
	checkout := expect.Value(m.Checkout(t.Context(), parent))(t)
	gittest.Write(t, checkout.Sandbox(true).Dir, edits)
	tree := expect.Value(checkout.Snapshot(t.Context()))(t)
	expect.OK(t, checkout.Close())
	return expect.Value(m.Commit(t.Context(), workspace.Commit{Tree: tree, Parents: []string{parent}, Message: "Forge"}))(t)
}

// claim takes a lease for an hour, and releases it when the test ends.
func claim(t testing.TB, m *workspace.Mirror, ticket string) *Lease {
	t.Helper()
	l := expect.Value(new(Relay).Claim(t.Context(), m, ticket, time.Hour))(t)
	t.Cleanup(func() { expect.OK(t, l.Release(t.Context())) })
	return l
}

// hosted returns a repository behind an HTTP host, and the options of a mirror that is logged in to it.
func hosted(t testing.TB, content files) (*gittest.Host, *gittest.Repo, workspace.Options) {
	h := gittest.NewHost(t)
	r := gittest.NewRepo(t, content)
	opts := options(t, h.Serve("shop", r))
	opts.Secrets = new(secrets.Set)
	opts.Credential = func(context.Context) (tracker.Credential, error) {
		return tracker.Credential{User: "bridge", Secret: gittest.Token}, nil
	}
	return h, r, opts
}

func isPush(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/git-receive-pack") }

// peer is a mirror of the same repository on another machine.
func peer(t testing.TB, opts workspace.Options) *workspace.Mirror {
	opts.Dir = t.TempDir()
	return workspace.Open(opts)
}

func wantAs[E error](t testing.TB, err error) E {
	t.Helper()
	found, matches := errors.AsType[E](err)
	if !matches {
		t.Fatalf("got the error %v, want a %T", err, found)
	}
	return found
}
