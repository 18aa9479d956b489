package github_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/tracker"
	"threadsmith/tracker/github"
	"threadsmith/tracker/trackertest"
)

func TestAnAccountIsTheSameWhereverItIsRead(t *testing.T) {
	t.Parallel()
	for login, use := range map[string]func(*githubtest.Server){
		"smith":               func(*githubtest.Server) {},
		"github-actions[bot]": (*githubtest.Server).UseActionsToken,
		"smith[bot]":          func(server *githubtest.Server) { server.UseApp(time.Hour) },
	} {
		server := githubtest.New(t)
		use(server)
		adapter := server.Tracker()
		self, err := adapter.Self(t.Context())
		must(t, err)
		created, err := adapter.Create(t.Context(), enrolled())
		must(t, err)
		must(t, adapter.Post(t.Context(), created.ID, "Hello"))
		ticket := read(t, adapter, created.ID)
		slug, app := strings.CutSuffix(login, "[bot]")
		if self.Login != login || self.App != app || created.Author != self || ticket.Author != self || ticket.Comments[0].Author != self {
			t.Errorf("%s is %+v, and opened %+v, which is read as %+v", login, self, created, ticket)
		}
		for name, want := range map[string]bool{slug: !app, slug + "[bot]": app, "@" + strings.ToUpper(login): true} {
			if named, err := adapter.Named(t.Context(), self, name); err != nil || named != want {
				t.Errorf("Named(%s, %q) = %v, %v", login, name, named, err)
			}
		}
		if can, err := adapter.CanWrite(t.Context(), self); err != nil || can == app {
			t.Errorf("CanWrite(%s) = %v, %v", login, can, err)
		}
	}
}

func TestRightsFollowTheAccountAndNotItsLogin(t *testing.T) {
	server := fresh(t)
	adapter := server.Tracker()
	id := server.Open(writer, enrolled())
	for _, who := range []trackertest.Person{writer, trackertest.Stranger, trackertest.CI} {
		server.Comment(who, id, "[APPROVE]")
	}
	before := read(t, adapter, id).Comments
	server.Rename(writer, "stranger")
	server.Rename(trackertest.Stranger, "writer")
	server.DeleteAccount(trackertest.CI)
	after := read(t, adapter, id).Comments
	for i, c := range append(before, after...) {
		if can, err := adapter.CanWrite(t.Context(), c.Author); err != nil || can != (i%3 == 0) {
			t.Errorf("CanWrite(%+v) = %v, %v", c.Author, can, err)
		}
	}
	if named, _ := adapter.Named(t.Context(), after[2].Author, after[2].Author.Login); named {
		t.Error("a name stands for every deleted account")
	}

	hidden := server.ConfigAs(bridge)
	hidden.Project = "acme/hidden"
	blind, err := github.New(hidden, nil)
	must(t, err)
	if _, err := blind.CanWrite(t.Context(), after[0].Author); err == nil {
		t.Error("rights in a hidden repository were known")
	}
	if _, err := blind.Changes(t.Context(), enrol, ""); !mentions(err, "acme/hidden does not exist") {
		t.Errorf("a hidden repository gave %v", err)
	}
}

func TestAnAppRenewsItsToken(t *testing.T) {
	t.Parallel()
	for life, renewed := range map[time.Duration]bool{time.Hour: false, 30 * time.Second: true} {
		server := githubtest.New(t)
		server.UseApp(life)
		host := server.Host()
		if requests, _ := spent(server); requests != 0 {
			t.Errorf("New made %d requests", requests)
		}
		first, err := host.Credential(t.Context())
		must(t, err)
		if renewed {
			server.ExpireTokens()
		}
		_, err = host.Repo(t.Context())
		must(t, err)
		second, err := host.Credential(t.Context())
		if err != nil || (second != first) != renewed {
			t.Errorf("with tokens that last %v, renewed: %v, %v", life, second != first, err)
		}
		remote := strings.Replace(server.Page(), "://", "://"+second.User+":"+second.Secret+"@", 1) + ".git"
		trackertest.Push(t, remote, trackertest.DefaultBranch, "cart", nil)
	}
}

func TestAnAppsKeyIsReadAsPeopleSaveIt(t *testing.T) {
	server := githubtest.New(t)
	server.UseApp(time.Hour)
	service := server.ConfigAs(bridge)
	file := filepath.Join(t.TempDir(), "app.pem")
	key := os.Getenv(service.App.KeyEnv)
	must(t, os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(key, "\n", "\r\n")), 0o600))
	t.Setenv("ONE_LINE", strings.ReplaceAll(key, "\n", `\n`))
	t.Setenv("NO_KEY", "ghp_secret")
	id := service.App.ID
	for _, c := range []struct {
		app           config.App
		project, want string
	}{
		{config.App{ID: id, KeyFile: file}, githubtest.Project, ""},
		{config.App{ID: id, KeyEnv: "ONE_LINE"}, githubtest.Project, ""},
		{config.App{ID: id, KeyEnv: "NO_KEY"}, githubtest.Project, "not the PEM file"},
		{config.App{ID: id, KeyEnv: "UNSET"}, githubtest.Project, "UNSET"},
		{config.App{ID: id + 1, KeyFile: file}, githubtest.Project, "check its id"},
		{config.App{ID: id, KeyFile: file}, "acme/other", "not installed on acme/other"},
	} {
		service.App = c.app
		service.Project = c.project
		adapter, err := github.New(service, nil)
		if err == nil {
			_, err = adapter.Repo(t.Context())
		}
		unexpected := (err == nil) != (c.want == "") || err != nil && !mentions(err, c.want)
		if unexpected || mentions(err, "ghp_secret") || errors.Is(err, tracker.ErrNotFound) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
