package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
	"threadsmith/stages/job"
	"threadsmith/stages/prompt"
	"threadsmith/tracker"
)

// This file says what a repair is told of a verdict, and takes its objections.

// isToMend reports whether a finding is for a repair: it holds the pull request, and no person has ended it or has yet to decide.
func (r *repairer) isToMend(finding string) bool {
	return r.review.IsSerious(finding) && !r.writer.Ticket.IsDismissed(finding) && !r.writer.Ticket.State.Pull.IsContested(finding)
}

// reasonsToHold gathers a review's findings, and the logs of the checks and CI jobs that fail through the work's own fault.
func (r *repairer) reasonsToHold(ctx context.Context, acceptance []gates.Check) ([]prompt.Section, error) {
	w := r.writer
	event := w.Ticket.History.Event(r.review.Source)
	var points, dismissed []string
	for i, finding := range event.Findings() {
		if slices.Contains(w.Ticket.DismissedInHold(), finding.ID) {
			dismissed = append(dismissed, markers.NumberedFinding(i+1, finding, 500))
		}
		if !r.isToMend(finding.ID) {
			continue
		}
		point := markers.NumberedFinding(i+1, finding, 2<<10)
		if slices.ContainsFunc(w.Ticket.State.Pull.Disputes, func(d markers.Dispute) bool { return d.Finding == finding.ID }) {
			point += " (It was disputed, and a person wants it fixed.)"
		}
		points = append(points, point)
	}
	for _, point := range r.review.Open {
		if strings.HasPrefix(point, markers.FailedMark) {
			points = append(points, "- "+point)
		}
	}
	text := strings.Join(points, "\n")
	if len(r.review.Open) == 0 && len(event.Findings()) == 0 {
		// A verdict from elsewhere may have any form.
		text = plaintext.Clip(markers.ForAgent(event.Text), 16<<10)
	}
	sections := []prompt.Section{{Title: "what the review holds against it", Text: text, Rank: prompt.Essential}, {
		Title: "findings that an approver has dismissed, for which nothing is to change", Text: strings.Join(dismissed, "\n"),
		Rank: prompt.Useful,
	}}
	if len(event.FailedChecks()) > 0 && r.review.Held > 0 {
		results, err := w.Gates.Prove(ctx, w.Start, acceptance)
		if err != nil {
			return nil, err
		}
		sections = append(sections, evidence.Sections(results.Failures()...)...)
	}
	logs, err := r.failingCI(ctx)
	return append(sections, logs...), err
}

func (r *repairer) failingCI(ctx context.Context) (sections []prompt.Section, err error) {
	w := r.writer
	const mostJobs = 5
	failures := w.Ticket.Pull.OwnFailures()
	if len(failures) == 0 {
		return nil, nil
	}
	pull, err := w.Job.Project.Host.Pull(ctx, w.Ticket.Pull.ID)
	if err != nil {
		return nil, err
	}
	r.redCI.title = pull.Title
	sections = append(sections, prompt.Section{Title: "the pull request's title", Text: pull.Title, Rank: prompt.Useful})
	for _, check := range lists.First(failures, mostJobs) {
		log, err := w.Job.Project.Host.CheckLog(ctx, check)
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return nil, fmt.Errorf("read the log of %s: %w", check.Name, err)
		}
		r.redCI.aboutTitle = r.redCI.aboutTitle || objectsToTitle(check, log)
		text := check.Summary + "\n" + plaintext.LogExcerpt(log)
		sections = append(sections, prompt.Section{Title: "a CI job that fails", From: check.Name, Text: text, Rank: prompt.Useful})
	}
	return sections, nil
}

// objections returns the findings that a repair disputes, and its reasons. A number that it was not given counts for nothing.
func (r *repairer) objections(disputes []agent.Dispute) (findings []string, reasons markers.Passage) {
	var lines []string
	for _, dispute := range disputes {
		if dispute.Finding < 1 || dispute.Finding > len(r.review.Findings) {
			continue
		}
		if id := r.review.Findings[dispute.Finding-1].ID; r.isToMend(id) && !slices.Contains(findings, id) {
			findings = append(findings, id)
			lines = append(lines, fmt.Sprintf("Against finding %d: %s", dispute.Finding, dispute.Why))
		}
	}
	return findings, markers.Passage{Text: plaintext.Bullets(lines)}
}

// postObjections is for a repair that ends with a wider plan, whose text has no place for them.
func (r *repairer) postObjections(ctx context.Context, findings []string, reasons markers.Passage) error {
	w := r.writer
	now, err := w.Job.Confirm(ctx)
	if err != nil {
		return err
	}
	note := markers.Report{
		Marker:   markers.Marker{Kind: markers.Note},
		Gist:     markdown.Sprintf("The repair disputes %s.", markdown.Count(len(findings), "finding")),
		Passages: []markers.Passage{reasons},
		Next:     objectionIsHeard,
		Record:   markers.Record{Key: "dispute-" + now.State.Turn, Disputed: findings},
	}
	note.Follow(w.Ticket.Source.Comments, now.State)
	return job.Post(ctx, w.Job.Project, w.Job.Lease, w.Ticket.ID, note)
}
