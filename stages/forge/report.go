package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// propose opens the pull request, or renews the bridge's part of the description of the one that is open.
func (f *forger) propose(ctx context.Context, changes []workspace.Change) error {
	p := f.writer.job.Project
	text := f.description(changes)
	if f.branch.pullID != "" {
		pull, err := p.Host.Pull(ctx, f.branch.pullID)
		if err != nil {
			return err
		}
		return p.Host.DescribePull(ctx, pull.ID, job.Describe(p, pull.Body, text))
	}
	pull, err := p.Host.OpenPull(ctx, tracker.Proposal{
		Title:  p.Secrets.Redact(job.PullTitle(f.writer.ticket)),
		Body:   job.Describe(p, "", text),
		Branch: f.branch.name,
		Base:   f.writer.base.Branch,
	})
	f.branch.pullID = pull.ID
	f.branch.pullURL = pull.URL
	return err
}

func (f *forger) headline(gist markdown.Text) markdown.Text {
	status := evidence.Status(f.made.results, f.writer.ticket.IsBug())
	if gist == "" {
		return status
	}
	return status + ": " + gist
}

func (f *forger) description(changes []workspace.Change) markdown.Text {
	t := f.writer.ticket
	results := f.made.results
	var gist, summary, logs markdown.Text
	if !t.Confidential() {
		var rest string
		gist, rest = markdown.Lead(f.made.summary)
		summary = markers.Passage{Text: rest}.Render(false, 8<<10)
		for _, log := range evidence.Logs(gates.With(gates.Failed, results.Gates)...) {
			logs = markdown.Paragraphs(logs, log.Render(true, 4<<10))
		}
	}
	body := markdown.WithoutClosing(markdown.Paragraphs(
		f.headline(gist), summary,
		"### Evidence",
		markdown.Sprintf("Run by threadsmith, not by the agent, on commit %s. %s", markdown.Text(f.head), evidence.Tally(results)),
		evidence.List(results, t.Confidential()), logs,
		"### Changes", changeList(changes), departures(t.Files, changes),
	))
	plan := markdown.Text(fmt.Sprint("plan v", t.State.Plan.Version))
	if url := t.State.Plan.URL; strings.HasPrefix(url, "http") {
		plan = markdown.Sprintf("[%s](<%s>)", plan, markdown.Text(url))
	}
	approved := markdown.Sprintf("Built from %s, which %s approved.", plan, markdown.Line(t.State.Approval.Author))
	return markdown.Paragraphs(body, approved, job.TicketLink(f.writer.job.Project, t))
}

func changeList(changes []workspace.Change) markdown.Text {
	var lines []markdown.Text
	for _, change := range lists.First(changes, evidence.MaxListed) {
		size := fmt.Sprintf("+%d −%d", change.Added, change.Removed)
		if change.Binary {
			size = "binary"
		}
		path := markdown.Code(plaintext.Clip(change.Path, 200))
		lines = append(lines, markdown.Sprintf("%s %s (%s)", markdown.Text(change.Kind), path, markdown.Text(size)))
	}
	if more := len(changes) - len(lines); more > 0 {
		lines = append(lines, "and "+markdown.Count(more, "other file"))
	}
	return markdown.Bullets(lines)
}

// departures compares the files that changed with those in the plan.
func departures(planned []string, changes []workspace.Change) markdown.Text {
	if len(planned) == 0 {
		return "The plan lists no files, so only the protected paths bounded the work."
	}
	changed := workspace.Paths(changes)
	untouched := lists.Keep(planned, func(entry string) bool {
		return !slices.ContainsFunc(changed, func(name string) bool { return scope.Match(entry, name) })
	})
	unplanned := lists.Keep(changed, func(name string) bool { return !scope.Any(planned, name) })
	var parts []string
	if len(untouched) > 0 {
		parts = append(parts, "did not change "+string(markdown.Codes(untouched)))
	}
	if len(unplanned) > 0 {
		parts = append(parts, "also changed "+string(markdown.Codes(unplanned)))
	}
	if len(parts) == 0 {
		return ""
	}
	return markdown.Text("**Departs from the plan:** " + strings.Join(parts, "; ") + ".")
}

func (f *forger) report(changes []workspace.Change) markers.Report {
	t := f.writer.ticket
	results := f.made.results
	commit := markers.ShortCommit(f.head)
	gist, _ := markdown.Lead(f.made.summary)
	var remark markdown.Text
	if len(t.ApprovalNotes()) < len(t.State.Approval.Notes) {
		remark = "The approval's note is restricted, so the agent did not read it."
	}
	next := markdown.Text(markers.ReviewFollows)
	if f.writer.config.Host.Kind == config.Local {
		next = markdown.Sprintf("a review follows. To accept the work, run %s.", markdown.Code("git merge "+f.branch.name))
	}
	size := markdown.Sprintf("Commit %s changes %s. %s", markdown.Code(commit), markdown.Count(len(changes), "file"),
		evidence.Tally(results))
	return markers.Report{
		Marker:   markers.Marker{Kind: markers.Forged},
		Gist:     markdown.Text(f.branch.pullURL+" ") + f.headline(gist),
		Body:     markdown.Paragraphs(size, evidence.List(results, false), departures(t.Files, changes), remark),
		Passages: []markers.Passage{markers.LessonsPassage(f.made.lessons)},
		Next:     next,
		Record:   markers.Record{Commit: commit, Locks: lists.Map(t.Locks, ticket.LockName)},
	}
}
