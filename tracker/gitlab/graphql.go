package gitlab

import (
	"context"
	"errors"
	"net/http"
	"regexp"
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

// eachNode visits a whole list of the project. The query takes $after and $size, which shrinks while GitLab gives up on it.
func eachNode[T any](ctx context.Context, r *reader, text string, size int, variables httpapi.Variables, visit func(T)) error {
	for {
		variables["size"] = size
		page, err := query[connection[T]](ctx, r, text, variables)
		if tooHeavy(err) && size > 1 {
			size = max(1, size/4)
			continue
		}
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

var timedOut = regexp.MustCompile(`(?i)time(?:d )?out`)

// tooHeavy reports whether GitLab gave up on a query, as it does after 30 seconds, or a proxy before it did.
func tooHeavy(err error) bool {
	if failure, ok := errors.AsType[*httpapi.GraphQLError](err); ok {
		return timedOut.MatchString(failure.Error())
	}
	if refusal, ok := errors.AsType[*httpapi.StatusError](err); ok {
		return refusal.Status == http.StatusGatewayTimeout ||
			refusal.Status >= http.StatusInternalServerError && timedOut.MatchString(refusal.Message)
	}
	return false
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
