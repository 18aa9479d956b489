package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/agenttest"
	"threadsmith/internal/fake/releasetest"
	"threadsmith/internal/git"
	"threadsmith/internal/testneed"
	"threadsmith/tracker/trackertest"
)

const (
	runnersVariable = "THREADSMITH_TEST_RUNNERS"
	// giteaVariable carries the server's path into the isolated run, which has a PATH of its own.
	giteaVariable = "THREADSMITH_TEST_GITEA"
)

// object is the JSON of an event.
type object = map[string]any

// runner runs the files that `init --ci` wrote, with act or gitlab-ci-local. What would need the internet has a
// stand-in, which notes its use in a log: the outside actions, npm, apt-get and go.
type runner struct {
	*newcomer
	kind string
	// installed is the folder of the two runners, and work holds the stand-ins, their log and the runner's home.
	installed, work string
	// releases is the server of threadsmith's releases, and it has one while released is set.
	releases string
	released atomic.Bool
}

// onRunner runs a scenario with only a loopback network, on a project that has CI of its own and has followed init.
func onRunner(t *testing.T, kind string, scenario func(*runner)) {
	installed := testneed.Variable(t, runnersVariable)
	if os.Getenv(giteaVariable) == "" {
		t.Setenv(giteaVariable, testneed.Program(t, "gitea"))
	}
	t.Setenv(programVariable, program(t))
	if !agenttest.Isolate(t, programVariable, runnersVariable, giteaVariable) {
		return
	}
	t.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Dir(os.Getenv(giteaVariable)))
	service := newService(t, kind)
	r := &runner{newcomer: newNewcomer(newWorld(t, service, service)), kind: kind, installed: installed, work: t.TempDir()}
	r.makeStandIns()
	r.adopt()
	scenario(r)
}

func (r *runner) write(path, text string) {
	must(r, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r, os.WriteFile(path, []byte(text), 0o755))
}

func (r *runner) in(parts ...string) string { return filepath.Join(r.work, filepath.Join(parts...)) }

var outsideActions = map[string]string{
	"actions/checkout@v5":                `git clone --quiet "$HOME/project" .`,
	"actions/create-github-app-token@v2": `exit 1`,
	// Like the real one, it forbids any other toolchain from here on.
	"actions/setup-go@v6": `echo GOTOOLCHAIN=local >>"$GITHUB_ENV"`,
}

func (r *runner) makeStandIns() {
	const composite = "runs:\n  using: composite\n  steps:\n    - shell: bash\n      run: %q\n"
	note := func(what string) string { return fmt.Sprintf("echo %s >>%q; ", what, r.in("log")) }
	for name, script := range outsideActions {
		r.write(r.in("actions", name, "action.yml"), fmt.Sprintf(composite, script))
	}
	r.write(r.in("actions/cache/restore/action.yml"), fmt.Sprintf(composite, "true"))
	r.write(r.in("actions/cache/save/action.yml"), fmt.Sprintf(composite, note("saved")))

	// The program is large, so a release and a build give a script that starts it.
	starter := fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", program(r))
	r.write(r.in("starter"), starter)
	r.write(r.in("agent"), fmt.Sprintf("#!/bin/sh\nexec sh %q\n", filepath.Join(r.agent.dir, "agent.sh")))
	for name, script := range map[string]string{
		"go": note("built") + fmt.Sprintf(`until [ "$1" = -o ]; do shift; done; mkdir -p "$2"; cp %q "$2/threadsmith"`,
			r.in("starter")),
		"npm":     note("installed") + fmt.Sprintf(`! env | grep made-up && cp %q %q`, r.in("agent"), r.in("bin/coder")),
		"apt-get": "true",
		"sudo":    "true",
	} {
		r.write(r.in("bin", name), "#!/bin/sh\n"+script+"\n")
	}
	release := releasetest.Files(r, "1.2.3", starter)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.released.Load() {
			release.ServeHTTP(w, req)
		} else {
			http.NotFound(w, req)
		}
	}))
	r.Cleanup(server.Close)
	r.releases = server.URL

	for _, name := range []string{"action.yml", "deploy/download.sh"} {
		r.write(r.in("source", name), readFile(r, filepath.Join("..", name)))
	}
	source := git.Runner{Dir: r.in("source")}.Isolated().WithConfig("user.name=writer", "user.email=writer@example.com")
	for _, args := range [][]string{{"init", "--quiet"}, {"add", "."}, {"commit", "--quiet", "-m", "Release"}, {"tag", "v1.2.3"}} {
		_, err := source.Run(r.Context(), args...)
		must(r, err)
	}
	r.write(r.in("home/.gitconfig"), fmt.Sprintf("[url %q]\ninsteadOf = %s/acme/tools.git\n", "file://"+r.in("source"), r.releases))
}

