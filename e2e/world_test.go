package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/internal/fake/localtest"
	"threadsmith/tracker/trackertest"
)

const (
	writer   = trackertest.Writer
	stranger = trackertest.Stranger
	ciBot    = trackertest.CI
	trunk    = trackertest.DefaultBranch
)

type files = trackertest.Files

// service holds both tickets and code.
type service interface {
	trackertest.Desk
	trackertest.Forge
}

// stockGitea runs all of Gitea's hooks on every push. The kind "gitea" saves time by leaving out those with nothing to do.
const stockGitea = "stock-gitea"

func newService(t testing.TB, kind string) service {
	switch kind {
	case "gitea":
		return giteatest.NewLean(t)
	case stockGitea:
		return giteatest.New(t)
	case "github":
		return githubtest.New(t)
	case "gitlab":
		return gitlabtest.New(t)
	}
	return localtest.New(t)
}

// on starts a parallel test on one kind of service. A scenario costs several times as much on "gitea" as on "local",
// so real Gitea is for the whole loop and for what depends on how Gitea behaves.
func on(t *testing.T, kind string) *world {
	t.Parallel()
	s := newService(t, kind)
	return newWorld(t, s, s)
}

// onEach runs a scenario on several kinds of service.
func onEach(t *testing.T, kinds []string, scenario func(w *world)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { scenario(on(t, kind)) })
	}
}

var (
	hosts      = []string{"gitea", "github", "gitlab"}
	everywhere = append([]string{"local"}, hosts...)
)

// world is one operator's folder, with a project and a scripted agent.
type world struct {
	testing.TB
	desk  trackertest.Desk
	forge trackertest.Forge
	agent *agent
	dir   string
	// project holds the YAML of the project's entry in the config, by key.
	project map[string]string
	// top holds the YAML of the config's top-level keys.
	top map[string]string
	// siblings holds further entries of projects.
	siblings []string
	env      []string
	// dropState deletes the state folder before every command.
	dropState bool
}

func newWorld(t testing.TB, desk trackertest.Desk, forge trackertest.Forge) *world {
	w := &world{TB: t, desk: desk, forge: forge, agent: newAgent(t), dir: t.TempDir()}
	w.top = map[string]string{"state_dir": "state", "listen": "127.0.0.1:0"}
	w.project = map[string]string{
		"name": "shop", "agent": w.agent.config(), "sandbox": "{kind: none}", "limits": "{backoff: 0s}",
		"trust": fmt.Sprintf("{bots: [%q]}", desk.Name(ciBot)),
	}
	return w
}

// otherMachine has the same config and agent, and a folder and state of its own.
func (w *world) otherMachine() *world {
	other := *w
	other.dir = w.TempDir()
	return &other
}

// set gives a key of the project a value in YAML.
func (w *world) set(key, value string) *world {
	w.project[key] = value
	return w
}

// limit sets limits, and keeps the back-off at zero.
func (w *world) limit(limits string) *world { return w.set("limits", "{backoff: 0s, "+limits+"}") }

