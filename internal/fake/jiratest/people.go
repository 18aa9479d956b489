package jiratest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"threadsmith/internal/fake/polledtest"
)

func (s *Server) accountID(account *polledtest.Account) string {
	if s.cloud {
		return fmt.Sprintf("712020:00000000-0000-4000-8000-%012d", account.Number)
	}
	return fmt.Sprint("JIRAUSER", 10100+account.Number)
}

func (s *Server) person(account *polledtest.Account) object {
	person := object{"displayName": account.DisplayName, "active": !account.Inactive, "timeZone": "Asia/Tokyo"}
	if s.cloud {
		person["accountId"] = s.accountID(account)
		person["accountType"] = "atlassian"
	} else {
		person["key"] = s.accountID(account)
		person["name"] = account.Login
	}
	if !s.cloud || s.quirks.ShowsEmail {
		person["emailAddress"] = account.Email
	}
	return person
}

func (s *Server) myself(c call) (int, any) {
	if c.who == nil {
		return refuse(http.StatusUnauthorized, "Client must be authenticated to access this resource.")
	}
	return http.StatusOK, s.person(c.who)
}

func name(text string) object { return object{"name": text} }

func (s *Server) user(c call) (int, any) {
	if c.who == nil {
		return s.myself(c)
	}
	if s.quirks.NoBrowsing {
		return refuse(http.StatusForbidden, "You do not have the permission to see the specified user.")
	}
	for _, account := range s.Accounts {
		if id := s.accountID(account); s.cloud && id == c.query("accountId") || !s.cloud && id == c.query("key") {
			person := s.person(account)
			groups := []object{}
			if c.query("expand") == "groups" {
				groups = polledtest.Each(account.Groups, name)
			}
			person["groups"] = object{"size": len(account.Groups), "items": groups}
			return http.StatusOK, person
		}
	}
	return refuse(http.StatusNotFound, "The user does not exist.")
}

// findUsers matches the start of a display name too, and tells nothing to those who may not ask.
func (s *Server) findUsers(c call) (int, any) {
	text := strings.ToLower(c.query("query") + c.query("username"))
	found := []object{}
	for _, account := range s.Accounts {
		byPrefix := []string{account.DisplayName}
		if !s.cloud {
			byPrefix = append(byPrefix, account.Login)
		}
		if !s.cloud || s.quirks.ShowsEmail || s.quirks.FindsEmailByPrefix {
			byPrefix = append(byPrefix, account.Email)
		}
		startsWithText := func(value string) bool { return strings.HasPrefix(strings.ToLower(value), text) }
		matches := strings.EqualFold(account.Email, text) || slices.ContainsFunc(byPrefix, startsWithText)
		if matches && c.who != nil && !s.quirks.NoBrowsing && (!account.Inactive || c.query("includeInactive") == "true") {
			found = append(found, s.person(account))
		}
	}
	return http.StatusOK, found
}

func (s *Server) findGroups(c call) (int, any) {
	unwanted := func(group string) bool { return !strings.Contains(group, strings.ToLower(c.query("query"))) }
	groups := slices.DeleteFunc([]string{Approvers, Team}, unwanted)
	return http.StatusOK, object{"total": len(groups), "groups": polledtest.Each(groups, name)}
}