const (
	projectWorkflow = "name: CI\non: pull_request\njobs: {}\n"
	projectPipeline = "stages: [build, deploy]\ninclude: {local: '.gitlab/**.yml'}\nship: {stage: deploy, script: [./deploy]}\n"
)

// adopt runs init and commits what it wrote. The agent exists only once the job has installed it.
func (r *runner) adopt() {
	source := r.releases + "/acme/tools@v1.2.3"
	switch r.kind {
	case "gitlab":
		r.write(filepath.Join(r.top, ".gitlab-ci.yml"), projectPipeline)
	case "github":
		source = "acme/tools@v1.2.3"
		r.write(filepath.Join(r.top, ".github/workflows/ci.yml"), projectWorkflow)
	case "gitea":
		r.write(filepath.Join(r.top, ".github/workflows/ci.yml"), projectWorkflow)
		// The tests' Gitea has Actions switched off, so only another kind of CI makes a verdict wait.
		r.write(filepath.Join(r.top, "Jenkinsfile"), "pipeline {}\n")
	}
	r.types(0, "init", "--ci", "--source", source, "--bot", r.desk.Name(trackertest.Bridge))
	settings, _, _ := strings.Cut(r.file(config.DefaultFile), "\n    # The coding agent")
	settings += fmt.Sprintf("    agent: {kind: command, command: [coder], mounts: [%q]}\n", r.agent.dir+":rw")
	// This gate fails outside the sandbox, and under the toolchain that built the program.
	settings += fmt.Sprintf("    gates: [{run: 'test ! -e %s && test -z \"$GOTOOLCHAIN\"'}]\n", r.in("home/.gitconfig"))
	r.write(filepath.Join(r.top, config.DefaultFile), settings)
	r.inClone("add", ".")
	r.inClone("-c", "user.name=writer", "-c", "user.email=writer@example.com", "commit", "--quiet", "-m", "Adopt threadsmith")
	r.inClone("push", "--quiet")
	must(r, os.Symlink(r.top, r.in("home/project")))
}

// execute starts a fresh machine. It returns what was printed, and which stand-ins were used.
func (r *runner) execute(dir string, args ...string) (said, used string) {
	r.Helper()
	r.write(r.in("log"), "")
	must(r, os.RemoveAll(r.in("bin/coder")))
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	path := strings.Join([]string{r.in("bin"), programPath(r), filepath.Join(r.installed, "conda/bin")}, ":")
	cmd.Env = append(programEnv(r, r.in("home")), "PATH="+path, "ACT_DISABLE_VERSION_CHECK=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", args, err, out)
	}
	return string(out), strings.Join(strings.Fields(readFile(r, r.in("log"))), " ")
}

