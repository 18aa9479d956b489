package stages

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"threadsmith/markers"
	"threadsmith/tracker"
)

// InReview reports whether what happens on the ticket's pull request can lead to work.
func (f *Facts) InReview() bool {
	return f.Pull.IsOpen() && !f.Closed && !f.State.Halted() && f.State.Phase == markers.PhaseForged
}

// readPull sets the ticket's pull request, with its checks, conflicts and comments while those matter.
func (r *Reader) readPull(ctx context.Context, f *Facts) error {
	found, err := r.Host.Pull(ctx, f.State.Pull.ID)
	if errors.Is(err, tracker.ErrNotFound) {
		// The repository is checked, since a host also hides what a token may not see.
		_, err = r.Host.Repo(ctx)
		found = tracker.Pull{ID: f.State.Pull.ID, URL: f.State.Pull.URL, State: tracker.PullClosed}
	}
	pull := &Pull{Pull: found}
	f.Pull = pull
	if err != nil || !f.InReview() {
		return err
	}
	var reads errgroup.Group
	if f.State.Approval != nil {
		reads.Go(func() (err error) { pull.Requests, err = r.requests(ctx, found.ID, f.State.Pull.Seen); return err })
	}
	reads.Go(func() (err error) { pull.Conflicted, err = r.conflicts(ctx, found); return err })
	_, reviewed := f.State.Pull.ReviewOf(found.Head)
	reads.Go(func() error { return r.readChecks(ctx, pull, reviewed) })
	return reads.Wait()
}

// Conflicts reports whether a pull request conflicts with its base now.
func (r *Reader) Conflicts(ctx context.Context, id string) (bool, error) {
	pull, err := r.Host.Pull(ctx, id)
	if err != nil {
		return false, err
	}
	return r.conflicts(ctx, pull)
}

func (r *Reader) conflicts(ctx context.Context, pull tracker.Pull) (bool, error) {
	if !pull.MayConflict {
		return pull.Conflicted, nil
	}
	tips, err := r.Mirror.Fetch(ctx, heads+pull.Base, headRef(pull))
	base, head := tips[heads+pull.Base], tips[headRef(pull)]
	if err != nil || base == "" || head == "" {
		return false, err
	}
	return r.Mirror.Conflicts(ctx, base, head)
}

// headRef prefers the branch, since hosts update their own ref a little later.
func headRef(pull tracker.Pull) string {
	if pull.Branch != "" {
		return heads + pull.Branch
	}
	return pull.HeadRef
}
