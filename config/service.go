package config

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
)

// kind looks up a service's kind, and refuses the keys that it does not take.
func (l loader) kind(at location, name string, asHost bool) Kind {
	kinds := append(slices.Clone(l.kinds), Kind{Name: Local, Hosts: true})
	var names []string
	var found Kind
	for _, kind := range kinds {
		if kind.Hosts || !asHost {
			names = append(names, kind.Name)
		}
		if kind.Name == name {
			found = kind
		}
	}
	if name == "" {
		at.key("kind").fail("is missing", "set it to one of "+strings.Join(names, ", "))
	}
	if asHost && found.Name != "" && !found.Hosts {
		at.key("kind").fail("is "+name+", which holds no code", "name it under tracker, and set this to one of "+strings.Join(names, ", "))
	}
	at.key("kind").oneOf(name, names...)

	takes := append([]string{"url", "project", "token_env", "ca_file"}, found.Keys...)
	if name == Local {
		takes = []string{"path"}
	}
	keys, _ := keysOf(reflect.TypeFor[Service]())
	for _, key := range keys {
		if key != "kind" && at.key(key).given() && !slices.Contains(takes, key) {
			at.key(key).fail("does not apply to the kind "+name, "remove it: this kind takes "+strings.Join(takes, ", "))
		}
	}
	return found
}

func (l loader) tracker(at location, s *Service) Kind {
	kind := l.kind(at, s.Kind, false)
	if s.Kind == Local {
		s.Path = l.path(at.key("path"), cmp.Or(s.Path, ticketFolder))
		return kind
	}
	locate(at, s, kind)
	l.complete(at, s, kind)
	return kind
}

func (l loader) host(at location, s *Service, tracker Service, trackerKind Kind) {
	switch {
	case s.Kind != "":
	case s.Path != "":
		s.Kind = Local
	case trackerKind.Hosts:
		s.Kind = tracker.Kind
	default:
		problem := fmt.Sprintf("is missing, and %s hosts no code", tracker.Kind)
		at.key("kind").fail(problem, "say where the repository is, with host: {kind: ..., url: ..., project: ...}")
	}
	kind := l.kind(at, s.Kind, true)
	if s.Kind == Local {
		s.Path = l.path(at.key("path"), cmp.Or(s.Path, "."))
		return
	}
	if s.Kind == tracker.Kind {
		s.URL = cmp.Or(s.URL, tracker.URL)
	}
	locate(at, s, kind)
	if s.Kind == tracker.Kind {
		s.inherit(tracker)
	}
	l.complete(at, s, kind)
	if s.URL != tracker.URL && s.TokenEnv != "" && s.TokenEnv == tracker.TokenEnv && !at.key("token_env").given() {
		at.key("token_env").fail("is missing, and the tracker's token is for another URL", "name the variable that holds the host's token")
	}
}

// inherit fills in what a host shares with a tracker of its kind. A login is shared only at the same URL.
func (s *Service) inherit(tracker Service) {
	s.Project = cmp.Or(s.Project, tracker.Project)
	if s.URL != tracker.URL {
		return
	}
	s.CAFile = cmp.Or(s.CAFile, tracker.CAFile)
	if s.TokenEnv == "" && s.App == (App{}) {
		s.TokenEnv = tracker.TokenEnv
		s.App = tracker.App
		s.User = cmp.Or(s.User, tracker.User)
	}
}

// locate tidies the URL and the project. No error quotes them, as they may hold a secret.
func locate(at location, s *Service, kind Kind) {
	s.Project = tidyProject(s.Project)
	if strings.Contains(s.Project, ":") {
		at.key("project").fail("is an address", "give the address as url, and here only a name such as acme/shop")
	}
	at = at.key("url")
	address, err := url.Parse(cmp.Or(s.URL, kind.URL))
	switch {
	case s.URL == "" && kind.URL == "":
		at.fail("is missing", "set it to the server's address, such as https://"+kind.Name+".example.com")
		return
	case err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http":
		at.fail("is not a web address", "write it as a browser shows it, starting with https://")
		return
	case address.User != nil:
		at.fail("holds a login", "remove it, and name the token's variable in token_env")
	case address.RawQuery != "" || address.Fragment != "":
		at.fail("has a part after ? or #", "remove that part")
	}
	server := address.Scheme + "://" + strings.ToLower(address.Host)
	path := tidyProject(address.Path)
	switch {
	case !kind.Hosts:
	case s.Project != "":
		// The URL may repeat the project, as when it is copied from a browser.
		endsInProject := strings.HasSuffix(strings.ToLower("/"+path), strings.ToLower("/"+s.Project))
		if endsInProject && strings.Contains(s.Project, "/") {
			path = path[:max(0, len(path)-len(s.Project))]
		}
	case strings.Count(path, "/") == 1, server == kind.URL:
		// The path is the project. A longer one could start with the folder that the server is installed under.
		s.Project = path
		path = ""
	}
	folder := url.URL{Path: "/" + path}
	s.URL = strings.TrimRight(server+folder.EscapedPath(), "/")
}

func tidyProject(project string) string {
	return strings.TrimSuffix(strings.Trim(project, "/"), ".git")
}

// complete fills in how to log in, and checks that nothing is missing.
func (l loader) complete(at location, s *Service, kind Kind) {
	if s.Project == "" {
		at.key("project").fail("is missing", "set it to the project's path or key, such as acme/shop or SHOP, and url to the server alone")
	}
	s.CAFile = l.path(at.key("ca_file"), s.CAFile)
	s.TokenEnv = variable(at.key("token_env"), s.TokenEnv)
	switch {
	case s.App != App{}:
		l.app(at.key("app"), &s.App)
		if s.TokenEnv != "" {
			at.key("token_env").fail("is set as well as app", "keep one way to log in")
		}
	case s.TokenEnv != "":
	case len(kind.TokenEnv) == 0:
		at.key("token_env").fail("is missing", "name the variable that holds the token")
	default:
		s.TokenEnv = kind.defaultTokenEnv(s.URL)
	}
}

// defaultTokenEnv returns the first of the kind's variables for an address that is set, or else the first.
func (k Kind) defaultTokenEnv(address string) string {
	names := k.TokenEnv
	if address != k.URL && len(k.OwnTokenEnv) > 0 {
		names = k.OwnTokenEnv
	}
	for _, name := range names {
		if strings.TrimSpace(os.Getenv(name)) != "" {
			return name
		}
	}
	return names[0]
}

func (l loader) app(at location, app *App) {
	if app.ID <= 0 {
		at.key("id").fail("is missing", "set it to the App ID from the app's settings")
	}
	if (app.KeyFile == "") == (app.KeyEnv == "") {
		at.fail("needs exactly one private key", "set key_file or key_env")
	}
	if strings.Contains(app.KeyFile, "PRIVATE KEY") {
		at.key("key_file").fail("holds the key itself", "save the key in a file, and give its path")
	}
	app.KeyFile = l.path(at.key("key_file"), app.KeyFile)
	app.KeyEnv = variable(at.key("key_env"), app.KeyEnv)
}
