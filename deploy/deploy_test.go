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
		Host:  config.Service{Kind: kind, URL: "https://git.example.com", Project: "acme/shop", TokenEnv: "OWN_TOKEN"},
		Agent: Agents()[1], Source: "acme/tools@v1.2", Bot: "ci-bot", Config: "ci/bridge.yaml",
		Label: "it's: #1", BranchPrefix: "bot/", Workflows: []Workflow{{".gitea/workflows/ci.yml", `C++ "CI"`}},
	}
}

func textOf(t *testing.T, j Job, file int) string { return must(j.Install())(t).Files[file].Text }

func TestWorkflowsAreFilledIn(t *testing.T) {
	const cloned = "'https://git.example.com/acme/tools.git' 'v1.2'"
	for kind, source := range map[string]string{"github": "uses: acme/tools@v1.2", "gitea": cloned, "gitlab": cloned} {
		text := textOf(t, job(kind), 0)
		for _, want := range []string{source, "OWN_TOKEN", "@openai/codex", "OPENAI_API_KEY", "ci/bridge.yaml"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %s", kind, want)
			}
		}
		for _, file := range must(job(kind).Install())(t).Files {
			placeholder := regexp.MustCompile(`SOURCE_|BOT_LOGIN|ANTHROPIC|BRANCH_P|RUNNER_PATH|PROJECT_[UPW]|ENROL_|SCHEDULE`)
			if left := placeholder.FindString(file.Text); left != "" {
				t.Errorf("%s still has %s", file.Path, left)
			}
		}
		if err := yaml.Unmarshal([]byte(text), new(yaml.Node)); err != nil {
			t.Error(err)
		}
	}
}

// The runners that the scenarios use start a workflow whatever its triggers say, so these are read here.
func TestOnlyEventsOfTheDefaultBranchReachTheSecrets(t *testing.T) {
	safe := []string{"issues", "issue_comment", "workflow_run", "check_suite", "status", "schedule", "workflow_dispatch"}
	for _, kind := range []string{"github", "gitea"} {
		var main struct{ On map[string]yaml.Node }
		must(0, yaml.Unmarshal([]byte(textOf(t, job(kind), 0)), &main))(t)
		for event := range main.On {
			if !slices.Contains(safe, event) {
				t.Errorf("%s runs on %s", kind, event)
			}
		}
		var filters struct {
			On struct {
				Issues      struct{ Types []string }
				WorkflowRun struct{ Workflows []string } `yaml:"workflow_run"`
			}
		}
		must(0, yaml.Unmarshal([]byte(textOf(t, job(kind), 0)), &filters))(t)
		var relay struct{ Name string }
		must(0, yaml.Unmarshal([]byte(textOf(t, job(kind), 1)), &relay))(t)
		watched := filters.On.WorkflowRun.Workflows
		if !slices.Contains(watched, relay.Name) || !slices.Contains(watched, `C\+\+ "CI"`) {
			t.Errorf("%s watches %q", kind, watched)
		}
		if !slices.Contains(filters.On.Issues.Types, "unlabeled") {
			t.Errorf("%s does not hear of a label that is taken off", kind)
		}
		if used := regexp.MustCompile(`secrets\.|uses:`).FindString(textOf(t, job(kind), 1)); used != "" {
			t.Errorf("the workflow that runs from the branch has %s on %s", used, kind)
		}
	}
}

func TestGiteaKeepsReadingTheProjectsOwnWorkflows(t *testing.T) {
	for existing, want := range map[string]string{
		"":                         ".gitea/workflows/threadsmith.yml",
		".gitea/workflows/ci.yml":  ".gitea/workflows/threadsmith.yml",
		".github/workflows/ci.yml": ".github/workflows/threadsmith.yml",
	} {
		j := job("gitea")
		j.Workflows = nil
		if existing != "" {
			j.Workflows = []Workflow{{Path: existing}}
		}
		if got := must(j.Install())(t).Files[0].Path; got != want {
			t.Errorf("beside %q, the workflow goes to %s", existing, got)
		}
	}
}

func TestTicketsElsewhereAreLookedAtMoreOften(t *testing.T) {
	for elsewhere, want := range map[bool]string{false: "17 */2 * * *", true: "17,47 * * * *"} {
		j := job("github")
		j.TicketsElsewhere = elsewhere
		if !strings.Contains(textOf(t, j, 0), want) {
			t.Errorf("the schedule is not %s", want)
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
		if _, err := j.Install(); err == nil || strings.Contains(err.Error(), "secret") {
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
    inputs: {config: {type: string}, scan: {type: string}, source: {type: string}}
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
		"github": textOf(t, job("github"), 0), "gitea": textOf(t, job("gitea"), 0),
		"github-review": textOf(t, job("github"), 1), "gitea-review": textOf(t, job("gitea"), 1),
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
	if out, err := exec.Command(shellcheck, "download.sh").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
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
