package giteatest

import (
	"os"
	"path/filepath"
	"testing"

	"threadsmith/internal/git"
)

// leanHook runs Gitea's own hook only where a person or the bridge pushes a branch.
const leanHook = `#!/bin/sh
refs=$(cat)
case $GITEA_INTERNAL_PUSH$refs in
true*) ;;
*" refs/heads/"*) printf '%s\n' "$refs" | "hooks/${0##*/}.d/gitea" ;;
esac
`

// NewLean is New for scenarios that push a lot and are not about leases. Each of Gitea's
// hooks starts the whole program, which is most of a test's time, so those with nothing to do are left out.
func NewLean(t testing.TB) *Project {
	t.Helper()
	p := New(t)
	repository := filepath.Join(p.server.dir, "data", "gitea-repositories", Organisation, p.Repo+".git")
	p.must(os.Mkdir(filepath.Join(repository, "lean"), 0o755))
	for _, name := range []string{"pre-receive", "post-receive"} {
		p.must(os.WriteFile(filepath.Join(repository, "lean", name), []byte(leanHook), 0o755))
	}
	_, err := git.Runner{Dir: repository}.Isolated().Run(t.Context(), "config", "core.hooksPath", "lean")
	p.must(err)
	return p
}
