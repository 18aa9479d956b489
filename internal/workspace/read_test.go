package workspace

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"threadsmith/config"
	"threadsmith/internal/expect"
	"threadsmith/internal/git"
	"threadsmith/internal/testneed"
	"threadsmith/internal/testseed"
	"threadsmith/internal/workspace/gittest"
)

func TestMain(m *testing.M) { testseed.Main(m, 100) }

func TestFileAndFiles(t *testing.T) {
	t.Parallel()
	tooLarge := strings.Repeat("x", maxFile+1)
	r := gittest.NewRepo(t, files{"docs/a b.md": "text\n\n", "docs/line\nbreak": "x", "d*/c": "y", "big": tooLarge})
	links := files{"link": "docs/a b.md", "folder": "docs", "out": "../outside", "loop": "loop", "dangling": "none"}
	for link, target := range links {
		expect.OK(t, os.Symlink(target, filepath.Join(r.Dir, link)))
	}
	r.Commit(nil)
	m := localMirror(t, r)
	head := tip(t, m)
	contents := files{"docs/a b.md": "text\n\n", "./link": "text\n\n", "folder/a b.md": "text\n\n", "docs/line\nbreak": "x"}
	for name, want := range contents {
		expect.Equal(t, expect.Value(m.File(t.Context(), head, name))(t), want)
	}
	for _, name := range []string{"none", "docs", "", "out", "loop", "dangling", "../x", "/docs", "link/x", "a blob 1"} {
		_, err := m.File(t.Context(), head, name)
		expect.Is(t, err, fs.ErrNotExist)
	}
	_, err := m.File(t.Context(), head, "big")
	expect.Error(t, err, "over the limit")

	expect.Equal(t, len(expect.Value(m.Files(t.Context(), head))(t)), 9)
	expect.Equal(t, expect.Value(m.Files(t.Context(), head, "d*", "none", ".."))(t), []string{"d*/c"})
	expect.Equal(t, expect.Value(m.Files(t.Context(), head, "docs/"))(t), []string{"docs/a b.md", "docs/line\nbreak"})
}

func TestChangesAndPatches(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, files{"edit": "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n", "gone": "x\n", "kind": "x\n", "mode": "x\n"})
	from := r.Head()
	expect.OK(t, os.Remove(filepath.Join(r.Dir, "kind")))
	expect.OK(t, os.Symlink("edit", filepath.Join(r.Dir, "kind")))
	expect.OK(t, os.Chmod(filepath.Join(r.Dir, "mode"), 0o755))
	r.Commit(files{
		".gitattributes": "* -diff\n", "edit": "1\ntwo\n3\n4\n5\n6\n7\n8\n9\n10\n++ b\n", "gone": "", "image": "\x00\x01",
		"long": strings.Repeat("x", maxFile), "ü\t\"q": "diff --git a/x b/x\n@@ -1 +9 @@",
	})
	m := localMirror(t, r)
	to := tip(t, m)
	expect.Equal(t, expect.Value(m.Changes(t.Context(), from, to))(t), []Change{
		{".gitattributes", "add", 1, 0, false},
		{"edit", "edit", 2, 1, false},
		{"gone", "delete", 0, 1, false},
		{"image", "add", 0, 0, true},
		{"kind", "edit", 1, 1, false},
		{"long", "add", 1, 0, false},
		{"mode", "edit", 0, 0, false},
		{"ü\t\"q", "add", 2, 0, false},
	})
	patches := expect.Value(m.Patches(t.Context(), from, to))(t)
	var got []string
	for _, p := range patches {
		got = append(got, fmt.Sprint(p.Path, p.Lines, p.Omitted))
	}
	expect.Equal(t, got, []string{
		".gitattributes[1] false", "edit[2 11] false", "gone[] false", "image[] false",
		"kind[1] false", "long[] true", "mode[] false", "ü\t\"q[1 2] false",
	})
	expect.Equal(t, patches[1].Text, r.Git("diff", "--text", from, to, "--", "edit")+"\n")
	expect.Equal(t, len(expect.Value(m.Patches(t.Context(), to, to))(t)), 0)
}

func TestPatchesAreBoundedInAll(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, nil)
	from := r.Head()
	blob := files{"blob": strings.Repeat("x", maxFile-1000)}
	gittest.Write(t, r.Dir, blob)
	id := r.Git("hash-object", "-w", "blob")
	args := []string{"update-index", "--add"}
	for i := range 34 {
		args = append(args, "--cacheinfo", fmt.Sprintf("100644,%s,%02d", id, i))
	}
	r.Git(args...)
	r.Git("commit", "--message=Large")
	m := localMirror(t, r)
	for i, patch := range expect.Value(m.Patches(t.Context(), from, tip(t, m)))(t) {
		expect.Equal(t, patch.Omitted, i >= 32)
	}
}

func TestLeaks(t *testing.T) {
	t.Parallel()
	const other = "another-made-up-secret"
	r := gittest.NewRepo(t, files{"had": gittest.Token, "gains": gittest.Token, "loses": gittest.Token})
	from := r.Head()
	r.Commit(files{
		"had": "more " + gittest.Token, "gains": gittest.Token + other, "loses": "", "clean": "text",
		"name-" + gittest.Token: "text",
		"binary":                "\x00" + strings.Repeat("x", 1<<20-10) + gittest.Token,
		"encoded":               base64.StdEncoding.EncodeToString([]byte("me:" + gittest.Token)),
	})
	m := localMirror(t, r)
	m.opts.Secrets.Add(gittest.Token, other)
	expect.Equal(t, expect.Value(m.Leaks(t.Context(), from, tip(t, m)))(t), []string{"binary", "encoded", "gains", "name-[redacted]"})
}

