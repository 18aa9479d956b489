// Package gitea is the Tracker and Host for Gitea.
//
// gitea.go sets up the client, api.go wraps the SDK's errors and paging, and
// ascii.go works around a fault in Gitea's JSON decoder. renamed.go follows a repository to its new name.
// Tickets are in tickets.go, comments.go, context.go, labels.go and setup.go. The change feed is in feed.go, with cold.go
// for the first read, threads.go for reading many threads at once and ledger.go for finding deleted comments.
// hook.go reads webhooks. Pull requests are in pulls.go, find.go, reviews.go and checks.go. timeline.go reads the events
// of a ticket or a pull request. accounts.go and migrated.go decide who wrote what, and who may push.
package gitea

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/internal/httpapi"
	"threadsmith/tracker/internal/recent"
	"threadsmith/tracker/internal/reponame"
)

// Gitea is one repository on one server.
type Gitea struct {
	url   string
	repo  *reponame.Name
	token string
	http  *http.Client
	// labelling keeps two workers from creating the same label twice, which Gitea would allow.
	labelling sync.Mutex
	branches  branchIndex
	// migratedAt is when the repository came from another server, or zero if it did not. It is nil until the repository has been read.
	migratedAt atomic.Pointer[time.Time]
	// noReplyDomain is nil until it has been looked up.
	noReplyDomain atomic.Pointer[string]
	// notNamed holds the pairs of a name and an account that it does not stand for.
	notNamed *recent.Cache[bool]
	// unanswered holds the logins whose permission Gitea would not tell this token.
	unanswered *recent.Cache[directAnswer]
}

var (
	_ tracker.Tracker     = (*Gitea)(nil)
	_ tracker.Host        = (*Gitea)(nil)
	_ tracker.Reviews     = (*Gitea)(nil)
	_ tracker.Hooked      = (*Gitea)(nil)
	_ tracker.Reactor     = (*Gitea)(nil)
	_ tracker.PullReactor = (*Gitea)(nil)
)

// New makes no request.
func New(service config.Service) (*Gitea, error) {
	owner, name, _ := strings.Cut(service.Project, "/")
	if owner == "" || name == "" || strings.Contains(name, "/") {
		return nil, fmt.Errorf("project %q is not of the form owner/repository", service.Project)
	}
	token, err := service.Token()
	if err != nil {
		return nil, err
	}
	client, err := httpapi.NewClient(httpapi.Options{
		URL:       service.URL,
		CAFile:    service.CAFile,
		Authorize: httpapi.Header("Authorization", "token "+token),
	})
	if err != nil {
		return nil, err
	}
	repo := reponame.New(service.Project)
	client.Transport = renames{next: asciiJSON{client.Transport}, repo: repo}
	return &Gitea{
		url: strings.TrimRight(service.URL, "/"), repo: repo, token: token, http: client,
		notNamed: recent.NewCache[bool](), unanswered: recent.NewCache[directAnswer](),
	}, nil
}

func (g *Gitea) page() string { return g.url + "/" + g.repo.String() }

func idOf(number int64) string { return strconv.FormatInt(number, 10) }

// numberOf parses an id. For anything but a number it gives 0, which Gitea never finds.
func numberOf(id string) int64 {
	number, _ := strconv.ParseInt(id, 10, 64)
	return number
}
