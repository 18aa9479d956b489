package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"threadsmith/internal/lessons"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers/markdown"
	"threadsmith/stages/guidance"
	"threadsmith/stages/job"
	"threadsmith/tracker"
)

// publish adds one commit to the branch, and opens or renews its pull request.
func (l *learner) publish(ctx context.Context, changes []lessons.Change) error {
	if len(changes) > 0 {
		if err := l.push(ctx, changes); err != nil {
			return err
		}
	}
	if len(l.entry.commits) == 0 {
		return nil
	}
	if err := l.lease.Confirm(ctx); err != nil {
		return err
	}
	did, publish := "updated", l.renewPull
	if l.proposal.pull.ID == "" {
		did, publish = "opened", l.openPull
	}
	if err := publish(ctx); err != nil {
		return err
	}
	l.result.Did = did
	l.result.Why = ""
	return nil
}

func (l *learner) openPull(ctx context.Context) (err error) {
	o := l.proposal
	o.pull, err = l.project.Host.OpenPull(ctx, tracker.Proposal{
		Title: "Lessons from finished tickets", Body: job.Describe(l.project, "", o.description()), Branch: o.branch, Base: o.base.Branch,
	})
	return err
}

func (l *learner) renewPull(ctx context.Context) (err error) {
	o := l.proposal
	o.pull, err = l.project.Host.Pull(ctx, o.pull.ID)
	if err != nil {
		return err
	}
	if o.pull.State != tracker.PullOpen {
		return fmt.Errorf("%s was %s while lessons were added to it; they are proposed by the next run", o.pull.URL, o.pull.State)
	}
	return l.project.Host.DescribePull(ctx, o.pull.ID, job.Describe(l.project, o.pull.Body, o.description()))
}

func (l *learner) push(ctx context.Context, changes []lessons.Change) error {
	o := l.proposal
	text := o.file.With(changes)
	file, err := lessons.Parse(guidance.LessonsFile, text)
	if err != nil {
		return err
	}
	parent := cmp.Or(o.tip, o.base.Tip)
	tree, err := l.treeWith(ctx, parent, text)
	if err != nil {
		return fmt.Errorf("write %s: %w", guidance.LessonsFile, err)
	}
	l.entry.changes = append(l.entry.changes, changes...)
	commit, err := l.project.Mirror.Commit(ctx, workspace.Commit{
		Tree: tree, Parents: []string{parent},
		Message: "Propose lessons from finished tickets", Trailers: journalEntry{changes: changes}.trailers(),
	})
	if err != nil {
		return err
	}
	if err := l.lease.Push(ctx, commit, o.branch, o.tip); err != nil {
		return fmt.Errorf("push %s: %w", o.branch, err)
	}
	for _, lesson := range file.Lessons[len(o.file.Lessons):] {
		l.result.Added = append(l.result.Added, lesson.Text)
	}
	l.result.Attested = len(changes) - len(l.result.Added)
	o.file = file
	l.entry.commits = append(l.entry.commits, commit)
	return nil
}

// treeWith returns a commit's tree with another lessons file, even where the repository ignores its folder.
func (l *learner) treeWith(ctx context.Context, commit, text string) (string, error) {
	files := l.checkout.Files
	if err := files.Reset(ctx, commit); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(files.Sandbox(true).Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	err = errors.Join(
		root.RemoveAll(".gitignore"),
		root.MkdirAll(guidance.Folder, 0o755),
		root.RemoveAll(guidance.Folder+"/.gitignore"),
		root.WriteFile(guidance.LessonsFile, []byte(text), 0o644))
	if err != nil {
		return "", err
	}
	written, err := files.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	return l.project.Mirror.Overlay(ctx, commit, written, []string{guidance.LessonsFile})
}

func (o *proposal) description() markdown.Text {
	const (
		opening = "Finished tickets taught these lessons. Agents are given them once they are merged into %s."
		closing = "Edit %s on this branch as you like. " +
			"A lesson that you delete, retire or close with this pull request is not proposed again."
	)
	return markdown.WithoutClosing(markdown.Paragraphs(
		markdown.Sprintf(opening, markdown.Code(o.base.Branch)),
		listLessons("### New", o.added()),
		listLessons("### With more evidence", o.attested()),
		markdown.Sprintf(closing, markdown.Code(guidance.LessonsFile))))
}

func listLessons(heading markdown.Text, all []lessons.Lesson) markdown.Text {
	if len(all) == 0 {
		return ""
	}
	lines := lists.Map(lists.First(all, maxProposed), func(lesson lessons.Lesson) markdown.Text {
		text := markdown.Line(plaintext.Clip(lesson.Text, 300))
		// Tickets are written as code, since a link would leave a trace on each, or lead to the host's own ticket of that number.
		return markdown.Sprintf("%s (%s; tickets %s)", text, markdown.Text(lesson.Confidence().String()), markdown.Codes(lesson.Tickets))
	})
	return markdown.Paragraphs(heading, markdown.Bullets(lines))
}
