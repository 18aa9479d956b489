package markers

import (
	"regexp"
	"strings"
)

var (
	anyURL   = regexp.MustCompile("(?i)[a-z]+://[^\\s<>()\\[\\]\"`|]+")
	pullPath = regexp.MustCompile(`^(/(?:pulls?|(?:-/)?merge_requests)/([1-9]\d*))($|[^A-Za-z0-9%-].*)`)
	pullRepo = regexp.MustCompile(`^(.*?)/(?:pulls?|(?:-/)?merge_requests)/[1-9]`)
	climbing = regexp.MustCompile(`(?i)/(?:\.|%2e){2}`)
)

func firstURL(text string) string { return strings.ReplaceAll(anyURL.FindString(text), `\`, "") }

func repoPage(repo string) string { return strings.TrimSuffix(strings.TrimRight(repo, "/"), ".git") }

// PullIn finds the first URL in text and, if that is a pull request of the
// repository whose page is repo, returns its number and its URL without any tail.
func PullIn(text, repo string) (id, url string, ok bool) {
	repo = repoPage(repo)
	found := firstURL(text)
	if repo == "" || len(found) < len(repo) || !strings.EqualFold(found[:len(repo)], repo) {
		return "", "", false
	}
	match := pullPath.FindStringSubmatch(found[len(repo):])
	if match == nil || climbing.MatchString(match[3]) {
		return "", "", false
	}
	return match[2], found[:len(repo)] + match[1], true
}

// movedPullIn is PullIn for a URL that was written before the repository was renamed. It returns today's URL.
func movedPullIn(text, repo string) (id, url string, ok bool) {
	former := pullRepo.FindStringSubmatch(firstURL(text))
	if former == nil {
		return "", "", false
	}
	id, url, ok = PullIn(text, former[1])
	return id, repoPage(repo) + strings.TrimPrefix(url, former[1]), ok
}
