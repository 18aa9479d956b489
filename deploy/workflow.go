// Package deploy holds the files that run threadsmith in CI or as a service, and fills in the workflows.
//
// The folder workflows has a ready file for each host, with placeholders that workflow.go replaces.
// The Dockerfile, the systemd files and ci-bot.yml are used as they are.
package deploy

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"threadsmith/config"
)

//go:embed workflows
var workflows embed.FS

// Agent is a coding agent as a CI job installs it.
type Agent struct {
	Program string
	// Package is its name in npm, and Key the variable that logs it in.
	Package, Key string
}

// Agents lists them in the order in which they are looked for on PATH. The workflows are written for the first.
func Agents() []Agent {
	return []Agent{
		{"claude", "@anthropic-ai/claude-code", "ANTHROPIC_API_KEY"},
		{"codex", "@openai/codex", "OPENAI_API_KEY"},
		{"gemini", "@google/gemini-cli", "GEMINI_API_KEY"},
		{"opencode", "opencode-ai", "ANTHROPIC_API_KEY"},
	}
}

// Job is a scan in one host's CI.
type Job struct {
	Host  config.Service
	Agent Agent
	// Source is threadsmith's own repository, as OWNER/NAME@REF on the same server or as URL@REF.
	Source string
	// Bot is the account that the job writes as.
	Bot string
	// Config is the file's path in the repository.
	Config string
}

// Workflow is a file for the repository.
type Workflow struct {
	Path, Text string
	// Steps are what is left for a person to do.
	Steps []string
}

// These admit nothing that YAML, a shell or an expression would act on.
var (
	sourceForm = regexp.MustCompile(`^(https?://[\w.:-]+/)?(\w[\w.-]*(?:/[\w.-]+)+?)(?:\.git)?/?@(\w[\w./+-]*)$`)
	wordForm   = regexp.MustCompile(`^[\w.][\w./-]*(\[bot\])?$`)
)

var (
	errSource = errors.New("--source must say where threadsmith's source is and which tag or commit to build: " +
		"OWNER/NAME@REF on the same server, or URL@REF with no login in it")
	errBot = errors.New("--bot must be the login of the account whose token the CI job will hold; " +
		"give it one of its own, since a bot cannot approve")
	errConfig = errors.New("--ci needs the config inside the checkout, under a name of letters, digits, dots and dashes")
)

// Workflow fills in the ready file for the job's host.
func (j Job) Workflow() (Workflow, error) {
	text, err := workflows.ReadFile("workflows/" + j.Host.Kind + ".yml")
	if err != nil {
		return Workflow{}, errors.New("--ci needs a repository on GitHub, GitLab or Gitea")
	}
	source := sourceForm.FindStringSubmatch(j.Source)
	if source == nil {
		return Workflow{}, errSource
	}
	ownServer := j.Host.URL + "/"
	server := cmp.Or(source[1], ownServer)
	repository, ref := source[2], source[3]
	switch {
	case !wordForm.MatchString(j.Bot):
		return Workflow{}, errBot
	case !wordForm.MatchString(j.Config) || strings.HasPrefix(j.Config, "../"):
		return Workflow{}, errConfig
	case j.Host.Kind == "github" && (server != ownServer || strings.Count(repository, "/") != 1):
		const fix = "push threadsmith's source there, and give --source OWNER/NAME@REF"
		return Workflow{}, fmt.Errorf("a workflow can only use an action from %s: %s", j.Host.URL, fix)
	}
	w, readyToken := j.forHost()
	readyAgent := Agents()[0]
	w.Text = strings.NewReplacer(
		"SOURCE_OWNER/SOURCE_NAME", repository,
		"SOURCE_URL", server+repository+".git",
		"SOURCE_REF", ref,
		"BOT_LOGIN", j.Bot,
		readyAgent.Package, j.Agent.Package,
		readyAgent.Key, j.Agent.Key,
		readyToken, cmp.Or(j.Host.TokenEnv, readyToken),
		config.DefaultFile, j.Config,
	).Replace(string(text))
	return w, nil
}

// forHost returns a workflow's path and steps, and the token's variable as the host's ready file names it.
func (j Job) forHost() (w Workflow, token string) {
	switch j.Host.Kind {
	case "github":
		return Workflow{Path: ".github/workflows/threadsmith.yml", Steps: []string{
			"Add the Actions secret " + j.Agent.Key,
			"In the repository's Actions settings, allow GitHub Actions to create pull requests",
			"For your own CI to run on those pull requests, give the workflow a GitHub App's token, as its comments show",
		}}, "GH_TOKEN"
	case "gitlab":
		const path = ".gitlab/ci/threadsmith.yml"
		return Workflow{Path: path, Steps: []string{
			"Add to .gitlab-ci.yml: include: [{local: " + path + "}]",
			"Add the schedule, the webhook and the variables that " + path + " lists, with a token of " + j.Bot,
		}}, "GITLAB_TOKEN"
	}
	return Workflow{Path: ".gitea/workflows/threadsmith.yml", Steps: []string{
		"Add the Actions secrets " + j.Agent.Key + " and THREADSMITH_TOKEN, a token of " + j.Bot,
		"For the sandbox, use a runner that runs jobs on its host or has container.privileged set",
	}}, "GITEA_TOKEN"
}
