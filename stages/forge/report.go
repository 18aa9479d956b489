package forge

import (
	"cmp"
	"context"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/job"
	"threadsmith/stages/pulltemplate"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/ticket"
	"threadsmith/stages/writer"
	"threadsmith/tracker"
)

// propose opens the pull request, or renews the bridge's part of the description of the one that is open.
// It returns the words for what it did, which end in the pull request's URL.
func (f *forger) propose(ctx context.Context, work job.Proposed) (markdown.Text, error) {
	j := f.writer.Job
	p := j.Project
	summary := f.made.Words.Summary
	if f.branch.pullID != "" {
		pull, err := p.Host.Pull(ctx, f.branch.pullID)
		if err != nil {
			return "", err
		}
		return f.tellOf(pull), j.RenewPull(ctx, pull, work, summary)
	}
	said := f.writer.Public(f.made.Words)
	template, err := f.filledTemplate(ctx, said)
	if err != nil {
		return "", err
	}
	if template != "" && len(said.Sections) == 0 && strings.Contains(said.Summary, said.Message.Body) {
		// The template holds the whole story, so it is not told again.
		summary, _, _ = strings.Cut(summary, "\n")
	}
	pull, err := p.Host.OpenPull(ctx, tracker.Proposal{
		Title: pulltext.TitleFrom(said.Message, j.Ticket), Body: pulltext.Describe(p, string(template), j.Description(work, summary)),
		Branch: f.branch.name, Base: f.writer.Base.Branch,
	})
	return f.tellOf(pull), err
}

// filledTemplate is empty if the repository has no template. People tick its boxes and add to it, so it is filled only once,
// and says which commit it tells of.
func (f *forger) filledTemplate(ctx context.Context, said writer.Words) (markdown.Text, error) {
	w := f.writer
	template, err := w.Base.PullTemplate(ctx)
	if err != nil || template == "" {
		return "", err
	}
	answers := lists.Map(said.Sections, func(section agent.Section) pulltemplate.Answer { return pulltemplate.Answer(section) })
	if story := cmp.Or(said.Message.Body, said.Summary); len(answers) == 0 && story != "" {
		answers = []pulltemplate.Answer{{Text: story}}
	}
	filled, err := pulltemplate.Fill(template, answers)
	if err != nil {
		w.Job.Project.Log.Warn("the template for pull requests is not used", "why", err)
		return "", nil
	}
	if filled == "" {
		return "", nil
	}
	signature := markdown.Sprintf("_The answers above are an agent's, as of commit %s._", markdown.Code(markers.ShortCommit(f.head)))
	if len(answers) == 0 {
		signature = "_The template is left for a person to fill in._"
	} else if pulltemplate.HasBoxes(filled) {
		signature += " _The boxes are left for a person._"
	}
	return markdown.Paragraphs(markdown.Text(w.Job.Project.Secrets.Redact(string(filled))), signature, "---"), nil
}

func (f *forger) tellOf(pull tracker.Pull) markdown.Text {
	verb := markdown.Text("Opened")
	if pull.ID == f.writer.Ticket.State.Pull.ID {
		verb = "Updated"
	}
	if pull.Draft {
		verb += " draft"
	}
	name := "pull request #" + markdown.Line(pull.ID)
	if f.writer.Config.Host.Kind == "gitlab" {
		name = "merge request !" + markdown.Line(pull.ID)
	}
	if f.writer.Job.Project.OneService() && strings.HasPrefix(pull.URL, "http") {
		// The service would shorten a bare URL to the number, which would then stand there twice.
		return markdown.Sprintf("%s %s ([view](<%s>))", verb, name, markdown.Text(pull.URL))
	}
	return markdown.Sprintf("%s %s: %s", verb, name, markdown.Text(pull.URL))
}

func (f *forger) report(work job.Proposed, opening markdown.Text) markers.Report {
	j := f.writer.Job
	t := j.Ticket
	commit := markers.ShortCommit(f.head)
	gist, _ := markdown.Lead(f.made.Words.Summary)
	var remark markdown.Text
	if len(t.ApprovalNotes()) < len(t.State.Approval.Notes) {
		remark = "The approval's note is restricted, so the agent did not read it."
	}
	next := markdown.Text(markers.ReviewFollows)
	if f.writer.Config.Host.Kind == config.Local {
		next = markdown.Sprintf("a review follows. To accept the work, run %s.", markdown.Code("git merge "+f.branch.name))
	}
	form := "Commit %s changes %s. %s"
	if len(work.Commits) > 1 {
		form = "With commit %s, the branch changes %s. %s"
	}
	size := markdown.Sprintf(form, markdown.Code(commit), markdown.Count(len(work.Changes), "file"), evidence.Tally(work.Results))
	f.made.Ignored = work.Ignored
	leftOut := f.made.LeftOutRemark()
	return markers.Report{
		Marker:   markers.Marker{Kind: markers.Forged},
		Gist:     opening + " · " + j.Headline(work, gist),
		Body:     markdown.Paragraphs(size, evidence.List(work.Results, false), j.Departures(work), leftOut, remark, f.ofTrial),
		Passages: []markers.Passage{markers.LessonsPassage(f.made.Lessons)},
		Next:     next,
		Record: markers.Record{
			Commit: commit, OnBase: f.writer.Base.Branch, Locks: lists.Map(t.Locks, ticket.LockName), Changed: j.ChangedPaths(work.Changes),
		},
	}
}
