package project

import (
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/tracker"
)

// readers takes a tracker and a host, each written as "server/project told", and what the config states.
func readers(tickets, code, stated string) Readers {
	parse := func(text string) (config.Service, tracker.Repo) {
		address, told, _ := strings.Cut(text, " ")
		server, name, _ := strings.Cut(address, "/")
		if server == config.Local {
			return config.Service{Kind: config.Local, Path: name}, tracker.Repo{}
		}
		visibility := tracker.Visibility(told)
		return config.Service{URL: server, Project: name}, tracker.Repo{
			URL: "https://" + address, Visibility: visibility, TicketVisibility: visibility,
		}
	}
	settings := config.Project{Visibility: stated}
	var ofTickets, ofCode tracker.Repo
	settings.Tracker, ofTickets = parse(tickets)
	settings.Host, ofCode = parse(code)
	return readersOf(&settings, ofTickets, ofCode)
}

func TestWhichWayTextMayPass(t *testing.T) {
	one := func(place string) Readers { return readers(place, place, "") }
	for name, c := range map[string]struct {
		a, b        Readers
		there, back bool
	}{
		"both private":            {one("corp/a private"), one("github.com/b private"), true, true},
		"both public":             {one("corp/a public"), one("corp/b public"), true, true},
		"public and private":      {one("corp/a public"), one("corp/b private"), true, false},
		"public and internal":     {one("corp/a public"), one("corp/b internal"), true, false},
		"internal and private":    {one("corp/a internal"), one("corp/b private"), true, false},
		"both internal":           {one("corp/a internal"), one("corp/b internal"), true, true},
		"internal on two servers": {one("corp/a internal"), one("other/b internal"), false, false},
		"the world and a company": {one("github.com/a public"), one("corp/b public"), true, false},
		"stated to be open":       {one("gitlab.com/a public"), readers("corp/b public", "corp/b public", "public"), true, true},
		"the service knows best":  {one("corp/a private"), readers("corp/b public", "corp/b public", "private"), false, true},
		"local":                   {one("local/a"), one("corp/b private"), true, true},
		"local and published":     {readers("local/a", "local/a", "public"), one("local/b"), true, false},
		"unknown":                 {readers("jira/A", "corp/a private", ""), one("corp/b private"), true, false},
		"both unknown":            {readers("jira/A", "corp/a private", ""), readers("jira/B", "corp/b private", ""), false, false},
		"unknown and the world":   {one("github.com/a public"), readers("jira/B", "corp/b private", ""), true, false},
		"stated to be private":    {readers("jira/A", "corp/a private", "private"), one("corp/b private"), true, true},
		"one unknown tracker":     {readers("jira/A", "corp/a private", ""), readers("jira/A", "corp/b private", ""), true, true},
		"one tracker, open code":  {readers("jira/A", "corp/a public", ""), readers("jira/A", "corp/b private", ""), true, false},
		"open tickets alone":      {readers("corp/t public", "corp/a private", ""), one("corp/b private"), true, false},
		"open code alone":         {readers("corp/t private", "corp/a public", ""), one("corp/b public"), false, true},
	} {
		if there, back := c.a.MayTell(c.b), c.b.MayTell(c.a); there != c.there || back != c.back {
			t.Errorf("%s: there %t, back %t", name, there, back)
		}
	}
}
