// Package gitlab is the Tracker and Host for gitlab.com and self-managed GitLab.
// Threads are read through GraphQL, which alone nests notes and tells edits. The rest is REST.
//
// gitlab.go sets up the client, graphql.go runs queries, and renamed.go follows a project that has moved. Tickets are in
// tickets.go, labels.go and setup.go, and their comments, which GitLab calls
// notes, in notes.go and comments.go. The change feeds are in feed.go and cursor.go, and hook.go
// reads webhooks. Merge requests are in pulls.go, reviews.go, feedback.go, checks.go and children.go.
// context.go reads attachments and links, accounts.go tells who is who, and text.go converts to and from GitLab's Markdown.
package gitlab

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/xanzy/go-gitlab"
	"golang.org/x/time/rate"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/reponame"
)

// DefaultURL is the public service.
const DefaultURL = "https://gitlab.com"

const pageSize = 100

// GitLab is one project on one server.
type GitLab struct {
	url    string
	repo   *reponame.Name
	token  string
	public bool
	http   *http.Client
	api    *sdk.Client
	// editsAreUnclear is set once the server has named the ghost as a note's editor, as some versions do for every note.
	// There, a reaction would look like an edit.
	editsAreUnclear atomic.Bool
}

var (
	_ tracker.Tracker      = (*GitLab)(nil)
	_ tracker.Host         = (*GitLab)(nil)
	_ tracker.Reviews      = (*GitLab)(nil)
	_ tracker.Hooked       = (*GitLab)(nil)
	_ tracker.Reactor      = (*GitLab)(nil)
	_ tracker.PullReactor  = (*GitLab)(nil)
	_ tracker.TitleHistory = (*GitLab)(nil)
)

// New makes no request.
func New(service config.Service, quotas *httpapi.Quotas) (*GitLab, error) {
	if !strings.Contains(service.Project, "/") {
		return nil, fmt.Errorf("project %q is not a path such as group/project", service.Project)
	}
	token, err := service.Token()
	if err != nil {
		return nil, err
	}
	url := strings.TrimSuffix(strings.TrimRight(cmp.Or(service.URL, DefaultURL), "/"), "/api/v4")
	client, err := httpapi.NewClient(httpapi.Options{
		URL:       url,
		CAFile:    service.CAFile,
		Quota:     quotas.Of(service),
		Authorize: httpapi.Header("Authorization", "Bearer "+token),
		Writes:    []httpapi.Rate{{Count: 60, Per: time.Minute}},
	})
	if err != nil {
		return nil, err
	}
	g := &GitLab{url: url, repo: reponame.New(service.Project), token: token, public: service.Public, http: client}
	client.Transport = renames{next: client.Transport, gitlab: g}
	// The library's own retries would repeat a write. The client logs in, retries and paces instead.
	g.api, err = sdk.NewOAuthClient(
		"",
		sdk.WithBaseURL(url),
		sdk.WithHTTPClient(client),
		sdk.WithoutRetries(),
		sdk.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)),
	)
	return g, err
}

func (g *GitLab) page() string { return g.url + "/" + g.repo.String() }

// unreachable is the error for a project that cannot be read. It is not a tracker.ErrNotFound, which would pass for a deleted ticket.
func (g *GitLab) unreachable() error {
	return fmt.Errorf("%s does not exist, has that feature switched off, or is hidden from this token", g.page())
}

// checked turns the results of a library call into a value and an error that names the request.
func checked[T any](value T, resp *sdk.Response, err error) (T, error) {
	if resp == nil {
		return value, err
	}
	if refusal, ok := errors.AsType[*sdk.ErrorResponse](err); ok {
		err = errors.New(refusal.Message)
	}
	return value, httpapi.Explain(resp.Response, err)
}

// errorOf is checked for a call whose value is of no interest.
func errorOf[T any](value T, resp *sdk.Response, err error) error {
	_, err = checked(value, resp, err)
	return err
}

// allPages reads a list to its end. It follows X-Next-Page, since pages can be short and totals vanish from long lists.
func allPages[T any](list func(sdk.ListOptions) ([]T, *sdk.Response, error)) ([]T, error) {
	var items []T
	for page := 1; ; page++ {
		more, resp, err := list(sdk.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, errorOf(more, resp, err)
		}
		items = append(items, more...)
		if resp.NextPage == 0 {
			return items, nil
		}
	}
}

// numberOf parses an id. For anything but a number it gives 0, which GitLab never finds.
func numberOf(id string) int {
	number, _ := strconv.Atoi(id)
	return number
}

func timeOf(at *time.Time) time.Time { return *cmp.Or(at, &time.Time{}) }
