package workspace

import (
	"encoding/pem"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"threadsmith/internal/expect"
	"threadsmith/internal/workspace/gittest"
)

func TestFetchTakesAnyNameAsAName(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, nil)
	m := localMirror(t, r)
	want := map[string]string{}
	absentOrInvalid := []string{
		"refs/heads/absent", "refs/heads/a..b", "refs/heads/m?in", "refs/heads/m*n", "refs/heads/main:refs/x", "refs/heads/a\nb",
		"--all", "main", "", "*",
	}
	oddBranches := []string{"-f", "--upload-pack=x", "a", "ветка/修正", "a.lockx", "_x_/_", "@", "+x", "a'b\"$(c)", "x/HEAD", "caf\u00a0e"}
	asked := absentOrInvalid
	for _, name := range oddBranches {
		ref := "refs/heads/" + name
		r.Git("update-ref", ref, "HEAD")
		want[ref] = r.Head()
		asked = append(asked, ref)
	}
	r.Git("branch", "extra")
	r.Git("tag", "--annotate", "--message=Release", "v1")
	want["refs/tags/v1"] = r.Head()
	expect.Equal(t, expect.Value(m.Fetch(t.Context(), append(asked, "refs/tags/v1")...))(t), want)
}

func TestFetchFollowsTheHost(t *testing.T) {
	t.Parallel()
	_, r, m := hosted(t, nil)
	fetch := func() map[string]string { return expect.Value(m.Fetch(t.Context(), "refs/heads/t/1-*"))(t) }
	first := r.Head()
	second := r.Commit(nil)
	expect.Equal(t, fetch(), files{})
	r.Git("branch", "t/1-a")
	r.Git("branch", "t/12-b")
	expect.Equal(t, fetch(), files{"refs/heads/t/1-a": second})
	r.Git("branch", "--force", "t/1-a", first)
	expect.Equal(t, fetch(), files{"refs/heads/t/1-a": first})
	r.Git("branch", "--move", "t/1-a", "t/1-a/b")
	expect.Equal(t, fetch(), files{"refs/heads/t/1-a/b": first})

	empty := t.TempDir()
	gittest.Git(t, empty, "init", "--bare")
	expect.Equal(t, tip(t, Open(options(t, empty))), "")
}

func TestConcurrentFetchesShareARoundTrip(t *testing.T) {
	t.Parallel()
	h, r, m := hosted(t, nil)
	var callers sync.WaitGroup
	head := r.Head()
	for range 40 {
		callers.Go(func() { expect.Equal(t, tip(t, m), head) })
	}
	callers.Wait()
	if requests := len(h.Drain()); requests > 20 {
		t.Errorf("40 callers made %d requests", requests)
	}
}

func TestAShallowRepositoryWorks(t *testing.T) {
	t.Parallel()
	full := gittest.NewRepo(t, files{"a": "1"})
	full.Commit(files{"a": "2"})
	r := full.Clone("--depth=1")
	m := localMirror(t, r)
	_, dir := checkout(t, m, tip(t, m))
	expect.Equal(t, gittest.Git(t, dir, "log", "--format=%H"), r.Head())
	commit := forge(t, m, r.Head(), files{"a": "3"})
	expect.OK(t, pushBranch(t.Context(), m, commit, "work"))
}

func TestTheTokenFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	h, _, m := hosted(t, nil)
	other := gittest.NewHost(t)
	h.Inject(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, other.Server.URL+r.RequestURI, http.StatusMovedPermanently)
		return true
	})
	_, err := m.Fetch(t.Context(), mainRef)
	expect.Error(t, err, "follows no redirect")
	expect.Equal(t, len(other.Drain()), 0)
}

func TestCAFile(t *testing.T) {
	t.Parallel()
	h := gittest.NewUnstartedHost(t)
	r := gittest.NewRepo(t, nil)
	h.Server.Config.ErrorLog = log.New(io.Discard, "", 0)
	h.Server.StartTLS()
	opts := loggedIn(options(t, h.Serve("shop", r)), gittest.Token)
	_, err := Open(opts).Fetch(t.Context(), mainRef)
	expect.Error(t, err, "certificate")
	opts.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.Server.Certificate().Raw})
	expect.OK(t, os.WriteFile(opts.CAFile, certificate, 0o600))
	expect.Equal(t, tip(t, Open(opts)), r.Head())
}

