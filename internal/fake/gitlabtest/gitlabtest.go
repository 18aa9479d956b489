// Package gitlabtest is a stateful fake of one GitLab project, on loopback, with a real git
// repository. It is installed under a sub-path, and the project is in a nested group.
//
// gitlabtest.go starts it, and model.go holds its issues, merge requests and notes.
// desk.go and forge.go are what people do to them, and hooks.go sends the webhooks.
// api.go routes requests: REST to the rest_ files, and GraphQL to graphql.go and
// resolvers.go, which serve the part of GitLab's schema that is in schema.graphql.
package gitlabtest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/gitlab"
	"threadsmith/tracker/trackertest"
)

const (
	// Path is the project's full path.
	Path      = "acme/tools/shop"
	subPath   = "/gitlab"
	projectID = 42
)

// Accounts besides those of every test service.
const (
	// TokenBot is a project access token's user, which may push.
	TokenBot trackertest.Person = "project_42_bot_1f"
	// Reporter may set labels but not push.
	Reporter trackertest.Person = "reporter"
	// Blocked is a Developer whose account is blocked, and Awaiting one who has no seat yet.
	Blocked  trackertest.Person = "blocked"
	Awaiting trackertest.Person = "awaiting"
	// Ghost holds what deleted accounts wrote.
	Ghost trackertest.Person = "ghost"
)

// GitLab's access levels.
const (
	reporter  = 20
	developer = 30
)

type user struct {
	id     int
	login  trackertest.Person
	access int
}

func users() []user {
	return []user{
		{1, trackertest.Bridge, developer},
		{2, trackertest.Writer, developer},
		{3, trackertest.CI, developer},
		{4, trackertest.Stranger, 0},
		{5, TokenBot, developer},
		{6, Reporter, reporter},
		{7, Blocked, developer},
		{8, Awaiting, developer},
		{9, Ghost, 0},
	}
}

func tokenOf(who trackertest.Person) string { return "glpat-made-up-for-" + string(who) }

func holderOf(token string) (user, bool) {
	for _, u := range users() {
		if token == tokenOf(u.login) {
			return u, true
		}
	}
	return user{}, false
}

// Project is the server and its one project.
type Project struct {
	// URL is the server's address, with its sub-path.
	URL  string
	Repo *trackertest.Repository
	// Requests counts calls of the API, but not git's.
	Requests trackertest.Counter

	t       testing.TB
	front   atomic.Pointer[http.Handler]
	offset  atomic.Int64
	renamed atomic.Pointer[string]

	mu      sync.Mutex
	lastID  int
	issues  []*item
	pulls   []*item
	labels  []string
	uploads map[string][]byte
	jobs    []job
	// pipeline is the id of the one that new jobs join.
	pipeline int
	// ran holds the quick actions that have run.
	ran     []string
	lagging bool
	quirks  Quirks
	hook    hook
}

var (
	_ trackertest.Desk            = (*Project)(nil)
	_ trackertest.Forge           = (*Project)(nil)
	_ trackertest.Reopener        = (*Project)(nil)
	_ trackertest.Sender          = (*Project)(nil)
	_ trackertest.Reviewer        = (*Project)(nil)
	_ trackertest.ReactionCounter = (*Project)(nil)
)

// New starts a server whose project has no tickets.
func New(t testing.TB) *Project {
	t.Helper()
	p := &Project{t: t, Repo: trackertest.NewRepository(t), lastID: 1000, pipeline: 7, uploads: map[string][]byte{}}
	p.front.Store(new(http.StripPrefix(subPath, p.api())))
	git := p.Repo.Handler(func(_, secret string) bool {
		who, known := holderOf(secret)
		return known && who.access >= developer
	}, p.pushed)

	mux := http.NewServeMux()
	mux.Handle(subPath+"/"+path.Dir(Path)+"/", git)
	mux.Handle(subPath+"/api/", p.Requests.Wrap(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Date", p.Now().Format(http.TimeFormat))
		(*p.front.Load()).ServeHTTP(w, req)
	})))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p.URL = server.URL + subPath
	return p
}

// Intercept wraps the API, so that a test can spoil requests.
func (p *Project) Intercept(wrap func(http.Handler) http.Handler) {
	p.front.Store(new(wrap(*p.front.Load())))
}

// Quirks are the ways in which one GitLab differs from the next.
type Quirks struct {
	// GhostEdits names the ghost as the editor of every note that has none.
	GhostEdits bool
	// LateBranches is how many more times a new merge request is told that its branch does not exist.
	LateBranches int
	// SlowAbove makes a query time out that asks for the threads of more issues than that.
	SlowAbove int
	// StampedLogs starts each line of a log with its time and stream, as newer runners do.
	StampedLogs bool
	// ReadOnlyTokens gives every token the scope read_api in place of api.
	ReadOnlyTokens bool
}

// SetQuirks takes effect at once.
func (p *Project) SetQuirks(quirks Quirks) {
	defer p.lock()()
	p.quirks = quirks
}

// Now is the server's clock, which runs with the real one.
func (p *Project) Now() time.Time { return time.Now().Add(time.Duration(p.offset.Load())).UTC() }

// Advance moves the server's clock.
func (p *Project) Advance(by time.Duration) { p.offset.Add(int64(by)) }

// Page is the project's page.
func (p *Project) Page() string { return p.URL + "/" + p.path() }

// RenameRepo implements trackertest.Renamer.
func (p *Project) RenameRepo(name string) { p.renamed.Store(new(path.Dir(Path) + "/" + name)) }

// path is the project's present path.
func (p *Project) path() string { return *cmp.Or(p.renamed.Load(), new(Path)) }

// Config implements trackertest.Service.
func (p *Project) Config() config.Service {
	return config.Service{Kind: "gitlab", URL: p.URL, Project: Path, TokenEnv: "GITLAB_TOKEN"}
}

// ConfigAs is a Config that logs in from this process, with no Env.
func (p *Project) ConfigAs(who trackertest.Person) config.Service {
	p.t.Helper()
	service := p.Config()
	service.TokenEnv = fmt.Sprintf("GITLABTEST_TOKEN_%d", p.user(who).id)
	// Parallel tests cannot call t.Setenv. The value is the same for all of them.
	p.must(os.Setenv(service.TokenEnv, tokenOf(who)))
	return service
}

// Env implements trackertest.Service.
func (p *Project) Env(who trackertest.Person) []string {
	return []string{p.Config().TokenEnv + "=" + tokenOf(who)}
}

// Name implements trackertest.Service.
func (p *Project) Name(who trackertest.Person) string { return string(who) }

// Adapter makes a new adapter that logs in as a person.
func (p *Project) Adapter(who trackertest.Person) *gitlab.GitLab {
	p.t.Helper()
	adapter, err := gitlab.New(p.ConfigAs(who), nil)
	p.must(err)
	return adapter
}

// Tracker implements trackertest.Desk.
func (p *Project) Tracker() tracker.Tracker { return p.Adapter(trackertest.Bridge) }

// Host implements trackertest.Forge.
func (p *Project) Host() tracker.Host { return p.Adapter(trackertest.Bridge) }

// Remote implements trackertest.Forge.
func (p *Project) Remote() string {
	return strings.Replace(p.Page(), "://", "://"+url.UserPassword("oauth2", tokenOf(trackertest.Writer)).String()+"@", 1) + ".git"
}

func (p *Project) user(who trackertest.Person) user {
	p.t.Helper()
	found, known := holderOf(tokenOf(who))
	if !known {
		p.t.Fatalf("there is no account %q", who)
	}
	return found
}

func (p *Project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}
