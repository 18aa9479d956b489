package polledtest

import (
	"fmt"
	"slices"
	"strings"
)

// Match is a condition on tickets.
type Match func(*Ticket) bool

// Query is the rest of a query's tokens. Both query languages join terms by and, or and parentheses.
type Query struct {
	Tokens []string
	// Term reads a condition that has no parentheses around it.
	Term func(*Query) Match
	Err  error
}

// Next takes a token.
func (q *Query) Next() string {
	if len(q.Tokens) == 0 {
		q.Fail("the query ends too soon")
		return ""
	}
	token := q.Tokens[0]
	q.Tokens = q.Tokens[1:]
	return token
}

// Accept takes the next token if it is word.
func (q *Query) Accept(word string) bool {
	found := len(q.Tokens) > 0 && strings.EqualFold(q.Tokens[0], word)
	if found {
		q.Next()
	}
	return found
}

// Fail keeps the first error, and ends the reading.
func (q *Query) Fail(format string, args ...any) Match {
	q.Tokens = nil
	if q.Err == nil {
		q.Err = fmt.Errorf(format, args...)
	}
	return nil
}

// Or reads a whole condition.
func (q *Query) Or() Match {
	options := []Match{q.and()}
	for q.Accept("or") {
		options = append(options, q.and())
	}
	return Any(options)
}

func (q *Query) and() Match {
	parts := []Match{q.operand()}
	for q.Accept("and") {
		parts = append(parts, q.operand())
	}
	return All(parts)
}

// operand reads a term, or a whole condition in parentheses.
func (q *Query) operand() Match {
	if !q.Accept("(") {
		return q.Term(q)
	}
	inner := q.Or()
	if !q.Accept(")") {
		q.Fail("a parenthesis is not closed")
	}
	return inner
}

// Any holds if one of the conditions does.
func Any(options []Match) Match {
	return func(t *Ticket) bool { return slices.ContainsFunc(options, func(m Match) bool { return m(t) }) }
}

// All holds unless one of the conditions does not.
func All(parts []Match) Match {
	return func(t *Ticket) bool { return !slices.ContainsFunc(parts, func(m Match) bool { return !m(t) }) }
}

// Has matches the tickets with that value in a field, by the name that either tracker gives it.
func (q *Query) Has(field, value string) Match {
	var values func(*Ticket) []string
	switch strings.ToLower(field) {
	case "project":
		values = func(t *Ticket) []string { return []string{t.Project} }
	case "issuekey", "issue id":
		values = func(t *Ticket) []string { return []string{t.Key()} }
	case "labels", "tag":
		values = func(t *Ticket) []string { return t.Labels }
	case "component", "subsystem":
		values = func(t *Ticket) []string { return t.Components }
	case "status", "state":
		values = func(t *Ticket) []string { return []string{t.Status} }
	case "issuetype", "type":
		values = func(t *Ticket) []string { return []string{t.Type} }
	default:
		return q.Fail("the field %q does not exist", field)
	}
	return func(t *Ticket) bool {
		return slices.ContainsFunc(values(t), func(held string) bool { return strings.EqualFold(held, value) })
	}
}

// Select returns the tickets that match, by number or else the last changed first.
func Select(tickets []*Ticket, match Match, newestFirst bool) []*Ticket {
	var found []*Ticket
	for _, ticket := range tickets {
		if match(ticket) {
			found = append(found, ticket)
		}
	}
	if newestFirst {
		slices.SortStableFunc(found, func(a, b *Ticket) int { return b.Updated.Compare(a.Updated) })
	}
	return found
}
