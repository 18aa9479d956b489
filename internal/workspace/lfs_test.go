package workspace

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/internal/expect"
	"threadsmith/internal/testneed"
	"threadsmith/internal/workspace/gittest"
)

const lfsAttributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

// largeFilesTravel pushes large files from one machine and reads them on another.
func largeFilesTravel(t *testing.T, m *Mirror, base string) {
	testneed.Program(t, "git-lfs")
	elsewhere := gittest.NewHost(t)
	large := strings.Repeat("\x00large", 1000)
	lfsConfig := fmt.Sprintf("[lfs]\nurl=%[1]s\npushurl=%[1]s\nfetchexclude=*\n[remote \"origin\"]\nlfsurl=%[1]s\n", elsewhere.Server.URL)
	commit := forge(t, m, base, files{".gitattributes": lfsAttributes, "d/a.bin": large, ".lfsconfig": lfsConfig})
	expect.Equal(t, pointer.MatchString(expect.Value(m.File(t.Context(), commit, "d/a.bin"))(t)), true)
	expect.OK(t, pushBranch(t.Context(), m, commit, "large"))

	other := peer(t, m)
	c, dir := checkout(t, other, expect.Value(other.Fetch(t.Context(), "refs/heads/large"))(t)["refs/heads/large"])
	expect.Equal(t, read(t, dir, "d/a.bin") == large, true)
	expect.Equal(t, len(elsewhere.Drain()), 0)
	expect.Equal(t, sandboxed(t, c, "touch d/a.bin; git status --short"), "")
	expect.Equal(t, changed(t, c), "")
}

func TestLFSInALocalRepository(t *testing.T) {
	t.Parallel()
	m := Open(options(t, gittest.NewRepo(t, nil).Dir+"/.git"))
	largeFilesTravel(t, m, tip(t, m))
}

func TestLFSHidesNoTextAndNoSecret(t *testing.T) {
	t.Parallel()
	testneed.Program(t, "git-lfs")
	m := localMirror(t, gittest.NewRepo(t, files{"code.bin": "one\n"}))
	m.opts.Secrets.Add(gittest.Token)
	base := tip(t, m)
	commit := forge(t, m, base, files{".gitattributes": lfsAttributes, "code.bin": "one\ntwo\n", "new.bin": gittest.Token})
	expect.Equal(t, expect.Value(m.Leaks(t.Context(), base, commit))(t), []string{"new.bin"})
	patches := expect.Value(m.Patches(t.Context(), base, commit))(t)
	expect.Equal(t, strings.HasSuffix(patches[1].Text, "@@ -1 +1,2 @@\n one\n+two\n"), true)
	expect.Equal(t, patches[2].Lines, []int{1})
}

func TestLFSSendsTheTokenToNoOtherHost(t *testing.T) {
	t.Parallel()
	testneed.Program(t, "git-lfs")
	h, _, m := hosted(t, nil)
	other := gittest.NewHost(t)
	ran := filepath.Join(t.TempDir(), "ran")
	h.Inject(func(w http.ResponseWriter, r *http.Request) bool {
		isLFS := strings.Contains(r.URL.Path, "/lfs/")
		if isLFS {
			http.Redirect(w, r, other.Server.URL+r.RequestURI, http.StatusTemporaryRedirect)
		}
		return isLFS
	})
	lfsConfig := "[lfs \"extension.x\"]\nclean=touch " + ran + "\n"
	commit := forge(t, m, tip(t, m), files{".gitattributes": lfsAttributes, "a.bin": "x", ".lfsconfig": lfsConfig})
	if err := pushBranch(t.Context(), m, commit, "large"); err == nil {
		t.Error("the branch was pushed without its large file")
	}
	for _, request := range other.Drain() {
		expect.Equal(t, request.Header.Get("Authorization"), "")
	}
	expect.Equal(t, exists(ran), false)
}

func TestAMissingGitLFSIsNamed(t *testing.T) {
	bin := t.TempDir()
	expect.OK(t, os.Symlink(testneed.Program(t, "git"), filepath.Join(bin, "git")))
	r := gittest.NewRepo(t, files{".gitattributes": lfsAttributes})
	m := localMirror(t, r)
	without := r.Head()
	r.Commit(files{"a.bin": "x"})
	with := tip(t, m)
	t.Setenv("PATH", bin)
	c, dir := checkout(t, m, without)
	gittest.Write(t, dir, files{"b.bin": "x"})
	_, err := c.Snapshot(t.Context())
	expect.Is(t, err, ErrNoLFS)
	_, err = m.Checkout(t.Context(), with)
	expect.Is(t, err, ErrNoLFS)
}
