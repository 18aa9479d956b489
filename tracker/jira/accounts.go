package jira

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

	sdk "github.com/andygrunwald/go-jira"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/polled"
)

type user struct {
	sdk.User
	Groups struct {
		Items []named `json:"items"`
	} `json:"groups"`
}

// id is polled.Anonymous for the author of what came by mail or import, and for an account that is gone.
func (u user) id() string { return cmp.Or(u.AccountID, u.Key, polled.Anonymous) }

// account has the display name for a login on Cloud, which has no logins. It is for showing only.
func (u user) account() tracker.Account {
	return tracker.Account{ID: u.id(), Login: cmp.Or(u.Name, u.DisplayName, u.id()), App: u.AccountType == "app"}
}

// whoAmI is a polled.WhoAmI.
func (j *Jira) whoAmI(ctx context.Context) (tracker.Account, time.Time, error) {
	var self user
	resp, err := j.call(ctx, http.MethodGet, "myself", nil, &self)
	if errors.Is(err, tracker.ErrNotFound) || err == nil && self.id() == polled.Anonymous {
		const advice = "check url, and set user for Cloud but not for Data Center"
		err = fmt.Errorf("%s does not answer as Jira does: %s", j.service.URL, advice)
	}
	if err != nil {
		return self.account(), time.Time{}, err
	}
	now, err := httpapi.ServerTime(resp)
	return self.account(), now, err
}

// generatedID matches the account ids that Jira makes up. It leaves out Data Center's
// older ids, which are former logins that someone else may hold by now.
var generatedID = regexp.MustCompile(`^(?:JIRAUSER\d+|[0-9a-f]{24}|\w+:[0-9a-f-]{36}(?::[0-9a-f-]{36})?)$`)

// Named implements tracker.Tracker, for an account id, an email address, a login or a group.
func (j *Jira) Named(ctx context.Context, who tracker.Account, name string) (bool, error) {
	isID := generatedID.MatchString(name) || j.cloud && name == who.ID
	if who.ID == polled.Anonymous || isID && name != who.ID {
		return false, nil
	}
	profile, err := j.profile(ctx, who.ID)
	if err != nil || !profile.Active {
		return false, err
	}
	group, onlyGroup := strings.CutPrefix(name, polled.GroupPrefix)
	if isID || slices.ContainsFunc(profile.Groups.Items, isCalled(strings.TrimSpace(group))) {
		return true, nil
	}
	if onlyGroup {
		return false, nil
	}
	return j.names.Get(who.ID+" "+name, func() (bool, error) {
		isAddress := strings.Contains(name, "@")
		switch {
		case j.cloud && isAddress && profile.EmailAddress == "":
			return j.hasHiddenAddress(ctx, profile, name)
		case !profile.hasLoginOrAddress(name):
			return false, nil
		case j.cloud: // Atlassian has verified the address.
			return true, nil
		case isAddress:
			return j.isSoleHolder(ctx, profile, name)
		}
		return j.isNoGroup(ctx, name)
	})
}

func isCalled(name string) func(named) bool {
	return func(group named) bool { return strings.EqualFold(group.Name, name) }
}

// hasLoginOrAddress reports whether name is the user's login or email address.
func (u user) hasLoginOrAddress(name string) bool {
	return name != "" && (strings.EqualFold(u.Name, name) || strings.Contains(name, "@") && strings.EqualFold(u.EmailAddress, name))
}

// profile reads an account with its groups. One that was deleted is returned as inactive.
func (j *Jira) profile(ctx context.Context, id string) (user, error) {
	return j.profiles.Get(id, func() (profile user, err error) {
		query := url.Values{"key": {id}, "expand": {"groups"}}
		if j.cloud {
			query = url.Values{"accountId": {id}, "expand": {"groups"}}
		}
		err = j.get(ctx, "user", query, &profile)
		switch {
		case errors.Is(err, tracker.ErrNotFound):
			return user{}, nil
		case httpapi.HasStatus(err, http.StatusForbidden):
			const needs = "the global permission to browse users and groups"
			return profile, fmt.Errorf("to check approvers, the token's account needs %s: %w", needs, err)
		}
		return profile, err
	})
}

// hasHiddenAddress asks Cloud's search, which finds a hidden address but also
// matches the starts of display names. A match that survives the loss of the
// last letter is of that kind, and proves nothing.
func (j *Jira) hasHiddenAddress(ctx context.Context, who user, address string) (bool, error) {
	var whole, cut []user
	if err := j.get(ctx, "user/search", url.Values{"query": {address}, "maxResults": {"1000"}}, &whole); err != nil {
		return false, err
	}
	isWho := func(found user) bool { return found.id() == who.id() }
	at := slices.IndexFunc(whole, isWho)
	if at < 0 || strings.Contains(strings.ToLower(whole[at].DisplayName), strings.ToLower(address)) {
		return false, nil
	}
	if err := j.get(ctx, "user/search", url.Values{"query": {address[:len(address)-1]}, "maxResults": {"1000"}}, &cut); err != nil {
		return false, err
	}
	if slices.ContainsFunc(cut, isWho) {
		const advice = "name that person by account id or by group"
		return false, fmt.Errorf("it cannot be seen whether %s is the address of %s: %s", address, who.id(), advice)
	}
	return true, nil
}

// isSoleHolder checks that no other account has the address. On Data Center, people may type any address into their own profile.
func (j *Jira) isSoleHolder(ctx context.Context, who user, address string) (bool, error) {
	var found []user
	query := url.Values{"username": {address}, "includeInactive": {"true"}, "maxResults": {"1000"}}
	if err := j.get(ctx, "user/search", query, &found); err != nil {
		return false, err
	}
	found = slices.DeleteFunc(found, func(other user) bool { return !other.hasLoginOrAddress(address) })
	if len(found) != 1 || found[0].id() != who.id() {
		return false, fmt.Errorf("%d accounts are found by the address %s: name that person by login or by group", len(found), address)
	}
	return true, nil
}

// isNoGroup reports whether no group has that name. Otherwise, someone who signs up under a group's name would pass for its members.
func (j *Jira) isNoGroup(ctx context.Context, name string) (bool, error) {
	var found struct {
		Groups []named `json:"groups"`
	}
	err := j.get(ctx, "groups/picker", url.Values{"query": {name}, "maxResults": {"1000"}}, &found)
	return err == nil && !slices.ContainsFunc(found.Groups, isCalled(name)), err
}
