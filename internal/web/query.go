package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/plaintext"
	"threadsmith/markers"
)

// The lengths of a page of each list, and of a filter.
const (
	waitingPerPage = 10
	ticketsPerPage = 50
	maxFilter      = 200
)

// query is what the overview's address asks for. Pages count from 1.
type query struct {
	Text, Project     string
	State             markers.Phase
	page, waitingPage int
}

func parseQuery(values url.Values) query {
	number := func(key string) int {
		n, _ := strconv.Atoi(values.Get(key))
		return n
	}
	return query{
		Text:        plaintext.Clip(values.Get("q"), maxFilter),
		Project:     values.Get("project"),
		State:       markers.Phase(values.Get("state")),
		page:        number("page"),
		waitingPage: number("waiting"),
	}
}

func (q query) address() string {
	values := url.Values{}
	for key, value := range map[string]string{"q": q.Text, "project": q.Project, "state": string(q.State)} {
		if value != "" {
			values.Set(key, value)
		}
	}
	for key, page := range map[string]int{"page": q.page, "waiting": q.waitingPage} {
		if page > 1 {
			values.Set(key, strconv.Itoa(page))
		}
	}
	return strings.TrimSuffix("/?"+values.Encode(), "?")
}

func (q query) InState(state markers.Phase) string {
	q.State = state
	q.page = 0
	return q.address() + "#tickets"
}

func (q query) InProject(project string) string {
	return query{Text: q.Text, Project: project, State: q.State}.address()
}

// matches reports whether each word is in the card's name, state or title.
func (s *site) matches(c *card, words []string) bool {
	in := func(title string) bool {
		text := strings.ToLower(c.Project + "#" + c.ID + " " + string(c.Name) + " " + title)
		for _, word := range words {
			if !strings.Contains(text, word) {
				return false
			}
		}
		return true
	}
	// The second look keeps a filter from spelling out a masked secret.
	return len(words) == 0 || in(c.Title) && in(s.clean(c.Title))
}

// isNamed reports whether one of the words is the card's id, alone or as in #1 or shop#1.
func isNamed(c *card, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		project, id, found := strings.Cut(word, "#")
		if !found {
			return strings.EqualFold(word, c.ID)
		}
		return strings.EqualFold(id, c.ID) && (project == "" || strings.EqualFold(project, c.Project))
	})
}

// pager places one page in a list.
type pager struct {
	// From and To count from 1.
	From, To, Total int
	Previous, Next  string
}

// newPager takes the nearest page that exists, since lists shrink while they are read.
func newPager(total, size, page int, address func(page int) string) pager {
	page = max(min(page, (total+size-1)/size), 1)
	p := pager{From: (page-1)*size + 1, To: min(page*size, total), Total: total}
	if page > 1 {
		p.Previous = address(page - 1)
	}
	if p.To < total {
		p.Next = address(page + 1)
	}
	return p
}
