package setup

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

// These are the kinds of server that init can recognise.
const (
	GitHub = "github"
	GitLab = "gitlab"
	Gitea  = "gitea"
)

const (
	githubURL = "https://github.com"
	gitlabURL = "https://gitlab.com"
)

// publicService recognises the well-known services by their address, so that they need not be asked.
func publicService(origin string) (config.Service, bool) {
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
	var candidates []config.Service
	statedURL := strings.TrimRight(stated.URL, "/")
	switch known, isPublic := publicService(cmp.Or(statedURL, r.Origin)); {
	case isPublic:
		candidates = []config.Service{{URL: known.URL, Project: r.Path}}
		stated.Kind = cmp.Or(stated.Kind, known.Kind)
	case stated.URL != "":
		candidate, err := r.at(statedURL)
		if err != nil {
			return stated, err
		}
		candidates = []config.Service{candidate}
	default:
		candidates = r.candidates()
	}
	found := candidates[0]
	if stated.Kind == Gitea {
		// Gitea has no nested groups, so all that comes before owner/repository is the server's folder.
		found = candidates[len(candidates)-1]
	}
	found.Kind = stated.Kind
	if found.Kind == "" {
		var err error
		found, err = identify(ctx, candidates)
		if err != nil {
			const advice = "give its web address with --url, or say which with --kind github, gitlab, gitea or local"
			return found, fmt.Errorf("cannot tell what kind of server %s is (%w); %s", candidates[0].URL, err, advice)
		}
	}
	found.TokenEnv = tokenVariable(found)
	return found, nil
}

// at candidates the remote's project on the server at a stated address, which may also be that of the project's own page.
func (r Remote) at(stated string) (config.Service, error) {
	address, err := url.Parse(stated)
	if err != nil || !isBareWebAddress(address) {
		return config.Service{}, fmt.Errorf("--url must be the server's address with no login in it, such as %s", r.Origin)
	}
	if page := "/" + r.Path; strings.HasSuffix(strings.TrimSuffix(address.Path, ".git"), page) {
		address.Path = address.Path[:strings.LastIndex(address.Path, page)]
	}
	folder := strings.Trim(address.Path, "/")
	return config.Service{URL: address.String(), Project: strings.TrimPrefix(r.Path, folder+"/")}, nil
}

func isBareWebAddress(address *url.URL) bool {
	onWeb := address.Scheme == "https" || address.Scheme == "http"
	return onWeb && address.Host != "" && address.User == nil && address.RawQuery == "" && address.Fragment == ""
}

// candidates lists the ways to split the path into the server's folder and a project.
func (r Remote) candidates() (candidates []config.Service) {
	for candidate := (config.Service{URL: r.Origin, Project: r.Path}); strings.Contains(candidate.Project, "/"); {
		candidates = append(candidates, candidate)
		folder, rest, _ := strings.Cut(candidate.Project, "/")
		candidate = config.Service{URL: candidate.URL + "/" + url.PathEscape(folder), Project: rest}
	}
	return candidates
}

// tokenVariable is empty where the kind's default will do. It keeps a token that is known to be another server's from this one.
func tokenVariable(s config.Service) string {
	_, isPublic := publicService(s.URL)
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

// fingerprint is how one kind of server answers a stranger, in its headers or its body, even where it is private.
type fingerprint struct {
	kind, path string
	reply      *regexp.Regexp
}

func fingerprints(project string) []fingerprint {
	githubPath := (&url.URL{Path: "/api/v3/repos/" + project}).EscapedPath()
	const githubReply = `(?m)^X-Github-|^Www-Authenticate: .*"GitHub"|"documentation_url": ?"https://docs\.github\.com/`
	return []fingerprint{
		{Gitea, "/api/v1/version", regexp.MustCompile(`(?m)^\{"version":"[^"]+"\}$|Only signed in user is allowed to call APIs`)},
		{GitLab, "/api/v4/user", regexp.MustCompile(`(?m)^X-Gitlab-Meta:|^\{"message": ?"401 Unauthorized"\}$`)},
		{GitHub, githubPath, regexp.MustCompile(githubReply)},
	}
}

// identify returns the first candidate at which a known kind of server answers.
func identify(ctx context.Context, candidates []config.Service) (config.Service, error) {
	client := &http.Client{
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, candidate := range candidates {
		for _, known := range fingerprints(candidate.Project) {
			reply, err := ask(ctx, client, candidate.URL+known.path)
			if err != nil {
				return candidate, err
			}
			candidate.Kind = known.kind
			if known.reply.MatchString(reply) {
				return candidate, nil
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
