package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"threadsmith/internal/git"
)

// ErrMoved means that a person pushed to the branch, rewrote it or deleted it.
var ErrMoved = errors.New("the branch on the host is not where it was expected")

// RefusedError is a push that the host declined, by a rule, a hook or for want of rights.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return "the host refused the push: " + e.Reason }

// ErrContended means that a push lost a race for one of its refs.
var ErrContended = errors.New("another push changed or locked the ref")

// RefUpdate moves a ref on the host to the commit To, but only if it is at From.
// An empty From means that the ref must not exist, and an empty To deletes it.
type RefUpdate struct{ Ref, From, To string }

// PrepareBranch comes before the push of a branch. It checks that the update
// rewrites no history, and uploads the large files that the new commits need.
func (m *Mirror) PrepareBranch(ctx context.Context, update RefUpdate) error {
	if err := m.checkDescent(ctx, update.To, update.From); err != nil {
		return err
	}
	return m.pushLargeFiles(ctx, update.To)
}

func (m *Mirror) checkDescent(ctx context.Context, commit, ancestor string) error {
	if ancestor == "" {
		_, _, err := m.resolve(ctx, commit)
		return err
	}
	base, err := m.MergeBase(ctx, commit, ancestor)
	if err == nil && base != ancestor {
		return fmt.Errorf("%s does not descend from %s, and history is never rewritten", commit, ancestor)
	}
	return err
}

// PushRefs makes all updates or none. After an error, only HostRefs tells which.
// It is meant for package lease: push a branch with a lease's Push, so that a run
// that has lost its ticket cannot publish.
func (m *Mirror) PushRefs(ctx context.Context, updates ...RefUpdate) error {
	var report string
	err := m.onHost(ctx, func(r remote) (err error) {
		report, err = r.push(ctx, updates)
		return err
	})
	if err == nil {
		for _, u := range updates {
			m.noteSeen(u.Ref, u.To)
		}
	}
	return rejection(m.opts.Secrets.Redact(report), err)
}

// push returns git's report on each ref.
func (r remote) push(ctx context.Context, updates []RefUpdate) (report string, err error) {
	args := []string{"push", "--porcelain", "--no-verify", "--recurse-submodules=no"}
	// A lone update is a lease's own. The hooks of a local repository judge branches, but not those.
	if len(updates) > 1 {
		args = slices.Concat(args, []string{"--atomic"}, r.serviceFlags("receive-pack", ""))
	} else {
		args = append(args, r.serviceFlags("receive-pack", "-c core.hooksPath=/dev/null -c receive.autogc=false")...)
	}
	refspecs := []string{"origin"}
	for _, u := range updates {
		args = append(args, "--force-with-lease="+u.Ref+":"+u.From)
		refspecs = append(refspecs, u.To+":"+u.Ref)
		r.removeDeadLock(u.Ref)
	}
	return r.loggedIn().Run(ctx, append(args, refspecs...)...)
}

// removeDeadLock clears the lock that a killed push left on a local repository's ref. A live push holds it for moments.
func (r remote) removeDeadLock(ref string) {
	if !r.local {
		return
	}
	for _, dir := range []string{r.url, filepath.Join(r.url, ".git")} {
		lock := filepath.Join(dir, ref+".lock")
		if olderThan(lock, 10*time.Second) {
			_ = os.Remove(lock) // If it stays, the push says so.
		}
	}
}

var (
	rejected = regexp.MustCompile(`(?m)^!\t.*\t\[(?:remote )?rejected\] \((.*)\)$`)
	// remoteLine takes the host's words without their label and full stop. Gitea frames them in lines that hold only the label.
	remoteLine = regexp.MustCompile(`(?m)^remote: +(?:error: *)?(.*?)\.?\s*$`)
	// contention matches the ways in which hosts say that another push came first.
	contention = anyOf(
		`stale info`, `incorrect old value`, `reference already exists`,
		`cannot lock ref.*(is at|already exists|File exists|unable to resolve)`,
	)
	// breakdown matches a host that failed, as opposed to one that refused.
	breakdown = anyOf(
		`(?i)unpacker error`, `unpack.*failed`, `internal (server )?error`, `missing necessary objects`,
		// GitHub and GitLab say these when a service behind them is slow or down.
		`fatal error in commit_refs`, `due to timeout`, `internal API (unreachable|error)`, `API is not accessible`,
	)
)

// rejection sorts a failed push, by git's report, into a lost race, a failure of the host, or a refusal.
func rejection(report string, err error) error {
	failed, ok := errors.AsType[*git.Error](err)
	if !ok || !rejected.MatchString(report) {
		return refusal(err)
	}
	var reasons []string
	fromHost := remoteLine.FindAllStringSubmatch(failed.Stderr, 20)
	fromGit := rejected.FindAllStringSubmatch(report, -1)
	for _, match := range slices.Concat(fromHost, fromGit) {
		reason := match[1]
		// "atomic push failed" only says that another ref was rejected.
		if strings.ContainsFunc(reason, unicode.IsLetter) && !slices.Contains(reasons, reason) && !strings.HasPrefix(reason, "atomic ") {
			reasons = append(reasons, reason)
		}
	}
	reason := strings.Join(reasons, "; ")
	switch {
	case reason == "" || contention.MatchString(reason):
		return ErrContended
	case slices.Contains(reasons, "branch is currently checked out"):
		// Git adds a page of advice on its settings, none of which helps here.
		return &RefusedError{"the branch is checked out in that repository; switch to another branch there"}
	case breakdown.MatchString(reason) && !strings.Contains(reason, "fsck"):
		return &hostError{text: "the host failed to take the push: " + reason}
	}
	return &RefusedError{reason}
}

// refusal turns a denial of access into a *RefusedError, and leaves any other error as it is.
func refusal(err error) error {
	if failed, ok := errors.AsType[*hostError](err); ok && failed.denied {
		return &RefusedError{failed.text}
	}
	return err
}

// HostRefs returns where refs are on the host. Unlike Fetch, it never waits behind a download.
func (m *Mirror) HostRefs(ctx context.Context, refs ...string) (map[string]string, error) {
	var out string
	err := m.onHost(ctx, func(r remote) (err error) {
		args := slices.Concat([]string{"ls-remote"}, r.serviceFlags("upload-pack", ""), []string{"origin"}, refs)
		out, err = r.loggedIn().Run(ctx, args...)
		return err
	})
	found := map[string]string{}
	for line := range strings.Lines(out) {
		id, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		found[ref] = id
	}
	for _, ref := range refs {
		m.noteSeen(ref, found[ref])
	}
	return found, err
}
