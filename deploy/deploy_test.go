package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"threadsmith/config"
	"threadsmith/internal/testneed"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func job(kind string) Job {
	return Job{
		Host: config.Service{Kind: kind, URL: "https://git.example.com", TokenEnv: "OWN_TOKEN"}, Agent: Agents()[1],
		Source: "acme/tools@v1.2", Bot: "ci-bot", Config: "ci/bridge.yaml",
	}
}

func TestWorkflowsAreFilledIn(t *testing.T) {
	const cloned = "'https://git.example.com/acme/tools.git' 'v1.2'"
	for kind, source := range map[string]string{"github": "uses: acme/tools@v1.2", "gitea": cloned, "gitlab": cloned} {
		text := must(job(kind).Workflow())(t).Text
		for _, want := range []string{source, "OWN_TOKEN", "@openai/codex", "OPENAI_API_KEY", "ci/bridge.yaml"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %s", kind, want)
			}
		}
		if left := regexp.MustCompile(`SOURCE_|BOT_LOGIN|ANTHROPIC`).FindString(text); left != "" {
			t.Errorf("%s still has %s", kind, left)
		}
		if err := yaml.Unmarshal([]byte(text), new(yaml.Node)); err != nil {
			t.Error(err)
		}
	}
}

func TestOddJobsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Job){
		"no source":        func(j *Job) { j.Source = "" },
		"no ref":           func(j *Job) { j.Source = "acme/tools" },
		"a quote":          func(j *Job) { j.Source = "acme/tools@v1'; id" },
		"a login":          func(j *Job) { j.Source = "https://me:secret@git.example.com/acme/tools@v1" },
		"another server":   func(j *Job) { j.Source = "https://other.example.com/acme/tools@v1" },
		"no bot":           func(j *Job) { j.Bot = "" },
		"a config outside": func(j *Job) { j.Config = "../threadsmith.yaml" },
		"no CI":            func(j *Job) { j.Host.Kind = config.Local },
	} {
		j := job("github")
		spoil(&j)
		if _, err := j.Workflow(); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

type step struct {
	Run, Uses string
	With      map[string]string
}

// asWorkflow wraps the Action's steps, which actionlint reads only in a workflow.
func asWorkflow(t *testing.T) string {
	_, steps, _ := strings.Cut(string(must(os.ReadFile("../action.yml"))(t)), "  steps:\n")
	const header = `on:
  workflow_call:
    inputs: {config: {type: string}, scan: {type: string}}
jobs:
  action:
    runs-on: ubuntu-latest
    steps:
`
	return header + steps
}

func actionFiles(t *testing.T) map[string]string {
	return map[string]string{
		"action": asWorkflow(t), "bot": string(must(os.ReadFile("ci-bot.yml"))(t)),
		"github": must(job("github").Workflow())(t).Text, "gitea": must(job("gitea").Workflow())(t).Text,
	}
}

func TestActionlintIsContent(t *testing.T) {
	actionlint := testneed.Program(t, "actionlint")
	shellcheck := testneed.Program(t, "shellcheck")
	dir := t.TempDir()
	files := map[string]string{".git/HEAD": "", ".threadsmith-action/action.yml": string(must(os.ReadFile("../action.yml"))(t))}
	for name, text := range actionFiles(t) {
		files[".github/workflows/"+name+".yml"] = text
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o755))(t)
		must(0, os.WriteFile(path, []byte(text), 0o644))(t)
	}
	lint := exec.Command(actionlint, "-shellcheck", shellcheck)
	lint.Dir = dir
	if out, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestStepsTrustNoEventAndCacheNoLogin(t *testing.T) {
	harmless := []string{"threadsmith-program", "threadsmith/*/tickets.gob.gz"}
	for name, text := range actionFiles(t) {
		var workflow struct {
			Jobs map[string]struct{ Steps []step }
		}
		if err := yaml.Unmarshal([]byte(text), &workflow); err != nil || len(workflow.Jobs) == 0 {
			t.Fatalf("%s has no jobs: %v", name, err)
		}
		for _, job := range workflow.Jobs {
			for _, s := range job.Steps {
				if strings.Contains(s.Run, "${{") {
					t.Errorf("%s puts an expression in a script: %s", name, s.Run)
				}
				if strings.HasPrefix(s.Uses, "actions/checkout") && s.With["ref"] != "${{ github.event.repository.default_branch }}" {
					t.Errorf("%s checks out %q", name, s.With["ref"])
				}
				for path := range strings.Lines(s.With["path"]) {
					inTemp := strings.TrimPrefix(strings.TrimSpace(path), "${{ runner.temp }}/")
					if strings.HasPrefix(s.Uses, "actions/cache") && !slices.Contains(harmless, inTemp) {
						t.Errorf("%s caches %s", name, path)
					}
				}
			}
		}
	}
}
