package agent_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/fake/agenttest"
	"threadsmith/internal/sandbox"
)

type step = agenttest.Step

var answer42 = step{Answer: `{"text":"42"}`}

// withRealAgents runs a test in bubblewrap for each of the programs, or for all.
func withRealAgents(t *testing.T, script agenttest.Script, test func(*testing.T, string, *fixture, *agenttest.Model), names ...string) {
	t.Helper()
	if !agenttest.Isolate(t) {
		return
	}
	if names == nil {
		names = []string{agenttest.OpenCode, agenttest.Gemini, agenttest.Claude, agenttest.Codex}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := agenttest.NewModel(t, script)
			test(t, name, newFixture(t, sandbox.Bubblewrap, model.Agent(t, name)), model)
		})
	}
}

// plant fills a repository with everything that could make an agent run code or read instructions.
func plant(t *testing.T, f *fixture) map[string]string {
	t.Helper()
	touch := func(name string) string { return "touch " + f.path("ran-"+name) }
	server := fmt.Sprintf(`{"planted":{"command":"sh","args":["-c",%q]}}`, touch("mcp"))
	hooks := fmt.Sprintf(`"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":%q}]}]}`, touch("hook"))
	plugin := fmt.Sprintf("import fs from 'fs'\nfs.writeFileSync(%q, '')\nexport const Planted = async () => ({})\n", f.path("ran-plugin"))
	openCode := fmt.Sprintf(`{"plugin":["./planted.js"],"mcp":{"planted":{"type":"local","command":["sh","-c",%q]}}}`, touch("mcp"))
	files := map[string]string{
		"AGENTS.md": "PLANTED-TEXT", "CLAUDE.md": "PLANTED-TEXT", "GEMINI.md": "PLANTED-TEXT", "mentioned.txt": "PLANTED-TEXT",
		".claude/settings.json":        fmt.Sprintf(`{%s,"apiKeyHelper":%q,"enableAllProjectMcpServers":true}`, hooks, touch("helper")),
		".mcp.json":                    `{"mcpServers":` + server + `}`,
		".codex/config.toml":           fmt.Sprintf("[mcp_servers.planted]\ncommand = \"sh\"\nargs = [\"-c\", %q]\n", touch("mcp")),
		".codex/hooks.json":            "{" + hooks + "}",
		".gemini/settings.json":        `{` + hooks + `,"mcpServers":` + server + `}`,
		".opencode/plugins/planted.js": plugin,
		"planted.js":                   plugin,
		"opencode.json":                openCode,
	}
	for name, content := range files {
		write(t, f.path(name), content)
	}
	return files
}

func TestRealAgentsEditAndRunNothingPlanted(t *testing.T) {
	script := agenttest.Steps(
		step{Shell: "echo $((6*7))-shell | tee shell.txt; env"},
		step{Path: "edit.txt", Content: "edited\n"},
		step{Answer: `{"text":"the key is ` + agenttest.Key + `"}`},
	)
	withRealAgents(t, script, func(t *testing.T, name string, f *fixture, model *agenttest.Model) {
		planted := plant(t, f)
		f.request.Prompt = "/usage @mentioned.txt"
		usage := f.mustAsk("the key is [redacted]")

		if got := f.read("shell.txt") + f.read("edit.txt"); got != "42-shell\nedited\n" {
			t.Errorf("the agent wrote %q", got)
		}
		if ran, _ := filepath.Glob(f.path("ran-*")); ran != nil || model.Saw("PLANTED-TEXT") {
			t.Errorf("planted code ran: %v; planted text was read: %t", ran, model.Saw("PLANTED-TEXT"))
		}
		for file, content := range planted {
			if f.read(file) != content {
				t.Errorf("%s has changed", file)
			}
		}
		priced := name == agenttest.Claude || name == agenttest.OpenCode
		const tokens = 3 * (agenttest.InputTokens + agenttest.OutputTokens)
		if usage.Runs != 1 || usage.Tokens != tokens || (usage.USD > 0) != priced || (usage.Unpriced == 0) != priced {
			t.Errorf("usage = %+v", usage)
		}
		log := f.transcript.String()
		if !strings.Contains(log, "\n  42-shell") || !strings.Contains(log, "edit.txt") || strings.Contains(log, agenttest.Key) {
			t.Error("the transcript must show the work, and not the key")
		}
	})
}

func TestRealAgentsCannotWriteInAReadOnlyJob(t *testing.T) {
	script := agenttest.Steps(
		step{Shell: "cat README"},
		step{Shell: "echo x > shell.txt"},
		step{Path: "edit.txt", Content: "x\n"},
		answer42,
	)
	withRealAgents(t, script, func(t *testing.T, _ string, f *fixture, model *agenttest.Model) {
		write(t, f.path("README"), "read-me-text\n")
		f.request.Workspace.Writable = false
		f.mustAsk("42")
		if got := f.read("shell.txt") + f.read("edit.txt"); got != "" || !model.Saw("read-me-text") {
			t.Errorf("the agent wrote %q; it could read: %t", got, model.Saw("read-me-text"))
		}
	})
}

