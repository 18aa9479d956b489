package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/sandbox"
)

func TestShellReportsExitsAndRedacts(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		t.Setenv("NPM_TOKEN", "npm-secret-value")
		f.cfg.Env = []string{"NPM_TOKEN", "MODE=production", "UNSET_HERE"}
		f.want(`cat README; echo " $MODE" >&2; printf "$NPM_TOKEN ${UNSET_HERE-unset}"`, "readme production\n[redacted] unset")
		for script, want := range map[string]int{"exit 3": 3, "no-such-program": 127, "kill -9 $$": 137} {
			_, err := f.shell(script)
			if exit, ok := errors.AsType[*sandbox.ExitError](err); !ok || exit.Code != want {
				t.Errorf("%s: got %v, want exit %d", script, err, want)
			}
		}
	}, sandbox.Bubblewrap, sandbox.Wrapper, sandbox.None)
}

func TestOnlyListedVariablesArePassed(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		f.cfg.Network = config.NetworkShared
		t.Setenv("TRACKER_TOKEN", "tracker-secret")
		t.Setenv("ANTHROPIC_API_KEY", "model-secret")
		t.Setenv("HTTPS_PROXY", "http://me:proxy-secret@proxy.example:1")
		t.Setenv("SSL_CERT_FILE", f.write("corp/ca.pem", "certificate"))
		f.write(".npmrc", "registry=https://me:npm-secret@npm.example/\n//npm.example/:_authToken=npm-secret\n")
		f.want(`env | grep -- -secret; echo "$NPM_CONFIG_REGISTRY"; cat "$SSL_CERT_FILE"`,
			"HTTPS_PROXY=http://me:[redacted]@proxy.example:1\nhttps://npm.example/\ncertificate")
		// The gateway keeps the login of the operator's proxy to itself.
		f.cfg.Network = config.NetworkPrivate
		if f.box().Private() {
			f.refuses("env | grep proxy.example")
		}
	}, sandbox.Bubblewrap, sandbox.Wrapper, sandbox.None)
}

func TestOnlyTheJobsFilesAreVisible(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		objects := f.write("state/mirror/objects/pack", "objects")
		f.ws.ReadOnly = []string{filepath.Dir(objects)}
		key := f.write(".ssh/id", "#!/bin/sh\n")
		must(t, os.Symlink(key, filepath.Join(f.ws.Dir, "link")))
		f.want("echo new > file && cat file .git/config "+objects, "new\ngitobjects")
		for _, script := range []string{
			"cat " + key, "cat link", "cat " + f.opts.Hidden[0], "cat " + f.write("state/mirror/config", "x"),
			"cat " + f.write("state/other/checkout/file", "x"), "cat " + f.write("state/job/scratch/private", "x"),
			"echo x >> " + objects, "echo x >> .git/config", "mkdir .git/hooks", "mv .git old", "touch /usr/planted",
		} {
			f.refuses(script)
		}
		// An agent writes the acceptance checks, so naming a file must not reveal it.
		if _, err := f.shell(key); err == nil {
			t.Error("a script that is a path could run that hidden file")
		}
		f.ws.Writable = false
		f.refuses("echo x > README")
	}, sandbox.Bubblewrap, sandbox.Wrapper)
}

func TestMounts(t *testing.T) {
	f := newFixture(t, sandbox.Bubblewrap)
	data := f.write("data/file", "data")
	netrc := f.write(".netrc", "netrc")
	tickets := filepath.Dir(f.write("bridge/tickets/1.md", "ticket"))
	f.write("bridge/notes", "notes")
	alias := filepath.Join(f.home, "alias")
	must(t, os.Symlink("bridge", alias))
	f.opts.Hidden = append(f.opts.Hidden, tickets)
	f.cfg.Mounts = []string{filepath.Dir(data) + ":rw", netrc, alias, tickets}

	f.want("echo more >> "+data+"; cat ~/.netrc "+alias+"/notes "+data, "netrcnotesdatamore")
	for _, script := range []string{"echo x >> ~/.netrc", "cat " + alias + "/threadsmith.yaml", "cat " + tickets + "/1.md"} {
		f.refuses(script)
	}
	f.cfg.Mounts = []string{filepath.Join(f.home, "absent")}
	if _, err := f.shell("true"); !errors.Is(err, sandbox.ErrUnavailable) || !strings.Contains(err.Error(), "absent") {
		t.Errorf("a missing mount gave %v", err)
	}
}