func serviceYAML(s config.Service) string {
	var pairs []string
	for _, pair := range [][2]string{
		{"kind", s.Kind}, {"url", s.URL}, {"project", s.Project}, {"token_env", s.TokenEnv},
		{"path", s.Path}, {"user", s.User}, {"ca_file", s.CAFile},
	} {
		if pair[1] != "" {
			pairs = append(pairs, fmt.Sprintf("%s: %q", pair[0], pair[1]))
		}
	}
	if s.App.ID != 0 {
		pairs = append(pairs, fmt.Sprintf("app: {id: %d, key_file: %q, key_env: %q}", s.App.ID, s.App.KeyFile, s.App.KeyEnv))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// hostConfig is the host's entry in the config. A local project's own Config describes its tickets, not its repository.
func hostConfig(forge trackertest.Forge) config.Service {
	if forge.Config().Kind == config.Local {
		return config.Service{Kind: config.Local, Path: forge.Remote()}
	}
	return forge.Config()
}

func (w *world) writeConfig() {
	var text strings.Builder
	for key, value := range w.top {
		fmt.Fprintf(&text, "%s: %s\n", key, value)
	}
	fmt.Fprintf(&text, "defaults:\n  tracker: %s\n  host: %s\n", serviceYAML(w.desk.Config()), serviceYAML(hostConfig(w.forge)))
	var own []string
	for key, value := range w.project {
		if key == "name" || key == "route" || key == "tracker" {
			own = append(own, key+": "+value)
		} else {
			fmt.Fprintf(&text, "  %s: %s\n", key, value)
		}
	}
	fmt.Fprintf(&text, "projects: [%s]\n", strings.Join(append([]string{"{" + strings.Join(own, ", ") + "}"}, w.siblings...), ", "))
	// A rename keeps a process that is starting from reading half a file.
	draft, err := os.CreateTemp(w.dir, "config")
	must(w, err)
	_, err = draft.WriteString(text.String())
	must(w, cmp.Or(err, draft.Close(), os.Rename(draft.Name(), filepath.Join(w.dir, config.DefaultFile))))
}

func (w *world) stateDir() string { return filepath.Join(w.dir, "state") }

// output can be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(text)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is one run of the program.
type process struct {
	testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

// startAs starts the program with a person's tokens.
func (w *world) startAs(who trackertest.Person, args ...string) *process {
	w.Helper()
	w.writeConfig()
	if w.dropState {
		must(w, os.RemoveAll(w.stateDir()))
	}
	p := &process{TB: w.TB, cmd: exec.Command(program(w), args...), ended: make(chan struct{})}
	p.cmd.Dir = w.dir
	p.cmd.Stdout = &p.stdout
	p.cmd.Stderr = &p.stderr
	p.cmd.Env = slices.Concat(programEnv(w, w.dir), w.desk.Env(who), w.forge.Env(who), w.env)
	must(w, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // The exit code says it all.
		close(p.ended)
	}()
	w.Cleanup(func() {
		p.kill()
		if w.Failed() || strings.Contains(p.stderr.String(), "DATA RACE") {
			w.Errorf("threadsmith %s:\n%s", strings.Join(args, " "), p.said())
		}
	})
	return p
}

func (w *world) start(args ...string) *process { return w.startAs(trackertest.Bridge, args...) }

func (p *process) said() string { return p.stderr.String() + p.stdout.String() }

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended.
	<-p.ended
}

// exits waits for the process, and returns all that it printed.
func (p *process) exits(code int) string {
	p.Helper()
	<-p.ended
	if p.cmd.ProcessState.ExitCode() != code {
		p.Fatalf("%s exited with %d, not %d", p.cmd.Args[1:], p.cmd.ProcessState.ExitCode(), code)
	}
	return p.said()
}

// run runs a command that must succeed, and returns all that it printed.
func (w *world) run(args ...string) string {
	w.Helper()
	return w.start(args...).exits(0)
}

// fails runs a command that must exit with 1, and returns all that it printed.
func (w *world) fails(args ...string) string {
	w.Helper()
	return w.start(args...).exits(1)
}

func (w *world) scan() string {
	w.Helper()
	return w.run("scan")
}

// ticketStatus is part of what status and explain print as JSON.
type ticketStatus struct {
	Project, ID, State, PR, Action, Why string
	Plan                                int
	Lease                               *struct{ Name string }
}

// decode runs a command with --json. The command must succeed.
func decode[T any](w *world, args ...string) (value T) {
	w.Helper()
	p := w.start(append(args, "--json")...)
	p.exits(0)
	must(w, json.Unmarshal([]byte(p.stdout.String()), &value))
	return value
}

func (w *world) explain(id string) ticketStatus { return decode[ticketStatus](w, "explain", id) }

func (w *world) status() []ticketStatus {
	return decode[struct{ Tickets []ticketStatus }](w, "status").Tickets
}

// has fails the test unless text holds every part.
func (w *world) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// lacks fails the test if text holds any of the parts.
func (w *world) lacks(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Fatalf("%q should not be in:\n%s", part, text)
		}
	}
}

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
