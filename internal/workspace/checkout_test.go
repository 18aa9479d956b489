package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/expect"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/testneed"
	"threadsmith/internal/workspace/gittest"
)

func sample() files {
	return files{".gitignore": "build/\n*.log\n", "a.txt": "one\n", "src/b.txt": "two\n", "src/deep/c.txt": "three\n", "run": "#!/bin/sh\n"}
}

func shell(t testing.TB, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func changed(t testing.TB, c *Checkout) string {
	t.Helper()
	var all []string
	tree := expect.Value(c.Snapshot(t.Context()))(t)
	for _, change := range expect.Value(c.work.mirror.Changes(t.Context(), c.work.head, tree))(t) {
		all = append(all, string(change.Kind)+" "+change.Path)
	}
	return strings.Join(all, ", ")
}

func TestWhatAJobDoesIsSeenAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, sample())
	for name, test := range map[string]struct{ script, want string }{
		"nothing":            {"true", ""},
		"same size and time": {"cp -p a.txt ../was; echo uno >a.txt; touch -r ../was a.txt", "edit a.txt"},
		"ignored files":      {"mkdir -p build/x empty; touch build/x/y src/z.log; chmod 555 build/x", ""},
		"modes":              {"chmod 600 a.txt; chmod 644 run; chmod 700 src .; chmod 500 src/deep", "edit run"},
		"file to folder":     {"rm a.txt; mkdir a.txt; echo x >a.txt/x", "delete a.txt, add a.txt/x"},
		"folder to symlink":  {"mv src ../moved; ln -s ../moved src", "add src, delete src/b.txt, delete src/deep/c.txt"},
		"odd names":          {"echo x >'-f'; echo x >':(top)*'; echo x >'a\nb'", "add -f, add :(top)*, add a\nb"},
		"ignoring tracked":   {"echo a.txt >.gitignore; echo x >a.txt", "edit .gitignore, edit a.txt"},
		"attributes":         {"echo '*.txt eol=crlf' >.gitattributes; touch a.txt", "add .gitattributes"},
		"its own git":        {"rm -r .git; git init -q; git init -q src; echo '*' >.git/info/exclude; echo x >new", "add new"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := Open(options(t, r.Dir))
			base := tip(t, m)
			c, dir := checkout(t, m, base)
			fresh := gittest.Listing(t, dir)
			freshGit := gittest.Listing(t, dir+"/.git/objects")
			for _, reset := range []bool{false, true} {
				shell(t, dir, "rm -rf ../moved; "+test.script)
				gittest.Write(t, c.Sandbox(true).Scratch, files{"login": "copy"})
				expect.Equal(t, changed(t, c), test.want)
				if reset {
					expect.OK(t, c.Reset(t.Context(), expect.Value(c.Snapshot(t.Context()))(t)))
					expect.Equal(t, changed(t, c), test.want)
					expect.OK(t, c.Close())
				} else {
					expect.OK(t, c.slot.lock.Unlock()) // The process dies.
				}

				var again string
				c, again = checkout(t, Open(m.opts), base)
				expect.Equal(t, again, dir)
				expect.Equal(t, gittest.Listing(t, dir), fresh)
				expect.Equal(t, gittest.Listing(t, dir+"/.git/objects"), freshGit)
				expect.Equal(t, len(expect.Value(readDir(c.Sandbox(true).Scratch))(t)), 0)
			}
		})
	}
}

func TestSnapshotRefusesBadContent(t *testing.T) {
	t.Parallel()
	scripts := files{
		"git init -q nested; echo x >nested/x": "nested is a git repository",
		"mkdir .GIT; echo x >.GIT/x":           ".GIT/x",
		"ln -s a.txt .gitmodules":              ".gitmodules",
		"rm a.txt; mkfifo a.txt":               "a.txt is not a readable file",
		"echo 'a.txt working-tree-encoding=UTF-16' >.gitattributes; echo x >a.txt": "a.txt",
	}
	if os.Getuid() != 0 {
		scripts["chmod 0 a.txt"] = "a.txt"
		scripts["mkdir new; echo x >new/x; chmod 0 new"] = "new/"
	}
	m := localMirror(t, gittest.NewRepo(t, sample()))
	c, dir := checkout(t, m, tip(t, m))
	for script, want := range scripts {
		shell(t, dir, script)
		_, err := c.Snapshot(t.Context())
		expect.Error(t, err, want)
		expect.Is(t, err, ErrContent)
		expect.OK(t, c.Reset(t.Context(), c.work.head))
		expect.Equal(t, changed(t, c), "")
	}
}

func TestSnapshotSavesWhatLiesBesideBadContent(t *testing.T) {
	t.Parallel()
	m := localMirror(t, gittest.NewRepo(t, sample()))
	c, dir := checkout(t, m, tip(t, m))
	shell(t, dir, "git init -q nested; echo x >nested/x; rm a.txt; mkfifo a.txt; echo x >good.txt")
	tree, err := c.Snapshot(t.Context())
	expect.Is(t, err, ErrContent)
	expect.Equal(t, strings.Join(Paths(expect.Value(m.Changes(t.Context(), c.work.head, tree))(t)), " "), "good.txt")
}

func TestADeletedCheckoutIsNoSnapshot(t *testing.T) {
	t.Parallel()
	m := localMirror(t, gittest.NewRepo(t, sample()))
	c, _ := checkout(t, m, tip(t, m))
	expect.OK(t, os.RemoveAll(m.opts.Dir))
	checkout(t, m, c.work.head)
	_, err := c.Snapshot(t.Context())
	expect.Error(t, err, "was deleted")
	expect.Equal(t, errors.Is(err, ErrContent), false)
}

