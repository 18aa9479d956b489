package gitea

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// Repo implements tracker.Host. Git goes to the configured address, which is
// known to be reachable and is the only one that may see the token.
func (g *Gitea) Repo(ctx context.Context) (tracker.Repo, error) {
	repo, err := checked(g.api(ctx).GetRepo(g.repo.Owner(), g.repo.Base()))
	if err != nil {
		return tracker.Repo{}, err
	}
	visibility := visibilityOf(repo)
	return tracker.Repo{
		URL: repo.HTMLURL, CloneURL: g.url + "/" + repo.FullName + ".git", DefaultBranch: repo.DefaultBranch,
		Visibility: visibility, TicketVisibility: visibility, ActionsOff: !repo.HasActions,
	}, nil
}

// visibilityOf also goes by the owner, since a repository is no more public than its organisation.
func visibilityOf(repo *sdk.Repository) tracker.Visibility {
	switch {
	case repo.Private || repo.Internal:
		return tracker.Private
	case repo.Owner == nil:
		return ""
	case repo.Owner.Visibility == sdk.VisibleTypePrivate:
		return tracker.Private
	case repo.Owner.Visibility == sdk.VisibleTypeLimited:
		return tracker.Internal
	}
	return tracker.Public
}

// Credential implements tracker.Host.
func (g *Gitea) Credential(context.Context) (tracker.Credential, error) {
	return tracker.Credential{User: "threadsmith", Secret: g.token}, nil
}

// Pull implements tracker.Host.
func (g *Gitea) Pull(ctx context.Context, id string) (tracker.Pull, error) {
	return toPull(checked(g.api(ctx).GetPullRequest(g.repo.Owner(), g.repo.Base(), numberOf(id))))
}

// OpenPull implements tracker.Host. The prefix is what makes a draft.
func (g *Gitea) OpenPull(ctx context.Context, p tracker.Proposal) (tracker.Pull, error) {
	options := sdk.CreatePullRequestOption{Title: "WIP: " + p.Title, Body: p.Body, Head: p.Branch, Base: p.Base}
	pull, err := toPull(checked(g.api(ctx).CreatePullRequest(g.repo.Owner(), g.repo.Base(), options)))
	if err == nil {
		g.branches.add(pull)
	}
	return pull, err
}

var draftPrefix = regexp.MustCompile(`(?i)^(?:(?:WIP:|\[WIP\])\s*)+`)

// MarkReady implements tracker.Reviews.
func (g *Gitea) MarkReady(ctx context.Context, id string) error {
	pr, err := checked(g.api(ctx).GetPullRequest(g.repo.Owner(), g.repo.Base(), numberOf(id)))
	if err != nil || !pr.Draft {
		return err
	}
	options := sdk.EditPullRequestOption{Title: draftPrefix.ReplaceAllString(pr.Title, "")}
	pr, err = checked(g.api(ctx).EditPullRequest(g.repo.Owner(), g.repo.Base(), numberOf(id), options))
	if err == nil && pr.Draft {
		return fmt.Errorf("%s is still a draft: take the prefix off its title by hand", pr.HTMLURL)
	}
	return err
}

// DescribePull implements tracker.Host. Gitea ignores the option's empty fields.
func (g *Gitea) DescribePull(ctx context.Context, id, body string) error {
	_, err := checked(g.api(ctx).EditPullRequest(g.repo.Owner(), g.repo.Base(), numberOf(id), sdk.EditPullRequestOption{Body: &body}))
	return err
}

// RetitlePull implements tracker.Host.
func (g *Gitea) RetitlePull(ctx context.Context, id, title string) error {
	pr, err := checked(g.api(ctx).GetPullRequest(g.repo.Owner(), g.repo.Base(), numberOf(id)))
	if err != nil {
		return err
	}
	options := sdk.EditPullRequestOption{Title: draftPrefix.FindString(pr.Title) + title}
	_, err = checked(g.api(ctx).EditPullRequest(g.repo.Owner(), g.repo.Base(), numberOf(id), options))
	return err
}

// ClosePull implements tracker.Host.
func (g *Gitea) ClosePull(ctx context.Context, id string) error {
	return g.Move(ctx, id, tracker.Closed)
}