func TestTheOperatorsProxyIsUsedButNotTheirLoginsOrHooks(t *testing.T) {
	h, r, _ := hosted(t, nil)
	direct := gittest.NewHost(t)
	home := t.TempDir()
	proxy := httptest.NewServer(h)
	defer proxy.Close()
	trap := "#!/bin/sh\ntouch " + home + "/ran\n"
	gittest.Write(t, home, files{
		"hooks/pre-push": trap, "hooks/reference-transaction": trap, "helper": trap,
		".netrc": "default login bridge password " + gittest.Token,
		".gitconfig": "[http]\nproxy=" + proxy.URL + "\n" +
			"[core]\nhooksPath=~/hooks\naskPass=" + home + "/helper\n" +
			"[credential]\nhelper=" + home + "/helper\n" +
			"[url \"/nowhere/\"]\ninsteadOf=http://\n",
	})
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", home+"/.gitconfig")
	t.Setenv("GIT_ASKPASS", home+"/helper")
	t.Setenv("no_proxy", "")
	t.Setenv("NO_PROXY", "")
	opts := options(t, direct.Server.URL+"/shop.git")
	m := Open(loggedIn(opts, gittest.Token))
	expect.Equal(t, tip(t, m), r.Head())
	expect.OK(t, pushBranch(t.Context(), m, r.Head(), "work"))
	expect.OK(t, m.PushRefs(t.Context(), RefUpdate{Ref: "refs/heads/work", From: r.Head()}))
	for _, without := range []Options{opts, loggedIn(opts, "an-expired-token")} {
		_, err := Open(without).Fetch(t.Context(), mainRef)
		expect.Error(t, err, "denied access")
	}
	expect.Equal(t, len(direct.Drain()), 0)
	expect.Equal(t, exists(home+"/ran"), false)
}

func TestTheMirrorRepairsItself(t *testing.T) {
	t.Parallel()
	eachFile := func(dir string, spoil func(path string) error) error {
		return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return spoil(path)
		})
	}
	overwrite := func(content string) func(string) error {
		return func(path string) error {
			_ = os.Remove(path)
			return os.WriteFile(path, []byte(content), 0o600)
		}
	}
	for name, test := range map[string]struct {
		spoil     func(m *Mirror) error
		keepsWork bool
	}{
		"deleted":         {func(m *Mirror) error { return os.RemoveAll(m.opts.Dir) }, false},
		"no objects":      {func(m *Mirror) error { return os.RemoveAll(m.gitPath("objects")) }, false},
		"empty objects":   {func(m *Mirror) error { return eachFile(m.gitPath("objects"), overwrite("")) }, false},
		"all garbage":     {func(m *Mirror) error { return eachFile(m.opts.Dir, overwrite("garbage")) }, false},
		"bad config":      {func(m *Mirror) error { return overwrite("[")(m.gitPath("config")) }, true},
		"no HEAD":         {func(m *Mirror) error { return os.Remove(m.gitPath("HEAD")) }, true},
		"bad packed refs": {func(m *Mirror) error { return overwrite("garbage")(m.gitPath("packed-refs")) }, true},
		"empty refs":      {func(m *Mirror) error { return eachFile(m.gitPath(fetchedRefs), overwrite("")) }, true},
		"dangling refs":   {func(m *Mirror) error { return eachFile(m.gitPath(fetchedRefs), overwrite(strings.Repeat("1", 40))) }, true},
		"lock files": {func(m *Mirror) error {
			return eachFile(m.opts.Dir, func(path string) error {
				if strings.Contains(path, "/refs/") || strings.HasSuffix(path, "private/index") {
					return overwrite("")(path + ".lock")
				}
				return nil
			})
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := gittest.NewRepo(t, files{"d/a": "1"})
			m := localMirror(t, r)
			base := tip(t, m)
			work := forge(t, m, base, files{"b": "kept"})
			expect.OK(t, m.Keep(t.Context(), "7", work))

			expect.OK(t, test.spoil(m))
			expect.Equal(t, expect.Value(m.File(t.Context(), base, "d/a"))(t), "1")
			next := r.Commit(files{"d/a": "2"})
			expect.Equal(t, tip(t, m), next)
			_, dir := checkout(t, m, next)
			expect.Equal(t, read(t, dir, "d/a"), "2")
			if kept := expect.Value(m.Kept(t.Context(), "7"))(t); test.keepsWork {
				expect.Equal(t, expect.Value(m.File(t.Context(), kept, "b"))(t), "kept")
			} else {
				expect.Equal(t, kept, "")
			}
			expect.OK(t, m.Keep(t.Context(), "7", next))
		})
	}
}

