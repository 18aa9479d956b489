package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/internal/lists"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Repo implements tracker.Host. Git goes to the configured address, the only one that may see the token.
func (g *GitLab) Repo(ctx context.Context) (tracker.Repo, error) {
	project, err := checked(g.api.Projects.GetProject(g.repo.String(), nil, sdk.WithContext(ctx)))
	if errors.Is(err, tracker.ErrNotFound) {
		return tracker.Repo{}, g.unreachable()
	} else if err != nil {
		return tracker.Repo{}, err
	}
	g.repo.Learn(project.PathWithNamespace)
	return tracker.Repo{
		URL:           project.WebURL,
		CloneURL:      g.url + "/" + project.PathWithNamespace + ".git",
		DefaultBranch: project.DefaultBranch,

		Visibility:       visibilityOf(project, project.RepositoryAccessLevel),
		TicketVisibility: visibilityOf(project, project.IssuesAccessLevel),
	}, nil
}

// visibilityOf is that of one feature, which even a public project can keep for its members.
func visibilityOf(project *sdk.Project, feature sdk.AccessControlValue) tracker.Visibility {
	switch {
	case project.Visibility == sdk.PrivateVisibility || feature == sdk.PrivateAccessControl:
		return tracker.Private
	case project.Visibility == sdk.InternalVisibility:
		return tracker.Internal
	case project.Visibility == sdk.PublicVisibility:
		return tracker.Public
	}
	return ""
}

// Credential implements tracker.Host. OAuth tokens need this user, and other tokens take any.
func (g *GitLab) Credential(context.Context) (tracker.Credential, error) {
	return tracker.Credential{User: "oauth2", Secret: g.token}, nil
}

func (g *GitLab) mergeRequest(ctx context.Context, iid int) (*sdk.MergeRequest, error) {
	return checked(g.api.MergeRequests.GetMergeRequest(g.repo.String(), iid, nil, sdk.WithContext(ctx)))
}

// Pull implements tracker.Host.
func (g *GitLab) Pull(ctx context.Context, id string) (tracker.Pull, error) {
	request, err := g.mergeRequest(ctx, numberOf(id))
	if err != nil {
		return tracker.Pull{}, err
	}
	pull := toPull(request)
	if pull.State != tracker.PullOpen {
		return pull, nil
	}
	// A push need not move updated_at, but it makes a version.
	versions, err := g.versions(ctx, id)
	if err != nil {
		return tracker.Pull{}, err
	}
	if len(versions) > 0 && timeOf(versions[0].CreatedAt).After(pull.Updated) {
		pull.Updated = timeOf(versions[0].CreatedAt)
	}
	return g.withBranchHead(ctx, pull)
}

// versions lists a merge request's latest diffs, newest first.
func (g *GitLab) versions(ctx context.Context, id string) ([]*sdk.MergeRequestDiffVersion, error) {
	return checked(g.api.MergeRequests.GetMergeRequestDiffVersions(g.repo.String(), numberOf(id), nil, sdk.WithContext(ctx)))
}

// withBranchHead takes the head from the branch itself. The merge request may
// still show the former one, since a background job brings it up to date.
func (g *GitLab) withBranchHead(ctx context.Context, pull tracker.Pull) (tracker.Pull, error) {
	if pull.Branch == "" {
		return pull, nil
	}
	branch, resp, err := g.api.Branches.GetBranch(g.repo.String(), pull.Branch, sdk.WithContext(ctx))
	err = errorOf(branch, resp, err)
	switch {
	case errors.Is(err, tracker.ErrNotFound):
	case err != nil:
		return tracker.Pull{}, err
	case branch.Commit != nil && branch.Commit.ID != pull.Head:
		pull.Head = branch.Commit.ID
		pull.HeadRef = "refs/heads/" + pull.Branch
		pull.Conflicted = false
		now, err := httpapi.ServerTime(resp.Response)
		if now.After(pull.Updated) {
			pull.Updated = now
		}
		return pull, err
	}
	return pull, nil
}

func toPull(request *sdk.MergeRequest) tracker.Pull {
	pull := tracker.Pull{
		ID:      strconv.Itoa(request.IID),
		URL:     request.WebURL,
		Title:   draftPrefix.ReplaceAllString(request.Title, ""),
		State:   tracker.PullOpen,
		Draft:   request.Draft,
		Body:    fromGitLab(request.Description),
		Base:    request.TargetBranch,
		Head:    request.SHA,
		HeadRef: fmt.Sprintf("refs/merge-requests/%d/head", request.IID),
		Updated: timeOf(request.UpdatedAt),
	}
	if request.Author != nil {
		pull.Author = tracker.Account{ID: strconv.Itoa(request.Author.ID), Login: request.Author.Username}
	}
	if request.SourceProjectID == request.TargetProjectID {
		pull.Branch = request.SourceBranch
	}
	switch request.State {
	case "merged":
		pull.State = tracker.PullMerged
		pull.Closed = timeOf(cmp.Or(request.MergedAt, request.UpdatedAt))
	case "closed":
		pull.State = tracker.PullClosed
		pull.Closed = timeOf(request.ClosedAt)
	default: // It is "locked" while it is being merged.
		pull.Conflicted = request.HasConflicts
	}
	return pull
}

