package job

import (
	"context"
	"slices"

	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/commitmsg"
	"threadsmith/stages/pulltemplate"
	"threadsmith/stages/pulltext"
	"threadsmith/tracker"
)

// A pull request's title and its filled-in template are an agent's words about the first commit. This file takes them back
// when part of that has been undone.

// RenewPull brings an open pull request's description, and if need be its title, up to some work.
func (j *Job) RenewPull(ctx context.Context, pull tracker.Pull, work Proposed, summary string) error {
	undone, err := j.undoneStart(ctx, pull, work)
	if err != nil {
		return err
	}
	if undone != nil {
		pull.Body = pulltemplate.Withdraw(pull.Body)
		if err := j.withdrawTitle(ctx, pull, commitmsg.Of(*undone)); err != nil {
			return err
		}
	}
	return j.Project.Host.DescribePull(ctx, pull.ID, pulltext.Describe(j.Project, pull.Body, j.Description(work, summary)))
}

// undoneStart returns the first commit of some work, if part of it has been taken back since.
func (j *Job) undoneStart(ctx context.Context, pull tracker.Pull, work Proposed) (*workspace.Commit, error) {
	mirror := j.Project.Mirror
	commits, err := j.asFirstPushed(ctx, pull, work)
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	first := commits[len(commits)-1]
	if first.ID == work.Head || first.Trailer(PlanTrailer) == "" || len(first.Parents) != 1 {
		return nil, nil
	}
	made, err := mirror.Patches(ctx, first.Parents[0], first.ID)
	if err != nil {
		return nil, err
	}
	later, err := mirror.Patches(ctx, first.ID, work.Head)
	if err != nil {
		return nil, err
	}
	whole, err := mirror.Patches(ctx, work.Fork, work.Head)
	if err != nil {
		return nil, err
	}
	for _, patch := range made {
		isOfFile := func(other workspace.Patch) bool { return other.Path == patch.Path }
		inLater, inWhole := slices.IndexFunc(later, isOfFile), slices.IndexFunc(whole, isOfFile)
		if inLater >= 0 && (inWhole < 0 || patch.IsTakenBack(later[inLater], whole[inWhole])) {
			return &first, nil
		}
	}
	return nil, nil
}

// asFirstPushed returns the commits that a pull request was opened with, since a person may have amended or squashed them.
// If this machine does not have those, it returns the present ones.
func (j *Job) asFirstPushed(ctx context.Context, pull tracker.Pull, work Proposed) ([]workspace.Commit, error) {
	known := j.Ticket.State.Pull
	isOpening := func(commit workspace.Commit) bool { return markers.ShortCommit(commit.ID) == known.OpenedWith }
	if known.ID != pull.ID || slices.ContainsFunc(work.Commits, isOpening) {
		return work.Commits, nil
	}
	opening, found := j.Project.Mirror.Expand(ctx, known.OpenedWith)
	if !found {
		return work.Commits, nil
	}
	return j.Project.Mirror.Log(ctx, work.Fork, opening)
}

// withdrawTitle puts the approved words in place of a title that was made of a message. Any other title stays.
func (j *Job) withdrawTitle(ctx context.Context, pull tracker.Pull, message commitmsg.Message) error {
	if pull.Title != pulltext.TitleFrom(message, j.Ticket) || j.Ticket.Confidential() || j.Ticket.PlanIsRestricted() {
		return nil
	}
	approved, err := pulltext.PullTitle(ctx, j.Project, j.Ticket)
	if err != nil {
		return err
	}
	title := pulltext.TitleFrom(commitmsg.Message{Subject: message.Retold(approved)}, j.Ticket)
	if title == pull.Title {
		return nil
	}
	return j.Project.Host.RetitlePull(ctx, pull.ID, j.Project.Secrets.Redact(title))
}
