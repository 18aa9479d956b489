package workspace

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/internal/expect"
	"threadsmith/internal/workspace/gittest"
)

// link commits a submodule, without cloning it.
func link(r *gittest.Repo, path, address, commit string) string {
	r.Git("config", "--file=.gitmodules", "submodule."+path+".path", path)
	r.Git("config", "--file=.gitmodules", "submodule."+path+".url", address)
	r.Git("update-index", "--add", ".gitmodules")
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
	r.Git("commit", "--message=Link")
	return r.Head()
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	h, r, m := hosted(t, files{"a": "1"})
	foreign := gittest.NewHost(t)
	foreign.Public = true
	inner := gittest.NewRepo(t, files{"i": "inner"})
	lib := gittest.NewRepo(t, files{"l": "old"})
	plain := r.Head()
	h.Serve("lib", lib)
	old := link(r, "vendor/lib", "../lib.git", link(lib, "inner", foreign.Serve("inner", inner), inner.Head()))
	c, dir := checkout(t, m, tip(t, m))
	expect.Equal(t, read(t, dir, "vendor/lib/inner/i"), "inner")
	expect.Equal(t, changed(t, c), "")
	for _, request := range foreign.Drain() {
		expect.Equal(t, request.Header.Get("Authorization"), "")
	}

	gittest.Write(t, dir, files{"vendor/lib/inner/i": "edited", "good.txt": "x"})
	rest, err := c.Snapshot(t.Context())
	expect.Is(t, err, ErrContent)
	expect.Equal(t, strings.Join(Paths(expect.Value(m.Changes(t.Context(), old, rest))(t)), " "), "good.txt")
	expect.OK(t, c.Reset(t.Context(), old))

	planted := fmt.Sprintf("[submodule \"x\"]\npath=vendor/lib\nurl=%s/planted.git\n", foreign.Server.URL)
	gittest.Write(t, dir, files{".gitmodules": planted})
	expect.OK(t, c.Reset(t.Context(), expect.Value(c.Snapshot(t.Context()))(t)))
	expect.Equal(t, len(foreign.Drain()), 0)

	gittest.Write(t, dir, files{"vendor": ""})
	expect.Equal(t, changed(t, c), "edit .gitmodules, delete vendor/lib")
	expect.OK(t, c.Reset(t.Context(), old))
	gittest.Write(t, dir, files{"vendor/lib/litter": "x"})
	expect.OK(t, c.Close())

	link(r, "vendor/lib", "../lib.git", lib.Commit(files{"l": "new"}))
	c, dir = checkout(t, m, tip(t, m))
	expect.Equal(t, read(t, dir, "vendor/lib/l"), "new")
	expect.Equal(t, exists(dir+"/vendor/lib/litter") || exists(dir+"/vendor/lib/inner"), false)
	expect.OK(t, c.Reset(t.Context(), plain))
	expect.Equal(t, exists(dir+"/vendor"), false)

	expect.OK(t, c.Reset(t.Context(), old))
	const script = "git status --short; git -C vendor/lib log -1 --format=%s; touch vendor/lib/.git/x 2>/dev/null || echo read-only"
	expect.Equal(t, sandboxed(t, c, script), "Link\nread-only\n")
}

func TestOnlyALocalRepositoryHasLocalSubmodules(t *testing.T) {
	t.Parallel()
	_, r, m := hosted(t, nil)
	lib := gittest.NewRepo(t, files{"l": "lib"})
	link(r, "lib", lib.Dir, lib.Head())
	_, err := m.Checkout(t.Context(), tip(t, m))
	expect.Error(t, err, "submodule lib: its address is not a plain http or https URL")

	link(r, "lib", "../"+filepath.Base(lib.Dir), lib.Head())
	link(r, "skipped", "../none", r.Head())
	r.Git("config", "--file=.gitmodules", "submodule.skipped.update", "none")
	r.Git("commit", "--message=Skip", ".gitmodules")
	m = Open(options(t, r.Dir+"/.git"))
	c, dir := checkout(t, m, tip(t, m))
	expect.Equal(t, read(t, dir, "lib/l"), "lib")
	expect.Equal(t, changed(t, c), "")
}

func TestModuleAddress(t *testing.T) {
	t.Parallel()
	for address, want := range (files{
		"../lib.git":                            "https://git.example.com:8443/acme/lib.git",
		"../../../../x/lib":                     "https://git.example.com:8443/x/lib",
		"git@git.example.com:x/lib.git":         "https://git.example.com:8443/x/lib.git",
		"ssh://git@git.example.com:22/x/lib":    "https://git.example.com:8443/x/lib",
		"git@example.org:x/lib.git":             "https://example.org/x/lib.git",
		"https://git.example.com@example.org/x": "https://example.org/x",
		"https://git.example.com:8443/api?x":    "",
		"file:///srv/lib":                       "",
		"/srv/lib":                              "",
		"ext::sh -c true":                       "",
		"--upload-pack=x":                       "",
	}) {
		got, err := moduleAddress(remote{url: "https://git.example.com:8443/acme/shop.git"}, address)
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%s leads to %q, %v", address, got, err)
		}
	}
}
