// Package githubtest is a GitHub Enterprise Server with one repository, for
// tests. It keeps state, serves real git, and has GitHub's quirks. When
// THREADSMITH_TEST_OCTOKIT is set, it fails the test for any request or reply
// that breaks GitHub's published schemas.
//
// server.go starts it, and state.go and logins.go hold what it knows. desk.go,
// forge.go and ci.go are what people and CI do to it, and hooks.go sends the
// webhooks. api.go routes requests: REST to the rest_ files and paging.go, and
// GraphQL to graphql.go and graph_nodes.go. schemas.go loads the published
// schemas, and schema_checks.go applies them.
package githubtest

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/github"
	"threadsmith/tracker/trackertest"
)

const (
	owner = "acme"
	name  = "shop"
	// Project is the repository's full name.
	Project = owner + "/" + name
)

// Server is the fake. Its methods are safe for concurrent use.
type Server struct {
	// URL is its address on loopback.
	URL        string
	Repository *trackertest.Repository

	t      testing.TB
	routes *http.ServeMux
	// commentRoutes are apart, since a ServeMux finds issues/comments/{id} and issues/{number}/comments ambiguous.
	commentRoutes *http.ServeMux
	schemas       *schemas
	// storage is the other origin, from which logs and attachments are downloaded.
	storage *httptest.Server
	renamed atomic.Pointer[string]

	mu     sync.Mutex
	state  state
	logins logins
	quirks Quirks
	// skew is how far the server's clock is ahead of the machine's.
	skew time.Duration
	// left holds the requests that remain of each quota until reset.
	left      map[string]int
	reset     time.Time
	requests  []Request
	intercept func(http.Handler) http.Handler
	hooks     hooks
}

var (
	_ trackertest.Desk            = (*Server)(nil)
	_ trackertest.Forge           = (*Server)(nil)
	_ trackertest.Sender          = (*Server)(nil)
	_ trackertest.Reopener        = (*Server)(nil)
	_ trackertest.Reviewer        = (*Server)(nil)
	_ trackertest.ReactionCounter = (*Server)(nil)
)

// New starts a server that lasts until the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{
		t: t, Repository: trackertest.NewRepository(t), routes: http.NewServeMux(), commentRoutes: http.NewServeMux(), logins: newLogins(),
	}
	if dir := os.Getenv(OctokitEnv); dir != "" {
		var err error
		s.schemas, err = loadSchemas()
		if err != nil {
			t.Fatalf("the schemas in %s: %v", dir, err)
		}
	}
	for pattern, handle := range operations() {
		routes := s.routes
		if strings.Contains(pattern, "/issues/comments/") {
			routes = s.commentRoutes
		}
		routes.Handle(strings.Replace(pattern, " ", " /api/v3", 1), s.api("core", s.rest(pattern, handle)))
	}
	s.routes.Handle("POST /api/graphql", s.api("graphql", s.graphQL))
	s.routes.Handle("/"+Project+".git/", s.Repository.Handler(s.mayUseGit, s.pushed))
	s.routes.HandleFunc("GET /user-attachments/files/{number}/{name}", s.redirectToFile)
	s.storage = httptest.NewServer(http.HandlerFunc(s.serveStorage))
	t.Cleanup(s.storage.Close)
	front := httptest.NewUnstartedServer(s)
	s.URL = "http://" + front.Listener.Addr().String()
	front.Start()
	t.Cleanup(front.Close)
	return s
}

// ServeHTTP lets a test offer the same server at a second address, as with TLS.
func (s *Server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var next http.Handler = s.routes
	if strings.Contains(req.URL.Path, "/issues/comments/") {
		next = s.commentRoutes
	}
	if s.renamed.Load() != nil {
		next = s.followingRename(next)
	}
	s.do(func() {
		if s.intercept != nil {
			next = s.intercept(next)
		}
	})
	next.ServeHTTP(w, req)
}

// do changes or reads the state, and then sends the webhooks that are due.
func (s *Server) do(action func()) {
	var due hooks
	func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		action()
		due = s.hooks
		s.hooks.events = nil
	}()
	due.deliver()
}

// Intercept wraps every later request, so that a test can spoil some. People's actions pass it by.
func (s *Server) Intercept(wrap func(http.Handler) http.Handler) { s.do(func() { s.intercept = wrap }) }

// Quirks are the ways in which one GitHub differs from the next.
type Quirks struct {
	// NoDrafts is a plan without draft pull requests.
	NoDrafts bool
	// NoCheckRuns refuses check runs, as for a fine-grained token.
	NoCheckRuns bool
	// NoProject leaves issues out of the project, whose statuses are Todo, In Progress, In Review and Done.
	NoProject bool
	// Lacks is a right that tokens were not given, as GitHub names it, such as actions=read.
	Lacks string
	// Lag keeps an issue out of lists for that long after it is opened.
	Lag time.Duration
}

// SetQuirks takes effect at once.
func (s *Server) SetQuirks(quirks Quirks) { s.do(func() { s.quirks = quirks }) }

// Advance moves the server's clock, which otherwise follows the machine's.
func (s *Server) Advance(by time.Duration) { s.do(func() { s.skew += by }) }

func (s *Server) now() time.Time { return time.Now().Add(s.skew).UTC().Truncate(time.Second) }

// Request is one call of the API. Git's requests are not among them.
type Request struct {
	Method, URI string
	Status      int
}

// TakeRequests returns the requests since it was last called.
func (s *Server) TakeRequests() (taken []Request) {
	s.do(func() {
		taken = s.requests
		s.requests = nil
	})
	return taken
}

// Page is the repository's page.
func (s *Server) Page() string { return s.URL + "/" + s.fullName() }

// Adapter makes a new adapter that logs in as a person.
func (s *Server) Adapter(who trackertest.Person) *github.GitHub {
	s.t.Helper()
	adapter, err := github.New(s.ConfigAs(who), nil)
	if err != nil {
		s.t.Fatal(err)
	}
	return adapter
}

// ConfigAs is a Config that logs in from this process, with no Env.
func (s *Server) ConfigAs(who trackertest.Person) config.Service {
	s.t.Helper()
	// A variable of its own, since t.Setenv rules out parallel tests.
	variable := "GITHUBTEST_" + rand.Text()
	service, secret := s.loginOf(who, variable)
	if err := os.Setenv(variable, secret); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = os.Unsetenv(variable) })
	return service
}

const secretEnv = "GITHUB_TOKEN"

// Config implements trackertest.Service.
func (s *Server) Config() config.Service {
	service, _ := s.loginOf(trackertest.Bridge, secretEnv)
	return service
}

// Env implements trackertest.Service.
func (s *Server) Env(who trackertest.Person) []string {
	_, secret := s.loginOf(who, secretEnv)
	return []string{secretEnv + "=" + secret}
}

// Name implements trackertest.Service.
func (s *Server) Name(who trackertest.Person) (login string) {
	s.do(func() { login = s.logins.people[who].restLogin() })
	return login
}

// Tracker implements trackertest.Desk.
func (s *Server) Tracker() tracker.Tracker { return s.Adapter(trackertest.Bridge) }

// Host implements trackertest.Forge.
func (s *Server) Host() tracker.Host { return s.Adapter(trackertest.Bridge) }
