package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestExampleThreadsReplay(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("../markers/testdata/threads.json")
	must(t, err)
	var examples []struct {
		Name   string
		Thread json.RawMessage
		Want   map[string]json.RawMessage
	}
	must(t, json.Unmarshal(data, &examples))
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, example := range examples {
		replay := exec.Command(program(t), "replay", "--json", "-")
		replay.Stdin = bytes.NewReader(example.Thread)
		replay.Env = programEnv(t, t.TempDir())
		out, err := replay.Output()
		must(t, err)
		var got map[string]json.RawMessage
		must(t, json.Unmarshal(out, &got))
		for field, want := range example.Want {
			if !bytes.Equal(got[field], want) {
				t.Errorf("%s: %s is %s, not %s", example.Name, field, got[field], want)
			}
		}
	}
}

// TestScripts runs testdata/*.txtar. In them, `exits N ARGS` runs the program and checks its exit code.
func TestScripts(t *testing.T) {
	t.Parallel()
	path := program(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, programEnv(t, env.WorkDir)...)
			for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
				env.Setenv(name, "writer")
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": func(script *testscript.TestScript, _ bool, args []string) {
			code := 0
			if exit, ok := errors.AsType[*exec.ExitError](script.Exec(path, args[1:]...)); ok {
				code = exit.ExitCode()
			}
			if strconv.Itoa(code) != args[0] {
				script.Fatalf("it exited with %d", code)
			}
		}},
	})
}
