package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/tracker"
)

// pullSteps never take the pull request out of draft, since that could call reviewers, or a bot that merges.
func (t *trial) pullSteps() []step {
	return []step{
		{name: "lease", run: t.claim},
		{name: "push", needs: "lease", run: t.push},
		{name: "draft", needs: "push", run: t.openPull},
		{name: "review", needs: "draft", run: t.review},
		{name: "reply", needs: "review", run: t.reply},
		{name: "resolve", needs: "reply", run: t.resolve, minor: true},
		{name: "CI", needs: "draft", run: t.readChecks},
	}
}

func (t *trial) claim(ctx context.Context) (_ string, err error) {
	t.held, err = t.project.Claim(ctx, t.file())
	return "took one", err
}

// file is the one that the trial's commit adds. Like the branch, it has a name that nothing else has.
func (t *trial) file() string { return strings.ReplaceAll(t.branch, "/", "-") + ".txt" }

func (t *trial) push(ctx context.Context) (string, error) {
	files := t.checkout.Files
	if err := os.WriteFile(filepath.Join(files.Sandbox(true).Dir, t.file()), []byte("A trial.\n"), 0o644); err != nil {
		return "", err
	}
	tree, err := files.Snapshot(ctx)
	if err := errors.Join(err, files.Reset(ctx, t.checkout.Start)); err != nil {
		return "", err
	}
	commit := workspace.Commit{Tree: tree, Parents: []string{t.checkout.Start}, Message: trialTitle + " [skip ci]"}
	t.commit, err = t.project.Mirror.Commit(ctx, commit)
	if err != nil {
		return "", err
	}
	return "pushed " + t.branch + " together with the lease", t.held.Push(ctx, t.commit, t.branch, "")
}

func (t *trial) openPull(ctx context.Context) (_ string, err error) {
	const description = "This pull request tests the bridge's connection, and is closed in a moment."
	host := t.project.Host
	t.pull, err = host.OpenPull(ctx, tracker.Proposal{Title: trialTitle, Body: "A trial.", Branch: t.branch, Base: t.checkout.Base.Branch})
	if err == nil {
		err = host.DescribePull(ctx, t.pull.ID, description)
	}
	if err != nil {
		return "", err
	}
	found, err := host.FindPull(ctx, t.branch)
	if err == nil && (found.ID != t.pull.ID || !found.Draft || found.Head != t.commit || found.Body != description) {
		err = misread("the pull request", found)
	}
	return "opened and described " + t.pull.URL, err
}

func (t *trial) review(ctx context.Context) (string, error) {
	remark := tracker.Remark{Path: t.file(), Line: 1, Body: "A remark."}
	review := tracker.Review{Commit: t.commit, Body: "A review.", Remarks: []tracker.Remark{remark}}
	if err := t.project.Host.PostReview(ctx, t.pull.ID, review); err != nil {
		return "", err
	}
	if err := t.findRemark(ctx, remark.Body); err != nil {
		return "", err
	}
	if t.remark.Path == "" {
		// So it goes where the host has not yet made the diff, which takes it a moment.
		return "posted one, whose remark names its line", nil
	}
	return "posted one, with a remark on a line", nil
}

// findRemark reads the discussion that holds a comment of the bridge's with these words.
func (t *trial) findRemark(ctx context.Context, words string) error {
	identity, err := t.project.Identity(ctx)
	if err != nil {
		return err
	}
	feedback, err := t.project.Host.Feedback(ctx, t.pull.ID)
	if err != nil {
		return err
	}
	for _, discussion := range feedback.Discussions {
		for _, comment := range discussion.Comments {
			isSameDiscussion := t.remark.ID == "" || t.remark.ID == discussion.ID
			if isSameDiscussion && comment.Author.ID == identity.HostSelf.ID && strings.Contains(comment.Body, words) {
				t.remark = discussion
				return nil
			}
		}
	}
	return misread(words, feedback)
}

func (t *trial) reply(ctx context.Context) (string, error) {
	const words = "A reply."
	if err := t.project.Host.Reply(ctx, t.pull.ID, t.remark, words); err != nil {
		return "", err
	}
	return "answered in the remark's thread", t.findRemark(ctx, words)
}

func (t *trial) resolve(ctx context.Context) (string, error) {
	if err := t.project.Host.Resolve(ctx, t.pull.ID, t.remark); err != nil {
		return "", fmt.Errorf("resolving a thread: %w", err)
	}
	err := t.findRemark(ctx, "")
	if err == nil && !t.remark.Resolved {
		err = misread("the resolved thread", t.remark)
	}
	return "resolved that thread", err
}

func (t *trial) readChecks(ctx context.Context) (string, error) {
	checks, err := t.project.Host.Checks(ctx, t.commit)
	return "read " + plaintext.Plural(len(checks), "result") + " on the commit", err
}
