package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/workspace"
	"threadsmith/stages/guidance"
	"threadsmith/tracker"
)

// publish opens or renews the pull request, if there is anything that it has not been told of.
func (l *learner) publish(ctx context.Context) error {
	// An area that added nothing still leaves the list of those that were skipped.
	hasSurveyed := l.result.Survey != nil && len(l.result.Survey.Areas) > 0 && l.proposal.pull.ID != ""
	if len(l.entry.commits) == 0 && !hasSurveyed {
		return nil
	}
	if err := l.lease.Confirm(ctx); err != nil {
		return err
	}
	did, publish := Updated, l.renewPull
	if l.proposal.pull.ID == "" {
		did, publish = Opened, l.openPull
	}
	if err := publish(ctx); err != nil {
		return err
	}
	l.result.Did = did
	l.result.Why = ""
	return nil
}

func (l *learner) openPull(ctx context.Context) (err error) {
	pr := l.proposal
	pr.pull, err = l.project.Host.OpenPull(ctx, tracker.Proposal{
		Title: pr.title(), Body: l.describe(""), Branch: pr.branch, Base: pr.base.Branch,
	})
	return err
}

func (l *learner) renewPull(ctx context.Context) (err error) {
	pr := l.proposal
	pr.pull, err = l.project.Host.Pull(ctx, pr.pull.ID)
	if err != nil {
		return err
	}
	if pr.pull.State != tracker.PullOpen {
		return fmt.Errorf("%s was %s while it was being added to; the next run proposes that again", pr.pull.URL, pr.pull.State)
	}
	return l.project.Host.DescribePull(ctx, pr.pull.ID, l.describe(pr.pull.Body))
}

// edit is one commit for the pull request.
type edit struct {
	subject string
	// files gives the new text of each.
	files map[string]string
	// proposes is what the journal must hear of it.
	proposes journalEntry
	trailers []workspace.Trailer
}

// pushFindings adds lessons and decisions to the branch, in one commit.
func (l *learner) pushFindings(ctx context.Context, changes []lessons.Change, decisions []lessons.Decision) (err error) {
	pr := l.proposal
	next := edit{subject: "Propose lessons from finished tickets", files: map[string]string{}}
	next.proposes = journalEntry{changes: changes, entries: lists.Map(decisions, func(d lessons.Decision) string { return d.ID })}
	file, decided := pr.file, pr.decisions
	if len(changes) > 0 {
		next.files[guidance.LessonsFile] = pr.file.With(changes)
		file, err = lessons.Parse(guidance.LessonsFile, next.files[guidance.LessonsFile])
		if err != nil {
			return err
		}
	}
	if len(decisions) > 0 {
		next.subject = "Propose what tickets have decided and taught"
		next.files[guidance.DecisionsFile] = pr.decisions.With(decisions)
		decided, err = lessons.ParseDecisions(guidance.DecisionsFile, next.files[guidance.DecisionsFile])
		if err != nil {
			return err
		}
	}
	if len(next.files) == 0 {
		return nil
	}
	if err := l.push(ctx, next); err != nil {
		return err
	}
	for _, lesson := range file.Lessons[len(pr.file.Lessons):] {
		l.result.Added = append(l.result.Added, lesson.Text)
	}
	for _, decision := range decisions {
		l.result.Decided = append(l.result.Decided, decision.Text)
	}
	l.result.Attested = len(changes) - len(l.result.Added)
	pr.file, pr.decisions = file, decided
	return nil
}

func (l *learner) push(ctx context.Context, next edit) error {
	pr := l.proposal
	parent := pr.head()
	tree, err := l.treeWith(ctx, parent, next.files)
	if err != nil {
		return err
	}
	commit, err := l.project.Mirror.Commit(ctx, workspace.Commit{
		Tree: tree, Parents: []string{parent}, Message: next.subject, Trailers: append(next.trailers, next.proposes.trailers()...),
	})
	if err != nil {
		return err
	}
	if err := l.lease.Push(ctx, commit, pr.branch, pr.tip); err != nil {
		return fmt.Errorf("push %s: %w", pr.branch, err)
	}
	l.entry.changes = append(l.entry.changes, next.proposes.changes...)
	l.entry.entries = append(l.entry.entries, next.proposes.entries...)
	l.entry.commits = append(l.entry.commits, commit)
	return nil
}

// treeWith returns a commit's tree with other texts in some files, even where the repository ignores them.
func (l *learner) treeWith(ctx context.Context, commit string, texts map[string]string) (string, error) {
	files := l.checkout.Files
	if err := files.Reset(ctx, commit); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(files.Sandbox(true).Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	var targets []string
	for name, text := range texts {
		target, err := writeThroughLinks(root, name, text)
		if err != nil {
			return "", fmt.Errorf("write %s: %w", name, err)
		}
		targets = append(targets, target)
	}
	if err := errors.Join(root.RemoveAll(".gitignore"), root.RemoveAll(guidance.Folder+"/.gitignore")); err != nil {
		return "", err
	}
	written, err := files.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	return l.project.Mirror.Overlay(ctx, commit, written, targets)
}

// writeThroughLinks returns the file that has changed. An AGENTS.md is often a link to a CLAUDE.md, and must stay one.
// The root refuses a link that leads out of the checkout.
func writeThroughLinks(root *os.Root, name, text string) (target string, err error) {
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, []byte(text), 0o644)); err != nil {
		return "", err
	}
	top, topErr := filepath.EvalSymlinks(root.Name())
	target, err = filepath.EvalSymlinks(filepath.Join(root.Name(), name))
	if err := cmp.Or(topErr, err); err != nil {
		return "", err
	}
	target, err = filepath.Rel(top, target)
	return filepath.ToSlash(target), err
}
