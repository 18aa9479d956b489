package gitlab

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"

	sdk "github.com/xanzy/go-gitlab"
)

// followRename reports whether the project has moved away from a path. REST leads a read of the old path to the new one.
func (g *GitLab) followRename(ctx context.Context, from string) bool {
	_, err := g.Repo(ctx)
	return err == nil && g.repo.String() != from
}

// projectPath splits the path of a REST call around its project.
var projectPath = regexp.MustCompile(`^(.*/api/v4/projects/)[^/]+(/.*)$`)

// renames sends a write on to a project that has moved. GitLab refuses any but a read of the old path, with 405.
type renames struct {
	next   http.RoundTripper
	gitlab *GitLab
}

func (r renames) RoundTrip(req *http.Request) (*http.Response, error) {
	parts := projectPath.FindStringSubmatch(req.URL.EscapedPath())
	if req.Method == http.MethodGet || parts == nil {
		return r.next.RoundTrip(req)
	}
	var payload []byte
	if req.Body != nil {
		var err error
		payload, err = io.ReadAll(req.Body)
		if err := errors.Join(err, req.Body.Close()); err != nil {
			return nil, err
		}
	}
	send := func(to *url.URL) (*http.Response, error) {
		copied := req.Clone(req.Context())
		copied.URL = to
		copied.Body = io.NopCloser(bytes.NewReader(payload))
		return r.next.RoundTrip(copied)
	}
	from := r.gitlab.repo.String()
	resp, err := send(req.URL)
	if err != nil || resp.StatusCode != http.StatusMethodNotAllowed || !r.gitlab.followRename(req.Context(), from) {
		return resp, err
	}
	moved, err := req.URL.Parse(parts[1] + sdk.PathEscape(r.gitlab.repo.String()) + parts[2] + "?" + req.URL.RawQuery)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	return send(moved)
}
