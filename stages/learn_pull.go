package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"threadsmith/internal/lessons"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers/markdown"
	"threadsmith/tracker"
)

const (
	// Each pull request has a numbered branch, so that no old one is ever rewritten.
	lessonsBranches = "threadsmith/lessons-"
	// maxOldBranches bounds those that are asked about, where a host keeps them all.
	maxOldBranches = 5
)

// proposal is where the lessons stand on the host.
type proposal struct {
	base, baseTip, journalTip string
	// tip is empty while branch is yet to be made, and pull while it is yet to be opened.
	branch, tip string
	pull        tracker.Pull
	// merged is the default branch's file, and file the one to change.
	merged, file *lessons.File
	shelf        lessons.Shelf
	doubts       []string
	// spent holds the tickets whose review comments have all gone into lessons.
	spent map[string]bool
	// unrecorded is what an interrupted run pushed, and did not tell the journal.
	unrecorded journalEntry
}

func (p *Project) readProposal(ctx context.Context) (*proposal, error) {
	s, tips, err := p.defaultSite(ctx, heads+lessonsBranches+"*", heads+journalBranch)
	if err != nil {
		return nil, err
	}
	o := &proposal{base: s.base, baseTip: s.baseTip, journalTip: tips[heads+journalBranch]}
	journal, err := p.readJournal(ctx, o.baseTip, o.journalTip)
	if err != nil {
		return nil, err
	}
	shared, err := p.sharedLessons()
	if err != nil {
		return nil, err
	}
	o.merged, err = p.lessonsAt(ctx, o.baseTip)
	if err != nil {
		return nil, err
	}
	if err := p.findProposal(ctx, o, tips, journal); err != nil {
		return nil, err
	}
	o.shelf = lessons.Shelf{Memory: lessons.NewMemory(), Own: o.file.Lessons, Others: slices.Concat(o.merged.Lessons, shared.Lessons)}
	journal.tell(o.shelf.Memory)
	o.unrecorded.tell(o.shelf.Memory)
	o.doubts, o.spent = slices.Concat(o.file.Doubts, shared.Doubts), map[string]bool{}
	for _, id := range journal.spent {
		o.spent[id] = true
	}
	return o, nil
}

// findProposal takes the branch with an open pull request, or one that a run died before proposing, or else names a new one.
func (p *Project) findProposal(ctx context.Context, o *proposal, tips map[string]string, journal journalEntry) error {
	refs := slices.DeleteFunc(slices.SortedFunc(maps.Keys(tips), CompareIDs), func(ref string) bool { return !strings.HasPrefix(ref, heads+lessonsBranches) })
	slices.Reverse(refs)
	for _, ref := range refs[:min(len(refs), maxOldBranches)] {
		pull, err := p.Host.FindPull(ctx, strings.TrimPrefix(ref, heads))
		if err == nil {
			o.pull, refs = pull, []string{ref}
			break
		}
		if !errors.Is(err, tracker.ErrNotFound) {
			return err
		}
	}
	if len(refs) > 0 {
		o.branch, o.tip = strings.TrimPrefix(refs[0], heads), tips[refs[0]]
		commits, err := p.Mirror.Log(ctx, o.baseTip, o.tip)
		if err != nil {
			return err
		}
		proposed := false
		for _, commit := range commits {
			if journal.holds(commit) {
				proposed = true
			} else if commit.Trailer(lessonTrailer) != "" {
				o.unrecorded.take(commit)
				o.unrecorded.commits = append(o.unrecorded.commits, commit.ID)
			}
		}
		if o.pull.ID != "" || !proposed && len(o.unrecorded.commits) > 0 {
			o.file, err = p.lessonsAt(ctx, o.tip)
			if err != nil || o.pull.ID != "" || len(o.added())+len(o.attested()) > 0 {
				return err
			}
		}
	}
	o.tip, o.file, o.unrecorded = "", o.merged, journalEntry{}
	for n := len(journal.commits) + 1; ; n++ {
		o.branch = fmt.Sprint(lessonsBranches, n)
		if tips[heads+o.branch] == "" {
			return nil
		}
	}
}

// added lists the lessons that the default branch lacks.
func (o *proposal) added() []lessons.Lesson {
	counts := o.mergedTickets()
	return slices.DeleteFunc(slices.Clone(o.file.Lessons), func(l lessons.Lesson) bool { _, merged := counts[l.ID]; return merged })
}

