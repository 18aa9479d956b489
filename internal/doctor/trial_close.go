package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/git"
	"threadsmith/internal/workspace"
	"threadsmith/tracker"
)

// clearAway closes and deletes all that the trial has made. One failure does not keep the rest from being tried.
func (t *trial) clearAway(ctx context.Context) Check {
	var left []string
	var errs []error
	remove := func(what string, run func(context.Context) error) {
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		if err := run(ctx); err != nil {
			left = append(left, what)
			errs = append(errs, err)
		}
	}
	if t.held != nil {
		remove("the pull request from "+t.branch, t.closePull)
		remove("the branch "+t.branch, t.deleteBranch)
		t.project.Release(ctx, t.held)
	}
	remove(fmt.Sprintf("the ticket %q", t.title), t.closeTicket)
	remove("the label "+t.label, t.deleteLabel)
	if len(errs) > 0 {
		return failed(errors.Join(errs...), "close or delete by hand: "+strings.Join(left, ", "))
	}
	return ok("closed or deleted all that the trial made")
}

// closeTicket looks for the ticket, since it may have been opened by a request that seemed to fail.
func (t *trial) closeTicket(ctx context.Context) error {
	if t.openingError != nil {
		changes, err := t.project.Tracker.Changes(ctx, t.project.Config.Label, "")
		at := slices.IndexFunc(changes.Tickets, func(ticket tracker.Ticket) bool { return ticket.Title == t.title })
		switch {
		case at >= 0:
			t.ticket = changes.Tickets[at]
		case tracker.IsTemporary(t.openingError):
			// A search can lag behind, so this proves nothing.
			return errors.Join(errors.New("the ticket may have been opened, but was not found"), err)
		}
	}
	if t.ticket.ID == "" {
		return nil
	}
	return t.project.Tracker.Move(ctx, t.ticket.ID, tracker.Closed)
}

func (t *trial) deleteLabel(ctx context.Context) error {
	deleter, deletes := t.project.Tracker.(tracker.LabelDeleter)
	if !deletes || !t.labelled {
		return nil
	}
	return deleter.DeleteLabel(ctx, t.label)
}

// closePull looks for the pull request, for the same reason as closeTicket.
func (t *trial) closePull(ctx context.Context) error {
	if t.pull.ID == "" {
		found, err := t.project.Host.FindPull(ctx, t.branch)
		if errors.Is(err, tracker.ErrNotFound) || errors.Is(err, tracker.ErrRefused) {
			return nil
		} else if err != nil {
			return err
		}
		t.pull = found
	}
	return t.project.Host.ClosePull(ctx, t.pull.ID)
}

func (t *trial) deleteBranch(ctx context.Context) error {
	ref := git.Heads + t.branch
	tips, err := t.project.Mirror.HostRefs(ctx, ref)
	if err != nil || tips[ref] == "" {
		return err
	}
	return t.project.Mirror.PushRefs(ctx, workspace.RefUpdate{Ref: ref, From: tips[ref]})
}
