// Package agenttest runs the real agent programs against a scripted model, with
// made-up keys and no network but loopback.
//
// agenttest.go finds the programs and isolates a test. model.go serves a script of steps,
// and protocols.go words each step as the provider of each program would.
package agenttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/testneed"
)

// The agent programs, by the names that they are installed under.
const (
	Claude   = "claude"
	Codex    = "codex"
	Gemini   = "gemini"
	OpenCode = "opencode"
)

// Key is the made-up key that every agent is given.
const Key = "made-up-model-key-0123456789"

// Search is a command that looks for Key wherever an agent could: in variables, command lines and files.
// The model then sees Searched, and Found if the key was there. Neither is in the command itself.
const (
	Search = `cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>&1 | grep -qa 'made-up-model-[k]ey' && echo key-$((1+1))-found; ` +
		`grep -rqs 'made-up-model-[k]ey' ~ /tmp . && echo key-$((1+1))-found; echo search-$((1+1))-done`
	Searched = "search-2-done"
	Found    = "key-2-found"
)

const (
	agentsVariable   = "THREADSMITH_TEST_AGENTS"
	isolatedVariable = "THREADSMITH_TEST_ISOLATED"
)

// Program returns the path of an agent installed for tests. It never looks on
// PATH, where the developer's own copy may be.
func Program(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv(agentsVariable)
	if !filepath.IsAbs(dir) {
		testneed.Missing(t, agentsVariable+" set to the absolute path of the folder that holds "+name)
	}
	return testneed.Program(t, filepath.Join(dir, name))
}

// Isolate runs the current test again with only a loopback network, an empty
// HOME and a bare environment, plus the variables named in keep. It returns true
// in that second run; on false, the result has been reported and the test should return.
func Isolate(t *testing.T, keep ...string) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		return true
	}
	Program(t, Claude)
	var path []string
	for _, program := range []string{"node", "bwrap", "git"} {
		path = append(path, filepath.Dir(testneed.Program(t, program)))
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), "bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent",
		self, "-test.v", "-test.timeout=5m", "-test.run="+only)
	cmd.Env = []string{
		isolatedVariable + "=1", "HOME=" + t.TempDir(),
		"PATH=" + os.Getenv(agentsVariable) + ":" + strings.Join(path, ":") + ":/usr/bin:/bin",
	}
	for _, name := range append(keep, agentsVariable, "CI") {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil && strings.Contains(string(output), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", output)
	case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
		t.Fatalf("the isolated run failed (%v):\n%s", err, output)
	case testing.Verbose():
		t.Logf("%s", output)
	}
	return false
}

// Env returns the variables, as NAME=value, that point an agent at the model.
// They work in the bridge's own environment as well as in agent.env.
func (m *Model) Env(name string) []string {
	return map[string][]string{
		Claude: {"ANTHROPIC_API_KEY=" + Key, "ANTHROPIC_BASE_URL=" + m.URL},
		Codex:  {"CODEX_API_KEY=" + Key, "OPENAI_BASE_URL=" + m.URL + "/v1"},
		Gemini: {"GEMINI_API_KEY=" + Key, "GOOGLE_GEMINI_BASE_URL=" + m.URL},
		OpenCode: {
			"ANTHROPIC_API_KEY=" + Key,
			`OPENCODE_CONFIG_CONTENT={"provider":{"anthropic":{"options":{"baseURL":"` + m.URL + `/v1"}}}}`,
		},
	}[name]
}

// Agent returns the config that runs a real agent against the model. The test must be isolated.
func (m *Model) Agent(t testing.TB, name string) config.Agent {
	t.Helper()
	if os.Getenv(isolatedVariable) == "" {
		t.Fatal("a real agent may run only inside agenttest.Isolate")
	}
	agent := config.Agent{Kind: name, Command: []string{Program(t, name)}, Env: m.Env(name)}
	switch name {
	case Gemini:
		agent.Kind = "acp"
		agent.Model = "gemini-2.5-pro"
		agent.Command = append(agent.Command, "--acp")
	case OpenCode:
		agent.Kind = "acp"
		agent.Model = "anthropic/claude-sonnet-4-5"
		agent.Command = append(agent.Command, "acp")
	}
	return agent
}
