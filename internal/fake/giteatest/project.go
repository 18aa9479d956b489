package giteatest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/config"
	"threadsmith/tracker"
	"threadsmith/tracker/gitea"
	"threadsmith/tracker/trackertest"
)

// Project is a public repository of Organisation. Bridge, Writer and CI are its collaborators.
type Project struct {
	// URL is the server's address.
	URL string
	// Repo is the repository's name.
	Repo string

	t      testing.TB
	server *server
	// configURL is the address that Config gives: the server's, or that of a proxy before it.
	configURL string
	// formerName is the name that Config keeps after a rename.
	formerName string
	labelling  sync.Mutex
}

var (
	_ trackertest.Desk     = (*Project)(nil)
	_ trackertest.Forge    = (*Project)(nil)
	_ trackertest.Reopener = (*Project)(nil)
	_ trackertest.Sender   = (*Project)(nil)
)

// New makes a project with no tickets.
func New(t testing.TB) *Project {
	t.Helper()
	p := newProject(t)
	options := sdk.CreateRepoOption{Name: p.Repo, AutoInit: true, Readme: "Default", DefaultBranch: trackertest.DefaultBranch}
	_, _, err := p.Client(Admin).CreateOrgRepo(Organisation, options)
	p.must(err)
	p.addCollaborators()
	return p
}

func newProject(t testing.TB) *Project {
	t.Helper()
	s := sharedServer(t)
	return &Project{URL: s.url, Repo: fmt.Sprintf("shop-%d", s.projects.Add(1)), t: t, server: s, configURL: s.url}
}

func (p *Project) addCollaborators() {
	p.t.Helper()
	for _, who := range []trackertest.Person{trackertest.Bridge, trackertest.Writer, trackertest.CI} {
		options := sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeWrite)}
		_, err := p.Client(Admin).AddCollaborator(Organisation, p.Repo, string(who), options)
		p.must(err)
	}
}

func (p *Project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *Project) number(id string) int64 {
	p.t.Helper()
	number, err := strconv.ParseInt(id, 10, 64)
	p.must(err)
	return number
}

// Page is the repository's page.
func (p *Project) Page() string { return p.URL + "/" + Organisation + "/" + p.Repo }

// RenameRepo implements trackertest.Renamer.
func (p *Project) RenameRepo(name string) {
	p.t.Helper()
	_, _, err := p.Client(Admin).EditRepo(Organisation, p.Repo, sdk.EditRepoOption{Name: &name})
	p.must(err)
	p.formerName = cmp.Or(p.formerName, p.Repo)
	p.Repo = name
}

// Client calls the API as a person, or as Admin.
func (p *Project) Client(who trackertest.Person) *sdk.Client {
	return p.server.client(sdk.SetToken(p.server.accounts[who].token))
}

// Intercept puts a proxy in front of the server, for adapters and configs made
// afterwards, so that a test can count or spoil their requests. People's actions pass it by.
func (p *Project) Intercept(wrap func(http.Handler) http.Handler) {
	p.t.Helper()
	target, err := url.Parse(p.configURL)
	p.must(err)
	proxy := httptest.NewServer(wrap(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}))
	p.t.Cleanup(proxy.Close)
	p.configURL = proxy.URL
}

// Config implements trackertest.Service.
func (p *Project) Config() config.Service {
	return config.Service{
		Kind: "gitea", URL: p.configURL, Project: Organisation + "/" + cmp.Or(p.formerName, p.Repo), TokenEnv: "GITEA_TOKEN",
	}
}

// ConfigAs is a Config that logs in from this process, with no Env.
func (p *Project) ConfigAs(who trackertest.Person) config.Service {
	service := p.Config()
	service.TokenEnv = tokenVariable(who)
	return service
}

// Env implements trackertest.Service.
func (p *Project) Env(who trackertest.Person) []string {
	return []string{p.Config().TokenEnv + "=" + p.server.accounts[who].token}
}

// Name implements trackertest.Service.
func (p *Project) Name(who trackertest.Person) string { return string(who) }

// Adapter makes a new adapter that logs in as a person.
func (p *Project) Adapter(who trackertest.Person) *gitea.Gitea {
	p.t.Helper()
	adapter, err := gitea.New(p.ConfigAs(who))
	p.must(err)
	return adapter
}

// Tracker implements trackertest.Desk.
func (p *Project) Tracker() tracker.Tracker { return p.Adapter(trackertest.Bridge) }

// Host implements trackertest.Forge.
func (p *Project) Host() tracker.Host { return p.Adapter(trackertest.Bridge) }

// SendHooks implements trackertest.Sender. Deliveries come later, and in any order.
func (p *Project) SendHooks(handler http.Handler, secret string) {
	p.t.Helper()
	receiver := httptest.NewServer(handler)
	p.t.Cleanup(receiver.Close)
	_, _, err := p.Client(Admin).CreateRepoHook(Organisation, p.Repo, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true, Events: []string{"push", "issues", "pull_request", "status"},
		Config: map[string]string{"url": receiver.URL, "content_type": "json", "secret": secret},
	})
	p.must(err)
}
