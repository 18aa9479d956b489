package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	sdk "github.com/google/go-github/v66/github"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

const (
	// draftPrefix starts the title where the repository's plan has no drafts.
	draftPrefix = "[Draft] "
	maxTitle    = 256
)

// Repo implements tracker.Host.
func (g *GitHub) Repo(ctx context.Context) (tracker.Repo, error) {
	repo, err := checked(g.rest.Repositories.Get(ctx, g.repo.Owner(), g.repo.Base()))
	if errors.Is(err, tracker.ErrNotFound) {
		err = fmt.Errorf("%s/%s does not exist, or is hidden from this token: %w", g.server, g.repo.String(), err)
	}
	g.repo.Learn(repo.GetFullName())
	visibility := visibilityOf(repo)
	return tracker.Repo{
		URL: repo.GetHTMLURL(), CloneURL: repo.GetCloneURL(), DefaultBranch: repo.GetDefaultBranch(),
		Visibility: visibility, TicketVisibility: visibility,
	}, err
}

func visibilityOf(repo *sdk.Repository) tracker.Visibility {
	switch {
	case repo == nil || repo.Private == nil:
		return ""
	case repo.GetVisibility() == "internal":
		return tracker.Internal
	case repo.GetPrivate():
		return tracker.Private
	}
	return tracker.Public
}

func toPull(from *sdk.PullRequest) tracker.Pull {
	pull := tracker.Pull{
		ID:      idOf(from.GetNumber()),
		URL:     from.GetHTMLURL(),
		Title:   strings.TrimPrefix(from.GetTitle(), draftPrefix),
		Author:  toAccount(from.GetUser()),
		State:   tracker.PullOpen,
		Draft:   from.GetDraft() || strings.HasPrefix(from.GetTitle(), draftPrefix),
		Body:    from.GetBody(),
		Base:    from.GetBase().GetRef(),
		Head:    from.GetHead().GetSHA(),
		HeadRef: fmt.Sprintf("refs/pull/%d/head", from.GetNumber()),
		Updated: from.GetUpdatedAt().Time,
	}
	if from.GetHead().GetRepo().GetID() == from.GetBase().GetRepo().GetID() {
		pull.Branch = from.GetHead().GetRef()
	}
	switch {
	case from.MergedAt != nil:
		pull.State = tracker.PullMerged
		pull.Closed = from.GetClosedAt().Time
	case from.GetState() == "closed":
		pull.State = tracker.PullClosed
		pull.Closed = from.GetClosedAt().Time
	default:
		pull.Conflicted = from.Mergeable != nil && !*from.Mergeable
	}
	return pull
}

func (g *GitHub) restPull(ctx context.Context, id string) (*sdk.PullRequest, error) {
	number, err := numberOf(id)
	if err != nil {
		return nil, err
	}
	return checked(g.rest.PullRequests.Get(ctx, g.repo.Owner(), g.repo.Base(), number))
}

var errMergeNotTried = errors.New("GitHub has not yet tried the merge")

// Pull implements tracker.Host. GitHub looks for conflicts only once it is
// asked, and tells no feed of the result, so this waits about a second for it.
func (g *GitHub) Pull(ctx context.Context, id string) (tracker.Pull, error) {
	pace := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 4, MaxInterval: time.Second}
	found, err := backoff.Retry(ctx, func() (*sdk.PullRequest, error) {
		found, err := g.restPull(ctx, id)
		if err == nil && found.GetState() == "open" && found.Mergeable == nil {
			return found, errMergeNotTried
		}
		return found, backoff.Permanent(err)
	}, backoff.WithMaxTries(4), backoff.WithBackOff(pace))
	if err != nil && !errors.Is(err, errMergeNotTried) {
		return tracker.Pull{}, err
	}
	return toPull(found), nil
}

