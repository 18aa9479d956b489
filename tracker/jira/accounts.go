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

// nobody wrote what came by mail or import, or from an account that is gone.
const nobody = "anonymous"

func (u user) id() string { return cmp.Or(u.AccountID, u.Key, nobody) }

// account has the display name for a login on Cloud, which has no logins. It is for showing only.
func (u user) account() tracker.Account {
	return tracker.Account{ID: u.id(), Login: cmp.Or(u.Name, u.DisplayName, u.id()), App: u.AccountType == "app"}
}

// myself proves the token, and reads Jira's clock.
func (j *Jira) myself(ctx context.Context) (self user, now time.Time, err error) {
	resp, err := j.call(ctx, http.MethodGet, "myself", nil, &self)
	if errors.Is(err, tracker.ErrNotFound) || err == nil && self.id() == nobody {
		return self, now, fmt.Errorf("%s does not answer as Jira does: check url, and set user for Cloud but not for Data Center", j.service.URL)
	}
	if err != nil {
		return self, now, err
	}
	now, err = httpapi.ServerTime(resp)
	return self, now, err
}

// Self implements tracker.Tracker.
func (j *Jira) Self(ctx context.Context) (tracker.Account, error) {
	self, _, err := j.myself(ctx)
	return self.account(), err
}

// CanWrite implements tracker.Tracker.
func (j *Jira) CanWrite(context.Context, tracker.Account) (bool, error) {
	return false, polled.ErrNoRights
}

// Data Center's older keys are former logins, which someone else may hold by now.
var generatedID = regexp.MustCompile(`^(?:JIRAUSER\d+|[0-9a-f]{24}|\w+:[0-9a-f-]{36}(?::[0-9a-f-]{36})?)$`)

// Named implements tracker.Tracker, for an account id, an email address, a login or a group.
func (j *Jira) Named(ctx context.Context, who tracker.Account, name string) (bool, error) {
	isID := generatedID.MatchString(name) || j.cloud && name == who.ID
	if who.ID == nobody || isID && name != who.ID {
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
		case !profile.answersTo(name):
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

func (u user) answersTo(name string) bool {
	return name != "" && (strings.EqualFold(u.Name, name) || strings.Contains(name, "@") && strings.EqualFold(u.EmailAddress, name))
}

// profile is inactive for an account that was deleted.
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
			return profile, fmt.Errorf("to check approvers, the token's account needs the global permission to browse users and groups: %w", err)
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
		return false, fmt.Errorf("it cannot be seen whether %s is the address of %s: name that person by account id or by group", address, who.id())
	}
	return true, nil
}

// isSoleHolder is for Data Center, where people may type any address into their own profile.
func (j *Jira) isSoleHolder(ctx context.Context, who user, address string) (bool, error) {
	var found []user
	if err := j.get(ctx, "user/search", url.Values{"username": {address}, "includeInactive": {"true"}, "maxResults": {"1000"}}, &found); err != nil {
		return false, err
	}
	found = slices.DeleteFunc(found, func(other user) bool { return !other.answersTo(address) })
	if len(found) != 1 || found[0].id() != who.id() {
		return false, fmt.Errorf("%d accounts are found by the address %s: name that person by login or by group", len(found), address)
	}
	return true, nil
}

// isNoGroup keeps whoever signs up under a group's name from passing for its members.
func (j *Jira) isNoGroup(ctx context.Context, name string) (bool, error) {
	var found struct {
		Groups []named `json:"groups"`
	}
	err := j.get(ctx, "groups/picker", url.Values{"query": {name}, "maxResults": {"1000"}}, &found)
	return err == nil && !slices.ContainsFunc(found.Groups, isCalled(name)), err
}
