package guidance

import (
	"slices"
	"testing"

	"threadsmith/internal/playbook"
)

func TestFindUse(t *testing.T) {
	for use, want := range map[string]string{
		"skill:TDD":            ".agents/skills/tdd/SKILL.md",
		"skill:create-prd":     ".claude/skills/bmad-create-prd/SKILL.md",
		"skill:dev-story":      "_bmad/bmm/workflows/4-implementation/dev-story/workflow.yaml",
		"skill:shard-doc":      ".bmad-core/tasks/shard-doc.md",
		"skill:docs/howto":     "docs/howto/SKILL.md",
		"role:security_review": ".github/agents/security-review.agent.md",
		"role:dev":             "_bmad/bmm/agents/dev.md",
		"role:architect":       ".claude/skills/bmad-agent-architect/SKILL.md",
		"role:../outside.md":   "",
		"skill:theirs":         "",
	} {
		base := &Base{files: []string{"README.md", "vendor/x/.claude/skills/theirs/SKILL.md", want}}
		slices.Sort(base.files)
		if got, exists := base.FindUse(playbook.ParseUse(use)); got != want || exists != (want != "") {
			t.Errorf("%s is %q, not %q", use, got, want)
		}
	}
}
