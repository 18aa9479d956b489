package setup

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"threadsmith/config"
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

func TestGuessedBuildsSurviveTheConfig(t *testing.T) {
	const venv = "python3 -m venv .venv && .venv/bin/pip install --quiet pytest"
	type files = map[string]string
	for _, c := range []struct {
		tree files
		want string
	}{
		{files{"package.json": "{", "Makefile": "test := 1\n.PHONY: check\n\techo check: x"}, ""},
		{files{"go.mod": ""}, "go mod download | go vet ./... | go test ./..."},
		{files{"go.mod": "", "Makefile": "\ufefflint:\r\nunit test: build\r\n"}, "go mod download | make lint | make test"},
		{
			files{"go.mod": "", "package-lock.json": "", "package.json": `{"scripts": {"test": "x", "build": "x", "lint": "x"}}`},
			"go mod download && npm ci | go vet ./... | npm run lint | npm run build | go test ./... | npm run test",
		},
		{files{"GNUmakefile": "check:"}, " | make check"},
		{
			files{"package.json": "\ufeff" + `{"scripts": {"test": "jest", "lint": "eslint"}}`, "package-lock.json": ""},
			"npm ci | npm run lint | npm run test",
		},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "npm install --no-package-lock"},
		{files{"package.json": `{"scripts": {"test": "vitest"}}`, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile | pnpm run test"},
		{
			files{"package.json": "{}", "yarn.lock": "", ".yarnrc.yml": "", "Cargo.toml": ""},
			"yarn install --immutable && cargo fetch | cargo test --workspace",
		},
		{files{"uv.lock": "", "tests/test_a.py": ""}, "uv sync --locked | uv run --with pytest python -m pytest"},
		{files{"requirements.txt": "", "pyproject.toml": "[tool.ruff]"}, venv + " -r requirements.txt"},
		{files{"pyproject.toml": "[project]", "test_a.py": ""}, venv + " -e . | .venv/bin/python -m pytest"},
	} {
		top := fstest.MapFS{}
		for name, text := range c.tree {
			top[name] = &fstest.MapFile{Data: []byte(text)}
		}
		draft := Draft{Tracker: config.Service{Kind: config.Local}, Repository: "/a: b #'c\"", Agent: "gemini", Bot: "ci[bot]"}
		draft.Build = GuessBuild(top)
		file := filepath.Join(t.TempDir(), config.DefaultFile)
		if err := os.WriteFile(file, []byte(draft.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(file, nil)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, draft)
		}
		project := cfg.Projects[0]
		got := project.Setup
		for _, gate := range project.Gates {
			got += " | " + gate.Run
		}
		if got != c.want || project.Host.Path != draft.Repository || project.Trust.Bots[0] != draft.Bot {
			t.Errorf("got %q, want %q, from:\n%s", got, c.want, draft)
		}
	}
}

func TestSetupInputsAreWrittenWhereTheyAreKnown(t *testing.T) {
	type files = map[string]string
	const npm = "package.json .npmrc package-lock.json npm-shrinkwrap.json"
	for _, c := range []struct {
		tree files
		want string
	}{
		{files{"go.mod": ""}, "**/go.mod **/go.sum go.work go.work.sum"},
		{files{"package.json": `{"scripts": {"prepare": "husky"}}`}, npm},
		{files{"package.json": `{"scripts": {"prepare": "tsc"}}`}, ""},
		{files{"package.json": `{"workspaces": ["a"]}`}, ""},
		{files{"package.json": `{"dependencies": {"a": "file:../a"}}`}, ""},
		{files{"requirements.txt": "flask==3.0\n"}, "requirements.txt"},
		{files{"requirements.txt": "-r base.txt\n"}, ""},
		{files{"go.mod": "", "pyproject.toml": "[project]"}, ""},
	} {
		top := fstest.MapFS{}
		for name, text := range c.tree {
			top[name] = &fstest.MapFile{Data: []byte(text)}
		}
		draft := Draft{Tracker: config.Service{Kind: config.Local}, Build: GuessBuild(top)}
		file := filepath.Join(t.TempDir(), config.DefaultFile)
		if err := os.WriteFile(file, []byte(draft.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(file, nil)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, draft)
		}
		if got := strings.Join(cfg.Projects[0].SetupInputs, " "); got != c.want {
			t.Errorf("%v gives %q, not %q", c.tree, got, c.want)
		}
	}
}
