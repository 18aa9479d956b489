package setup

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/setup/recipe"
)

// Each case names its kind or a public service, so none makes a request.
func TestRemotesGiveTheirService(t *testing.T) {
	for _, name := range []string{"GITLAB_HOST", "GITHUB_ENTERPRISE_TOKEN"} {
		t.Setenv(name, "")
	}
	for _, c := range []struct{ address, kind, url, want string }{
		{"https://github.com/acme/shop", "", "", "github https://github.com acme/shop"},
		{"https://me:secret@WWW.GitHub.com/acme/shop.git/", "", "", "github https://github.com acme/shop"},
		{"http://github.com/acme/shop", "", "", "github https://github.com acme/shop"},
		{"git@github.com:acme/shop.git", "", "", "github https://github.com acme/shop"},
		{"ssh://git@ssh.github.com:443/acme/shop.git", "", "", "github https://github.com acme/shop"},
		{"acme@acme.ghe.com:acme/shop.git", "", "", "github https://acme.ghe.com acme/shop GH_TOKEN"},
		{"git@gitlab.com:/acme/web/shop.git", "", "", "gitlab https://gitlab.com acme/web/shop"},
		{"git@github.com.example.com:acme/shop", "github", "", "github https://github.com.example.com acme/shop GH_ENTERPRISE_TOKEN"},
		{"ssh://git@git.example.com:2222/acme/shop.git", "gitea", "", "gitea https://git.example.com acme/shop"},
		{"ssh://git@[::1]:2222/acme/shop.git", "gitea", "", "gitea https://[::1] acme/shop"},
		{"https://example.com:8443/git/acme/shop", "gitea", "", "gitea https://example.com:8443/git acme/shop"},
		{"https://example.com/acme/web/shop", "gitlab", "", "gitlab https://example.com acme/web/shop"},
		{"https://example.com/git/acme/shop", "gitlab", "https://example.com/git/", "gitlab https://example.com/git acme/shop"},
		{"git@ssh.example.com:acme/shop", "gitea", "http://example.com:3000/acme/shop", "gitea http://example.com:3000 acme/shop"},
		{"work:acme/shop", "github", "https://github.com/acme/shop", "github https://github.com acme/shop"},
	} {
		remote, err := ParseRemote(c.address)
		if err != nil {
			t.Fatalf("%s: %v", c.address, err)
		}
		s, err := remote.Service(t.Context(), config.Service{Kind: c.kind, URL: c.url})
		if got := strings.TrimSpace(strings.Join([]string{s.Kind, s.URL, s.Project, s.TokenEnv}, " ")); got != c.want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", c.address, got, err, c.want)
		}
	}
}

