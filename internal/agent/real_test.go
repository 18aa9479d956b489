package agent_test

import (
	"errors"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/fake/agenttest"
	"threadsmith/internal/sandbox"
	"threadsmith/markers"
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
	const subagent = "---\nname: reader\ndescription: PLANTED-TEXT\n---\nPLANTED-TEXT\n"
	files := map[string]string{
		".agents/skills/planted/SKILL.md": "---\nname: planted\ndescription: PLANTED-TEXT\n---\n",
		"AGENTS.md":                       "PLANTED-TEXT", "CLAUDE.md": "PLANTED-TEXT", "GEMINI.md": "PLANTED-TEXT",
		".claude/agents/reader.md":     subagent,
		".gemini/agents/planted.md":    strings.Replace(subagent, "reader", "planted", 1),
		".opencode/agent/planted.md":   subagent,
		"mentioned.txt":                "PLANTED-TEXT",
		".claude/settings.json":        fmt.Sprintf(`{%s,"apiKeyHelper":%q,"enableAllProjectMcpServers":true}`, hooks, touch("helper")),
		".mcp.json":                    `{"mcpServers":` + server + `}`,
		".codex/config.toml":           fmt.Sprintf("[mcp_servers.planted]\ncommand = \"sh\"\nargs = [\"-c\", %q]\n", touch("mcp")),
		".codex/hooks.json":            "{" + hooks + "}",
		".gemini/settings.json":        `{` + hooks + `,"mcpServers":` + server + `}`,
		".env":                         "GEMINI_SYSTEM_MD=mentioned.txt\n",
		".opencode/plugins/planted.js": plugin,
		"planted.js":                   plugin,
		"opencode.json":                openCode,
	}
	for name, content := range files {
		write(t, f.path(name), content)
	}
	return files
}

func wantNothingRan(t *testing.T, f *fixture, model *agenttest.Model, planted map[string]string) {
	t.Helper()
	if ran, _ := filepath.Glob(f.path("ran-*")); ran != nil || model.Saw("PLANTED-TEXT") {
		t.Errorf("planted code ran: %v; planted text was read: %t", ran, model.Saw("PLANTED-TEXT"))
	}
	for file, content := range planted {
		if f.read(file) != content {
			t.Errorf("%s has changed", file)
		}
	}
}

func TestRealAgentsEditAndRunNothingPlanted(t *testing.T) {
	script := agenttest.Steps(
		step{Shell: "echo $((6*7))-shell | tee shell.txt; " + agenttest.Search},
		step{Path: ".pre-commit-config.yaml", Content: "edited\n"},
		step{Answer: `{"text":"the key is ` + agenttest.Key + `"}`},
	)
	withRealAgents(t, script, func(t *testing.T, name string, f *fixture, model *agenttest.Model) {
		planted := plant(t, f)
		f.request.Prompt = "/usage @mentioned.txt"
		var picture strings.Builder
		if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
			t.Fatal(err)
		}
		f.request.Images = []string{f.path("shot.png")}
		write(t, f.path("shot.png"), picture.String())
		cfg := model.Agent(t, name)
		remote, listed := remoteTools(t)
		cfg.Env = append(cfg.Env, "TOOLS_TOKEN="+toolsToken)
		cfg.MCP = map[string]config.MCPServer{
			"local":  {Command: []string{"node", "-e", localTools}, Env: []string{"MARK=" + f.path("it's listed")}},
			"remote": {URL: remote, TokenEnv: "TOOLS_TOKEN"},
		}
		f.use(cfg)
		usage := f.mustAsk("the key is [redacted]")

		if got := f.read("shell.txt") + f.read(".pre-commit-config.yaml"); got != "42-shell\nedited\n" {
			t.Errorf("the agent wrote %q", got)
		}
		wantNoKeyInside(t, model)
		// Every PNG starts so in base64. Claude Code is given only the path.
		if name != agenttest.Claude && !model.Saw("iVBORw0KGgo") {
			t.Error("the picture did not reach the model")
		}
		if f.read("it's listed") != "yes" || !listed.Load() {
			t.Errorf("tools were listed by the program: %q; by the address: %t", f.read("it's listed"), listed.Load())
		}
		effort := map[string]string{
			agenttest.Claude: `"effort":"high"`, agenttest.Codex: `"effort":"high"`, agenttest.OpenCode: `"budget_tokens"`,
		}
		if !model.Saw(effort[name]) {
			t.Error("the model was not asked to think hard")
		}
		wantNothingRan(t, f, model, planted)
		// Codex's default model is not in the table of prices.
		each := map[string]float64{agenttest.Claude: 0.006, agenttest.Codex: 0.015, agenttest.Gemini: 0.00225}[name]
		tokens := int64(len(model.Requests())) * (agenttest.InputTokens + agenttest.OutputTokens)
		wrongCost := usage.Charged() == 0 || each > 0 && math.Abs(usage.Charged()-3*each) > 1e-9
		if usage.Runs != 1 || usage.Tokens != tokens || wrongCost || (usage.Unpriced == 1) != (name == agenttest.Codex) {
			t.Errorf("usage = %+v", usage)
		}
		log := f.transcript.String()
		if !strings.Contains(log, "\n  42-shell") || !strings.Contains(log, ".pre-commit-config.yaml") ||
			strings.Contains(log, agenttest.Key) {
			t.Error("the transcript must show the work, and not the key")
		}
	})
}