func TestNothingThatAnAgentPlantsIsRun(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, sample())
	m := localMirror(t, r)
	base := r.Head()
	other := r.Commit(files{"a.txt": "theirs\n"})
	tip(t, m)
	c, dir := checkout(t, m, base)
	ran := filepath.Join(t.TempDir(), "ran")
	trap := "#!/bin/sh\ntouch " + ran + "\n"
	settings := strings.ReplaceAll(`[core]
fsmonitor=T
[filter "x"]
clean=T
smudge=T
[diff "x"]
textconv=T
command=T
[merge "x"]
driver=T
[lfs "extension.x"]
clean=T
`, "T", dir+"/trap")
	plant := func() {
		shell(t, dir, "git init -q src; git init -q build/nested")
		planted := files{"trap": trap, ".gitattributes": "* filter=x diff=x merge=x\n", "a.txt": "ours\n", ".lfsconfig": settings}
		for _, git := range []string{".git", "src/.git", "build/nested/.git"} {
			planted[git+"/config"] = settings
			for _, hook := range []string{"post-index-change", "post-checkout", "pre-commit", "pre-push", "reference-transaction"} {
				planted[git+"/hooks/"+hook] = trap
			}
		}
		gittest.Write(t, dir, planted)
	}
	plant()
	commit := expect.Value(m.Commit(t.Context(), Commit{Tree: expect.Value(c.Snapshot(t.Context()))(t), Parents: []string{base}}))(t)
	expect.Value(m.Patches(t.Context(), base, commit))(t)
	expect.OK(t, pushBranch(t.Context(), m, commit, "work"))
	expect.Equal(t, expect.Value(c.Merge(t.Context(), commit, other))(t), []string{"a.txt"})
	plant()
	expect.OK(t, c.Replace(t.Context(), commit))
	expect.Equal(t, exists(ran), false)
	expect.Equal(t, exists(dir+"/.git/hooks/pre-commit"), false)
}

func TestResetKeepsIgnoredFilesAndReplaceDoesNot(t *testing.T) {
	t.Parallel()
	m := localMirror(t, gittest.NewRepo(t, sample()))
	base := tip(t, m)
	c, dir := checkout(t, m, base)
	gittest.Write(t, dir, files{"a.txt": "work\n", "new/x": "work\n", "build/out": "built"})
	tree := expect.Value(c.Snapshot(t.Context()))(t)
	gittest.Write(t, dir, files{"a.txt": "gate\n", "litter/x": "gate", "src": ""})
	expect.OK(t, c.Reset(t.Context(), tree))
	expect.Equal(t, gittest.Git(t, dir, "status", "--short", "--ignored"), "M  a.txt\nA  new/x\n!! build/")
	expect.Equal(t, gittest.Git(t, dir, "rev-parse", "HEAD"), base)

	commit := expect.Value(m.Commit(t.Context(), Commit{Tree: tree, Parents: []string{base}}))(t)
	expect.OK(t, c.Reset(t.Context(), commit))
	gittest.Write(t, c.home(), files{"cache": "x"})
	expect.OK(t, c.Replace(t.Context(), commit))
	expect.Equal(t, gittest.Git(t, dir, "status", "--short", "--ignored"), "")
	expect.Equal(t, gittest.Git(t, dir, "rev-parse", "HEAD"), commit)
	expect.Equal(t, len(expect.Value(readDir(c.Sandbox(true).Scratch))(t)), 0)
}

func TestMerge(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, files{".gitattributes": "news merge=union\n", "news": "old\n", "both": "old\n", "gone": "old\n"})
	m := localMirror(t, r)
	ours := forge(t, m, tip(t, m), files{"news": "ours\n", "both": "ours\n", "gone": "ours\n"})
	r.Commit(files{"news": "theirs\n", "both": "theirs\n", "gone": "", "added": "theirs\n"})
	theirs := tip(t, m)
	c, dir := checkout(t, m, theirs)
	expect.Equal(t, expect.Value(c.Merge(t.Context(), ours, theirs))(t), []string{"both", "gone"})
	expect.Equal(t, read(t, dir, "both"), "<<<<<<< "+ours+"\nours\n=======\ntheirs\n>>>>>>> "+theirs+"\n")
	expect.Equal(t, read(t, dir, "news"), "ours\ntheirs\n")
	gittest.Write(t, dir, files{"both": "joined\n", "gone": ""})
	expect.Equal(t, changed(t, c), "add added, edit both, delete gone, edit news")
	expect.Equal(t, len(expect.Value(c.Merge(t.Context(), ours, ours))(t)), 0)
}

// sandboxed runs a script as an agent would, and returns its output.
func sandboxed(t *testing.T, c *Checkout, script string) string {
	t.Helper()
	testneed.Program(t, "bwrap")
	box := expect.Value(sandbox.New(config.Sandbox{Kind: sandbox.Bubblewrap}, sandbox.Options{Hidden: []string{c.work.mirror.opts.Dir}}))(t)
	var out strings.Builder
	if err := box.Shell(t.Context(), c.Sandbox(true), script, &out); err != nil {
		t.Fatalf("%v: %s", err, &out)
	}
	return out.String()
}

func TestAnAgentCanReadGitButNotWriteIt(t *testing.T) {
	t.Parallel()
	m := localMirror(t, gittest.NewRepo(t, sample()))
	c, _ := checkout(t, m, tip(t, m))
	expect.Equal(t, sandboxed(t, c, `echo uno >a.txt; git status --short; git diff --numstat; git log --format=%s
		git add a.txt 2>/dev/null || echo read-only; test -e ../private || test -e `+m.gitPath("config")+` || echo hidden`),
		" M a.txt\n1\t1\ta.txt\nChange\nread-only\nhidden\n")
}
