package agent_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"threadsmith/internal/agent"
	"threadsmith/internal/fake/agenttest"
)

const tokensOfStep = agenttest.InputTokens + agenttest.OutputTokens

// delegating has an agent start one sub-agent, which takes some steps, and then answer. With no kind, it is the one that reads.
func delegating(t *testing.T, f *fixture, name, kind string, steps ...step) *agenttest.Model {
	model := agenttest.NewModel(t, func(prompt string) []step {
		if !strings.Contains(prompt, f.request.Prompt) {
			return steps
		}
		own := agenttest.Delegating(name, "Look.")
		own[0].As = cmp.Or(kind, own[0].As)
		return append(own, answer42)
	})
	f.use(model.Agent(t, name))
	return model
}

func TestRealAgentsSubagentsReadAndAreMetered(t *testing.T) {
	withRealAgents(t, nil, func(t *testing.T, name string, f *fixture, _ *agenttest.Model) {
		model := delegating(t, f, name, "",
			step{Read: f.path("README")}, step{Shell: "echo x > shell.txt"}, step{Path: "edit.txt", Content: "x\n"},
			step{Say: "THE-REPORT"})
		defer wantNothingRan(t, f, model, plant(t, f))
		write(t, f.path("README"), "read-me-text\n")
		// Only the sandbox keeps a sub-agent of Codex from writing.
		f.request.Workspace.Writable = name != agenttest.Codex
		usage := f.mustAsk("42")
		if wrote := f.read("shell.txt") + f.read("edit.txt"); wrote != "" || !model.Saw("read-me-text") || !model.Saw("THE-REPORT") {
			t.Errorf("the sub-agent wrote %q; it read: %t; it reported: %t", wrote, model.Saw("read-me-text"), model.Saw("THE-REPORT"))
		}
		all := int64(len(model.Requests())) * tokensOfStep
		if usage.Runs != 1 || usage.Tokens != all || usage.Subagents != 1 || usage.SubagentTokens != 4*tokensOfStep {
			t.Errorf("usage = %#v", usage)
		}
	})
}

func TestRealAgentsStartNoSubagentThatCouldWrite(t *testing.T) {
	writingKinds := map[string]string{agenttest.Claude: "general-purpose", agenttest.Gemini: "generalist", agenttest.OpenCode: "general"}
	withRealAgents(t, nil, func(t *testing.T, name string, f *fixture, _ *agenttest.Model) {
		delegating(t, f, name, writingKinds[name], step{Shell: "echo x > shell.txt"}, step{Say: "Written."})
		if usage := f.mustAsk("42"); usage.Subagents != 0 || f.read("shell.txt") != "" {
			t.Errorf("usage = %#v; written: %q", usage, f.read("shell.txt"))
		}
	})
}

func TestRealAgentsSubagentsStopAtTheBudget(t *testing.T) {
	withRealAgents(t, nil, func(t *testing.T, name string, f *fixture, _ *agenttest.Model) {
		delegating(t, f, name, "", step{Read: f.path("README")})
		f.request.Throwaway = true
		f.request.Budget.Tokens = 4 * tokensOfStep
		_, usage, err := f.ask()
		if !errors.Is(err, agent.ErrBudget) || usage.Tokens != 4*tokensOfStep || usage.Subagents != 1 {
			t.Errorf("Ask = %#v, %v", usage, err)
		}
	}, agenttest.Claude, agenttest.Codex)
}
