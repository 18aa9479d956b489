package agent_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
	"threadsmith/internal/testneed"
	"threadsmith/markers"
)

// fixture is a project with one job's workspace.
type fixture struct {
	t          *testing.T
	dir        string
	config     string
	state      string
	box        *sandbox.Sandbox
	known      *secrets.Set
	runner     *agent.Runner
	request    agent.Request
	transcript *strings.Builder
}

func newFixture(t *testing.T, kind string, cfg config.Agent) *fixture {
	t.Helper()
	if kind == sandbox.Bubblewrap {
		testneed.Program(t, "bwrap")
	}
	dir := t.TempDir()
	f := &fixture{
		t: t, dir: dir, config: filepath.Join(dir, "threadsmith.yaml"), state: filepath.Join(dir, "state"),
		known: new(secrets.Set), transcript: new(strings.Builder),
	}
	ws := sandbox.Workspace{Dir: filepath.Join(f.state, "checkout"), Scratch: filepath.Join(f.state, "scratch"), Writable: true}
	write(t, f.config, "projects: []\n")
	must(t, os.MkdirAll(ws.Scratch, 0o700))
	must(t, exec.Command(testneed.Program(t, "git"), "init", "-q", ws.Dir).Run())

	var err error
	f.box, err = sandbox.New(config.Sandbox{Kind: kind},
		sandbox.Options{Hidden: []string{f.config, f.state}, CacheDir: filepath.Join(f.state, "cache"), Secrets: f.known})
	must(t, err)
	f.use(cfg)
	f.request = agent.Request{Job: agent.AnswerJob, Ticket: "7", Workspace: ws, Prompt: "What is the answer?", Transcript: f.transcript}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("transcript:\n%.6000s", f.transcript)
		}
	})
	return f
}

func (f *fixture) use(cfg config.Agent) {
	f.runner = agent.New(config.Agents{Agent: cfg}, f.box, f.known)
}

func (f *fixture) ask() (string, markers.Usage, error) {
	answer, usage, err := agent.Ask[agent.TextAnswer](f.t.Context(), f.runner, f.request)
	return answer.Text, usage, err
}

// mustAsk fails unless the agent answers want.
func (f *fixture) mustAsk(want string) markers.Usage {
	f.t.Helper()
	got, usage, err := f.ask()
	if err != nil || got != want {
		f.t.Fatalf("Ask = %q, %v; want %q", got, err, want)
	}
	return usage
}

func (f *fixture) path(name string) string { return filepath.Join(f.request.Workspace.Dir, name) }

// read returns a file of the workspace, or nothing.
func (f *fixture) read(name string) string {
	text, _ := os.ReadFile(f.path(name))
	return string(text)
}

// bareMachine gives the test an empty HOME, no keys, and on PATH only the tools
// that its scripts use. It returns the folder that is PATH.
func bareMachine(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	for _, tool := range strings.Fields("sh git bwrap cat env grep head ln mkfifo rm sleep tr yes") {
		if path, err := exec.LookPath(tool); err == nil {
			must(t, os.Symlink(path, filepath.Join(bin, tool)))
		}
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "CI" && name != "TMPDIR" {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PATH", bin)
	return bin
}

func script(text string) config.Agent {
	return config.Agent{Kind: "command", Command: []string{"sh", "-c", text}}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string, unavailable bool) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v; want one with %q", err, text)
	}
	if pause, ok := errors.AsType[*agent.UnavailableError](err); ok != unavailable || ok && pause.RetryAfter <= 0 {
		t.Fatalf("error %q has the pause %+v; want one: %t", err, pause, unavailable)
	}
}
