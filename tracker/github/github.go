// Package github is the Tracker and Host for github.com, ghe.com and GitHub
// Enterprise Server. REST tells what has changed, since a 304 costs no quota.
// GraphQL reads threads, since it reads many at once and alone knows what was edited.
//
// github.go and login.go set up the clients, and graph.go holds the helpers for
// GraphQL. threads.go reads tickets; tickets.go, comments.go, status.go and setup.go change
// them. The change feeds are in feed.go, which builds on follow.go (what a list
// shows as new), deletions.go (deleted comments) and cold.go (the first read);
// hook.go reads webhooks. Pull requests are in pulls.go, their reviews in
// feedback.go and review.go, and their CI in checks.go, logs.go and rerun.go.
// attachments.go and links.go read what lies around a ticket, and accounts.go tells who is who.
package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/google/go-github/v66/github"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/reponame"
)

// GitHub is one repository on one server.
type GitHub struct {
	server string
	repo   *reponame.Name
	token  tokenSource

	http *http.Client
	// anonymous sends no token. It is for downloads from signed addresses.
	anonymous *http.Client
	// site logs in to the pages, which on github.com are another origin than the API. It is for attachments.
	site  *http.Client
	rest  *sdk.Client
	graph httpapi.GraphQL

	self    atomic.Pointer[tracker.Account]
	tickets *httpapi.LRU[knownTicket]
	// labels holds the names that the repository is known to have.
	labels sync.Map
}

var (
	_ tracker.Tracker      = (*GitHub)(nil)
	_ tracker.Host         = (*GitHub)(nil)
	_ tracker.Reviews      = (*GitHub)(nil)
	_ tracker.Hooked       = (*GitHub)(nil)
	_ tracker.Reactor      = (*GitHub)(nil)
	_ tracker.PullReactor  = (*GitHub)(nil)
	_ tracker.TitleHistory = (*GitHub)(nil)
)

var projectForm = regexp.MustCompile(`^([\w-]+)/([\w.-]*[\w-][\w.-]*)$`)

// New makes no request. quotas may be nil.
func New(service config.Service, quotas *httpapi.Quotas) (*GitHub, error) {
	project := projectForm.FindStringSubmatch(strings.TrimSuffix(service.Project, ".git"))
	if project == nil {
		return nil, fmt.Errorf("project %q is not of the form owner/repository", service.Project)
	}
	at, err := addressesOf(service.URL)
	if err != nil {
		return nil, err
	}
	g := &GitHub{server: at.web, repo: reponame.New(project[0]), tickets: httpapi.NewLRU[knownTicket]()}
	options := httpapi.Options{URL: at.rest.String(), CAFile: service.CAFile}
	g.anonymous, err = httpapi.NewClient(options)
	if err != nil {
		return nil, err
	}
	g.token, err = g.login(service, at.rest)
	if err != nil {
		return nil, err
	}
	options.Authorize = g.authorize
	g.site, err = httpapi.NewClient(httpapi.Options{URL: at.web, CAFile: service.CAFile, Authorize: g.authorize})
	if err != nil {
		return nil, err
	}
	options.Quota = quotas.Of(service)
	// A second apart also keeps the limit of 80 a minute.
	options.Writes = []httpapi.Rate{{Count: 1, Per: time.Second}, {Count: 500, Per: time.Hour}}
	g.http, err = httpapi.NewClient(options)
	if err != nil {
		return nil, err
	}
	g.rest = restClient(g.http, at.rest)
	g.graph = httpapi.GraphQL{Client: g.http, URL: at.graph}
	return g, nil
}

type addresses struct {
	web, graph string
	rest       *url.URL
}

func addressesOf(server string) (addresses, error) {
	web, err := url.Parse(server)
	if err != nil || web.Host == "" || web.User != nil {
		return addresses{}, errors.New("the url of GitHub must be of the form https://github.com, with no login in it")
	}
	web = &url.URL{Scheme: web.Scheme, Host: strings.ToLower(web.Host)}
	host := strings.TrimPrefix(strings.TrimPrefix(web.Host, "www."), "api.")
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return addresses{
			web:   "https://" + host,
			graph: "https://api." + host + "/graphql",
			rest:  &url.URL{Scheme: "https", Host: "api." + host, Path: "/"},
		}, nil
	}
	return addresses{
		web:   web.String(),
		graph: web.String() + "/api/graphql",
		rest:  &url.URL{Scheme: web.Scheme, Host: web.Host, Path: "/api/v3/"},
	}, nil
}

func restClient(client *http.Client, base *url.URL) *sdk.Client {
	rest := sdk.NewClient(client)
	rest.BaseURL = base
	rest.UserAgent = "threadsmith"
	return rest
}

// followRename learns the repository's new name if a reply came through a redirect, and reports whether it has one.
func (g *GitHub) followRename(ctx context.Context, resp *sdk.Response) bool {
	if resp == nil || resp.Request == nil || resp.Request.Response == nil {
		return false
	}
	before := g.repo.String()
	_, err := g.Repo(ctx)
	return err == nil && g.repo.String() != before
}

// address is that of a path below the repository in the REST API.
func (g *GitHub) address(path string) string {
	return g.rest.BaseURL.String() + "repos/" + g.repo.String() + "/" + path
}

// checked turns the results of a go-github call into a value and an error that names the request.
func checked[T any](value T, resp *sdk.Response, err error) (T, error) {
	return value, explain(resp, err)
}

func explain(resp *sdk.Response, err error) error {
	// go-github itself holds back a request when the last reply left no quota.
	if limited, ok := errors.AsType[*sdk.RateLimitError](err); ok {
		return &httpapi.LimitedError{Until: limited.Rate.Reset.Time}
	}
	if err == nil || resp == nil {
		return err
	}
	if refusal, ok := errors.AsType[*sdk.ErrorResponse](err); ok {
		err = errors.New(reasonOf(refusal))
	}
	err = httpapi.Explain(resp.Response, err)
	if resp.StatusCode == http.StatusGone {
		return fmt.Errorf("%w: %w", tracker.ErrNotFound, err)
	}
	return err
}

func reasonOf(refusal *sdk.ErrorResponse) string {
	reason := refusal.Message
	for _, detail := range refusal.Errors {
		if detail.Message == "" {
			detail.Message = detail.Field + " " + detail.Code
		}
		reason += ": " + detail.Message
	}
	needs := refusal.Response.Header.Get("X-Accepted-GitHub-Permissions")
	if needs != "" && refusal.Response.StatusCode == http.StatusForbidden {
		reason += "; the token needs " + needs
	}
	return reason
}

// refused reports whether err is a refusal with that status and those words.
func refused(err error, status int, words string) bool {
	return httpapi.HasStatus(err, status) && strings.Contains(strings.ToLower(err.Error()), words)
}

const pageSize = 100

// allPages reads a list that is paged by number to its end.
func allPages[T any](list func(sdk.ListOptions) ([]T, *sdk.Response, error)) ([]T, error) {
	var items []T
	for page := 1; ; page++ {
		more, resp, err := list(sdk.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, explain(resp, err)
		}
		items = append(items, more...)
		if resp.NextPage == 0 {
			return items, nil
		}
	}
}

// numberOf parses an id, which keeps anything but a number out of paths and queries.
func numberOf(id string) (int, error) {
	number, err := strconv.ParseInt(id, 10, 32)
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not the number of an issue or pull request: %w", id, tracker.ErrNotFound)
	}
	return int(number), nil
}

func idOf[N int | int64](number N) string { return strconv.FormatInt(int64(number), 10) }