// attested lists the lessons that the default branch has with fewer tickets.
func (o *proposal) attested() []lessons.Lesson {
	counts := o.mergedTickets()
	return slices.DeleteFunc(slices.Clone(o.file.Lessons), func(l lessons.Lesson) bool {
		tickets, merged := counts[l.ID]
		return !merged || len(l.Tickets) <= tickets
	})
}

func (o *proposal) mergedTickets() map[string]int {
	counts := map[string]int{}
	for _, lesson := range o.merged.Lessons {
		counts[lesson.ID] = max(counts[lesson.ID], len(lesson.Tickets))
	}
	return counts
}

// publish adds one commit to the branch, and opens or renews its pull request.
func (l *learner) publish(ctx context.Context, changes []lessons.Change) (err error) {
	if len(changes) > 0 {
		err = l.push(ctx, changes)
	}
	if err != nil || len(l.entry.commits) == 0 {
		return err
	}
	if err := l.lease.Confirm(ctx); err != nil {
		return err
	}
	report := l.framed(l.description())
	if l.pull.ID == "" {
		l.pull, err = l.Host.OpenPull(ctx, tracker.Proposal{Title: "Lessons from finished tickets", Body: report, Branch: l.branch, Base: l.base})
		if err == nil {
			l.Did, l.Why = "opened", ""
		}
		return err
	}
	l.pull, err = l.Host.Pull(ctx, l.pull.ID)
	if err != nil {
		return err
	}
	if l.pull.State != tracker.PullOpen {
		return fmt.Errorf("%s was %s while lessons were added to it; they are proposed by the next run", l.pull.URL, l.pull.State)
	}
	l.Did, l.Why = "updated", ""
	return l.Host.DescribePull(ctx, l.pull.ID, reframed(l.pull.Body, report))
}

func (l *learner) push(ctx context.Context, changes []lessons.Change) error {
	text, parent := l.file.With(changes), cmp.Or(l.tip, l.baseTip)
	file, err := lessons.Parse(lessonsFile, text)
	if err != nil {
		return err
	}
	tree, err := l.treeWith(ctx, parent, text)
	if err != nil {
		return fmt.Errorf("write %s: %w", lessonsFile, err)
	}
	l.entry.changes = append(l.entry.changes, changes...)
	commit, err := l.Mirror.Commit(ctx, workspace.Commit{
		Tree: tree, Parents: []string{parent}, Message: "Propose lessons from finished tickets", Trailers: journalEntry{changes: changes}.trailers(),
	})
	if err != nil {
		return err
	}
	if err := l.lease.Push(ctx, commit, l.branch, l.tip); err != nil {
		return fmt.Errorf("push %s: %w", l.branch, err)
	}
	for _, lesson := range file.Lessons[len(l.file.Lessons):] {
		l.Added = append(l.Added, lesson.Text)
	}
	l.Attested, l.file, l.entry.commits = len(changes)-len(l.Added), file, append(l.entry.commits, commit)
	return nil
}

// treeWith returns a commit's tree with another lessons file, even where the repository ignores its folder.
func (l *learner) treeWith(ctx context.Context, commit, text string) (string, error) {
	if err := l.site.Reset(ctx, commit); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(l.site.Sandbox(true).Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	const ignores = ".gitignore"
	if err := cmp.Or(root.RemoveAll(ignores), root.MkdirAll(ownFolder, 0o755), root.RemoveAll(ownFolder+"/"+ignores), root.WriteFile(lessonsFile, []byte(text), 0o644)); err != nil {
		return "", err
	}
	files, err := l.site.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	return l.Mirror.Overlay(ctx, commit, files, []string{lessonsFile})
}

func (l *learner) description() markdown.Text {
	list := func(heading markdown.Text, all []lessons.Lesson) markdown.Text {
		var lines []markdown.Text
		for _, lesson := range all[:min(len(all), maxProposed)] {
			// As code, since a link would leave a trace on each ticket, or lead to the host's own.
			lines = append(lines, md("%s (%s; tickets %s)", markdown.Line(plaintext.Clip(lesson.Text, 300)), markdown.Text(lesson.Confidence().String()), codes(lesson.Tickets)))
		}
		if len(lines) == 0 {
			return ""
		}
		return markdown.Paragraphs(heading, markdown.Bullets(lines))
	}
	return markdown.WithoutClosing(markdown.Paragraphs(
		md("Finished tickets taught these lessons. Agents are given them once they are merged into %s.", markdown.Code(l.base)),
		list("### New", l.added()), list("### With more evidence", l.attested()),
		md("Edit %s on this branch as you like. A lesson that you delete, retire or close with this pull request is not proposed again.", markdown.Code(lessonsFile)),
	))
}