func TestAMistakeIsNotTakenForDamage(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, files{"a": "1"})
	m := localMirror(t, r)
	// A ref to a commit with no files, such as a lease, must not make fsck miss the empty tree.
	message := expect.Value(m.WriteMessage(t.Context(), "lease"))(t)
	expect.OK(t, m.PushRefs(t.Context(), RefUpdate{Ref: "refs/messages/1", To: message}))
	expect.Value(m.Fetch(t.Context(), "refs/messages/*"))(t)
	unkept := forge(t, m, tip(t, m), files{"a": "2"})
	_, err := m.Commit(t.Context(), Commit{Tree: unkept})
	expect.Error(t, err, "not a valid 'tree'")
	_, err = m.Files(t.Context(), strings.Repeat("1", 40))
	expect.Error(t, err, "not our ref")
	_, err = m.Files(t.Context(), "--help")
	expect.Error(t, err, "not the full ID")
	expect.Equal(t, expect.Value(m.File(t.Context(), unkept, "a"))(t), "2")
}

func TestKeptWorkOutlivesGarbageCollection(t *testing.T) {
	t.Parallel()
	m := localMirror(t, gittest.NewRepo(t, files{"a": "1"}))
	work := forge(t, m, tip(t, m), files{"a": "2"})
	expect.OK(t, m.Keep(t.Context(), "SHOP/7 x", work))
	expect.OK(t, m.Sweep(t.Context()))
	gittest.Git(t, m.gitPath(), "-c", "gc.packRefs=false", "gc", "--prune=now")
	m = Open(m.opts)
	expect.Equal(t, expect.Value(m.File(t.Context(), expect.Value(m.Kept(t.Context(), "SHOP/7 x"))(t), "a"))(t), "2")
	for range 2 {
		expect.OK(t, m.Drop(t.Context(), "SHOP/7 x"))
		expect.Equal(t, expect.Value(m.Kept(t.Context(), "SHOP/7 x"))(t), "")
	}
}

func TestSweep(t *testing.T) {
	t.Parallel()
	m := localMirror(t, gittest.NewRepo(t, files{"a": "1"}))
	base := tip(t, m)
	var all []*Checkout
	for range warmCheckouts + 4 {
		c, _ := checkout(t, m, base)
		all = append(all, c)
	}
	live, dead := all[0], all[1]
	earlier := time.Now().Add(-2 * time.Hour)
	gittest.Write(t, dead.slot.scratch(), files{"login": "copy"})
	expect.OK(t, dead.slot.lock.Unlock())
	for _, c := range all[2:] {
		expect.OK(t, c.Close())
		expect.OK(t, os.Chtimes(c.slot.dir, earlier, earlier))
	}
	for range recentFetches + 5 {
		stale := m.gitPath(fetchedRefs, randomName())
		gittest.Write(t, stale, files{"__": base})
		expect.OK(t, os.Chtimes(stale, earlier, earlier))
	}
	expect.OK(t, m.Sweep(t.Context()))
	expect.Equal(t, exists(live.slot.scratch()), true)
	expect.Equal(t, exists(dead.slot.dir), false)
	expect.Equal(t, len(expect.Value(readDir(m.path("checkouts")))(t)), warmCheckouts+1)
	expect.Equal(t, len(expect.Value(readDir(m.gitPath(fetchedRefs)))(t)), recentFetches)
	expect.Equal(t, exists(m.gitPath(fetchedRefs, digest(mainRef))), true)
}

func TestWhatWasJustSeenIsNotFetchedAgain(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, files{"a": "1"})
	m := localMirror(t, r)
	const workRef = "refs/heads/work"
	base := tip(t, m)
	work := forge(t, m, base, files{"a": "2"})
	expect.OK(t, pushBranch(t.Context(), m, work, "work"))
	r.Git("branch", "--force", "work", base)
	seenAt := func(when time.Time) string {
		m.sightings.Add(mainRef, sighting{commit: base, at: when})
		pushed, _ := m.sightings.Get(workRef)
		m.sightings.Add(workRef, sighting{commit: pushed.commit, at: when})
		return expect.Value(m.FetchRecent(t.Context(), mainRef, workRef))(t)[workRef]
	}
	expect.Equal(t, seenAt(time.Now().Add(time.Hour)), work)
	expect.Equal(t, seenAt(time.Now().Add(-2*recentFor)), base)
}
