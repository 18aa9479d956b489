package checkout

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"threadsmith/config"
)

// The kinds of server.
const (
	GitHub = "github"
	GitLab = "gitlab"
	Gitea  = "gitea"
)

const (
	githubURL = "https://github.com"
	gitlabURL = "https://gitlab.com"
)

// public knows the services that need no asking.
func public(origin string) (config.Service, bool) {
	_, host, _ := strings.Cut(origin, "://")
	host = strings.TrimPrefix(strings.TrimSuffix(host, ":443"), "www.")
	switch {
	case host == "github.com" || host == "ssh.github.com":
		return config.Service{Kind: GitHub, URL: githubURL}, true
	case strings.HasSuffix(host, ".ghe.com"):
		return config.Service{Kind: GitHub, URL: "https://" + host}, true
	case host == "gitlab.com" || host == "altssh.gitlab.com":
		return config.Service{Kind: GitLab, URL: gitlabURL}, true
	}
	return config.Service{}, false
}

// Service says what serves the remote. A stated kind or URL is taken as it is, and the server is asked for the rest, with no login.
func (r Remote) Service(ctx context.Context, stated config.Service) (config.Service, error) {
	var places []config.Service
	switch known, isPublic := public(cmp.Or(strings.TrimRight(stated.URL, "/"), r.Origin)); {
	case isPublic:
		places, stated.Kind = []config.Service{{URL: known.URL, Project: r.Path}}, cmp.Or(stated.Kind, known.Kind)
	case stated.URL != "":
		address, err := url.Parse(strings.TrimRight(stated.URL, "/"))
		if err != nil || address.Host == "" || address.User != nil || address.RawQuery+address.Fragment != "" || address.Scheme != "https" && address.Scheme != "http" {
			return stated, fmt.Errorf("--url must be the server's address with no login in it, such as %s", r.Origin)
		}
		if page := "/" + r.Path; strings.HasSuffix(strings.TrimSuffix(address.Path, ".git"), page) {
			address.Path = address.Path[:strings.LastIndex(address.Path, page)]
		}
		places = []config.Service{{URL: address.String(), Project: strings.TrimPrefix(r.Path, strings.Trim(address.Path, "/")+"/")}}
	default:
		places = r.places()
	}
	found := places[0]
	if stated.Kind == Gitea {
		found = places[len(places)-1]
	}
	found.Kind = stated.Kind
	if found.Kind == "" {
		var err error
		found, err = identify(ctx, places)
		if err != nil {
			return found, fmt.Errorf("cannot tell what kind of server %s is (%w); give its web address with --url, or say which with --kind github, gitlab, gitea or local", places[0].URL, err)
		}
	}
	found.TokenEnv = tokenVariable(found)
	return found, nil
}

// places lists the ways to split the path into the server's folder and a project.
func (r Remote) places() (places []config.Service) {
	for place := (config.Service{URL: r.Origin, Project: r.Path}); strings.Contains(place.Project, "/"); {
		places = append(places, place)
		folder, rest, _ := strings.Cut(place.Project, "/")
		place = config.Service{URL: place.URL + "/" + url.PathEscape(folder), Project: rest}
	}
	return places
}

// tokenVariable is empty where the kind's default will do. It keeps a token that is known to be another server's from this one.
func tokenVariable(s config.Service) string {
	_, isPublic := public(s.URL)
	switch other := os.Getenv("GITLAB_HOST"); {
	case s.Kind == GitHub && !isPublic && os.Getenv("GH_ENTERPRISE_TOKEN") == "" && os.Getenv("GITHUB_ENTERPRISE_TOKEN") != "":
		return "GITHUB_ENTERPRISE_TOKEN"
	case s.Kind == GitHub && !isPublic:
		return "GH_ENTERPRISE_TOKEN"
	case s.Kind == GitHub && hostOf(s.URL) != "github.com":
		return "GH_TOKEN"
	case s.Kind == GitLab && other != "" && hostOf(other) != hostOf(s.URL):
		return "THREADSMITH_GITLAB_TOKEN"
	}
	return ""
}

func hostOf(address string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(address), "https://"), "http://"), "/")
	return host
}

// sign is how one kind of server answers a stranger, in its headers or its body, even where it is private.
type sign struct {
	kind, path string
	reply      *regexp.Regexp
}

func signs(project string) []sign {
	return []sign{
		{Gitea, "/api/v1/version", regexp.MustCompile(`(?m)^\{"version":"[^"]+"\}$|Only signed in user is allowed to call APIs`)},
		{GitLab, "/api/v4/user", regexp.MustCompile(`(?m)^X-Gitlab-Meta:|^\{"message": ?"401 Unauthorized"\}$`)},
		{GitHub, (&url.URL{Path: "/api/v3/repos/" + project}).EscapedPath(), regexp.MustCompile(`(?m)^X-Github-|^Www-Authenticate: .*"GitHub"|"documentation_url": ?"https://docs\.github\.com/`)},
	}
}

func identify(ctx context.Context, places []config.Service) (config.Service, error) {
	client := &http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for _, place := range places {
		for _, sign := range signs(place.Project) {
			reply, err := ask(ctx, client, place.URL+sign.path)
			if err != nil {
				return place, err
			}
			place.Kind = sign.kind
			if sign.reply.MatchString(reply) {
				return place, nil
			}
		}
	}
	return config.Service{}, fmt.Errorf("it answers like none of %s, %s and %s", GitHub, GitLab, Gitea)
}

// ask returns a reply's headers and the start of its body.
func ask(ctx context.Context, client *http.Client, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	var reply strings.Builder
	_ = resp.Header.Write(&reply) // A Builder takes everything.
	_, err = io.Copy(&reply, io.LimitReader(resp.Body, 4<<10))
	return reply.String(), err
}