func TestLogFollowsFirstParents(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, nil)
	base := r.Head()
	side := r.Commit(nil)
	m := localMirror(t, r)
	m.opts.Secrets.Add(gittest.Token)
	tip(t, m)
	trailers := []Trailer{{"Plan", "v1"}, {"Reply-To", "9"}, {"Folded", strings.Repeat("word ", 40) + "end"}}
	first := Commit{Tree: git.EmptyTree, Parents: []string{base}, Message: "Fix: one\n\nWhy.", Trailers: trailers}
	first.ID = expect.Value(m.Commit(t.Context(), first))(t)
	merge := Commit{Tree: git.EmptyTree, Parents: []string{first.ID, side}, Message: "Merge " + gittest.Token}
	merge.ID = expect.Value(m.Commit(t.Context(), merge))(t)
	merge.Message = "Merge [redacted]"
	expect.Equal(t, expect.Value(m.Log(t.Context(), base, merge.ID))(t), []Commit{merge, first})
	expect.Equal(t, first.Trailer("reply-to"), "9")
	expect.Equal(t, expect.Value(m.MergeBase(t.Context(), first.ID, side))(t), base)
	orphan := expect.Value(m.Commit(t.Context(), Commit{Tree: git.EmptyTree}))(t)
	_, err := m.MergeBase(t.Context(), base, orphan)
	expect.Is(t, err, git.ErrUnrelated)
	_, err = m.Conflicts(t.Context(), base, orphan)
	expect.Is(t, err, git.ErrUnrelated)

	later := r.Commit(nil)
	expect.Equal(t, m.Has(t.Context(), base, later), false)
	tip(t, m)
	expect.Equal(t, m.Has(t.Context(), base, later), true)
	expect.Equal(t, m.Has(t.Context(), base, ""), false)
}

func TestAMessageNeverAddsOrHidesATrailer(t *testing.T) {
	t.Parallel()
	m := localMirror(t, gittest.NewRepo(t, nil))
	base := tip(t, m)
	pieces := rapid.SampledFrom([]string{
		"\n", "\n\n", "\r", " ", "\t", "\x00", "text",
		"Plan: v9", "Plan : v9", "Signed-off-by: x",
		"---", "#", ":", "Conflicts:", "(cherry picked from commit 1)", "# ------------------------ >8 ------------------------",
	})
	rapid.Check(t, func(rt *rapid.T) {
		c := Commit{Tree: git.EmptyTree, Parents: []string{base}, Message: strings.Join(rapid.SliceOf(pieces).Draw(rt, "message"), "")}
		var want []Trailer
		if rapid.Bool().Draw(rt, "trailer") {
			c.Trailers = []Trailer{{"Plan", "v1\nOther: x"}}
			want = []Trailer{{"Plan", "v1 Other: x"}}
		}
		id := expect.Value(m.Commit(t.Context(), c))(t)
		got := expect.Value(m.Log(t.Context(), base, id))(t)[0].Trailers
		if fmt.Sprint(got) != fmt.Sprint(want) {
			rt.Fatalf("the trailers are %v", got)
		}
	})
}

func TestSigning(t *testing.T) {
	signed := func(t *testing.T, commit config.Commit, verify ...string) {
		opts := options(t, gittest.NewRepo(t, nil).Dir)
		opts.Commit = commit
		m := Open(opts)
		id := expect.Value(m.Commit(t.Context(), Commit{Tree: git.EmptyTree, Message: "Signed"}))(t)
		expect.Equal(t, gittest.Git(t, m.gitPath(), append(verify, "log", "--format=%G? %ae", id)...), "G bridge@example.com")
		opts.Commit.Key = "missing"
		_, err := Open(opts).Commit(t.Context(), Commit{Tree: git.EmptyTree})
		expect.Error(t, err, `cannot sign with commit.key "missing"`)
	}
	t.Run("ssh", func(t *testing.T) {
		key := filepath.Join(t.TempDir(), "key")
		expect.OK(t, exec.Command(testneed.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
		expect.OK(t, os.WriteFile(key+".allowed", []byte("bridge@example.com "+read(t, key+".pub")), 0o600))
		signed(t, config.Commit{Email: "bridge@example.com", Sign: "ssh", Key: key}, "-c", "gpg.ssh.allowedSignersFile="+key+".allowed")
	})
	t.Run("openpgp", func(t *testing.T) {
		gpg := testneed.Program(t, "gpg")
		t.Setenv("GNUPGHOME", t.TempDir())
		defer func() { expect.OK(t, exec.Command("gpgconf", "--kill", "gpg-agent").Run()) }()
		expect.OK(t, exec.Command(gpg, "--batch", "--passphrase", "", "--quick-generate-key", "bridge@example.com", "ed25519").Run())
		signed(t, config.Commit{Email: "bridge@example.com", Sign: "openpgp", Key: "bridge@example.com"})
	})
}
