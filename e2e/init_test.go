package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/git"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// newcomer has a clone and no config, and works in a folder below its top.
type newcomer struct {
	*world
	top, bin string
	tokens   []string
	// folder is where commands are typed, and sandbox the kind that they use. An empty one is the default.
	folder, sandbox string
}

func newNewcomer(w *world) *newcomer {
	n := &newcomer{world: w, top: filepath.Join(w.dir, "my shop"), bin: filepath.Join(w.dir, "bin")}
	n.folder, n.sandbox = filepath.Join(n.top, "src"), "none"
	w.push(trunk, trunk, files{"Makefile": "test:\n\ttrue\n", "src/note": "Hello."})
	_, err := git.Runner{}.Isolated().Run(w.Context(), "clone", "--quiet", w.forge.Remote(), n.top)
	must(w, err)
	must(w, os.Mkdir(n.bin, 0o755))
	n.install("gh", "exit 1")
	return n
}

func (n *newcomer) install(program, script string) {
	must(n, os.WriteFile(filepath.Join(n.bin, program), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

func (n *newcomer) inClone(args ...string) {
	_, err := git.Runner{Dir: n.top}.Isolated().Run(n.Context(), args...)
	must(n, err)
}

// types runs the program as the newcomer would, checks its exit code, and returns what it printed.
func (n *newcomer) types(code int, args ...string) string {
	n.Helper()
	cmd := exec.Command(program(n), args...)
	cmd.Dir = n.folder
	cmd.Env = slices.Concat(programEnv(n, n.dir), n.tokens, []string{"PATH=" + n.bin + ":" + programPath(n)})
	cmd.Env = append(cmd.Env, "THREADSMITH_SANDBOX="+n.sandbox)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		n.Fatalf("%s exited with %d, not %d:\n%s", args, cmd.ProcessState.ExitCode(), code, out)
	}
	n.lacks(string(out), "\x1b")
	return string(out)
}

func (n *newcomer) file(name string) string {
	n.Helper()
	return readFile(n, filepath.Join(n.top, name))
}

// useScriptedAgent edits the config as its comments invite.
func (n *newcomer) useScriptedAgent() {
	agentLine := regexp.MustCompile(`(?m)^    (# )?agent: .*$`)
	text := agentLine.ReplaceAllLiteralString(n.file(config.DefaultFile), "    agent: "+n.agent.config())
	must(n, os.WriteFile(filepath.Join(n.top, config.DefaultFile), []byte(text), 0o644))
}

func tokenHeldBy(w *world, who trackertest.Person) string {
	_, token, _ := strings.Cut(w.desk.Env(who)[0], "=")
	return token
}

func TestInitLeadsToAFirstPlan(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		n := newNewcomer(w)
		service := w.desk.Config()
		variable := map[string]string{"gitea": "GITEA_TOKEN", "gitlab": "GITLAB_TOKEN", "github": "GH_ENTERPRISE_TOKEN"}[service.Kind]
		hasLabel := func() bool {
			exists, err := w.desk.Tracker().(tracker.Labeler).HasLabel(w.Context(), "threadsmith")
			must(w, err)
			return exists
		}
		w.has(n.types(0, "init"), "export "+variable, service.Project+" on "+service.URL, "make test", "threadsmith new")
		w.has(n.file(config.DefaultFile), "kind: "+service.Kind)
		w.lacks(n.file(config.DefaultFile), tokenHeldBy(w, writer))
		equal(w, "the label before", hasLabel(), false)

		n.useScriptedAgent()
		edited := n.file(config.DefaultFile)
		n.tokens = []string{variable + "=a-token-that-is-wrong"}
		w.has(n.types(1, "init"), "401", "export "+variable)
		n.tokens = []string{variable + "=" + tokenHeldBy(w, trackertest.Bridge)}
		w.has(n.types(0, "init"), "left as it is", trunk, w.desk.Name(trackertest.Bridge))
		equal(w, "the config", n.file(config.DefaultFile), edited)
		equal(w, "the label after", hasLabel(), true)

		n.types(0, "new", "Greet the user")
		w.has(n.types(0, "scan"), "[PLAN v1]")
	})
}

func TestInitWithNoRemote(t *testing.T) {
	n := newNewcomer(on(t, "local"))
	n.inClone("remote", "remove", "origin")
	n.install("codex", "exit 1")
	n.has(n.types(2, "init", "--ci", "--source", "acme/tools@v1"), "GitHub, GitLab or Gitea")
	n.has(n.types(2, "init", "--kind", "gitea"), "git remote add")
	n.has(n.types(0, "init"), ".threadsmith/tickets", "wrote")
	n.useScriptedAgent()
	n.types(0, "new", "Greet the user", "--as", "lead")
	n.has(n.types(0, "scan"), "[PLAN v1]")

	elsewhere := filepath.Join(n.dir, "configs", "shop.yaml")
	n.has(n.types(0, "init", "--config", elsewhere), trunk, "scan --config "+elsewhere)

	must(t, os.RemoveAll(filepath.Join(n.top, ".git")))
	n.has(n.types(2, "init"), "inside a git checkout")
}