// FindPull implements tracker.Host.
func (g *GitHub) FindPull(ctx context.Context, branch string) (tracker.Pull, error) {
	var last *sdk.Response
	pulls, err := allPages(func(page sdk.ListOptions) (pulls []*sdk.PullRequest, _ *sdk.Response, err error) {
		options := &sdk.PullRequestListOptions{State: "open", Head: g.repo.Owner() + ":" + branch, ListOptions: page}
		pulls, last, err = g.rest.PullRequests.List(ctx, g.repo.Owner(), g.repo.Base(), options)
		return pulls, last, err
	})
	if g.followRename(ctx, last) {
		return g.FindPull(ctx, branch) // The filter may have named the former owner.
	}
	if err != nil {
		return tracker.Pull{}, err
	}
	for _, found := range pulls {
		// The filter also passes a fork of the same owner, and GitHub ignores one that it cannot parse.
		if pull := toPull(found); pull.Branch == branch && branch != "" {
			return g.Pull(ctx, pull.ID)
		}
	}
	return tracker.Pull{}, fmt.Errorf("open pull request from %s: %w", branch, tracker.ErrNotFound)
}

// OpenPull implements tracker.Host.
func (g *GitHub) OpenPull(ctx context.Context, proposal tracker.Proposal) (tracker.Pull, error) {
	open := func(title string, draft bool) (*sdk.PullRequest, error) {
		title = fmt.Sprintf("%.*s", maxTitle, title)
		return checked(g.rest.PullRequests.Create(ctx, g.repo.Owner(), g.repo.Base(), &sdk.NewPullRequest{
			Title: &title, Body: &proposal.Body, Head: &proposal.Branch, Base: &proposal.Base, Draft: &draft,
		}))
	}
	made, err := open(proposal.Title, true)
	if refused(err, http.StatusUnprocessableEntity, "draft pull requests are not supported") {
		made, err = open(draftPrefix+proposal.Title, false)
	}
	if refused(err, http.StatusForbidden, "actions is not permitted") {
		err = fmt.Errorf("%w; allow it under Settings, Actions, General, Workflow permissions", err)
	}
	if err != nil {
		return tracker.Pull{}, err
	}
	return toPull(made), nil
}

// DescribePull implements tracker.Host.
func (g *GitHub) DescribePull(ctx context.Context, id, body string) error {
	return g.editPull(ctx, id, &sdk.PullRequest{Body: &body})
}

func (g *GitHub) editPull(ctx context.Context, id string, change *sdk.PullRequest) error {
	number, err := numberOf(id)
	if err != nil {
		return err
	}
	_, err = checked(g.rest.PullRequests.Edit(ctx, g.repo.Owner(), g.repo.Base(), number, change))
	return err
}

// RetitlePull implements tracker.Host.
func (g *GitHub) RetitlePull(ctx context.Context, id, title string) error {
	found, err := g.restPull(ctx, id)
	if err != nil {
		return err
	}
	if strings.HasPrefix(found.GetTitle(), draftPrefix) {
		title = draftPrefix + title
	}
	return g.editPull(ctx, id, &sdk.PullRequest{Title: new(fmt.Sprintf("%.*s", maxTitle, title))})
}

// ClosePull implements tracker.Host.
func (g *GitHub) ClosePull(ctx context.Context, id string) error {
	return g.editPull(ctx, id, &sdk.PullRequest{State: new("closed")})
}

// RequestReview implements tracker.Reviews.
func (g *GitHub) RequestReview(ctx context.Context, id string, who tracker.Account) error {
	number, err := numberOf(id)
	if err != nil {
		return err
	}
	request := sdk.ReviewersRequest{Reviewers: []string{who.Login}}
	_, err = checked(g.rest.PullRequests.RequestReviewers(ctx, g.repo.Owner(), g.repo.Base(), number, request))
	return err
}

// MarkReady implements tracker.Reviews. Only GraphQL can end a draft.
func (g *GitHub) MarkReady(ctx context.Context, id string) error {
	found, err := g.restPull(ctx, id)
	if err != nil {
		return err
	}
	if title, prefixed := strings.CutPrefix(found.GetTitle(), draftPrefix); prefixed {
		_, err = checked(g.rest.PullRequests.Edit(ctx, g.repo.Owner(), g.repo.Base(), found.GetNumber(), &sdk.PullRequest{Title: &title}))
	}
	if err != nil || !found.GetDraft() {
		return err
	}
	const mutation = `mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
	return g.graph.Mutate(ctx, mutation, httpapi.Variables{"id": found.GetNodeID()}, nil)
}
