package workspace

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"threadsmith/internal/git"
)

// fetchedRefs has a folder for each name or prefix that was asked for. Its
// name is a digest, so no two of the host's refs collide on any file system.
const fetchedRefs = "refs/fetched/"

// batch is the callers that share one round trip. They all join before it
// starts, so each sees the host as it was after its own call began.
type batch struct {
	wanted map[string]bool
	done   chan struct{}
	found  map[string]string
	err    error
	// cancelled says that the caller who ran the batch gave up, so the others must try again.
	cancelled bool
}

// Fetch takes full ref names, or prefixes ending in *, and returns the commit
// of each matching ref as on the host now. A ref that does not exist is absent.
func (m *Mirror) Fetch(ctx context.Context, refs ...string) (map[string]string, error) {
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref string) bool {
		if prefix, isPrefix := strings.CutSuffix(ref, "*"); isPrefix {
			ref = prefix + "x"
		}
		return !git.ValidRef(ref)
	})
	if len(refs) == 0 {
		return map[string]string{}, nil
	}
	for {
		b := m.joinBatch(refs)
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-b.done:
		case m.turn <- struct{}{}:
			m.runBatch(ctx, b)
			<-m.turn
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if !b.cancelled {
			found := maps.Clone(b.found)
			maps.DeleteFunc(found, func(name, _ string) bool { return !matchesAny(refs, name) })
			return found, b.err
		}
	}
}

func matchesAny(refs []string, name string) bool {
	return slices.ContainsFunc(refs, func(ref string) bool {
		prefix, isPrefix := strings.CutSuffix(ref, "*")
		return name == ref || isPrefix && strings.HasPrefix(name, prefix)
	})
}

func (m *Mirror) joinBatch(refs []string) *batch {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.nextBatch == nil {
		m.nextBatch = &batch{wanted: map[string]bool{}, done: make(chan struct{})}
	}
	for _, ref := range refs {
		m.nextBatch.wanted[ref] = true
	}
	return m.nextBatch
}

// runBatch runs a batch, unless an earlier holder of the turn has.
func (m *Mirror) runBatch(ctx context.Context, b *batch) {
	m.mu.Lock()
	waiting := m.nextBatch == b
	if waiting {
		m.nextBatch = nil
	}
	m.mu.Unlock()
	if !waiting {
		return
	}
	b.err = m.locked(ctx, func() error {
		return m.withRepairs(ctx, func() (err error) {
			b.found, err = m.fetchRefs(ctx, slices.Sorted(maps.Keys(b.wanted)))
			return err
		})
	})
	b.cancelled = ctx.Err() != nil
	close(b.done)
}

// asGlob turns a name into a glob, since git fails on a missing name but not
// on a glob that matches nothing. A star before the last letter seldom matches more.
func asGlob(ref string) string {
	if strings.HasSuffix(ref, "*") {
		return ref
	}
	_, size := utf8.DecodeLastRuneInString(ref)
	lastLetter := len(ref) - size
	return ref[:lastLetter] + "*" + ref[lastLetter:]
}

// fetchRefs stores what the star of each glob matched as the ref FOLDER/_MATCH_, from which it
// works out the name on the host. The underscores make a valid ref of any match, even an empty one.
func (m *Mirror) fetchRefs(ctx context.Context, refs []string) (map[string]string, error) {
	patterns := map[string]string{}
	var refspecs, folders []string
	for _, ref := range refs {
		folder := fetchedRefs + digest(ref)
		patterns[folder] = asGlob(ref)
		refspecs = append(refspecs, "+"+asGlob(ref)+":"+folder+"/_*_")
		folders = append(folders, folder)
	}
	if err := m.download(ctx, refspecs); err != nil {
		return nil, err
	}
	// An annotated tag stands for its commit.
	const nameAndCommit = "--format=%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)"
	out, err := m.git().Run(ctx, append([]string{"for-each-ref", nameAndCommit}, folders...)...)
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	for line := range strings.Lines(out) {
		local, commit, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		folder, match, _ := strings.Cut(strings.TrimSuffix(local, "_"), "/_")
		onHost := strings.Replace(patterns[folder], "*", match, 1)
		found[onHost] = commit
	}
	for _, ref := range refs {
		m.noteSeen(ref, found[ref])
	}
	for _, folder := range folders {
		_ = os.Chtimes(m.gitPath(folder), time.Time{}, time.Now()) // It only tells Sweep what is in use.
	}
	return found, nil
}

// fetchObjects gets back what an earlier Fetch returned, after the mirror was lost.
func (m *Mirror) fetchObjects(ctx context.Context, ids []string) error {
	var refspecs []string
	for _, id := range ids {
		refspecs = append(refspecs, "+"+id+":"+fetchedRefs+digest(id)+"/_")
	}
	return m.download(ctx, refspecs)
}

func (m *Mirror) download(ctx context.Context, refspecs []string) error {
	refHandling := []string{"--stdin", "--prune", "--update-shallow"}
	nothingElse := []string{"--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-maintenance"}
	return m.onHost(ctx, func(r remote) error {
		args := slices.Concat([]string{"fetch", "--quiet"}, refHandling, nothingElse, r.serviceFlags("upload-pack", ""), []string{"origin"})
		_, err := r.loggedIn().WithStdin(strings.Join(refspecs, "\n")+"\n").Run(ctx, args...)
		return err
	})
}
