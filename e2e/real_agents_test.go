package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"threadsmith/internal/fake/agenttest"
)

// isolated is agenttest.Isolate for a scenario.
func isolated(t *testing.T, name string) bool {
	agenttest.Program(t, name)
	t.Setenv(programVariable, program(t))
	return agenttest.Isolate(t, programVariable)
}

// withRealAgent is a local project whose agent is a real program, in the default sandbox, that talks to a scripted model.
func withRealAgent(t *testing.T, model *agenttest.Model, name string) *world {
	chosen := model.Agent(t, name)
	entry, err := json.Marshal(struct {
		Kind    string   `json:"kind"`
		Command []string `json:"command"`
		Model   string   `json:"model,omitempty"`
		Env     []string `json:"env"`
	}{chosen.Kind, chosen.Command, chosen.Model, chosen.Env})
	must(t, err)

	s := newService(t, "local")
	w := newWorld(t, s, s).set("agent", string(entry)).set("sandbox", "{}")
	w.env = []string{"PATH=" + os.Getenv("PATH")}
	return w
}

func TestRealAgentsReachAPullRequest(t *testing.T) {
	for _, name := range []string{agenttest.Claude, agenttest.Codex, agenttest.Gemini, agenttest.OpenCode} {
		t.Run(name, func(t *testing.T) {
			if !isolated(t, name) {
				return
			}
			model := agenttest.NewModel(t, func(prompt string) []agenttest.Step {
				switch {
				case strings.Contains(prompt, "# Plan a change"):
					return append(agenttest.Delegating(name, "THE-ERRAND"), agenttest.Step{Answer: `{"goal": "Greet the user.",
						"files": [{"path": "hello.txt", "change": "add"}],
						"acceptance": [{"text": "It greets.", "check": "grep -q hello hello.txt"}]}`})
				case strings.Contains(prompt, "# Try a change"):
					return []agenttest.Step{{Shell: "echo bye > bye.txt"}, {Answer: `{"summary": "It parts now.", "goal": "Say bye.",
						"acceptance": [{"text": "It parts.", "check": "grep -q bye bye.txt"}], "learned": ["THE-LESSON"]}`}}
				case !strings.Contains(prompt, "Job: "):
					return []agenttest.Step{{Say: "There is no greeting yet."}}
				case strings.Contains(prompt, "# Build an approved plan"):
					return []agenttest.Step{
						{Shell: "echo hello > hello.txt; " + agenttest.Search}, {Answer: `{"summary": "It greets now."}`},
					}
				}
				return []agenttest.Step{{Answer: `{"summary": "It is sound."}`}}
			})
			w := withRealAgent(t, model, name)
			w.push(trunk, trunk, files{"AGENTS.md": "HOUSE-RULES"})
			k := w.open("Greet")
			w.scan()
			k.say("approve")
			w.scan()
			w.has(k.shows("PLAN FORGED REVIEW"), "[REVIEW] Merge", "tokens=")
			w.has(k.last("PLAN"), "(1100 by 1 sub-agent)", "subagents=1 subtokens=1100")
			w.has(k.last("FORGED"), "DONE")
			equal(w, "the file", w.git("show", k.pull().Head+":hello.txt"), "hello")
			equal(w, "the repository's instructions arrived", model.Saw("HOUSE-RULES"), true)
			equal(w, "the agent looked for the key", model.Saw(agenttest.Searched), true)
			equal(w, "the key was inside", model.Saw(agenttest.Found), false)
			w.lacks(w.run("logs", k.id), agenttest.Key)

			tried := w.tried()
			w.has(tried.shows("PLAN"), "`bye.txt`", "red on the base, green now", "THE-LESSON", "1 agent run")
		})
	}
}
