// Package workspace does the bridge's git work: it keeps a mirror of each
// repository, and gives each job a checkout. It needs git 2.38 or later.
//
// A repository's folder holds only what can be made again, and unpushed work:
//
//	mirror.git/       the objects, the fetched refs and the kept refs
//	checkouts/NAME/   a work tree, its scratch folder, its private index and its shelves
//	holders/NAME      locked for as long as a lease's process lives
//	modules/NAME/     the mirror of a submodule
//
// Git always runs with the mirror as its GIT_DIR, so nothing in a work tree's
// own .git, which an agent could have written, is ever read.
//
// # The mirror
//
// mirror.go opens it. remote.go reaches the host, for fetch.go, push.go and lfs.go; recent.go remembers what they saw.
// read.go, diff.go, patch.go and leaks.go read commits, and answers.go remembers what that gave. commit.go, author.go,
// overlay.go and transplant.go make commits and trees, and keep.go protects those that are not pushed yet.
// repair.go recovers from missing objects and corruption, and sweep.go removes what is no longer used.
// message.go and liveness.go exist for package lease, through which all pushes go.
// undoing.go runs no git: it guesses from the texts of two patches whether the later one undoes the earlier.
//
// # Checkouts
//
// checkout.go is what a job uses. A checkout occupies a slot (slot.go), a folder that
// later jobs use again so that only the files that differ are written. worktree.go
// writes the files, and manifest.go records what it wrote. drift.go compares the files
// with that record, and snapshot.go and exact.go store the changes as a tree. submodule.go does
// all this for submodules, and agentgit.go and clone.go write the .git that a job sees.
// shelf.go keeps what a project's setup installed, for the next job that needs the same. files.go has small helpers for files.
package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"threadsmith/config"
	"threadsmith/internal/git"
	"threadsmith/internal/once"
	"threadsmith/internal/secrets"
	"threadsmith/tracker"
)

// Options say where a repository is, and where its mirror goes.
type Options struct {
	// Dir is this repository's own folder. Processes may share it, and it may be deleted between calls.
	Dir string
	// CloneURL returns an http(s) URL or a local path.
	CloneURL func(context.Context) (string, error)
	// Relocate, if set, has CloneURL look the address up afresh.
	Relocate func(context.Context) error
	// Credential is asked before each use, and its secret is added to Secrets.
	Credential func(context.Context) (tracker.Credential, error)
	// CAFile holds certificates to trust besides the system's.
	CAFile string
	// Account, if set, gives what Commit leaves unsaid of the author.
	Account func(context.Context) (Author, error)
	Commit  config.Commit
	Secrets *secrets.Set
}

// Mirror is the local copy of one repository. It is safe for concurrent use.
type Mirror struct {
	opts Options
	// operatorConfig returns the part of the operator's git config that is honoured.
	operatorConfig func() ([]string, error)

	// answers holds what was found out about commits, by the question.
	answers *lru.Cache[string, string]
	// sightings holds where refs were last seen on the host, by name.
	sightings *lru.Cache[string, sighting]

	// turn is held by the one goroutine that may change refs.
	turn chan struct{}

	mu sync.Mutex
	// nextBatch gathers the calls of Fetch that wait for the turn. It is guarded by mu.
	nextBatch *batch
}

// Open returns the mirror in a folder. It does no I/O: the mirror is made when it is first used.
func Open(opts Options) *Mirror {
	if dir, err := filepath.Abs(opts.Dir); err == nil {
		opts.Dir = dir
	}
	opts.Secrets = cmp.Or(opts.Secrets, new(secrets.Set))
	m := &Mirror{opts: opts, turn: make(chan struct{}, 1)}
	m.operatorConfig = once.Succeeded(m.readOperatorConfig)
	// These fail only for a size below one.
	m.answers, _ = lru.New[string, string](mostAnswers)
	m.sightings, _ = lru.New[string, sighting](256)
	return m
}

func (m *Mirror) path(parts ...string) string {
	return filepath.Join(m.opts.Dir, filepath.Join(parts...))
}

func (m *Mirror) gitPath(parts ...string) string {
	return m.path("mirror.git", filepath.Join(parts...))
}

// git runs in the mirror, without the network.
func (m *Mirror) git() git.Runner {
	return git.Runner{Dir: m.gitPath()}.Isolated().
		WithEnv("GIT_DIR="+m.gitPath(), "GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1").
		WithConfig("core.hooksPath="+os.DevNull, "core.fsmonitor=false", "core.quotePath=false", "protocol.allow=never")
}

// coreConfig starts the config of the mirror and of an agent's .git.
func coreConfig(bare bool) string {
	const format = `[core]
	repositoryformatversion = 0
	bare = %t
	filemode = %t
	symlinks = %t
	longpaths = true
[lfs]
	repositoryformatversion = 0
`
	posix := runtime.GOOS != "windows"
	return fmt.Sprintf(format, bare, posix, posix)
}

// create makes the mirror, or whatever is missing of it. Each step can be
// repeated, so it needs no lock and leaves nothing half-made.
func (m *Mirror) create() error {
	for _, dir := range []string{"objects", "refs"} {
		if err := os.MkdirAll(m.gitPath(dir), 0o700); err != nil {
			return err
		}
	}
	if err := ensureFile(m.gitPath("config"), coreConfig(true)); err != nil {
		return err
	}
	return ensureFile(m.gitPath("HEAD"), "ref: refs/heads/none\n")
}
