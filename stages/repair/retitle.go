package repair

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/commitmsg"
	"threadsmith/stages/pulltext"
	"threadsmith/stages/writer"
	"threadsmith/tracker"
)

// This file mends a CI job that objects to the pull request's title, which no commit can do.

var (
	titleJob = regexp.MustCompile(`(?i)title|semantic|conventional`)
	titleLog = regexp.MustCompile(`(?i)\b(pr|mr|(pull|merge)[ _-]request)('s)?[ _.-]title`)
)

// redCI is what a repair has seen of the CI jobs that fail. It is the zero value if none does.
type redCI struct {
	// title is the pull request's, and aboutTitle says that a job seems to object to it.
	title      string
	aboutTitle bool
}

func objectsToTitle(check tracker.Check, log string) bool {
	return titleJob.MatchString(check.Name+check.Workflow) || titleLog.MatchString(check.Summary+log)
}

// betterTitle returns the title that a repair proposes, or nothing. A subject with no commit to go on can only be meant for one.
func (r *repairer) betterTitle(made writer.Change) string {
	proposed := strings.TrimSpace(made.Title)
	if proposed == "" && made.Tree == "" && r.redCI.aboutTitle {
		proposed = strings.TrimSpace(made.Said.Subject)
	}
	// Beside a commit, a title that no job has objected to tells of the repair, and not of the pull request.
	if proposed == "" || r.redCI.title == "" || made.Tree != "" && !r.redCI.aboutTitle {
		return ""
	}
	message := r.writer.Public(writer.Words{Message: commitmsg.Message{Subject: proposed}}).Message
	title := pulltext.TitleFrom(message, r.writer.Ticket)
	if title == r.redCI.title {
		return ""
	}
	return title
}

// retitle gives the pull request a new title, if the ticket still allows that, and adds that to the repair's report.
func (r *repairer) retitle(ctx context.Context, title string, report *markers.Report) error {
	w := r.writer
	if _, err := w.Job.Confirm(ctx); err != nil {
		return err
	}
	if err := w.Job.Project.Host.RetitlePull(ctx, w.Ticket.Pull.ID, title); err != nil {
		return err
	}
	report.Body = markdown.Paragraphs(markdown.Sprintf("The pull request's title is now %s.", markdown.Code(title)), report.Body)
	if report.Record.PushedRepair {
		return nil
	}
	r.rerunForTitle(ctx)
	report.Record.Retitled = true
	if len(report.Record.Disputed) == 0 {
		report.Gist = "CI objected to the title, so the repair changed that and no file."
		report.Next = "nothing yet; the verdict follows CI."
	}
	return nil
}

// rerunForTitle has CI look at a new title. A workflow starts by itself when the title changes, and a rerun would be given the old one.
func (r *repairer) rerunForTitle(ctx context.Context) {
	w := r.writer
	for _, check := range w.Ticket.Pull.OwnFailures() {
		if check.Workflow != "" {
			continue
		}
		if err := w.Job.Project.Host.Rerun(ctx, check); err != nil && !errors.Is(err, tracker.ErrUnsupported) {
			w.Job.Project.Log.Info("CI could not be started again", "job", check.Name, "error", err)
		}
	}
}
