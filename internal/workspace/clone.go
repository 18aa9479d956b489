package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/git"
)

const (
	tagRefs    = "refs/tags/"
	originRefs = "refs/remotes/origin/"
)

// Clone is what a checkout needs to look like an ordinary clone to builds and scripts.
type Clone struct {
	// URL is the address of the remote "origin". Any login is taken out of it.
	URL string
	// Default is the host's default branch, and Base the one that the work is for, which stays at BaseTip for the whole job.
	Default, Base, BaseTip string
	// Branch is the one that is checked out.
	Branch string
}

// unstorable matches git's words for refs that this file system cannot hold side by side, such as two that differ only in case.
var unstorable = regexp.MustCompile(`cannot lock ref|unable to update local ref|case-insensitive`)

// FetchAll is Fetch, and in the same round trip gets the branches and tags that a clone would have.
func (m *Mirror) FetchAll(ctx context.Context, refs ...string) (map[string]string, error) {
	found, err := m.Fetch(ctx, slices.Concat(refs, []string{git.Heads + "*", tagRefs + "*"})...)
	if err != nil && unstorable.MatchString(err.Error()) {
		return m.Fetch(ctx, refs...)
	}
	maps.DeleteFunc(found, func(name, _ string) bool { return !matchesAny(refs, name) })
	return found, err
}

// ActAsClone gives the checkout's .git a branch, a remote, and the branches and tags that FetchAll got last.
func (c *Checkout) ActAsClone(clone Clone) error {
	onHost := map[string]string{}
	if err := errors.Join(c.work.mirror.readFetched(git.Heads, onHost), c.work.mirror.readFetched(tagRefs, onHost)); err != nil {
		return err
	}
	onHost[git.Heads+clone.Base] = clone.BaseTip
	c.work.origin = &hostView{clone: clone, refs: onHost}
	return c.RenewGit()
}

// readFetched adds the refs that were last fetched for a prefix. Unlike Fetch, it gives an annotated tag itself, which git describe needs.
func (m *Mirror) readFetched(prefix string, refs map[string]string) error {
	folder := os.DirFS(m.gitPath(fetchedRefs + digest(prefix+"*")))
	return fs.WalkDir(folder, ".", func(file string, entry fs.DirEntry, err error) error {
		// Another job may be fetching, so files come and go, and some are locks.
		if err != nil || entry.IsDir() || !strings.HasSuffix(file, "_") {
			return unlessMissing(err)
		}
		content, err := fs.ReadFile(folder, file)
		if id := strings.TrimSpace(string(content)); objectName.MatchString(id) {
			refs[prefix+file[1:len(file)-1]] = id
		}
		return unlessMissing(err)
	})
}

// hostView is the host as it was when a job began.
type hostView struct {
	clone Clone
	refs  map[string]string
}

// originConfig keeps the host's address in sight, and has git fetch from the stand-in in .git/snapshot.git instead.
// So a script's "git fetch origin main" needs neither the network nor a token. Git finds a remote's helper among its aliases too.
const originConfig = `[remote "origin"]
	url = %s
	fetch = +refs/heads/*:refs/remotes/origin/*
	vcs = snapshot
[alias]
	remote-snapshot = "!f() { cd \"$(git rev-parse --git-common-dir)/snapshot.git\" && GIT_DIR=. git remote-ext origin 'git %%s .'; }; f"
`

// addFiles adds to the files of a .git whose HEAD is at a commit.
func (o *hostView) addFiles(files map[string]string, head string) {
	local := map[string]string{}
	for name, id := range o.refs {
		if branch, isBranch := strings.CutPrefix(name, git.Heads); isBranch {
			name = originRefs + branch
		}
		local[name] = id
	}
	files["config"] += fmt.Sprintf(originConfig, quoteConfig(withoutLogin(o.clone.URL)))
	for _, branch := range slices.Compact([]string{o.clone.Default, o.clone.Base, o.clone.Branch}) {
		if id, isOnHost := o.refs[git.Heads+branch]; isOnHost {
			local[git.Heads+branch] = id
			files["config"] += fmt.Sprintf("[branch %s]\n\tremote = origin\n\tmerge = %s\n", quoteConfig(branch),
				quoteConfig(git.Heads+branch))
		}
	}
	local[git.Heads+o.clone.Branch] = head
	files["HEAD"] = "ref: " + git.Heads + o.clone.Branch + "\n"
	// Some tools read the current branch from its file, and packed refs hold any names on any file system.
	files[git.Heads+o.clone.Branch] = head + "\n"
	files["packed-refs"] = packRefs(local)
	if local[originRefs+o.clone.Default] != "" {
		files[originRefs+"HEAD"] = "ref: " + originRefs + o.clone.Default + "\n"
	}

	files["snapshot.git/HEAD"] = "ref: " + git.Heads + o.clone.Default + "\n"
	files["snapshot.git/config"] = coreConfig(true) + "[receive]\n\thideRefs = refs\n[uploadpack]\n\tallowAnySHA1InWant = true\n"
	files["snapshot.git/packed-refs"] = packRefs(o.refs)
	files["snapshot.git/refs/"] = ""
	files["snapshot.git/objects/info/alternates"] = files["objects/info/alternates"]
}

func packRefs(refs map[string]string) string {
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		packed.WriteString(refs[name] + " " + name + "\n")
	}
	return packed.String()
}

func withoutLogin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return filepath.ToSlash(address)
	}
	parsed.User = nil
	return parsed.String()
}

func quoteConfig(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}
