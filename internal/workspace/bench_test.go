package workspace

import (
	"fmt"
	"strings"
	"testing"

	"threadsmith/internal/expect"
	"threadsmith/internal/workspace/gittest"
)

// BenchmarkGit compares the bridge with bare git, on 5,000 files behind git's HTTP backend.
func BenchmarkGit(b *testing.B) {
	content := files{}
	for i := range 5000 {
		content[fmt.Sprintf("p%d/q%d/f%d.txt", i%20, i%200, i)] = strings.Repeat(fmt.Sprintln("line of file", i), 50)
	}
	_, r, m := hosted(b, content)
	commits := []string{r.Head(), r.Commit(files{"p0/q0/f0.txt": "changed"})}
	base := tip(b, m)
	edit := func() files { return files{"p1/q1/f1.txt": randomName(), "new.txt": randomName()} }
	measure := func(name string, step func(b *testing.B, i int)) {
		b.Run(name, func(b *testing.B) {
			step(b, 0)
			for i := 1; b.Loop(); i++ {
				step(b, i)
			}
		})
	}
	visit := func(b *testing.B, commit string, leave func(*Checkout) error) {
		c := expect.Value(m.Checkout(b.Context(), commit))(b)
		b.StopTimer()
		expect.OK(b, leave(c))
		b.StartTimer()
	}
	measure("checkout/cold", func(b *testing.B, _ int) { visit(b, base, func(c *Checkout) error { return c.slot.discard() }) })
	measure("checkout/warm", func(b *testing.B, _ int) { visit(b, base, (*Checkout).Close) })
	measure("checkout/warm-other-commit", func(b *testing.B, i int) { visit(b, commits[i%2], (*Checkout).Close) })
	measure("fetch", func(b *testing.B, _ int) { tip(b, m) })
	measure("commit-and-push/bridge", func(b *testing.B, _ int) {
		expect.OK(b, pushBranch(b.Context(), m, forge(b, m, base, edit()), randomName()))
	})
	clone := r.Clone()
	remote := expect.Value(m.locate(b.Context()))(b)
	url := strings.Replace(remote.url, "://", "://bridge:"+gittest.Token+"@", 1)
	measure("commit-and-push/bare", func(*testing.B, int) {
		clone.Commit(edit())
		clone.Git("push", url, "HEAD:refs/heads/"+randomName())
	})
}
