package youtracktest

import (
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/fake/polledtest"
)

func person(account *polledtest.Account) object {
	return object{
		"$type": "User", "id": fmt.Sprint("1-", account.Number), "login": account.Login, "fullName": account.DisplayName,
		"email": account.Email, "isEmailVerified": !account.Unverified, "banned": account.Inactive, "guest": false,
	}
}

func (s *Server) me(c call) any { return person(c.who) }

func (s *Server) user(c call) any {
	for _, account := range s.Accounts {
		if shown := person(account); shown["id"] == c.PathValue("id") {
			return shown
		}
	}
	return notFound
}

// findUsers matches any part of a login, name or address.
func (s *Server) findUsers(c call) any {
	var found []*polledtest.Account
	for _, account := range s.Accounts {
		if strings.Contains(account.Login+" "+account.DisplayName+" "+account.Email, c.query("query")) {
			found = append(found, account)
		}
	}
	return page(s, c, found, person)
}

func (s *Server) permissions(call) any {
	held := []object{}
	for key := range strings.FieldsSeq("READ_ISSUE CREATE_ISSUE UPDATE_ISSUE LINK_ISSUE CREATE_COMMENT UPDATE_COMMENT") {
		if key != s.quirks.Lacks {
			held = append(held, object{
				"global": false, "permission": object{"key": "JetBrains.YouTrack." + key}, "projects": []object{{"id": projectID}},
			})
		}
	}
	return held
}

var groupNames = []string{Team, Approvers}

func groupID(name string) string { return fmt.Sprint("3-", slices.Index(groupNames, name)) }

func group(name string) object {
	return object{"$type": "UserGroup", "id": groupID(name), "name": name}
}

func (s *Server) groups(c call) any {
	unwanted := func(name string) bool { return !strings.Contains(name, strings.ToLower(c.query("query"))) }
	found := slices.DeleteFunc(slices.Clone(groupNames), unwanted)
	return page(s, c, found, group)
}

func (s *Server) members(c call) any {
	if s.quirks.Before2026 {
		return notFound
	}
	var members []*polledtest.Account
	for _, account := range s.Accounts {
		if slices.Contains(polledtest.Each(account.Groups, groupID), c.PathValue("id")) {
			members = append(members, account)
		}
	}
	return page(s, c, members, person)
}

const projectID = "0-1"

func (s *Server) project(c call) any {
	if id := c.PathValue("id"); id != projectID && !strings.EqualFold(id, polledtest.Project) {
		return notFound
	}
	plugins := object{"helpDeskSettings": object{"enabled": s.ServiceDesk}}
	return object{"$type": "Project", "id": projectID, "team": group(Team), "plugins": plugins}
}
