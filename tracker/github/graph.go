package github

import (
	"context"
	"errors"
	"fmt"
	"time"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
)

const commentFields = `fullDatabaseId url body createdAt lastEditedAt ` + authorField

// comment is what GraphQL's kinds of comment have in common.
type comment struct {
	FullDatabaseID string
	URL, Body      string
	Author         actor
	CreatedAt      time.Time
	// LastEditedAt follows the text alone, while updatedAt also moves when a comment is hidden.
	LastEditedAt time.Time
}

func (c comment) toComment() tracker.Comment {
	return tracker.Comment{
		ID:      c.FullDatabaseID,
		URL:     c.URL,
		Author:  c.Author.account(),
		Body:    c.Body,
		Created: c.CreatedAt,
		Edited:  c.LastEditedAt,
	}
}

// page is a part of a GraphQL connection.
type page[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

func pageOf(fields string) string {
	return `{ pageInfo { hasNextPage endCursor } nodes { ` + fields + ` } }`
}

// connection names a list in the schema, and the fields to read of its items.
type connection[T any] struct {
	on, name, fields string
	// filter holds further arguments, each after a comma.
	filter string
}

// first selects the first page.
func (c connection[T]) first() string {
	return c.name + `(first: 100` + c.filter + `) ` + pageOf(c.fields)
}

// readAll returns the items of the page last, and of all that follow it, for the node with that id.
func (c connection[T]) readAll(ctx context.Context, g *GitHub, id string, last page[T]) ([]T, error) {
	selection := fmt.Sprintf(`... on %s { more: %s(first: 100, after: $after%s) %s }`, c.on, c.name, c.filter, pageOf(c.fields))
	query := `query($id: ID!, $after: String!) { node(id: $id) { ` + selection + ` } }`
	items := last.Nodes
	for last.PageInfo.HasNextPage {
		var data struct{ Node struct{ More *page[T] } }
		if err := g.graph.Query(ctx, query, httpapi.Variables{"id": id, "after": last.PageInfo.EndCursor}, &data); err != nil {
			return nil, err
		}
		if data.Node.More == nil || data.Node.More.PageInfo.EndCursor == last.PageInfo.EndCursor {
			return nil, errors.New("GitHub did not give the rest of the " + c.name)
		}
		last = *data.Node.More
		items = append(items, last.Nodes...)
	}
	return items, nil
}

// queryRepository reads a selection of the repository. params declares its variables, each after a comma.
func queryRepository[T any](ctx context.Context, g *GitHub, params, selection string, variables httpapi.Variables) (T, error) {
	variables["owner"] = g.repo.Owner()
	variables["name"] = g.repo.Base()
	var data struct{ Repository T }
	query := `query($owner: String!, $name: String!` + params + `) { repository(owner: $owner, name: $name) { ` + selection + ` } }`
	err := g.graph.Query(ctx, query, variables, &data)
	return data.Repository, err
}

// queryByNumber reads fields of one issue or pullRequest.
func queryByNumber[T any](ctx context.Context, g *GitHub, kind, id, fields string) (item T, err error) {
	number, err := numberOf(id)
	if err != nil {
		return item, err
	}
	selection := `item: ` + kind + `(number: $number) { ` + fields + ` }`
	found, err := queryRepository[struct{ Item *T }](ctx, g, `, $number: Int!`, selection, httpapi.Variables{"number": number})
	if err != nil {
		return item, err
	}
	if found.Item == nil {
		return item, fmt.Errorf("%s#%s: %w", g.repo.String(), id, tracker.ErrNotFound)
	}
	return *found.Item, nil
}