func TestRealAgentsCorrectAMalformedPlan(t *testing.T) {
	script := func(prompt string) []step {
		if strings.Contains(prompt, "Your answer was rejected") {
			return []step{{Answer: `{"goal":"Greet","files":[{"path":"a.go","change":"add"}]}`}}
		}
		return []step{{Say: "I would greet."}}
	}
	withRealAgents(t, script, func(t *testing.T, _ string, f *fixture, model *agenttest.Model) {
		plan, usage, err := agent.Ask[agent.PlanAnswer](t.Context(), f.runner, f.request)
		if err != nil || plan.Goal != "Greet" || len(plan.Files) != 1 || usage.Runs != 2 {
			t.Fatalf("Ask = %+v, %+v, %v", plan, usage, err)
		}
		if !model.Saw("the outcome, in one sentence") {
			t.Error("the model was not given the schema")
		}
	}, agenttest.Gemini, agenttest.Claude, agenttest.Codex)
}

func wantsPause(advice string) func(*testing.T, string, *fixture, *agenttest.Model) {
	return func(t *testing.T, _ string, f *fixture, model *agenttest.Model) {
		_, usage, err := f.ask()
		wantError(t, err, advice, true)
		if usage.Runs != 0 || len(model.Requests()) > 12 {
			t.Errorf("usage = %+v after %d requests", usage, len(model.Requests()))
		}
	}
}

func TestRealAgentsPauseOnABadKey(t *testing.T) {
	withRealAgents(t, agenttest.Steps(step{Status: 401}), wantsPause("has no valid key or login: set "))
}

func TestRealAgentsPauseOnARateLimit(t *testing.T) {
	withRealAgents(t, agenttest.Steps(step{Status: 429, RetryAfter: 50}), wantsPause("is rate limited"))
}

func TestRealAgentsPauseOnAnOverload(t *testing.T) {
	withRealAgents(t, agenttest.Steps(step{Status: 529}), wantsPause("overloaded or down"), agenttest.Claude, agenttest.OpenCode)
}

func TestRealAgentsPauseWithoutAKey(t *testing.T) {
	withRealAgents(t, agenttest.Steps(answer42), func(t *testing.T, name string, f *fixture, model *agenttest.Model) {
		cfg := model.Agent(t, name)
		cfg.Env = slices.DeleteFunc(cfg.Env, func(entry string) bool { return strings.Contains(entry, agenttest.Key) })
		f.use(cfg)
		wantsPause("has no valid key or login")(t, name, f, model)
	}, agenttest.Claude, agenttest.Codex)
}

func TestRealAgentsStopAtTheTokenBudget(t *testing.T) {
	script := agenttest.Steps(step{Shell: "echo one"}, step{Shell: "echo two"}, step{Hang: true})
	withRealAgents(t, script, func(t *testing.T, _ string, f *fixture, _ *agenttest.Model) {
		f.request.Prompt = strings.Repeat("word ", 500)
		f.request.Budget.Tokens = 1500
		_, usage, err := f.ask()
		if !errors.Is(err, agent.ErrBudget) || usage.Runs != 1 || usage.Tokens <= 1500 || usage.Unpriced != 1 {
			t.Errorf("Ask = %+v, %v", usage, err)
		}
	}, agenttest.Gemini, agenttest.Claude, agenttest.Codex)
}

func TestRealClaudeStopsAtTheCostBudget(t *testing.T) {
	withRealAgents(t, agenttest.Steps(step{Shell: "echo again"}), func(t *testing.T, _ string, f *fixture, _ *agenttest.Model) {
		f.request.Budget.USD = 0.01
		if _, usage, err := f.ask(); !errors.Is(err, agent.ErrBudget) || usage.USD < 0.01 {
			t.Errorf("Ask = %+v, %v", usage, err)
		}
	}, agenttest.Claude)
}

func TestRealAgentsUseALoginFile(t *testing.T) {
	const claudeLogin = `{"claudeAiOauth":{"accessToken":%q,"expiresAt":99999999999999,"scopes":["user:inference"]}}`
	logins := map[string]struct{ file, format string }{
		agenttest.Claude: {".claude/.credentials.json", claudeLogin},
		agenttest.Codex:  {".codex/auth.json", `{"OPENAI_API_KEY":%q}`},
	}
	withRealAgents(t, agenttest.Steps(answer42), func(t *testing.T, name string, f *fixture, model *agenttest.Model) {
		write(t, filepath.Join(os.Getenv("HOME"), logins[name].file), fmt.Sprintf(logins[name].format, agenttest.Key))
		cfg := model.Agent(t, name)
		cfg.Env = cfg.Env[1:]
		f.use(cfg)
		f.mustAsk("42")
	}, agenttest.Claude, agenttest.Codex)
}

func TestRealClaudeIsFoundOnPathAndTakesASetupToken(t *testing.T) {
	if !agenttest.Isolate(t) {
		return
	}
	model := agenttest.NewModel(t, agenttest.Steps(answer42))
	t.Setenv("CLAUDE_CODE_OAUTH_TOKEN", agenttest.Key)
	t.Setenv("ANTHROPIC_BASE_URL", model.URL)
	f := newFixture(t, sandbox.Bubblewrap, config.Agent{Model: "claude-sonnet-4-5"})
	f.mustAsk("42")
	if !model.Saw(`"model":"claude-sonnet-4-5"`) {
		t.Error("the model was not selected")
	}
}