func toPull(pr *sdk.PullRequest, err error) (tracker.Pull, error) {
	if err != nil {
		return tracker.Pull{}, err
	}
	if pr == nil || pr.Base == nil || pr.Head == nil {
		return tracker.Pull{}, errors.New("gitea sent a pull request without its branches")
	}
	pull := tracker.Pull{
		ID:      idOf(pr.Index),
		URL:     pr.HTMLURL,
		Title:   draftPrefix.ReplaceAllString(pr.Title, ""),
		Author:  toAccount(pr.Poster),
		State:   tracker.PullOpen,
		Draft:   pr.Draft,
		Body:    pr.Body,
		Base:    pr.Base.Name,
		Head:    pr.Head.Sha,
		HeadRef: fmt.Sprintf("refs/pull/%d/head", pr.Index),
	}
	if pr.Head.RepoID == pr.Base.RepoID {
		// Name, unlike Ref, survives the branch's deletion.
		pull.Branch = pr.Head.Name
	}
	switch {
	case pr.HasMerged:
		pull.State = tracker.PullMerged
	case pr.State == sdk.StateClosed:
		pull.State = tracker.PullClosed
	}
	// Gitea's own verdict is of no use: it calls no draft mergeable, nor one that it is still checking, and it checks late.
	// Nor is its merge base, for which it gives the base's own commit if the two share no history.
	if pull.State == tracker.PullOpen {
		pull.BaseTip = pr.Base.Sha
	}
	if pr.Updated != nil {
		pull.Updated = *pr.Updated
	}
	if pr.Closed != nil && pull.State != tracker.PullOpen {
		pull.Closed = *pr.Closed
	}
	return pull, nil
}

// settleTime is how old a time must be before no further change can get the same one, since Gitea counts whole seconds.
const settleTime = 2 * time.Second

// pullSnapshot is PullChanges' cursor.
type pullSnapshot struct {
	snapshot
	// Newest is a digest of the pull requests that changed last, once their times have settled.
	Newest uint64
	// Bases holds the commits of those pull requests' bases.
	Bases map[string]string
}

// PullChanges implements tracker.Host, in one request when nothing has changed.
// That one lists pull requests, which is slow but also shows where their bases are.
func (g *Gitea) PullChanges(ctx context.Context, cursor string) (changes tracker.PullChanges, err error) {
	var last pullSnapshot
	warm := json.Unmarshal([]byte(cursor), &last) == nil && !last.At.IsZero()
	options := sdk.ListPullRequestsOptions{
		ListOptions: sdk.ListOptions{PageSize: 2},
		State:       sdk.StateAll,
		Sort:        "recentupdate",
	}
	newest, resp, err := g.api(ctx).ListRepoPullRequests(g.repo.Owner(), g.repo.Base(), options)
	err = explain(resp, err)
	if err != nil && !errors.Is(err, tracker.ErrNotFound) { // An empty repository has no such list.
		return changes, err
	}
	next := pullSnapshot{snapshot: snapshot{Issues: map[int64]uint64{}}, Bases: map[string]string{}}
	next.At, err = httpapi.ServerTime(resp.Response)
	if err != nil {
		return changes, err
	}
	var states []string
	for _, pr := range newest {
		pull, err := toPull(pr, nil)
		if err != nil {
			return changes, err
		}
		states = append(states, pull.ID, pull.Updated.String(), pull.Head, string(pull.State))
		if next.At.Sub(pull.Updated) < settleTime {
			// It may change again within the same second, so the next digest must differ.
			states = append(states, rand.Text())
		}
		next.Bases[pull.Base] = pr.Base.Sha
		changes.BaseMoved = changes.BaseMoved || last.Bases[pull.Base] != "" && last.Bases[pull.Base] != pr.Base.Sha
	}
	next.Newest = digest(time.Time{}, fmt.Sprint(states))
	changes.All = !warm || last.At.After(next.At)
	switch {
	case changes.All:
	case next.Newest == last.Newest:
		next.Issues = last.Issues
	default:
		changes.IDs, err = g.changedPulls(ctx, last.snapshot, next.snapshot)
		if err != nil {
			return changes, err
		}
	}
	text, err := json.Marshal(next)
	changes.Cursor = string(text)
	return changes, err
}

// changedPulls lists the pull requests that changed since last. It notes in next those that the next poll will see again.
func (g *Gitea) changedPulls(ctx context.Context, last, next snapshot) (ids []string, err error) {
	pulls, _, err := g.issues(ctx, sdk.ListIssueOption{State: sdk.StateAll, Type: sdk.IssueTypePull, Since: last.At.Add(-overlap)})
	for _, pull := range pulls {
		sum := digest(pull.Updated, string(pull.State))
		if last.Issues[pull.Index] != sum {
			ids = append(ids, idOf(pull.Index))
		}
		if age := next.At.Sub(pull.Updated); settleTime <= age && age <= overlap {
			next.Issues[pull.Index] = sum
		}
	}
	return ids, err
}
