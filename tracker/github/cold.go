package github

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

// readCold reads the tickets with the label, then those of the others that are recent or listed in also.
func (g *GitHub) readCold(ctx context.Context, changes *tracker.Changes, label string, since time.Time, also []int) error {
	read := map[int]bool{}
	err := g.eachIssue(ctx, issueFilter{Labels: []string{label}}, issueFields(), func(found issue) {
		if !read[found.Number] {
			read[found.Number] = true
			g.addTicket(ctx, changes, found)
		}
	})
	if err != nil {
		return err
	}
	// Numbers alone, since most of these have just been read.
	err = g.eachIssue(ctx, issueFilter{Since: since}, "number", func(found issue) { also = append(also, found.Number) })
	if err != nil {
		return err
	}
	return g.readTickets(ctx, changes, slices.DeleteFunc(also, func(number int) bool { return read[number] }))
}

type issueFilter struct {
	Labels []string  `json:"labels,omitempty"`
	Since  time.Time `json:"since,omitzero"`
}

// eachIssue visits the issues that match, in order of creation, which no change can disturb.
func (g *GitHub) eachIssue(ctx context.Context, filter issueFilter, fields string, visit func(issue)) error {
	const params = `, $filter: IssueFilters!, $size: Int!, $after: String`
	selection := `issues(filterBy: $filter, first: $size, after: $after, orderBy: {field: CREATED_AT, direction: ASC}) ` + pageOf(fields)
	var after *string
	size := pageSize
	for {
		variables := httpapi.Variables{"filter": filter, "size": size, "after": after}
		found, err := queryRepository[struct{ Issues *page[issue] }](ctx, g, params, selection, variables)
		switch {
		case tooHeavy(err) && size > 1:
			size = max(1, size/4)
			continue
		case err != nil:
			return err
		case found.Issues == nil || after != nil && *after == found.Issues.PageInfo.EndCursor:
			return errors.New("GitHub did not give the rest of the issues")
		}
		for _, node := range found.Issues.Nodes {
			visit(node)
		}
		if !found.Issues.PageInfo.HasNextPage {
			return nil
		}
		after = &found.Issues.PageInfo.EndCursor
	}
}

// tooHeavy reports whether GitHub gave up on a query, as it does after ten seconds.
func tooHeavy(err error) bool {
	if failure, ok := errors.AsType[*httpapi.GraphQLError](err); ok {
		gaveUp := func(p httpapi.Problem) bool { return p.Type == "" || p.Type == "RESOURCE_LIMITS_EXCEEDED" }
		return slices.ContainsFunc(failure.Problems, gaveUp)
	}
	return httpapi.HasStatus(err, http.StatusBadGateway) || httpapi.HasStatus(err, http.StatusGatewayTimeout)
}
