package read

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"threadsmith/config"
	"threadsmith/internal/git"
	"threadsmith/internal/lists"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// addPull sets the ticket's pull request. Its checks, conflicts and comments are read only while they can lead to work.
func (r *Reader) addPull(ctx context.Context, f *ticket.Facts) (said ticket.Said, err error) {
	reported := f.State.Pull
	found, err := r.hostPull(ctx, reported.ID, reported.URL)
	if err == nil && reported.Moved {
		found, err = r.movedPull(ctx, f, found)
	}
	f.Pull = ticket.NewPull(found)
	if err == nil && f.Pull.IsClosedUnmerged() && !f.Closed {
		return r.SaidOnPull(ctx, f)
	}
	if err != nil || !f.Pull.IsOpen() || f.Closed {
		return said, err
	}
	var reads errgroup.Group
	reads.Go(func() (err error) {
		said, err = r.SaidOnPull(ctx, f)
		return err
	})
	if f.InReview() {
		review, _ := reported.ReviewOf(found.Head)
		r.readHealth(ctx, &reads, f.Pull, found, review)
	}
	err = reads.Wait()
	f.Pull.Requests = lists.Map(said.Requests, func(request ticket.Request) ticket.WantedLocks { return request.Wants })
	f.Pull.Unanswered = len(f.Unanswered(said.Requests))
	return said, err
}

// movedPull takes a pull request of another repository for one that is gone.
func (r *Reader) movedPull(ctx context.Context, f *ticket.Facts, found tracker.Pull) (tracker.Pull, error) {
	if found.Head == "" {
		return found, nil
	}
	same, err := r.isSamePull(ctx, f, found)
	if !same {
		return tracker.Pull{ID: found.ID, URL: found.URL, State: tracker.PullClosed}, err
	}
	return found, nil
}

// isSamePull checks a pull request that the thread names under another repository's name. It is the same one if
// it comes from the ticket's own branch, or holds one of the bridge's reviews that the thread tells of.
func (r *Reader) isSamePull(ctx context.Context, f *ticket.Facts, pull tracker.Pull) (bool, error) {
	if config.DefaultBranchPattern.Matches(f.ID, pull.Branch) || r.project.Config.Branch.Matches(f.ID, pull.Branch) {
		return true, nil
	}
	if _, reviewed := f.State.Pull.ReviewOf(pull.Head); reviewed {
		return true, nil
	}
	feedback, err := r.project.Host.Feedback(ctx, pull.ID)
	return slices.ContainsFunc(feedback.Conversation, func(comment tracker.Comment) bool {
		record := markers.RecordOf(comment)
		if record == nil || comment.Author.ID != r.Identity.HostSelf.ID {
			return false
		}
		_, reviewed := f.State.Pull.ReviewOf(record.Commit)
		return reviewed
	}), err
}

// SaidOnPull reads what waits for the bridge on a ticket's pull request. It returns the requests, and adds the rest to f.Pull.
// One that is closed has no requests.
func (r *Reader) SaidOnPull(ctx context.Context, f *ticket.Facts) (said ticket.Said, err error) {
	if !f.InReview() && f.State.IsFormat1() {
		return said, nil
	}
	feedback, err := r.project.Host.Feedback(ctx, f.Pull.ID)
	if err != nil {
		return said, err
	}
	f.Pull.Decisions, err = r.pullDecisions(ctx, feedback, f)
	if err != nil || !f.Pull.IsOpen() || f.State.Cancelled {
		return said, err
	}
	f.Pull.Resolved, err = r.resolvedFindings(ctx, feedback, f.State.Pull.Newest())
	if err != nil {
		return said, err
	}
	said, err = r.said(ctx, feedback, &f.State)
	said.Feedback = &feedback
	f.Pull.Decisions = append(f.Pull.Decisions, editsToTell(said.Edited, &f.State)...)
	f.Pull.ToldToStop = stopAmong(said.Requests, feedback)
	return said, err
}

// Pull reads a pull request that no ticket names, with its checks and conflicts if it is open.
func (r *Reader) Pull(ctx context.Context, id string) (*ticket.Pull, error) {
	found, err := r.hostPull(ctx, id, "")
	pull := ticket.NewPull(found)
	if err != nil || !pull.IsOpen() {
		return pull, err
	}
	var reads errgroup.Group
	r.readHealth(ctx, &reads, pull, found, markers.Reviewed{})
	return pull, reads.Wait()
}

// hostPull takes a pull request that is gone for one that was closed.
func (r *Reader) hostPull(ctx context.Context, id, url string) (tracker.Pull, error) {
	found, err := r.project.Host.Pull(ctx, id)
	if !errors.Is(err, tracker.ErrNotFound) {
		return found, err
	}
	// A host gives the same answer for what a token may not see, so the repository must still be there.
	_, err = r.project.Host.Repo(ctx)
	return tracker.Pull{ID: id, URL: url, State: tracker.PullClosed}, err
}

// readHealth starts reading a pull request's conflicts and checks.
func (r *Reader) readHealth(ctx context.Context, reads *errgroup.Group, pull *ticket.Pull, found tracker.Pull, review markers.Reviewed) {
	reads.Go(func() (err error) {
		pull.Conflicted, err = r.conflicts(ctx, found)
		return err
	})
	reads.Go(func() error { return r.addChecks(ctx, pull, review) })
}

// resolvedFindings lists those of a review whose threads an approver has resolved. A host may let others resolve threads too.
func (r *Reader) resolvedFindings(ctx context.Context, feedback tracker.Feedback, review markers.Reviewed) ([]markers.Dismissal, error) {
	var resolved []markers.Dismissal
	for _, thread := range feedback.Discussions {
		if !thread.Resolved {
			continue
		}
		finding := markers.FindingOf(thread)
		if review.Number(finding) == 0 {
			continue
		}
		opener, err := r.RoleOnPull(ctx, thread.Comments[0].Author)
		if err != nil {
			return nil, err
		}
		resolver, err := r.RoleOnPull(ctx, thread.ResolvedBy)
		if err != nil {
			return nil, err
		}
		if opener.Trusted() && resolver.Approver {
			resolved = append(resolved, markers.Dismissal{Finding: finding, By: thread.ResolvedBy.Login})
		}
	}
	return resolved, nil
}

// Conflicts reports whether a pull request conflicts with its base now.
func (r *Reader) Conflicts(ctx context.Context, id string) (bool, error) {
	pull, err := r.project.Host.Pull(ctx, id)
	if err != nil {
		return false, err
	}
	return r.conflicts(ctx, pull)
}

// conflicts asks git where the host cannot tell. It also does where the host sees a conflict, which may be an unrelated history.
func (r *Reader) conflicts(ctx context.Context, pull tracker.Pull) (bool, error) {
	if pull.BaseTip == "" && !pull.Conflicted {
		return false, nil
	}
	mirror := r.project.Mirror
	base, head := pull.BaseTip, pull.Head
	if !mirror.Has(ctx, base, head) {
		baseRef, headRef := git.Heads+pull.Base, ticket.NewPull(pull).HeadRef
		tips, err := mirror.Fetch(ctx, baseRef, headRef)
		base, head = tips[baseRef], tips[headRef]
		if err != nil || base == "" || head == "" {
			return pull.Conflicted, err
		}
	}
	conflicts, err := mirror.Conflicts(ctx, base, head)
	return conflicts || pull.Conflicted, err
}
