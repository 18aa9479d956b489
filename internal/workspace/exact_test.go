package workspace

import (
	"testing"

	"threadsmith/internal/expect"
	"threadsmith/internal/workspace/gittest"
)

func TestASnapshotHoldsTheBytesThatWereWritten(t *testing.T) {
	t.Parallel()
	r := gittest.NewRepo(t, files{"old.txt": "a\r\n", "old.bat": "a\r\n", "edited.txt": "a\r\n", "edited.bat": "a\n"})
	gittest.Write(t, r.Dir, files{".gitattributes": "*.txt text\n*.bat text eol=crlf\n"})
	r.Git("add", ".gitattributes")
	r.Git("commit", "--quiet", "-m", "Attributes")
	m := localMirror(t, r)
	base := tip(t, m)
	c, dir := checkout(t, m, base)
	gittest.Write(t, dir, files{
		"old.txt": "a\r\n", "old.bat": "a\r\n", "edited.txt": "a\r\nb\r\n", "edited.bat": "a\r\nb\r\n", "new.txt": "x\r\ny\n",
	})
	tree := expect.Value(c.Snapshot(t.Context()))(t)
	expect.Equal(t, Paths(expect.Value(m.Changes(t.Context(), base, tree))(t)), []string{"edited.bat", "edited.txt", "new.txt"})
	for name, want := range (files{"edited.txt": "a\r\nb\r\n", "new.txt": "x\r\ny\n", "edited.bat": "a\nb\n"}) {
		expect.Equal(t, expect.Value(m.File(t.Context(), tree, name))(t), want)
	}
}

func TestASnapshotTakesTheIgnoredFilesThatAreWanted(t *testing.T) {
	t.Parallel()
	m := localMirror(t, gittest.NewRepo(t, files{".gitignore": "lib/\n*.gen\n", "web/a": ""}))
	base := tip(t, m)
	c, dir := checkout(t, m, base)
	gittest.Write(t, dir, files{"web/lib/[id].js": "x", "web/lib/b.css": "x", "web/c.gen": "x"})
	for wanted, want := range map[string][]string{
		"web/lib/[id].js": {"web/lib/[id].js"},
		"/web/lib/*.css":  {"web/lib/b.css"},
		"web/lib/":        {"web/lib/[id].js", "web/lib/b.css"},
		"**/*.gen":        {"web/c.gen"},
		"web/**":          nil,
		"../lib/x":        nil,
		":(top)lib":       nil,
	} {
		tree := expect.Value(c.Snapshot(t.Context(), wanted))(t)
		expect.Equal(t, Paths(expect.Value(m.Changes(t.Context(), base, tree))(t)), want)
	}
}
