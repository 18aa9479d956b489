package gitlab

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/xanzy/go-gitlab"

	"threadsmith/tracker"
)

type user struct {
	ID, Username string
	Bot          bool
}

// account gives an author that is hidden or gone an id that nobody has.
func (u *user) account() tracker.Account {
	if u == nil {
		return tracker.Account{ID: "0", Login: "ghost"}
	}
	return tracker.Account{ID: localID(u.ID), Login: u.Username, App: u.Bot}
}

// Self implements tracker.People.
func (g *GitLab) Self(ctx context.Context) (tracker.Account, error) {
	self, err := checked(g.api.Users.CurrentUser(sdk.WithContext(ctx)))
	if err != nil {
		return tracker.Account{}, err
	}
	return tracker.Account{ID: strconv.Itoa(self.ID), Login: self.Username, App: self.Bot}, nil
}

// Named implements tracker.People.
func (g *GitLab) Named(_ context.Context, who tracker.Account, name string) (bool, error) {
	return strings.EqualFold(who.Login, name), nil
}

type member struct {
	ID          int                  `json:"id"`
	State       string               `json:"state"`
	AccessLevel sdk.AccessLevelValue `json:"access_level"`
	// MembershipState is "awaiting" for a member who has no seat yet. The library lacks it.
	MembershipState string `json:"membership_state"`
}

// CanWrite implements tracker.People, with what groups pass down. It filters the list of members, since
// asking for one member gives the same 404 for a stranger as for a project that the token cannot see.
func (g *GitLab) CanWrite(ctx context.Context, who tracker.Account) (bool, error) {
	id := numberOf(who.ID)
	members, err := allPages(func(page sdk.ListOptions) (members []member, _ *sdk.Response, _ error) {
		options := &sdk.ListProjectMembersOptions{ListOptions: page, UserIDs: &[]int{id}}
		path := "projects/" + sdk.PathEscape(g.repo.String()) + "/members/all"
		req, err := g.api.NewRequest(http.MethodGet, path, options, []sdk.RequestOptionFunc{sdk.WithContext(ctx)})
		if err != nil {
			return nil, nil, err
		}
		resp, err := g.api.Do(req, &members)
		return members, resp, err
	})
	if errors.Is(err, tracker.ErrNotFound) {
		return false, g.unreachable()
	}
	return slices.ContainsFunc(members, func(m member) bool {
		return m.ID == id && m.State == "active" && m.MembershipState != "awaiting" && m.AccessLevel >= sdk.DeveloperPermissions
	}), err
}

// NoReplyAddress implements tracker.Host. The API does not tell a server's setting, so this is GitLab's default.
func (g *GitLab) NoReplyAddress(_ context.Context, who tracker.Account, in tracker.Repo) (string, error) {
	return who.ID + "-" + who.Login + "@users.noreply." + in.Hostname(), nil
}
