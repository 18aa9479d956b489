package workspace

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/git"
)

// ErrNoLFS means that the repository needs a program that is not installed.
var ErrNoLFS = errors.New("the repository uses Git LFS: install git-lfs")

// maxPointer bounds the pointer that git stores in place of a large file, in bytes.
const maxPointer = 1024

var pointer = regexp.MustCompile(`(?m)\A\s*version https?://\S+\r?\n(?s:.*)^oid sha256:([0-9a-f]{64})\r?$`)

func (m *Mirror) lfsPath(oid string) string {
	return m.gitPath("lfs", "objects", oid[:2], oid[2:4], oid)
}

// storedObject returns the oid in an LFS pointer, if the mirror has that object.
func (m *Mirror) storedObject(blob []byte) string {
	match := pointer.FindSubmatch(blob)
	if match == nil || !exists(m.lfsPath(string(match[1]))) {
		return ""
	}
	return string(match[1])
}

// lfsFilter is the only filter that attributes can name. Git starts it only for
// files that use it. The other settings outrank a repository's .lfsconfig.
func lfsFilter(run git.Runner) git.Runner {
	return run.WithConfig("filter.lfs.process=git-lfs filter-process", "filter.lfs.required=true",
		"lfs.fetchinclude=", "lfs.fetchexclude=", "lfs.skipdownloaderrors=false", "lfs.allowincompletepush=false", "lfs.locksverify=false")
}

// lfs talks to the host's own LFS server, whatever .lfsconfig says. It logs in
// by a helper, because a fixed header would clash with those that the server hands out.
func (r remote) lfs() git.Runner {
	endpoint := strings.TrimSuffix(r.url, ".git") + ".git/info/lfs"
	if r.local {
		folder := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(r.url), "/")}
		endpoint = folder.String()
	}
	run := lfsFilter(r.git).WithConfig("lfs.url="+endpoint, "lfs.pushurl="+endpoint, "lfs.transfer.maxretries=2")
	if r.login.Secret == "" {
		return run
	}
	const helper = `!f() { printf 'username=%s\npassword=%s\n' "$THREADSMITH_GIT_USER" "$THREADSMITH_GIT_SECRET"; }; f`
	return run.WithEnv("THREADSMITH_GIT_USER="+r.login.User, "THREADSMITH_GIT_SECRET="+r.login.Secret).
		WithConfig("lfs."+endpoint+".access=basic", "credential."+origin(r.url)+".helper="+helper)
}

// origin returns the scheme, host and port of an http(s) URL, and "" for anything else.
func origin(address string) string {
	parsed, err := parseHTTP(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

func needsLFS(err error) bool {
	failed, ok := errors.AsType[*git.Error](err)
	return ok && strings.Contains(failed.Stderr, "git-lfs filter-process") && !hasLFS()
}

func hasLFS() bool {
	_, err := exec.LookPath("git-lfs")
	return err == nil
}

// pushLargeFiles uploads the LFS objects of the commits that the host may lack.
func (m *Mirror) pushLargeFiles(ctx context.Context, commit string) error {
	if !exists(m.gitPath("lfs", "objects")) {
		return nil
	}
	listSmallObjects := []string{"rev-list", "--objects", "--no-object-names", "--filter=blob:limit=" + strconv.Itoa(maxPointer)}
	notOnHost := []string{commit, "--not", "--glob=" + fetchedRefs + "*"}
	small, err := m.output(ctx, []string{commit}, slices.Concat(listSmallObjects, notOnHost)...)
	if err != nil {
		return err
	}
	var oids []string
	err = m.eachObject(ctx, strings.Fields(small), func(found object, content io.Reader) error {
		if found.kind != "blob" {
			return nil
		}
		blob, err := io.ReadAll(content)
		if oid := m.storedObject(blob); oid != "" {
			oids = append(oids, oid)
		}
		return err
	})
	if err != nil || len(oids) == 0 {
		return err
	}
	if !hasLFS() {
		return ErrNoLFS
	}
	r, err := m.remote(ctx)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(oids, 100) {
		if _, err := r.lfs().Run(ctx, append([]string{"lfs", "push", "--object-id", "origin"}, some...)...); err != nil {
			return refusal(m.explainFailure(r, err))
		}
	}
	return nil
}
