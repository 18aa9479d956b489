package gitea

import (
	"net/http"
	"regexp"

	"threadsmith/tracker/internal/reponame"
)

// repoPath splits a path of the API into a repository's name and what follows it.
var repoPath = regexp.MustCompile(`/api/v1/repos/([^/]+/[^/]+)(.*)$`)

// renames learns a repository's new name from the redirect that Gitea answers the old one with.
type renames struct {
	next http.RoundTripper
	repo *reponame.Name
}

func (r renames) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := r.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusMovedPermanently && resp.StatusCode != http.StatusTemporaryRedirect {
		return resp, err
	}
	target, err := resp.Location()
	if err != nil || target.Host != req.URL.Host {
		return resp, nil //nolint:nilerr // The client reports a redirect that it cannot follow.
	}
	from, to := repoPath.FindStringSubmatch(req.URL.Path), repoPath.FindStringSubmatch(target.Path)
	if from != nil && to != nil && from[2] == to[2] {
		r.repo.Learn(to[1])
		// Nothing was written. With this status, the client sends a write on as it is, and does not turn it into a read.
		resp.StatusCode = http.StatusTemporaryRedirect
	}
	return resp, nil
}
