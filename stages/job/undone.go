package job

import (
	"context"
	"slices"

	"threadsmith/internal/workspace"
	"threadsmith/stages/commitmsg"
	"threadsmith/stages/pulltemplate"
	"threadsmith/tracker"
)

// A pull request's title and its filled-in template are an agent's words about the first commit. This file takes them back
// when later commits have undone part of that.

// RenewPull brings an open pull request's description, and if need be its title, up to some work.
func (j *Job) RenewPull(ctx context.Context, pull tracker.Pull, work Proposed, summary string) error {
	undone, err := j.undoneStart(ctx, work)
	if err != nil {
		return err
	}
	if undone != nil {
		pull.Body = pulltemplate.Withdraw(pull.Body)
		if err := j.withdrawTitle(ctx, pull, commitmsg.Of(*undone)); err != nil {
			return err
		}
	}
	return j.Project.Host.DescribePull(ctx, pull.ID, Describe(j.Project, pull.Body, j.Description(work, summary)))
}

// undoneStart returns the first commit of some work, if the later ones have taken back part of it.
func (j *Job) undoneStart(ctx context.Context, work Proposed) (*workspace.Commit, error) {
	if len(work.Commits) < 2 {
		return nil, nil
	}
	first := work.Commits[len(work.Commits)-1]
	if first.Trailer(PlanTrailer) == "" || len(first.Parents) != 1 {
		return nil, nil
	}
	made, err := j.Project.Mirror.Patches(ctx, first.Parents[0], first.ID)
	if err != nil {
		return nil, err
	}
	later, err := j.Project.Mirror.Patches(ctx, first.ID, work.Head)
	if err != nil {
		return nil, err
	}
	changed := workspace.Paths(work.Changes)
	for _, patch := range made {
		at := slices.IndexFunc(later, func(other workspace.Patch) bool { return other.Path == patch.Path })
		if at >= 0 && (!slices.Contains(changed, patch.Path) || patch.IsUndoneBy(later[at]) || patch.IsCutBy(later[at])) {
			return &first, nil
		}
	}
	return nil, nil
}

// withdrawTitle puts the approved words in place of a title that was made of a message. Any other title stays.
func (j *Job) withdrawTitle(ctx context.Context, pull tracker.Pull, message commitmsg.Message) error {
	if pull.Title != TitleFrom(message, j.Ticket) || j.Ticket.Confidential() || j.Ticket.PlanIsRestricted() {
		return nil
	}
	approved, err := PullTitle(ctx, j.Project, j.Ticket)
	if err != nil {
		return err
	}
	title := TitleFrom(commitmsg.Message{Subject: message.Retold(approved)}, j.Ticket)
	if title == pull.Title {
		return nil
	}
	return j.Project.Host.RetitlePull(ctx, pull.ID, j.Project.Secrets.Redact(title))
}
