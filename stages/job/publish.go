package job

import (
	"context"
	"errors"
	"fmt"

	"threadsmith/internal/lease"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/project"
	"threadsmith/stages/setback"
)

// Post is the one way that a report reaches a ticket. It posts only while the lease is held.
func Post(ctx context.Context, p *project.Project, held *lease.Lease, id string, report markers.Report) error {
	body, err := report.Render(p.Tracker.Traits())
	if err == nil {
		err = held.Confirm(ctx)
	}
	if err == nil {
		err = p.Tracker.Post(ctx, id, p.Secrets.Redact(body))
	}
	if err != nil {
		return fmt.Errorf("post %s: %w", report.Marker, err)
	}
	return nil
}

// Push publishes a commit, if the ticket still allows it. expected is where the branch is now, or empty for a new one.
func (j *Job) Push(ctx context.Context, commit, branch, expected string) error {
	if commit == expected {
		_, err := j.Confirm(ctx)
		return err
	}
	if err := j.checkBase(ctx); err != nil {
		return err
	}
	if err := j.ConfirmAllHeard(ctx); err != nil {
		return err
	}
	var others []workspace.RefUpdate
	if j.Memo.Shared != "" {
		others = append(others, workspace.RefUpdate{Ref: lease.WorkRef(j.Ticket.ID), From: j.Memo.Shared})
	}
	err := j.Lease.Push(ctx, commit, branch, expected, others...)
	if refusal, ok := errors.AsType[*workspace.RefusedError](err); ok {
		if expected == "" && j.isBehindOnWorkflows(ctx, refusal) {
			return ErrBehindBase
		}
		const gist = "The host refused the push to %s. No agent will run again for this work."
		reason := markers.Passage{Text: j.Project.Secrets.Redact(refusal.Reason), Log: true}
		return setback.Blocked(markdown.Sprintf(gist, markdown.Code(branch)), "see to the reason above, then "+markers.ThenResume, reason)
	}
	if errors.Is(err, workspace.ErrMoved) {
		return setback.Stale("someone else pushed to the branch, or deleted it")
	}
	if err != nil {
		return err
	}
	j.Unlanded = nil
	j.pushed = commit
	j.noteShared("")
	return j.Project.Mirror.Drop(ctx, j.Ticket.ID)
}
