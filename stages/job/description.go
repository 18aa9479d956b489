package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/pulltext"
	"threadsmith/tracker"
)

// Headline is the status, with the gist of the work. It never leaves a planned file that is untouched unsaid.
func (j *Job) Headline(work Proposed, gist markdown.Text) markdown.Text {
	status := evidence.Status(work.Results, j.Ticket.IsBug())
	if len(work.Missing)+len(work.Ignored) > 0 {
		status = evidence.Partial
	}
	if len(work.Ignored) > 0 {
		status += " (ignored files were left out)"
	}
	if len(work.Untouched) > 0 {
		status += markdown.Sprintf(" (%s not changed)", markdown.Count(len(work.Untouched), "planned file"))
	}
	return markdown.Join([]markdown.Text{status, gist}, ": ")
}

// Departures compares the files that changed with those in the plan.
func (j *Job) Departures(work Proposed) markdown.Text {
	if len(j.Ticket.Files) == 0 {
		return "The plan lists no files, so only the protected paths bounded the work."
	}
	var parts []markdown.Text
	if len(work.Untouched) > 0 {
		parts = append(parts, "did not change "+markdown.Codes(work.Untouched))
	}
	if len(work.Unplanned) > 0 {
		parts = append(parts, "also changed "+markdown.Codes(work.Unplanned))
	}
	if len(parts) == 0 {
		return ""
	}
	return "**Departs from the plan:** " + markdown.Join(parts, "; ") + "."
}

// Description is the bridge's part of a pull request's description. An agent's summary is of one commit, so it is shown
// only while there is no other: a later one may have undone what it tells of.
func (j *Job) Description(work Proposed, summary string) markdown.Text {
	t := j.Ticket
	var gist, story, logs markdown.Text
	switch {
	case t.Confidential():
	case len(work.Commits) == 1 && summary != "":
		var rest string
		gist, rest = markdown.Lead(summary)
		story = markers.Passage{Text: rest}.Render(false, 8<<10)
	case t.Plan.Goal != "" && !t.PlanIsRestricted():
		story = "**The plan's goal:** " + markdown.Line(plaintext.Clip(t.Plan.Goal, 500))
	}
	if !t.Confidential() {
		red := slices.Concat(gates.With(gates.Failed, work.Results.Gates), gates.With(gates.RedOnBase, work.Results.Gates))
		for _, log := range evidence.Logs(red...) {
			logs = markdown.Paragraphs(logs, log.Render(true, 4<<10))
		}
	}
	body := markdown.WithoutClosing(markdown.Paragraphs(
		j.Headline(work, gist), story,
		"### Evidence",
		markdown.Sprintf("Run by threadsmith, not by the agent, on commit %s. %s", markdown.Text(work.Head), evidence.Tally(work.Results)),
		evidence.List(work.Results, t.Confidential()), logs,
		"### Changes", changeList(work.Changes), j.Departures(work), evidence.Ignored(work.Ignored), commitList(work.Commits),
	))
	plan := markdown.Text(fmt.Sprint("plan v", t.State.Plan.Version))
	if url := t.State.Plan.URL; strings.HasPrefix(url, "http") {
		plan = markdown.Sprintf("[%s](<%s>)", plan, markdown.Text(url))
	}
	approved := markdown.Sprintf("Built from %s, which %s approved.", plan, markdown.Line(t.State.Approval.Author))
	const howToAsk = "**To ask for a change,** write a comment here, on a line or in a review. " +
		"An approver's request gets a commit and a reply."
	return markdown.Paragraphs(body, approved, howToAsk, pulltext.TicketLink(j.Project, t))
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

// commitList gives the subjects of the newest commits, oldest first, if there are several.
func commitList(commits []workspace.Commit) markdown.Text {
	if len(commits) < 2 {
		return ""
	}
	var lines []markdown.Text
	if more := len(commits) - evidence.MaxListed; more > 0 {
		lines = append(lines, markdown.Count(more, "earlier commit"))
	}
	for _, commit := range slices.Backward(lists.First(commits, evidence.MaxListed)) {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		lines = append(lines, markdown.Code(markers.ShortCommit(commit.ID))+" "+markdown.Line(plaintext.Clip(subject, 100)))
	}
	return markdown.Paragraphs("### Commits", markdown.Bullets(lines))
}

// RenewDescription brings the description that the bridge wrote up to the commit that a job has pushed or reviewed.
// superseded numbers the acceptance items that a review found overtaken.
// Only a review is tried again if this fails, since every commit gets one.
func (j *Job) RenewDescription(ctx context.Context, head string, superseded []string) error {
	err := j.describe(ctx, head, superseded)
	if err != nil && (j.Action.Step.Info().WritesCode || errors.Is(err, tracker.ErrRefused)) {
		j.Project.Log.Warn("the pull request's description is out of date", "ticket", j.Ticket.ID, "error", err)
		return nil
	}
	return err
}

func (j *Job) describe(ctx context.Context, head string, superseded []string) error {
	t := j.Ticket
	forged := t.History.Event(t.State.Pull.Forged.Comment).Record.Commit
	isFirstLook := forged == markers.ShortCommit(head) && len(t.State.Pull.Reviews) == 0
	if forged == "" || isFirstLook || t.State.Approval == nil || t.Pull.FromFork() {
		return nil
	}
	pull, err := j.Project.Host.Pull(ctx, t.Pull.ID)
	if text := pulltext.ReportFrame.In(pull.Body); err != nil || text == "" || strings.Contains(text, head) && len(superseded) == 0 {
		return err
	}
	work, err := j.Proposal(ctx, head)
	if err != nil {
		return err
	}
	for i := range work.Results.Acceptance {
		if slices.Contains(superseded, strconv.Itoa(i+1)) {
			work.Results.Acceptance[i].Result = gates.Superseded
		}
	}
	// The commands may have taken long, and a person may have added to the description meanwhile.
	pull, err = j.Project.Host.Pull(ctx, pull.ID)
	if err != nil {
		return err
	}
	return j.RenewPull(ctx, pull, work, "")
}
