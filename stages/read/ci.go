package read

import (
	"context"
	"errors"
	"slices"

	"threadsmith/config"
	"threadsmith/internal/digest"
	"threadsmith/internal/git"
	"threadsmith/internal/lists"
	"threadsmith/internal/workflows"
	"threadsmith/internal/workspace"
	"threadsmith/markers"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

// PollCI returns a copy of the facts with fresh checks, and nothing else read again.
func (r *Reader) PollCI(ctx context.Context, f *ticket.Facts) (*ticket.Facts, error) {
	polled := *f
	polled.Pull = new(*f.Pull)
	polled.ReadAt = r.Started
	review, _ := f.State.Pull.ReviewOf(f.Pull.Head)
	return &polled, r.addChecks(ctx, polled.Pull, review)
}

// addChecks reads the checks on the head commit, whose verdict may be the zero value. If some fail, it looks at the base.
// If there are none and the commit has no verdict yet, it finds out whether any are to be expected.
func (r *Reader) addChecks(ctx context.Context, pull *ticket.Pull, review markers.Reviewed) error {
	checks, err := r.checks(ctx, pull.Head)
	if err != nil {
		return err
	}
	pull.SetChecks(checks)
	pull.Rerun = review.Rerun
	pull.Retitled = review.Retitled
	if len(pull.ChecksIn(tracker.CheckFailed)) > 0 {
		return r.compareWithBase(ctx, pull, ticket.CI(review.CI) == ticket.CIInherited)
	}
	if len(checks) > 0 || review.Comment != "" || pull.CI == ticket.CIUnstarted {
		return nil
	}
	expected, err := r.expectsCI(ctx, pull)
	if expected {
		pull.CI = ticket.CIUnstarted
	}
	return err
}

// checks leaves out the job that runs the bridge, whose runs land on whatever commit is newest.
func (r *Reader) checks(ctx context.Context, commit string) ([]tracker.Check, error) {
	checks, err := r.project.Host.Checks(ctx, commit)
	return lists.Keep(checks, func(check tracker.Check) bool {
		return !workflows.IsOwn(check.Name) && !workflows.IsOwn(check.Workflow)
	}), err
}

// ancestry is where a pull request stands to its base. It is the zero value if either is gone, or they share no history.
type ancestry struct{ baseTip, fork, head string }

// fetcher is Mirror.Fetch or Mirror.FetchRecent.
type fetcher func(ctx context.Context, refs ...string) (map[string]string, error)

func (r *Reader) ancestryOf(ctx context.Context, pull *ticket.Pull, fetch fetcher) (ancestry, error) {
	baseRef := git.Heads + pull.Base
	tips, err := fetch(ctx, baseRef, pull.HeadRef)
	if err == nil && tips[pull.HeadRef] != pull.Head {
		tips, err = r.project.Mirror.Fetch(ctx, baseRef, pull.HeadRef)
	}
	found := ancestry{baseTip: tips[baseRef], head: tips[pull.HeadRef]}
	if err != nil || found.baseTip == "" || found.head == "" {
		return ancestry{}, err
	}
	found.fork, err = r.project.Mirror.MergeBase(ctx, found.baseTip, found.head)
	if errors.Is(err, git.ErrUnrelated) {
		return ancestry{}, nil
	}
	return found, err
}

func (r *Reader) compareWithBase(ctx context.Context, pull *ticket.Pull, wasRed bool) error {
	at, err := r.ancestryOf(ctx, pull, r.project.Mirror.Fetch)
	if err != nil || at.fork == "" {
		return err
	}
	base := ticket.BaseChecks{Ahead: at.fork != at.baseTip, WasRed: wasRed}
	base.AtTip, err = r.checks(ctx, at.baseTip)
	base.AtFork = base.AtTip
	if err == nil && base.Ahead {
		base.AtFork, err = r.checks(ctx, at.fork)
	}
	pull.CompareWithBase(base)
	return err
}

// expectsCI reports whether a file sets up CI that this pull request starts, or a service outside reports on its base.
func (r *Reader) expectsCI(ctx context.Context, pull *ticket.Pull) (bool, error) {
	if r.project.Config.Host.Kind == config.Local {
		return false, nil
	}
	at, err := r.ancestryOf(ctx, pull, r.project.Mirror.FetchRecent)
	if err != nil || at.fork == "" {
		return false, err
	}
	key := digest.Of(at.baseTip, at.head, pull.Base, pull.Branch)
	starts, known := r.project.StartsCI.Get(key)
	if !known {
		starts, err = r.filesStartCI(ctx, pull, at)
		if err != nil {
			return false, err
		}
		r.project.StartsCI.Add(key, starts)
	}
	if starts {
		return true, nil
	}
	// What a workflow has reported on the base says nothing here, since its file has been read.
	checks, err := r.checks(ctx, at.baseTip)
	return slices.ContainsFunc(checks, func(check tracker.Check) bool { return check.Workflow == "" }), err
}

func (r *Reader) filesStartCI(ctx context.Context, pull *ticket.Pull, at ancestry) (bool, error) {
	mirror := r.project.Mirror
	files, err := mirror.Files(ctx, at.baseTip, workflows.Places()...)
	if err != nil || len(files) == 0 {
		return false, err
	}
	changes, err := mirror.Changes(ctx, at.fork, at.head)
	if err != nil {
		return false, err
	}
	// The identity is cached, and Actions may have been switched on since it was read.
	repo, err := r.project.Host.Repo(ctx)
	if err != nil {
		return false, err
	}
	event := workflows.Pull{Base: pull.Base, Branch: pull.Branch, Changed: workspace.Paths(changes), ActionsOff: repo.ActionsOff}
	for _, file := range files {
		text, err := mirror.File(ctx, at.baseTip, file)
		if err != nil {
			return false, err
		}
		if workflows.Starts(file, text, event) {
			return true, nil
		}
	}
	return false, nil
}
