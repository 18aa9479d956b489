package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
	"threadsmith/internal/testneed"
)

// fixture is an operator's HOME, with a config, a state folder and one job in it.
type fixture struct {
	t    testing.TB
	home string
	opts sandbox.Options
	ws   sandbox.Workspace
	cfg  config.Sandbox
	// opened is set once the job has a session, after which the settings have no effect.
	opened *sandbox.Sandbox
}

// container stands in for a container engine, and takes the same options.
const container = `#!/bin/sh
args= names=
while case $1 in
	--volume=*:ro) path=${1#*=}; args="$args --ro-bind ${path%%:*} ${path%%:*}" ;;
	--volume=*:rw) path=${1#*=}; args="$args --bind ${path%%:*} ${path%%:*}" ;;
	--env=*) names="$names ${1#*=}" ;;
	*) false ;;
esac do shift; done
for name in $names; do set -- "$name=$(printenv "$name")" "$@"; done
for dir in /usr /bin /lib /lib64 /etc/alternatives; do args="--ro-bind-try $dir $dir $args"; done
exec bwrap $args --unshare-user --cap-drop ALL --unshare-pid --die-with-parent --dev /dev --proc /proc env -i PATH=/usr/bin:/bin "$@"
`

var fetchSetting = regexp.MustCompile(`(?i)proxy|registry|_index|userconfig|^goenv$`)

func newFixture(t testing.TB, kind string) *fixture {
	t.Helper()
	f := fixtureIn(t, t.TempDir(), kind)
	if kind == sandbox.Bubblewrap || kind == sandbox.Wrapper {
		testneed.Program(t, "bwrap")
	}
	return f
}

func fixtureIn(t testing.TB, home, kind string) *fixture {
	t.Helper()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	// No test may ask the developer's own mirrors or proxy anything.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); fetchSetting.MatchString(name) {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("PIP_INDEX_URL", "file:///none")
	t.Setenv("PIP_EXTRA_INDEX_URL", "file:///none")
	must(t, os.WriteFile(filepath.Join(home, ".npmrc"), []byte("registry=\n"), 0o600))
	f := &fixture{t: t, home: home, cfg: config.Sandbox{Kind: kind}}
	state := filepath.Join(home, "state")
	f.opts = sandbox.Options{
		Hidden:   []string{f.write("bridge/threadsmith.yaml", "config"), state},
		CacheDir: filepath.Join(state, "cache"),
		Secrets:  new(secrets.Set),
	}
	f.ws = sandbox.Workspace{
		Dir: filepath.Dir(f.write("state/job/checkout/README", "readme")), Writable: true,
		Scratch: filepath.Join(state, "job", "scratch"),
	}
	f.write("state/job/checkout/.git/config", "git")
	must(t, os.MkdirAll(f.ws.Scratch, 0o700))
	if kind == sandbox.Wrapper {
		f.cfg.Command = []string{f.write("bridge/container", container), "{mounts}", "{env}"}
	}
	return f
}

// write makes an executable file under the operator's HOME.
func (f *fixture) write(name, content string) string {
	f.t.Helper()
	path := filepath.Join(f.home, name)
	must(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(f.t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (f *fixture) box() *sandbox.Sandbox {
	f.t.Helper()
	if f.opened != nil {
		return f.opened
	}
	box, err := sandbox.New(f.cfg, f.opts)
	must(f.t, err)
	return box
}

// open gives the job a session.
func (f *fixture) open(services ...config.JobService) *sandbox.Session {
	f.opened = f.box()
	f.ws.Session = f.opened.Open(sandbox.Job{Workspace: f.ws, Services: services})
	f.t.Cleanup(f.ws.Session.Close)
	return f.ws.Session
}

// anotherJob opens a second job of the same project.
func (f *fixture) anotherJob(services ...config.JobService) *fixture {
	dir, err := os.MkdirTemp(filepath.Join(f.home, "state"), "job")
	must(f.t, err)
	other := *f
	other.ws = sandbox.Workspace{Dir: filepath.Join(dir, "checkout"), Scratch: filepath.Join(dir, "scratch"), Writable: true}
	must(f.t, errors.Join(os.Mkdir(other.ws.Dir, 0o700), os.Mkdir(other.ws.Scratch, 0o700)))
	other.open(services...)
	return &other
}

// agent runs a script with a home of its own, and returns what it printed.
func (f *fixture) agent(script string, cmd sandbox.Command) string {
	f.t.Helper()
	home, err := sandbox.NewHome(f.ws)
	must(f.t, err)
	var out strings.Builder
	cmd.Args, cmd.Home, cmd.Stdout = []string{"sh", "-ec", script}, home, &out
	if err := f.box().Run(f.t.Context(), f.ws, cmd); err != nil {
		f.t.Errorf("%s\ngave %q, %v", script, &out, err)
	}
	return strings.TrimSpace(out.String())
}

func (f *fixture) shell(script string) (string, error) {
	f.t.Helper()
	var log strings.Builder
	err := f.box().Shell(f.t.Context(), f.ws, script, &log)
	return strings.TrimSpace(log.String()), err
}

// want fails unless the script succeeds with this output.
func (f *fixture) want(script, want string) {
	f.t.Helper()
	if got, err := f.shell(script); err != nil || got != want {
		f.t.Errorf("%s\ngave %q, %v; want %q", script, got, err, want)
	}
}

// refuses fails if the script succeeds, or could not be tried.
func (f *fixture) refuses(script string) {
	f.t.Helper()
	f.want("if ("+script+") >/dev/null 2>&1; then echo allowed; else echo refused; fi", "refused")
}

func eachKind(t *testing.T, test func(*testing.T, *fixture), kinds ...string) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, newFixture(t, kind)) })
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