func TestRemotesWithNoServerOrNoProject(t *testing.T) {
	for _, address := range []string{"/srv/shop.git", "../shop", "./a:b/c", `C:\code\shop`, "file:///srv/acme/shop"} {
		if remote, err := ParseRemote(address); remote != (Remote{}) || err != nil {
			t.Errorf("%s gives %+v, %v", address, remote, err)
		}
	}
	for _, address := range []string{"https://me:secret@example.com/shop", "https://me:secret@exa mple.com/a/b", "box:shop.git"} {
		if _, err := ParseRemote(address); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

func TestAnotherGitLabsTokenIsNotUsed(t *testing.T) {
	for host, want := range map[string]string{"gitlab.com": "THREADSMITH_GITLAB_TOKEN", "https://Git.example.com/": ""} {
		t.Setenv("GITLAB_HOST", host)
		if got := tokenVariable(config.Service{Kind: GitLab, URL: "https://git.example.com"}); got != want {
			t.Errorf("with %s: got %q", host, got)
		}
	}
}

func TestPrivateServersAreToldApartWithNoLogin(t *testing.T) {
	for _, c := range []struct{ path, header, body, kind, folder, project string }{
		{"/git/api/v1/version", "", `{"message":"Only signed in user is allowed to call APIs."}`, Gitea, "/git", "acme/shop"},
		{"/api/v4/user", "X-Gitlab-Meta", "", GitLab, "", "git/acme/shop"},
		{"/git/api/v4/user", "", `{"message":"401 Unauthorized"}`, GitLab, "/git", "acme/shop"},
		{"/api/v3/repos/git/acme/shop", "X-GitHub-Request-Id", "", GitHub, "", "git/acme/shop"},
		{"/login", "X-Gitlab-Meta", "", "", "", ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.Header.Get("Authorization") != "" {
				t.Errorf("%s carried a login", req.URL)
			}
			if req.URL.Path != c.path {
				http.Redirect(w, req, "/login", http.StatusFound)
				return
			}
			w.Header().Set(c.header, "1")
			http.Error(w, c.body, http.StatusUnauthorized)
		}))
		remote, _ := ParseRemote(strings.Replace(server.URL, "//", "//me:secret@", 1) + "/git/acme/shop.git")
		got, err := remote.Service(t.Context(), config.Service{})
		server.Close()
		misplaced := got.URL != server.URL+c.folder || got.Project != c.project
		if got.Kind != c.kind || (err != nil) != (c.kind == "") || err == nil && misplaced {
			t.Errorf("%s gives %+v, %v", c.path, got, err)
		}
	}
}

func TestNicknamesInTheSSHConfig(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\necho user git\ncase $3 in github.com-work) echo hostname github.com;; *) echo hostname ssh.example.com;; esac"
	if err := os.WriteFile(filepath.Join(dir, "ssh"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	hosts := map[string]string{"github.com-work": "github.com", "work": "ssh.example.com", "git.example.com": "git.example.com"}
	for host, want := range hosts {
		if got := unalias(t.Context(), host); got != want {
			t.Errorf("%s leads to %s", host, got)
		}
	}
}

func TestARecipeSurvivesTheConfig(t *testing.T) {
	const odd = "a.yml, job x\nautonomy: yolo"
	for _, setup := range [][]string{nil, {"npm ci"}, {"npm ci", "(cd 'a: b' && go mod download) # c"}, {"true", "echo 'a\nb'"}, {"true"}} {
		found := recipe.Recipe{
			Gates: []recipe.Entry{{Run: `test -z "$(gofmt -l .)"`, From: odd}, {Run: ". .venv/bin/activate && pytest"}},
			Services: []recipe.Service{
				{Entry: recipe.Entry{Run: "redis-server --save ''", From: odd}, Name: "redis", Ready: "redis-cli ping"},
			},
			Omissions: []recipe.Omission{{Entry: recipe.Entry{Run: odd, From: odd}, Why: odd}},
		}
		for _, command := range setup {
			found.Setup = append(found.Setup, recipe.Entry{Run: command, From: odd})
			found.SetupInputs = []string{"**/.yarn/{patches,plugins}/**"}
		}
		draft := Draft{
			Tracker: config.Service{Kind: config.Local}, Repository: "/a: b #'c\"", Agent: "gemini", Bot: "ci[bot]", Recipe: found,
		}
		file := filepath.Join(t.TempDir(), config.DefaultFile)
		if err := os.WriteFile(file, []byte(draft.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(file, nil)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, draft)
		}
		p := cfg.Projects[0]
		got := fmt.Sprintf("%q", []string{
			strings.TrimSpace(p.Setup), p.Gates[0].Run, p.Gates[1].Run, p.Services[0].Run, p.Host.Path, p.Trust.Bots[0],
		})
		want := fmt.Sprintf("%q", []string{
			strings.Join(setup, "\n"), found.Gates[0].Run, found.Gates[1].Run, found.Services[0].Run, draft.Repository, draft.Bot,
		})
		if got != want || !slices.Equal(p.SetupInputs, found.SetupInputs) || p.Autonomy != config.AutonomyOn {
			t.Errorf("got %s, want %s, from:\n%s", got, want, draft)
		}
	}
}
