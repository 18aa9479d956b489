package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/workspace"
	"threadsmith/tracker"
)

// pullSteps never take the pull request out of draft, since that could call reviewers, or a bot that merges.
func (t *trial) pullSteps() []step {
	pushFix := "let the account push branches like " + t.branch + ", or fit `branch` and `commit` in the config to the host's rules"
	return []step{
		{name: "lease", run: t.claim, fix: "let the account push to refs/threadsmith/*"},
		{name: "push", needs: "lease", run: t.push, fix: pushFix},
		{name: "draft", needs: "push", run: t.openPull, fix: "let the account open pull requests"},
		{name: "review", needs: "draft", run: t.review},
		{name: "reply", needs: "review", run: t.reply},
		{name: "resolve", needs: "reply", run: t.resolve, minor: true},
		{name: "conversation", needs: "draft", run: t.converse},
		{name: "react in review", needs: "review", run: t.reactOnRemark, minor: true},
		{name: "CI", needs: "draft", run: t.readChecks},
	}
}

func (t *trial) claim(ctx context.Context) (_ string, err error) {
	t.held, err = t.project.Claim(ctx, t.file())
	return "took one", err
}

// file is the one that the trial's commit adds. Like the branch, it has a name that nothing else has.
func (t *trial) file() string { return strings.ReplaceAll(t.branch, "/", "-") + ".txt" }

// script is the agent of the trial. It is given the name of the file.
const script = `cat >/dev/null && echo "A trial." >"$0" && echo '{}'`

// forge runs the script as any `command` agent is run, in the project's sandbox.
func (t *trial) forge(ctx context.Context) Check {
	p := t.project
	scripted := config.Agents{Agent: config.Agent{Kind: "command", Command: []string{"sh", "-c", script, t.file()}}}
	files := t.checkout.Files.Sandbox(true)
	// The checkout's own session would start the project's services.
	files.Session = p.Sandbox.Open(sandbox.Job{Workspace: files})
	defer files.Session.Close()
	request := agent.Request{Job: agent.Forge, Ticket: "0", Workspace: files, Prompt: "Add a file."}
	_, _, err := agent.Ask[signOfLife](ctx, agent.New(scripted, p.Sandbox, p.Secrets), request)
	if err == nil {
		_, err = os.Stat(filepath.Join(files.Dir, t.file()))
	}
	if err != nil {
		return failed(err, "correct sandbox.kind, sandbox.command and sandbox.mounts, so that a job can write to its checkout")
	}
	t.forged = true
	return ok("wrote a file in the checkout, with no model; `threadsmith doctor` tries your own agent and gates")
}

func (t *trial) push(ctx context.Context) (string, error) {
	files := t.checkout.Files
	// The host can be tried also on a machine where no agent runs.
	if !t.forged {
		if err := os.WriteFile(filepath.Join(files.Sandbox(true).Dir, t.file()), []byte("A trial.\n"), 0o644); err != nil {
			return "", err
		}
	}
	tree, err := files.Snapshot(ctx)
	if err := errors.Join(err, files.Reset(ctx, t.checkout.Start)); err != nil {
		return "", err
	}
	commit := workspace.Commit{Tree: tree, Parents: []string{t.checkout.Start}, Message: t.title + " [skip ci]"}
	t.commit, err = t.project.Mirror.Commit(ctx, commit)
	if err != nil {
		return "", err
	}
	return "pushed " + t.branch + " together with the lease", t.held.Push(ctx, t.commit, t.branch, "")
}

func (t *trial) openPull(ctx context.Context) (_ string, err error) {
	const description = "This pull request tests threadsmith's connection, and is closed in a moment."
	host := t.project.Host
	t.pull, err = host.OpenPull(ctx, tracker.Proposal{Title: "A trial", Body: "A trial.", Branch: t.branch, Base: t.checkout.Base.Branch})
	if err == nil {
		err = host.RetitlePull(ctx, t.pull.ID, t.title)
	}
	if err == nil {
		err = host.DescribePull(ctx, t.pull.ID, description)
	}
	if err != nil {
		return "", err
	}
	found, err := host.FindPull(ctx, t.branch)
	sameText := found.Title == t.title && found.Body == description
	if err == nil && (found.ID != t.pull.ID || !found.Draft || found.Head != t.commit || !sameText) {
		err = misread("the pull request", found)
	}
	return "opened, retitled and described " + t.pull.URL, err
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

func (t *trial) converse(ctx context.Context) (string, error) {
	const words = "A comment."
	if err := t.project.Host.Reply(ctx, t.pull.ID, tracker.Discussion{}, words); err != nil {
		return "", err
	}
	feedback, err := t.project.Host.Feedback(ctx, t.pull.ID)
	isIt := func(comment tracker.Comment) bool { return strings.Contains(comment.Body, words) }
	if err == nil && !slices.ContainsFunc(feedback.Conversation, isIt) {
		err = misread(words, feedback)
	}
	return "commented on the pull request", err
}

func (t *trial) reactOnRemark(ctx context.Context) (string, error) {
	reactor, reacts := t.project.Host.(tracker.PullReactor)
	if !reacts {
		return "", fmt.Errorf("reactions: %w", tracker.ErrUnsupported)
	}
	return "reacted to the remark", reactor.ReactOnPull(ctx, t.pull.ID, t.remark.Comments[0].ID)
}

func (t *trial) readChecks(ctx context.Context) (string, error) {
	checks, err := t.project.Host.Checks(ctx, t.commit)
	return "read " + plaintext.Plural(len(checks), "result") + " on the commit", err
}
