package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// unknownAccount is an author that no name stands for, and that may not push.
func unknownAccount() tracker.Account {
	return tracker.Account{ID: "unknown", Login: "unknown", App: true}
}

func toAccount(user *sdk.User) tracker.Account {
	if user == nil {
		return unknownAccount()
	}
	// The Actions user and the ghost of deleted users have negative ids.
	return tracker.Account{ID: idOf(user.ID), Login: user.UserName, App: user.ID < 0}
}

func userID(user *sdk.User) int64 { return user.ID }

// Self implements tracker.People.
func (g *Gitea) Self(ctx context.Context) (tracker.Account, error) {
	user, err := checked(g.api(ctx).GetMyUserInfo())
	return toAccount(user), err
}

// Named implements tracker.People. Gitea forwards a former login to its account.
func (g *Gitea) Named(ctx context.Context, who tracker.Account, name string) (bool, error) {
	if strings.EqualFold(who.Login, name) || who.App {
		return strings.EqualFold(who.Login, name) && numberOf(who.ID) != 0, nil
	}
	ask := func() (bool, error) {
		user, err := checked(g.api(ctx).GetUserInfo(name))
		if errors.Is(err, tracker.ErrNotFound) {
			return false, nil
		}
		return err == nil && idOf(user.ID) == who.ID, err
	}
	// A yes ends when someone else takes the login. A no ends only if this account takes it and gives it up again.
	return g.notNamed.GetKeeping(name+" "+who.ID, ask, func(isNamed bool) bool { return !isNamed })
}

// isHidden reports whether something is absent, or hidden from this token.
func isHidden(err error) bool {
	return errors.Is(err, tracker.ErrNotFound) || httpapi.HasStatus(err, http.StatusForbidden)
}

// CanWrite implements tracker.People. Gitea answers the direct question only
// for admins, and leaves teams out of it, so the rest is worked out.
func (g *Gitea) CanWrite(ctx context.Context, who tracker.Account) (bool, error) {
	if who.App {
		return false, nil
	}
	direct, err := g.askDirectly(ctx, who)
	if err != nil || direct == mayPush {
		return direct == mayPush, err
	}
	// Everyone who can push can be assigned, and so can some members of teams that cannot push.
	api := g.api(ctx)
	assignable, err := checked(api.GetAssignees(g.repo.Owner(), g.repo.Base()))
	if err != nil || !slices.ContainsFunc(assignable, func(user *sdk.User) bool { return idOf(user.ID) == who.ID }) {
		return false, err
	}
	teams, err := checked(api.GetRepoTeams(g.repo.Owner(), g.repo.Base()))
	if httpapi.HasStatus(err, http.StatusMethodNotAllowed) {
		return true, nil // A person's repository has no teams.
	}
	if err != nil {
		return false, err
	}
	return g.canWriteThroughTeams(ctx, who, teams, direct != noAnswer)
}

// directAnswer is what Gitea says when it is asked for one account's permission.
type directAnswer int

const (
	noAnswer directAnswer = iota
	mayPush
	mayPushOnlyThroughTeams
)

// askDirectly spares a token that has just got no answer from asking again. It never reuses an answer, since rights change.
func (g *Gitea) askDirectly(ctx context.Context, who tracker.Account) (directAnswer, error) {
	ask := func() (directAnswer, error) {
		direct, err := checked(g.api(ctx).CollaboratorPermission(g.repo.Owner(), g.repo.Base(), who.Login))
		switch {
		case err != nil && !isHidden(err):
			return noAnswer, err
		case direct == nil:
			return noAnswer, nil
		case allowsPush(direct.Permission):
			return mayPush, nil
		}
		return mayPushOnlyThroughTeams, nil
	}
	return g.unanswered.GetKeeping(who.Login, ask, func(answer directAnswer) bool { return answer == noAnswer })
}

func allowsPush(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

func teamIsAdmin(team *sdk.Team) bool {
	return team.Permission == sdk.AccessModeAdmin || team.Permission == sdk.AccessModeOwner
}

func teamMayPush(team *sdk.Team) bool {
	return teamIsAdmin(team) || allowsPush(sdk.AccessMode(team.UnitsMap["repo.code"]))
}

// canWriteThroughTeams decides for someone who can be assigned, and who therefore may push unless they are
// assignable only through a team that cannot. askedDirectly says that Gitea answered the direct question.
// A team whose members this token cannot see may hold the person or not, and if that matters it is an error.
func (g *Gitea) canWriteThroughTeams(ctx context.Context, who tracker.Account, teams []*sdk.Team, askedDirectly bool) (bool, error) {
	if !slices.ContainsFunc(teams, func(team *sdk.Team) bool { return !teamMayPush(team) }) {
		return true, nil
	}
	var mayBeWriter, mayBeReader bool
	for _, team := range teams {
		members, err := allPages(userID, func(page sdk.ListOptions) ([]*sdk.User, *sdk.Response, error) {
			return g.api(ctx).ListTeamMembers(team.ID, sdk.ListTeamMembersOptions{ListOptions: page})
		})
		hidden := isHidden(err)
		if err != nil && !hidden {
			return false, err
		}
		member := slices.ContainsFunc(members, func(user *sdk.User) bool { return idOf(user.ID) == who.ID })
		switch {
		case !teamMayPush(team):
			mayBeReader = mayBeReader || member || hidden
		case member:
			return true, nil
		case hidden && (!askedDirectly || !teamIsAdmin(team)): // The direct answer covers admins.
			mayBeWriter = true
		}
	}
	if !mayBeReader {
		return true, nil
	}
	if !mayBeWriter && !askedDirectly {
		// The SDK's IsCollaborator would take a server error for a no.
		_, err := checked(call[struct{}](ctx, g, http.MethodGet, "/collaborators/"+url.PathEscape(who.Login), nil))
		mayBeWriter = err == nil
		if !mayBeWriter && !errors.Is(err, tracker.ErrNotFound) {
			return false, err
		}
	}
	if mayBeWriter {
		const advice = "list trust.approvers in the config, or use the token of an owner of the organisation"
		return false, fmt.Errorf("this token cannot see whether %s may push to %s/%s: %s", who.Login, g.repo.Owner(), g.repo.Base(), advice)
	}
	return false, nil
}

// NoReplyAddress implements tracker.Host. Its domain is a setting of the server's, and often has nothing to do with the server's name.
func (g *Gitea) NoReplyAddress(ctx context.Context, who tracker.Account, in tracker.Repo) (string, error) {
	domain := g.noReplyDomain.Load()
	if domain == nil {
		found, err := g.findNoReplyDomain(ctx)
		if err != nil {
			return "", err
		}
		domain = new(cmp.Or(found, "noreply."+in.Hostname()))
		g.noReplyDomain.Store(domain)
	}
	return strings.ToLower(who.Login) + "@" + *domain, nil
}

// findNoReplyDomain reads it from the address of the Actions user, which is always hidden. It is empty where that user is not shown.
func (g *Gitea) findNoReplyDomain(ctx context.Context) (string, error) {
	const actionsUser = "/api/v1/users/search?uid=-2"
	found, err := checked(callAt[struct{ Data []sdk.User }](ctx, g, http.MethodGet, g.url+actionsUser, nil))
	if tracker.IsTemporary(err) {
		return "", err
	}
	if len(found.Data) != 1 || found.Data[0].ID >= 0 {
		return "", nil
	}
	_, domain, _ := strings.Cut(found.Data[0].Email, "@")
	return domain, nil
}