// FindPull implements tracker.Host.
func (g *GitLab) FindPull(ctx context.Context, branch string) (tracker.Pull, error) {
	open, err := allPages(func(page sdk.ListOptions) ([]*sdk.MergeRequest, *sdk.Response, error) {
		options := &sdk.ListProjectMergeRequestsOptions{ListOptions: page, State: new("opened"), SourceBranch: &branch}
		return g.api.MergeRequests.ListProjectMergeRequests(g.repo.String(), options, sdk.WithContext(ctx))
	})
	if errors.Is(err, tracker.ErrNotFound) {
		return tracker.Pull{}, g.unreachable()
	} else if err != nil {
		return tracker.Pull{}, err
	}
	for _, request := range open {
		if pull := toPull(request); pull.Branch == branch && branch != "" {
			return g.Pull(ctx, pull.ID)
		}
	}
	return tracker.Pull{}, fmt.Errorf("open merge request from %s: %w", branch, tracker.ErrNotFound)
}

var unknownBranch = regexp.MustCompile(`(?i)source.branch.*does not exist`)

// OpenPull implements tracker.Host. The prefix is what makes a draft.
func (g *GitLab) OpenPull(ctx context.Context, p tracker.Proposal) (tracker.Pull, error) {
	options := &sdk.CreateMergeRequestOptions{
		Title:        toTitle("Draft: " + p.Title),
		Description:  new(toGitLab(p.Body)),
		SourceBranch: &p.Branch,
		TargetBranch: &p.Base,
	}
	// GitLab learns of a pushed branch in the background, which has been seen to take over half a minute.
	pace := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second}
	request, err := backoff.Retry(ctx, func() (*sdk.MergeRequest, error) {
		request, err := checked(g.api.MergeRequests.CreateMergeRequest(g.repo.String(), options, sdk.WithContext(ctx)))
		if err != nil && unknownBranch.MatchString(err.Error()) {
			return nil, fmt.Errorf("%w: GitLab does not know the branch %s yet", tracker.ErrUnavailable, p.Branch)
		}
		return request, backoff.Permanent(err)
	}, backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(90*time.Second))
	if err != nil {
		return tracker.Pull{}, err
	}
	return g.withBranchHead(ctx, toPull(request))
}

// DescribePull implements tracker.Host.
func (g *GitLab) DescribePull(ctx context.Context, id, body string) error {
	return g.updatePull(ctx, id, &sdk.UpdateMergeRequestOptions{Description: new(toGitLab(body))})
}

var draftPrefix = regexp.MustCompile(`(?i)^(?:\s*(?:draft:|\[draft\]|\(draft\)))+\s*`)

// MarkReady implements tracker.Reviews.
func (g *GitLab) MarkReady(ctx context.Context, id string) error {
	request, err := g.mergeRequest(ctx, numberOf(id))
	if err != nil || !request.Draft {
		return err
	}
	title := cmp.Or(draftPrefix.ReplaceAllString(request.Title, ""), request.SourceBranch)
	return g.updatePull(ctx, id, &sdk.UpdateMergeRequestOptions{Title: &title})
}

// RetitlePull implements tracker.Host.
func (g *GitLab) RetitlePull(ctx context.Context, id, title string) error {
	request, err := g.mergeRequest(ctx, numberOf(id))
	if err != nil {
		return err
	}
	return g.updatePull(ctx, id, &sdk.UpdateMergeRequestOptions{Title: toTitle(draftPrefix.FindString(request.Title) + title)})
}

// ClosePull implements tracker.Host.
func (g *GitLab) ClosePull(ctx context.Context, id string) error {
	return g.updatePull(ctx, id, &sdk.UpdateMergeRequestOptions{StateEvent: new("close")})
}

// RequestReview implements tracker.Reviews. Where the plan allows only one reviewer, the first stays.
func (g *GitLab) RequestReview(ctx context.Context, id string, who tracker.Account) error {
	request, err := g.mergeRequest(ctx, numberOf(id))
	if err != nil {
		return err
	}
	reviewers := lists.Map(request.Reviewers, func(reviewer *sdk.BasicUser) int { return reviewer.ID })
	if slices.Contains(reviewers, numberOf(who.ID)) {
		return nil
	}
	return g.updatePull(ctx, id, &sdk.UpdateMergeRequestOptions{ReviewerIDs: new(append(reviewers, numberOf(who.ID)))})
}

func (g *GitLab) updatePull(ctx context.Context, id string, change *sdk.UpdateMergeRequestOptions) error {
	return errorOf(g.api.MergeRequests.UpdateMergeRequest(g.repo.String(), numberOf(id), change, sdk.WithContext(ctx)))
}