func TestInitSignsOffWhereTheHistoryDoes(t *testing.T) {
	n := newNewcomer(on(t, "local"))
	n.inClone("remote", "remove", "origin")
	n.install("codex", "exit 1")
	n.types(0, "init")
	n.lacks(n.file(config.DefaultFile), "signoff: true")
	must(t, os.Remove(filepath.Join(n.top, config.DefaultFile)))
	for range 3 {
		n.inClone("-c", "user.name=writer", "-c", "user.email=writer@example.com", "commit", "--allow-empty", "--signoff", "-m", "Work")
	}
	n.types(0, "init")
	n.has(n.file(config.DefaultFile), "signoff: true")
}

func TestInitWithAnSSHRemoteAndCI(t *testing.T) {
	n := newNewcomer(on(t, "gitea"))
	service := n.desk.Config()
	n.install("ssh", "exit 1")
	n.inClone("remote", "set-url", "origin", "git@127.0.0.1:"+service.Project+".git")
	ci := []string{"init", "--url", service.URL, "--ci"}
	n.has(n.types(2, ci...), "--source")
	ci = append(ci, "--source", "acme/tools@v1")
	n.has(n.types(2, ci...), "--bot")
	n.has(n.types(0, append(ci, "--bot", "ci-bot")...), "THREADSMITH_TOKEN")
	n.has(n.file(config.DefaultFile), "url: "+service.URL, `bots: ["ci-bot"]`)
	workflow := n.file(".gitea/workflows/threadsmith.yml")
	n.has(workflow, service.URL+"/acme/tools.git", "config: threadsmith.yaml")

	n.has(n.types(0, append(ci, "--bot", "other")...), `Add "other" to trust.bots`)
	equal(n.world, "the workflow", n.file(".gitea/workflows/threadsmith.yml"), workflow)
}

func TestEnterpriseGetsOnlyItsOwnTokenFromGh(t *testing.T) {
	w := on(t, "github")
	n := newNewcomer(w)
	server := w.desk.(*githubtest.Server)
	token := tokenHeldBy(w, trackertest.Bridge)
	var strayed atomic.Bool
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
			if strings.Contains(fmt.Sprint(req.Header), "meant-for-elsewhere") {
				strayed.Store(true)
			}
			next.ServeHTTP(rw, req)
		})
	})
	for _, name := range []string{"GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN"} {
		n.tokens = append(n.tokens, name+"=meant-for-elsewhere")
	}
	n.install("gh", fmt.Sprintf(`[ "$*" = "auth token --hostname %s" ] && echo %s`, strings.TrimPrefix(server.URL, "http://"), token))
	w.has(n.types(0, "init", "--ci", "--source", "acme/tools@v1"), "on a ticket to hand it over", "GitHub App")
	w.has(n.file(config.DefaultFile), `bots: ["github-actions[bot]"]`)
	w.has(n.file(".github/workflows/threadsmith.yml"), "GH_ENTERPRISE_TOKEN: ")

	n.useScriptedAgent()
	w.open("A title with " + token)
	w.agent.does("plan", `env >"$run/env"; `+plans)
	said := n.types(0, "scan") + n.types(0, "status", "--json")
	w.has(said, "[PLAN v1]", "A title with")
	env, err := os.ReadFile(w.agent.runFile("plan", "1", 1, "env"))
	must(w, err)
	w.lacks(said+string(env)+w.agent.prompt("plan", "1", 1), token)
	equal(w, "a token went astray", strayed.Load(), false)
}

func TestInitTakesItsGatesFromCI(t *testing.T) {
	n := newNewcomer(on(t, "local"))
	n.inClone("remote", "remove", "origin")
	n.install("checker", `test "$MODE" = strict && test -e ../prepared`)
	for name, text := range (files{
		"Makefile": "install:\n\ttouch prepared\ntest:\n\tdocker run tests\n",
		".gitlab-ci.yml": "lint:\n  variables: {MODE: strict}\n  script: [make install, cd src, checker lint, absent-program test]\n" +
			"ship: {stage: deploy, script: [make build]}\n",
	}) {
		must(t, os.WriteFile(filepath.Join(n.top, name), []byte(text), 0o644))
	}
	n.inClone("add", ".")
	n.inClone("-c", "user.name=writer", "-c", "user.email=writer@example.com", "commit", "--quiet", "-m", "Add CI")
	said := n.types(0, "init")
	n.has(said, "cd src && MODE=strict checker lint (from .gitlab-ci.yml, job lint)", "absent-program is not installed", "it needs Docker")
	n.lacks(said, "make build")
	n.useScriptedAgent()
	n.agent.does("plan", says("{}"))
	n.has(n.types(0, "doctor"), "checker lint")
}
