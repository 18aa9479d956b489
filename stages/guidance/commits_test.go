package guidance

import (
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/lists"
	"threadsmith/stages/prompt"
)

func TestCommitRules(t *testing.T) {
	sections, err := baseWith(t, map[string]string{
		".commitlintrc.yml":     "extends: conventional\n",
		"package.json":          `{"name": "shop", "commitlint": {"rules": {}}}`,
		"web/.commitlintrc.yml": "another project's",
		"CONTRIBUTING.md":       "# Help\n## Setup\nmake\n## Commit messages\nBe brief.\n### Scopes\ncart\n## Conduct\nBe kind.\n",
	}).CommitRules(t.Context())
	got := lists.Map(sections, func(section prompt.Section) string { return section.From + ": " + section.Text })
	want := []string{
		": a", ".commitlintrc.yml: extends: conventional", "CONTRIBUTING.md: ## Commit messages\nBe brief.\n### Scopes\ncart",
		`package.json: {"rules": {}}`,
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestPullTemplate(t *testing.T) {
	for _, c := range []struct {
		name, host string
		files      map[string]string
		want       string
	}{
		{"none", "github", map[string]string{"web/pull_request_template.md": "other"}, ""},
		{"in capitals", "github", map[string]string{"docs/PULL_REQUEST_TEMPLATE.md": "it"}, "it"},
		{
			"the host's own", "github",
			map[string]string{".gitea/pull_request_template.md": "other", ".github/pull_request_template.md": "it"}, "it",
		},
		{"with a header", "gitea", map[string]string{".gitea/pull_request_template.md": "\ufeff---\r\nname: Change\r\n---\r\nit"}, "it"},
		{"the only one", "github", map[string]string{".github/PULL_REQUEST_TEMPLATE/change.md": "it"}, "it"},
		{
			"the default", "gitlab",
			map[string]string{".gitlab/merge_request_templates/Bug.md": "other", ".gitlab/merge_request_templates/Default.md": "it"}, "it",
		},
		{"a choice", "github", map[string]string{".github/PULL_REQUEST_TEMPLATE/a.md": "a", ".github/PULL_REQUEST_TEMPLATE/b.md": "b"}, ""},
		{"too long", "github", map[string]string{"pull_request_template.md": strings.Repeat("x", longestTemplate+1)}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			base := baseWith(t, c.files)
			base.project.Config.Host.Kind = c.host
			if got, err := base.PullTemplate(t.Context()); err != nil || got != c.want {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}
