package youtracktest

import (
	"fmt"
	"slices"
	"strings"

	"threadsmith/internal/fake/polledtest"
	"threadsmith/tracker/trackertest"
)

type reference struct {
	Type string `json:"$type"`
	ID   string
	Name string
}

type sharing struct {
	Type                            string `json:"$type"`
	PermittedGroups, PermittedUsers []reference
}

func (s sharing) has(group string) bool {
	return slices.ContainsFunc(s.PermittedGroups, func(r reference) bool { return r.ID == groupID(group) })
}

func (s sharing) show() object {
	groups := polledtest.Each(s.PermittedGroups, func(r reference) object { return object{"$type": "UserGroup", "id": r.ID} })
	return object{"permittedUsers": []object{}, "permittedGroups": groups}
}

// tag is its owner's alone until it is shared.
type tag struct {
	Name                                    string
	ReadSharingSettings, TagSharingSettings sharing
	id                                      string
	owner                                   *polledtest.Account
}

func (t *tag) show() object {
	return object{
		"$type":               "Tag",
		"id":                  t.id,
		"name":                t.Name,
		"owner":               person(t.owner),
		"readSharingSettings": t.ReadSharingSettings.show(),
		"tagSharingSettings":  t.TagSharingSettings.show(),
	}
}

func (s *Server) newTag(t *tag, owner *polledtest.Account) *tag {
	s.tagsMade++
	t.id = fmt.Sprint("6-", s.tagsMade)
	t.owner = owner
	s.tags = append(s.tags, t)
	return t
}

func (s *Server) findTag(nameOrID string) *tag {
	if at := slices.IndexFunc(s.tags, func(t *tag) bool { return t.id == nameOrID || strings.EqualFold(t.Name, nameOrID) }); at >= 0 {
		return s.tags[at]
	}
	return nil
}

// tagFor makes a tag that a person has used without the API: Writer's, shared with the team.
func (s *Server) tagFor(label string) *tag {
	if found := s.findTag(label); found != nil {
		return found
	}
	team := sharing{PermittedGroups: []reference{{ID: groupID(Team)}}}
	return s.newTag(&tag{Name: label, ReadSharingSettings: team, TagSharingSettings: team}, s.Accounts[trackertest.Writer])
}

func (s *Server) adoptLabels() {
	for _, ticket := range s.Tickets {
		for _, label := range ticket.Labels {
			s.tagFor(label)
		}
	}
}

// MakePrivateTag gives the bridge a tag that nobody else can see.
func (s *Server) MakePrivateTag(name string) {
	s.Do(func() { s.newTag(&tag{Name: name}, s.Accounts[trackertest.Bridge]) })
}

// TeamCanUse reports whether the project's team can see a tag and put it on tickets.
func (s *Server) TeamCanUse(name string) (can bool) {
	s.Do(func() {
		found := s.findTag(name)
		can = found != nil && found.ReadSharingSettings.has(Team) && found.TagSharingSettings.has(Team)
	})
	return can
}

func (s *Server) listTags(c call) any {
	s.adoptLabels()
	found := slices.DeleteFunc(slices.Clone(s.tags), func(t *tag) bool {
		hidden := t.owner != c.who && !t.ReadSharingSettings.has(Team)
		return hidden || !strings.Contains(strings.ToLower(t.Name), strings.ToLower(c.query("query")))
	})
	return page(s, c, found, (*tag).show)
}

func (s *Server) saveTag(c call) any {
	var given tag
	if err := c.decode(&given); err != nil {
		return invalid("%v", err)
	}
	if id := c.PathValue("id"); id != "" {
		found := s.findTag(id)
		if found == nil || found.owner != c.who {
			return notFound
		}
		found.ReadSharingSettings = given.ReadSharingSettings
		found.TagSharingSettings = given.TagSharingSettings
		return found.show()
	}
	if given.Name == "" || s.findTag(given.Name) != nil {
		return invalid("A tag needs a name of its own")
	}
	return s.newTag(&given, c.who).show()
}

func (s *Server) deleteTag(c call) any {
	found := s.findTag(c.PathValue("id"))
	if found == nil || found.owner != c.who {
		return notFound
	}
	s.tags = slices.DeleteFunc(s.tags, func(t *tag) bool { return t == found })
	for _, ticket := range s.Tickets {
		s.removeTagFrom(ticket, found)
	}
	return nil
}

func (s *Server) addTag(c call, ticket *polledtest.Ticket) any {
	var given reference
	if err := c.decode(&given); err != nil || s.findTag(given.ID) == nil {
		return invalid("To find an entity of type Tag, specify its ID")
	}
	found := s.findTag(given.ID)
	if !ticket.HasLabel(found.Name) {
		ticket.Labels = append(ticket.Labels, found.Name)
		s.Record(polledtest.Labelled, ticket)
	}
	return found.show()
}

func (s *Server) removeTag(c call, ticket *polledtest.Ticket) any {
	found := s.findTag(c.PathValue("tag"))
	if found == nil || !ticket.HasLabel(found.Name) {
		return notFound
	}
	s.removeTagFrom(ticket, found)
	return nil
}

func (s *Server) removeTagFrom(ticket *polledtest.Ticket, t *tag) {
	if ticket.HasLabel(t.Name) {
		ticket.Labels = slices.DeleteFunc(ticket.Labels, func(label string) bool { return strings.EqualFold(label, t.Name) })
		s.Record(polledtest.Labelled, ticket)
	}
}
