package youtrack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/polled"
)

type user struct {
	entity
	Login    string `json:"login"`
	Email    string `json:"email"`
	Verified *bool  `json:"isEmailVerified"`
	Banned   bool   `json:"banned"`
	Guest    bool   `json:"guest"`
}

// nobody wrote what has no author.
const nobody = "anonymous"

func (u user) account() tracker.Account {
	return tracker.Account{ID: cmp.Or(u.ID, nobody), Login: cmp.Or(u.Login, nobody)}
}

// me proves the token, and reads the server's clock.
func (y *YouTrack) me(ctx context.Context) (self user, now time.Time, err error) {
	resp, err := y.call(ctx, http.MethodGet, "users/me", fields("id,login,guest"), nil, &self)
	switch {
	case errors.Is(err, tracker.ErrNotFound), err == nil && self.ID == "":
		return self, now, fmt.Errorf("%s does not answer as YouTrack does: check url, which may need to end in /youtrack", y.service.URL)
	case err != nil:
		return self, now, err
	case self.Guest:
		return self, now, fmt.Errorf("%s logs in as the guest: the token is wrong or was revoked", y.service.TokenEnv)
	}
	now, err = httpapi.ServerTime(resp)
	return self, now, err
}

// Self implements tracker.Tracker.
func (y *YouTrack) Self(ctx context.Context) (tracker.Account, error) {
	self, _, err := y.me(ctx)
	return self.account(), err
}

// CanWrite implements tracker.Tracker.
func (y *YouTrack) CanWrite(context.Context, tracker.Account) (bool, error) {
	return false, polled.ErrNoRights
}

var accountID = regexp.MustCompile(`^\d+-\d+$`)

// Named implements tracker.Tracker, for an account id, a verified email address, a login or a group.
// People can change their own login, so it counts only where the name can mean nothing else.
func (y *YouTrack) Named(ctx context.Context, who tracker.Account, name string) (bool, error) {
	isID := accountID.MatchString(name)
	if who.ID == nobody || isID && name != who.ID {
		return false, nil
	}
	profile, err := y.profile(ctx, who.ID)
	if err != nil || profile.ID == "" || profile.Banned || profile.Guest {
		return false, err
	}
	groupName, onlyGroup := strings.CutPrefix(name, polled.GroupPrefix)
	switch isAddress := !onlyGroup && strings.Contains(name, "@"); {
	case isID:
		return true, nil
	case isAddress && !strings.EqualFold(profile.Email, name):
		return false, nil
	case isAddress && profile.Verified == nil:
		return false, fmt.Errorf("it cannot be seen whether %s has verified the address %s: name that person by login or by group", profile.Login, name)
	case isAddress:
		return *profile.Verified, nil
	}
	found, err := y.group(ctx, strings.TrimSpace(groupName))
	switch {
	case err != nil || found.exists:
		return slices.Contains(found.members, entity{ID: who.ID}), err
	case onlyGroup:
		return false, fmt.Errorf("the group %q does not exist, or the token's account may not see it", groupName)
	}
	return strings.EqualFold(profile.Login, name), nil
}

// profile is empty for an account that was deleted.
func (y *YouTrack) profile(ctx context.Context, id string) (user, error) {
	return y.profiles.Get(id, func() (profile user, err error) {
		err = y.get(ctx, "users/"+url.PathEscape(id), fields("id,login,email,isEmailVerified,banned,guest"), &profile)
		if errors.Is(err, tracker.ErrNotFound) {
			return user{}, nil
		}
		return profile, err
	})
}

type group struct {
	exists  bool
	members []entity
}

// group includes the members of subgroups. An account that may list no groups sees none.
func (y *YouTrack) group(ctx context.Context, name string) (group, error) {
	return y.groups.Get(name, func() (group, error) {
		groups, err := polled.Collect(list[entity](ctx, y, "groups", url.Values{"query": {name}, "fields": {"id,name"}}))
		if err != nil && !httpapi.HasStatus(err, http.StatusForbidden) {
			return group{}, err
		}
		at := slices.IndexFunc(groups, func(found entity) bool { return strings.EqualFold(found.Name, name) })
		if at < 0 {
			return group{}, nil
		}
		members, err := polled.Collect(list[entity](ctx, y, "groups/"+groups[at].ID+"/users", fields("id")))
		if httpapi.HasStatus(err, http.StatusNotFound) || httpapi.HasStatus(err, http.StatusForbidden) {
			return group{}, fmt.Errorf("the members of %q cannot be listed: that takes YouTrack 2026.1 or later, and the right to read the group", name)
		}
		return group{true, members}, err
	})
}
