package jiratest

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/internal/fake/polledtest"
)

var jqlToken = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'[^']*'|[<>!]?=|[^\s()=<>!"']+|\S`)

func jqlTerm(q *polledtest.Query) polledtest.Match {
	field, operator, value := q.Next(), q.Next(), q.Next()
	if text, err := strconv.Unquote(value); err == nil {
		value = text
	}
	value = strings.Trim(value, "'")
	switch {
	case operator == "=":
		return q.Has(field, value)
	case operator == "!=":
		has := q.Has(field, value)
		return func(t *polledtest.Ticket) bool { return !has(t) }
	case field != "updated" || operator != ">=":
		return q.Fail("the operator %q is not supported by the field %q", operator, field)
	}
	since, err := time.ParseInLocation("2006-01-02 15:04", value, accountZone)
	if millis, notNumber := strconv.ParseInt(value, 10, 64); notNumber == nil {
		since = time.UnixMilli(millis)
	} else if err != nil {
		return q.Fail("the date %q is invalid", value)
	}
	return func(t *polledtest.Ticket) bool { return !t.Updated.Before(since) }
}

// indexed returns the tickets as the search index has them.
func (s *Server) indexed(reconciled []string) []*polledtest.Ticket {
	if len(s.stale) == 0 {
		return s.Tickets
	}
	tickets := slices.Clone(s.Tickets)
	for number, old := range s.stale {
		if !slices.Contains(reconciled, idOf(number)) {
			tickets[number-1] = old
		}
	}
	return slices.DeleteFunc(tickets, func(t *polledtest.Ticket) bool { return t == nil })
}

func (s *Server) search(c call) (int, any) {
	q := polledtest.Query{Tokens: jqlToken.FindAllString(c.query("jql"), -1), Term: jqlTerm}
	match := q.Or()
	order := ""
	if q.Accept("order") && q.Accept("by") {
		order = q.Next() + " " + q.Next()
	}
	if len(q.Tokens) > 0 {
		q.Fail("%q was not expected", q.Next())
	}
	if q.Err != nil {
		return refuse(http.StatusBadRequest, "Error in the JQL Query: %v", q.Err)
	}
	var found []*polledtest.Ticket
	if c.who != nil {
		found = polledtest.Select(s.indexed(c.URL.Query()["reconcileIssues"]), match, order == "updated DESC")
	}
	show := func(t *polledtest.Ticket) object { return s.show(c, t, true) }
	if !s.cloud {
		page := polledtest.Page(found, c.query("startAt"), c.query("maxResults"), 50, s.most(1000))
		return http.StatusOK, object{"total": len(found), "issues": polledtest.Each(page, show)}
	}
	// In order of key, a token marks a ticket and not a position.
	skipped := 0
	if after, err := strconv.Atoi(strings.TrimPrefix(c.query("nextPageToken"), "after-")); err == nil {
		skipped = slices.IndexFunc(found, func(t *polledtest.Ticket) bool { return t.Number == after }) + 1
		if order != "updated DESC" {
			skipped, _ = slices.BinarySearchFunc(found, after+1, func(t *polledtest.Ticket, number int) int { return t.Number - number })
		}
	}
	page := polledtest.Page(found[skipped:], "0", c.query("maxResults"), 50, s.most(100))
	reply := object{"issues": polledtest.Each(page, show), "isLast": skipped+len(page) == len(found)}
	if skipped+len(page) < len(found) {
		reply["nextPageToken"] = "after-" + strconv.Itoa(page[len(page)-1].Number)
	}
	return http.StatusOK, reply
}

func (s *Server) most(usual int) int {
	if s.quirks.ShortPages {
		return 7
	}
	return usual
}
