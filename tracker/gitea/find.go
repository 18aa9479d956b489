package gitea

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
)

// listingLag is the longest that Gitea may take between dating a pull request and showing it.
const listingLag = time.Minute

// branchIndex remembers which branch each pull request comes from, which never
// changes. Gitea's own look-up needs the base, and may find a closed one instead.
type branchIndex struct {
	byPull sync.Map

	refreshing sync.Mutex
	// complete is a time at which every open pull request was known.
	complete time.Time
}

func (b *branchIndex) add(pull tracker.Pull) { b.byPull.Store(pull.ID, pull.Branch) }

// FindPull implements tracker.Host. Only its first call lists all the open pull requests.
func (g *Gitea) FindPull(ctx context.Context, branch string) (tracker.Pull, error) {
	if err := g.refreshBranches(ctx); err != nil {
		return tracker.Pull{}, err
	}
	var numbers []int64
	for id, from := range g.branches.byPull.Range {
		if from == branch && branch != "" {
			numbers = append(numbers, numberOf(id.(string)))
		}
	}
	slices.Sort(numbers)
	for _, number := range slices.Backward(numbers) {
		pull, err := g.Pull(ctx, idOf(number))
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return pull, err
		}
		if pull.State == tracker.PullOpen && pull.Branch == branch {
			return pull, nil
		}
	}
	return tracker.Pull{}, fmt.Errorf("open pull request from %s: %w", branch, tracker.ErrNotFound)
}

func (g *Gitea) refreshBranches(ctx context.Context) error {
	g.branches.refreshing.Lock()
	defer g.branches.refreshing.Unlock()
	if g.branches.complete.IsZero() {
		return g.listBranches(ctx)
	}
	query := sdk.ListIssueOption{State: sdk.StateOpen, Type: sdk.IssueTypePull, Since: g.branches.complete.Add(-listingLag)}
	touched, now, err := g.issues(ctx, query)
	if err != nil {
		return err
	}
	for _, issue := range touched {
		if _, known := g.branches.byPull.Load(idOf(issue.Index)); !known {
			pull, err := g.Pull(ctx, idOf(issue.Index))
			if err != nil {
				//nolint:errorlint // If it were wrapped, a pull request that vanished would read as FindPull's "not found".
				return fmt.Errorf("listing pull requests: %v", err)
			}
			g.branches.add(pull)
		}
	}
	g.branches.complete = now
	return nil
}

func (g *Gitea) listBranches(ctx context.Context) error {
	now, err := g.checkRepo(ctx)
	if err != nil {
		return err
	}
	index := func(pr *sdk.PullRequest) int64 { return pr.Index }
	open, err := allPages(index, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return g.api(ctx).ListRepoPullRequests(g.repo.Owner(), g.repo.Base(),
			sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateOpen})
	})
	if err != nil {
		return err
	}
	for _, pr := range open {
		pull, err := toPull(pr, nil)
		if err != nil {
			return err
		}
		g.branches.add(pull)
	}
	g.branches.complete = now
	return nil
}