// act runs one workflow for an event.
func (r *runner) act(workflow, event string, payload object, more ...string) (said, used string) {
	r.Helper()
	payload["repository"] = object{"default_branch": trunk}
	encoded, err := json.Marshal(payload)
	must(r, err)
	r.write(r.in("event.json"), string(encoded))
	token := tokenHeldBy(r.world, trackertest.Bridge)
	args := []string{
		filepath.Join(r.installed, "conda/bin/act"), event, "-W", ".github/workflows/" + workflow, "-e", r.in("event.json"),
		"-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--container-daemon-socket", "-", "--no-cache-server",
		"--no-skip-checkout", "--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1",
		"--github-instance", strings.TrimPrefix(r.releases, "http://"),
		"--env", "GITHUB_SERVER_URL=" + r.releases, "--env", "GITHUB_REPOSITORY=acme/shop",
		"-s", "GITHUB_TOKEN=" + token, "-s", "THREADSMITH_TOKEN=" + token, "-s", "ANTHROPIC_API_KEY=" + agenttest.Key,
		"--local-repository", "acme/tools@v1.2.3=" + r.in("source"), "--local-repository", "actions/cache@v5=" + r.in("actions/cache"),
	}
	for name := range outsideActions {
		args = append(args, "--local-repository", name+"="+r.in("actions", name))
	}
	if r.kind == "gitea" {
		args = append(args, "--env", "GITEA_ACTIONS=true")
	}
	return r.execute(r.top, slices.Concat(args, more)...)
}

// starts reports whether an event gets past a workflow's condition.
func (r *runner) starts(workflow, event string, payload object) bool {
	r.Helper()
	said, _ := r.act(workflow, event, payload, "--dryrun")
	return strings.Contains(said, "Set up job")
}

// hookInputs renders the webhook's template as GitLab does, and returns the pipeline's inputs.
func (r *runner) hookInputs(event map[string]string) (inputs []string) {
	r.Helper()
	rendered := regexp.MustCompile(`{{(.+?)}}`).ReplaceAllStringFunc(r.file(".threadsmith/ci/webhook.txt"), func(field string) string {
		value, found := event[strings.Trim(field, "{}")]
		if !found {
			return "null"
		}
		quoted, err := json.Marshal(value)
		must(r, err)
		return string(quoted[1 : len(quoted)-1])
	})
	var request struct {
		Variables struct {
			Input struct {
				Inputs []struct{ Name, Value string }
			}
		}
	}
	must(r, json.Unmarshal([]byte(rendered), &request))
	for _, input := range request.Variables.Input.Inputs {
		inputs = append(inputs, "--input", input.Name+"="+input.Value)
	}
	return inputs
}

// pipeline runs that of the runner's own project, which holds nothing of the real one. With no event, the schedule starts it.
func (r *runner) pipeline(event map[string]string, more ...string) (said, used string) {
	r.Helper()
	dir := r.TempDir()
	r.write(filepath.Join(dir, ".gitlab-ci.yml"), r.file(".threadsmith/ci/threadsmith.yml"))
	_, err := git.Runner{Dir: dir}.Isolated().Run(r.Context(), "init", "--quiet")
	must(r, err)
	source := "schedule"
	if event != nil {
		source = "api"
		more = append(more, r.hookInputs(event)...)
	}
	args := []string{
		filepath.Join(r.installed, "conda/bin/node"), filepath.Join(r.installed, "node_modules/.bin/gitlab-ci-local"),
		"--force-shell-executor", "--shell-isolation", "--no-color",
	}
	for _, variable := range []string{
		"CI_PIPELINE_SOURCE=" + source, "CI_COMMIT_BRANCH=main", "CI_DEFAULT_BRANCH=main",
		// Without this, the runner writes outside its folder.
		"CI_PROJECT_DIR=" + dir + "/.gitlab-ci-local/builds/threadsmith",
		// The image sets this.
		"GOTOOLCHAIN=local",
		"GITLAB_TOKEN=" + tokenHeldBy(r.world, trackertest.Bridge), "ANTHROPIC_API_KEY=" + agenttest.Key,
	} {
		args = append(args, "--variable", variable)
	}
	return r.execute(dir, slices.Concat(args, more)...)
}
