package gitlab

import (
	"context"
	"errors"
	"net/http"
	"time"

	"threadsmith/tracker/internal/httpapi"
)

// reader runs the queries of one read, one after another.
type reader struct {
	gitlab *GitLab
	// began is the server's clock at the first reply.
	began time.Time
}

func (g *GitLab) newReader() *reader { return &reader{gitlab: g} }

// RoundTrip notes the server's clock, which GraphQL does not tell.
func (r *reader) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := r.gitlab.http.Transport.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusOK || !r.began.IsZero() {
		return resp, err
	}
	r.began, err = httpapi.ServerTime(resp)
	if err != nil {
		return nil, errors.Join(err, resp.Body.Close())
	}
	return resp, nil
}

// query asks about the project, and returns the field that the query calls "found", or nil if that is null.
func query[T any](ctx context.Context, r *reader, text string, variables httpapi.Variables) (*T, error) {
	var reply struct{ Project *struct{ Found *T } }
	project := r.gitlab.repo.String()
	variables["project"] = project
	client := &http.Client{Transport: r, CheckRedirect: r.gitlab.http.CheckRedirect}
	endpoint := httpapi.GraphQL{Client: client, URL: r.gitlab.url + "/api/graphql"}
	if err := endpoint.Query(ctx, text, variables, &reply); err != nil {
		return nil, err
	}
	if reply.Project == nil && r.gitlab.followRename(ctx, project) { // GraphQL itself follows none.
		return query[T](ctx, r, text, variables)
	}
	if reply.Project == nil {
		return nil, r.gitlab.unreachable()
	}
	return reply.Project.Found, nil
}

// connection is one page of a list. GitLab drops what the token may not see, so any page may be short.
type connection[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// eachNode visits a whole list of the project. The query takes $after.
func eachNode[T any](ctx context.Context, r *reader, text string, variables httpapi.Variables, visit func(T)) error {
	for {
		page, err := query[connection[T]](ctx, r, text, variables)
		if err != nil {
			return err
		}
		if page == nil {
			return r.gitlab.unreachable()
		}
		for _, node := range page.Nodes {
			visit(node)
		}
		if more, err := page.advance(variables); !more {
			return err
		}
	}
}

// advance points the variables at the next page, if there is one.
func (c connection[T]) advance(variables httpapi.Variables) (more bool, err error) {
	if !c.PageInfo.HasNextPage {
		return false, nil
	}
	if c.PageInfo.EndCursor == "" || c.PageInfo.EndCursor == variables["after"] {
		return false, errors.New("GitLab says that a list goes on, but not where")
	}
	variables["after"] = c.PageInfo.EndCursor
	return true, nil
}
