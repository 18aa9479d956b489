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

func (u user) account() tracker.Account {
	return tracker.Account{ID: cmp.Or(u.ID, polled.Anonymous), Login: cmp.Or(u.Login, polled.Anonymous)}
}

// whoAmI is a polled.WhoAmI.
func (y *YouTrack) whoAmI(ctx context.Context) (tracker.Account, time.Time, error) {
	var self user
	resp, err := y.call(ctx, http.MethodGet, "users/me", fields("id,login,guest"), nil, &self)
	switch {
	case errors.Is(err, tracker.ErrNotFound), err == nil && self.ID == "":
		err = fmt.Errorf("%s does not answer as YouTrack does: check url, which may need to end in /youtrack", y.service.URL)
	case err == nil && self.Guest:
		err = fmt.Errorf("%s logs in as the guest: the token is wrong or was revoked", y.service.TokenEnv)
	}
	if err != nil {
		return self.account(), time.Time{}, err
	}
	now, err := httpapi.ServerTime(resp)
	return self.account(), now, err
}

var accountID = regexp.MustCompile(`^\d+-\d+$`)

// Named implements tracker.Tracker, for an account id, a verified email address, a login or a group.
// People can change their own login, so it counts only where the name can mean nothing else.
func (y *YouTrack) Named(ctx context.Context, who tracker.Account, name string) (bool, error) {
	isID := accountID.MatchString(name)
	if who.ID == polled.Anonymous || isID && name != who.ID {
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
		const advice = "name that person by login or by group"
		return false, fmt.Errorf("it cannot be seen whether %s has verified the address %s: %s", profile.Login, name, advice)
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

// profile reads an account. One that was deleted is returned empty.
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

// group reads a group's members, with those of its subgroups. To a token that may not list groups, no group exists.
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
			const needs = "YouTrack 2026.1 or later, and the right to read the group"
			return group{}, fmt.Errorf("the members of %q cannot be listed: that takes %s", name, needs)
		}
		return group{exists: true, members: members}, err
	})
}
