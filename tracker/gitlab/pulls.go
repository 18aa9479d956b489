package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Repo implements tracker.Host. Git goes to the configured address, the only one that may see the token.
func (g *GitLab) Repo(ctx context.Context) (tracker.Repo, error) {
	project, err := checked(g.api.Projects.GetProject(g.project, nil, with(ctx)))
	if errors.Is(err, tracker.ErrNotFound) {
		return tracker.Repo{}, g.unreachable()
	} else if err != nil {
		return tracker.Repo{}, err
	}
	return tracker.Repo{URL: project.WebURL, CloneURL: g.url + "/" + project.PathWithNamespace + ".git", DefaultBranch: project.DefaultBranch}, nil
}

// Credential implements tracker.Host. OAuth tokens need this user, and other tokens take any.
func (g *GitLab) Credential(context.Context) (tracker.Credential, error) {
	return tracker.Credential{User: "oauth2", Secret: g.token}, nil
}

func (g *GitLab) mergeRequest(ctx context.Context, iid int) (*sdk.MergeRequest, error) {
	return checked(g.api.MergeRequests.GetMergeRequest(g.project, iid, nil, with(ctx)))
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
	return g.caughtUp(ctx, pull)
}

// versions lists a merge request's latest diffs, newest first.
func (g *GitLab) versions(ctx context.Context, id string) ([]*sdk.MergeRequestDiffVersion, error) {
	return checked(g.api.MergeRequests.GetMergeRequestDiffVersions(g.project, numberOf(id), nil, with(ctx)))
}

// caughtUp takes the head from the branch, since a background job brings the merge request up to date.
func (g *GitLab) caughtUp(ctx context.Context, pull tracker.Pull) (tracker.Pull, error) {
	if pull.Branch == "" {
		return pull, nil
	}
	branch, resp, err := g.api.Branches.GetBranch(g.project, pull.Branch, with(ctx))
	err = failure(branch, resp, err)
	switch {
	case errors.Is(err, tracker.ErrNotFound):
	case err != nil:
		return tracker.Pull{}, err
	case branch.Commit != nil && branch.Commit.ID != pull.Head:
		pull.Head, pull.HeadRef, pull.Conflicted = branch.Commit.ID, "refs/heads/"+pull.Branch, false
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
		ID: strconv.Itoa(request.IID), URL: request.WebURL, State: tracker.PullOpen, Draft: request.Draft, Body: fromGitLab(request.Description),
		Base: request.TargetBranch, Head: request.SHA, HeadRef: fmt.Sprintf("refs/merge-requests/%d/head", request.IID), Updated: timeOf(request.UpdatedAt),
	}
	if request.SourceProjectID == request.TargetProjectID {
		pull.Branch = request.SourceBranch
	}
	switch request.State {
	case "merged":
		pull.State, pull.Closed = tracker.PullMerged, timeOf(cmp.Or(request.MergedAt, request.UpdatedAt))
	case "closed":
		pull.State, pull.Closed = tracker.PullClosed, timeOf(request.ClosedAt)
	default: // It is "locked" while it is being merged.
		pull.Conflicted = request.HasConflicts
	}
	return pull
}

// FindPull implements tracker.Host.
func (g *GitLab) FindPull(ctx context.Context, branch string) (tracker.Pull, error) {
	open, err := all(func(page sdk.ListOptions) ([]*sdk.MergeRequest, *sdk.Response, error) {
		return g.api.MergeRequests.ListProjectMergeRequests(g.project, &sdk.ListProjectMergeRequestsOptions{ListOptions: page, State: new("opened"), SourceBranch: &branch}, with(ctx))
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

// OpenPull implements tracker.Host. The prefix is what makes a draft.
func (g *GitLab) OpenPull(ctx context.Context, p tracker.Proposal) (tracker.Pull, error) {
	request, err := checked(g.api.MergeRequests.CreateMergeRequest(g.project, &sdk.CreateMergeRequestOptions{
		Title: toTitle("Draft: " + p.Title), Description: new(toGitLab(p.Body)), SourceBranch: &p.Branch, TargetBranch: &p.Base,
	}, with(ctx)))
	if err != nil {
		return tracker.Pull{}, err
	}
	return g.caughtUp(ctx, toPull(request))
}

// DescribePull implements tracker.Host.
func (g *GitLab) DescribePull(ctx context.Context, id, body string) error {
	return failure(g.api.MergeRequests.UpdateMergeRequest(g.project, numberOf(id), &sdk.UpdateMergeRequestOptions{Description: new(toGitLab(body))}, with(ctx)))
}

var draftPrefix = regexp.MustCompile(`(?i)^(?:\s*(?:draft:|\[draft\]|\(draft\)))+\s*`)

// MarkReady implements tracker.Reviews.
func (g *GitLab) MarkReady(ctx context.Context, id string) error {
	request, err := g.mergeRequest(ctx, numberOf(id))
	if err != nil || !request.Draft {
		return err
	}
	title := cmp.Or(draftPrefix.ReplaceAllString(request.Title, ""), request.SourceBranch)
	return failure(g.api.MergeRequests.UpdateMergeRequest(g.project, request.IID, &sdk.UpdateMergeRequestOptions{Title: &title}, with(ctx)))
}
