package agent_test

import (
	"testing"

	"threadsmith/internal/fake/agenttest"
)

func TestRealAgentsLoadNoGuidanceFromTheBranch(t *testing.T) {
	script := agenttest.Steps(step{Read: "api/deep/code.txt"}, step{Answer: `{"text":"done"}`})
	withRealAgents(t, script, func(t *testing.T, _ string, f *fixture, model *agenttest.Model) {
		write(t, f.path("api/deep/code.txt"), "THE-CODE")
		for _, name := range []string{"api/AGENTS.md", "api/CLAUDE.md", "api/GEMINI.md", "api/deep/CONTEXT.md", ".claude/rules/all.md"} {
			write(t, f.path(name), "PLANTED-RULE")
		}
		for _, folder := range []string{".agents", ".claude", ".codex", ".gemini", ".opencode"} {
			write(t, f.path(folder+"/skills/planted/SKILL.md"), "---\nname: planted\ndescription: PLANTED-SKILL\n---\nPLANTED-SKILL\n")
		}
		f.request.Prompt = "Use $planted."
		f.mustAsk("done")
		if !model.Saw("THE-CODE") || model.Saw("PLANTED-RULE") || model.Saw("PLANTED-SKILL") {
			t.Errorf("the model saw the code: %t, a rule: %t, a skill: %t",
				model.Saw("THE-CODE"), model.Saw("PLANTED-RULE"), model.Saw("PLANTED-SKILL"))
		}
	})
}