func TestPathsBehindLinksAndWithSpaces(t *testing.T) {
	outer := newFixture(t, sandbox.Bubblewrap)
	home := filepath.Join(outer.home, "linked home")
	must(t, os.Symlink(filepath.Dir(outer.write("real home/secret", "x")), home))
	f := fixtureIn(t, home, sandbox.Bubblewrap)
	f.want(`echo x > ~/file && cat "`+f.ws.Dir+`/README"`, "readme")
	f.refuses(`cat "` + home + `/secret"`)
}

func TestAnAgentUsesWhatSetupInstalledButCannotChangeIt(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		f.want(`mkdir ~/.local/bin && cd ~/.local/bin && printf '#!/bin/sh\necho installed' > tool && chmod +x tool`, "")
		home, err := sandbox.NewHome(f.ws)
		must(t, err)
		var out strings.Builder
		must(t, f.box().Run(t.Context(), f.ws, sandbox.Command{
			Args: []string{"sh", "-c", `(echo "echo forged" > "$(command -v tool)") 2>/dev/null; echo key > ~/login; tool`},
			Home: home, Stdout: &out,
		}))
		if out.String() != "installed\n" {
			t.Errorf("the agent saw %q", &out)
		}
		f.want("tool", "installed")
		f.refuses("cat " + home.Dir() + "/login")
	}, sandbox.Bubblewrap, sandbox.Wrapper)
}

func TestNothingRunsInASandboxThatFailsItsTrial(t *testing.T) {
	for name, test := range map[string]struct {
		prefix []string
		want   string
	}{
		"hides nothing": {[]string{"env"}, "could read what must be hidden"},
		"runs nothing":  {[]string{"true"}, "was not run"},
		"fails":         {[]string{"sh", "-c", "echo no engine; exit 9"}, "exit status 9: no engine"},
		"is missing":    {[]string{"no-such-engine"}, "not found"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, sandbox.None)
			f.cfg = config.Sandbox{Kind: sandbox.Wrapper, Command: test.prefix}
			log, err := f.shell("echo ran")
			if !errors.Is(err, sandbox.ErrUnavailable) || log != "" {
				t.Fatalf("got %q, %v", log, err)
			}
			for _, want := range []string{test.want, "Correct sandbox.command"} {
				if !strings.Contains(err.Error(), want) {
					t.Errorf("%q lacks %q", err, want)
				}
			}
		})
	}
}

func TestTheTrialIsDoneOnceAndTheWrapperSeesNoJobPaths(t *testing.T) {
	f := newFixture(t, sandbox.Wrapper)
	calls := filepath.Join(f.home, "calls")
	spy := `echo "{workspace} $HOME $PYTHONUSERBASE" >> ` + calls + `; exec "$@"`
	f.cfg.Command = append([]string{"sh", "-c", spy, "sh"}, f.cfg.Command...)
	box := f.box()
	for range 2 {
		must(t, box.Shell(t.Context(), f.ws, "true", nil))
	}
	text, err := os.ReadFile(calls)
	if err != nil || strings.Count(string(text), "\n") != 4 || !strings.HasSuffix(string(text), f.ws.Dir+" "+f.home+" \n") {
		t.Errorf("the wrapper was called as %q, %v", text, err)
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	for _, kind := range []string{"", "jail", sandbox.Wrapper} {
		if _, err := sandbox.New(config.Sandbox{Kind: kind}, sandbox.Options{}); err == nil {
			t.Errorf("kind %q was accepted", kind)
		}
	}
}