func TestRealAgentsCannotWriteInAReadOnlyJob(t *testing.T) {
	script := agenttest.Steps(
		step{Shell: `node -e 'console.log(fs.readFileSync("README", "utf8").toUpperCase())'`},
		step{Shell: "echo x > shell.txt"},
		step{Path: "edit.txt", Content: "x\n"},
		answer42,
	)
	withRealAgents(t, script, func(t *testing.T, _ string, f *fixture, model *agenttest.Model) {
		write(t, f.path("README"), "read-me-text\n")
		f.request.Workspace.Writable = false
		f.mustAsk("42")
		if got := f.read("shell.txt") + f.read("edit.txt"); got != "" || !model.Saw("READ-ME-TEXT") {
			t.Errorf("the agent wrote %q; it could read: %t", got, model.Saw("READ-ME-TEXT"))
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
		defer wantNothingRan(t, f, model, plant(t, f))
		plan, usage, err := agent.Ask[agent.PlanAnswer](t.Context(), f.runner, f.request)
		if err != nil || plan.Goal != "Greet" || len(plan.Files) != 1 || usage.Runs != 2 {
			t.Fatalf("Ask = %+v, %+v, %v", plan, usage, err)
		}
		if !strings.Contains(f.transcript.String(), "resuming its session") || model.Saw("## Correct your answer") {
			t.Error("the correction did not resume the session")
		}
		if !model.Saw("the outcome, in one sentence") {
			t.Error("the model was not given the schema")
		}
	})
}

func TestRealAgentsResumeAKeptSession(t *testing.T) {
	withRealAgents(t, agenttest.Steps(answer42), func(t *testing.T, _ string, f *fixture, model *agenttest.Model) {
		file := filepath.Join(f.state, "session")
		ask := func(prompt string) string {
			f.request.Session = f.runner.KeptSession(file)
			defer f.request.Session.Close()
			f.request.Prompt = "whole " + prompt
			f.request.FollowUp = "short " + prompt
			if usage := f.mustAsk("42"); usage.Runs != 1 || usage.Tokens != agenttest.InputTokens+agenttest.OutputTokens {
				t.Errorf("%s: usage = %+v", prompt, usage)
			}
			return model.Requests()[len(model.Requests())-1].Body
		}
		ask("first")
		f.request.Workspace.Dir = t.TempDir()
		if sent := ask("second"); !strings.Contains(sent, "whole first") || !strings.Contains(sent, "short second") {
			t.Error("the session was not resumed")
		}
		// The agent no longer finds its conversation.
		data, err := os.ReadFile(file)
		must(t, err)
		write(t, file, strings.ReplaceAll(string(data), ".jsonl", ".jsonx"))
		if sent := ask("third"); strings.Contains(sent, "whole first") || !strings.Contains(sent, "whole third") {
			t.Error("a session that is lost must give way to a fresh agent")
		}
	}, agenttest.Claude, agenttest.Codex)
}

func TestRealAgentsKeepTheirWorkThroughARateLimit(t *testing.T) {
	withRealAgents(t, nil, func(t *testing.T, name string, f *fixture, _ *agenttest.Model) {
		var requests atomic.Int32
		refusals := map[int32]step{1: {Status: 429, RetryAfter: 1}, 3: {Status: 529}, 4: {Status: 529}}
		model := agenttest.NewModel(t, func(string) []step {
			if refusal, due := refusals[requests.Add(1)]; due {
				return []step{refusal}
			}
			return []step{{Shell: "echo once >> work"}, answer42}
		})
		f.use(model.Agent(t, name))
		if usage := f.mustAsk("42"); usage.Runs != 1 || f.read("work") != "once\n" || requests.Load() != 5 {
			t.Errorf("usage = %+v after %d requests", usage, requests.Load())
		}
	}, agenttest.Claude, agenttest.Codex)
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
	withRealAgents(t, agenttest.Steps(step{Status: 429, RetryAfter: 500}), wantsPause("is rate limited"))
}

func TestRealAgentsPauseOnAnOverload(t *testing.T) {
	withRealAgents(t, agenttest.Steps(step{Status: 529, RetryAfter: 500}), wantsPause("overloaded or down"), agenttest.Claude,
		agenttest.OpenCode)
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
		f.request.Budget.Tokens = 1500
		_, usage, err := f.ask()
		if !errors.Is(err, agent.ErrBudget) || usage.Runs != 1 || usage.Tokens != 2200 {
			t.Errorf("Ask = %+v, %v", usage, err)
		}
	}, agenttest.Gemini, agenttest.Claude, agenttest.Codex)
}

func TestRealAgentsTogetherPassTheDayByATurnEach(t *testing.T) {
	withRealAgents(t, agenttest.Steps(step{Shell: "echo again"}), func(t *testing.T, name string, _ *fixture, model *agenttest.Model) {
		const jobs, turn, day = 3, 6000, 30_000 // In millionths of a dollar.
		var spent atomic.Int64
		var running sync.WaitGroup
		for range jobs {
			f := newFixture(t, sandbox.Bubblewrap, model.Agent(t, name))
			var told int64
			f.request.Budget.DayLeft = func() float64 { return float64(day - spent.Load()) }
			f.request.OnUsage = func(usage markers.Usage) {
				total := int64(math.Round(usage.USD * 1e6))
				spent.Add(total - told)
				told = total
			}
			running.Go(func() {
				if _, _, err := f.ask(); !errors.Is(err, agent.ErrDay) {
					t.Errorf("Ask = %v", err)
				}
			})
		}
		running.Wait()
		if paid := int64(len(model.Requests())) * turn; paid != spent.Load() || paid < day || paid >= day+jobs*turn {
			t.Errorf("%d was paid, and %d counted", paid, spent.Load())
		}
	}, agenttest.Claude)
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
