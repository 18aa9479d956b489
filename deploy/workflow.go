// Package deploy holds the files that run threadsmith in CI or as a service, and fills in the workflows.
//
// The folder workflows has the ready files of each host, with placeholders that workflow.go replaces. hosts.go says
// where they go, and what is left for a person to do. download.sh fetches a release's program for the Action and for
// GitLab. The Dockerfile, the systemd files and ci-bot.yml are used as they are.
package deploy

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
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
	// Label enrols a ticket, and BranchPrefix starts the name of each of the bridge's branches.
	Label, BranchPrefix string
	// TicketsElsewhere is set if the tracker is not the host, which then hears nothing of the tickets.
	TicketsElsewhere bool
	// Workflows are the repository's own, from the one folder that the host reads. Their results wake the job.
	Workflows []Workflow
}

// Workflow is a file of GitHub's or Gitea's Actions. Its Name may be empty.
type Workflow struct{ Path, Name string }

// Installation is all that it takes to run a Job.
type Installation struct {
	Files []File
	// Steps are what is left for a person to do.
	Steps []string
}

// File is one for the repository.
type File struct{ Path, Text string }

// These admit nothing that YAML, a shell or an expression would act on.
var (
	sourceForm = regexp.MustCompile(`^(https?://[\w.:-]+/)?(\w[\w.-]*(?:/[\w.-]+)+?)(?:\.git)?/?@(\w[\w./+-]*)$`)
	wordForm   = regexp.MustCompile(`^[\w.][\w./-]*(\[bot\])?$`)
	// plainStart finds as much of a branch's name as is safe to write. A shorter prefix only wakes the job more often.
	plainStart = regexp.MustCompile(`^[\w./-]*`)
)

var (
	errSource = errors.New("--source must say where threadsmith's source is and which tag or commit to build: " +
		"OWNER/NAME@REF on the same server, or URL@REF with no login in it")
	errBot = errors.New("--bot must be the login of the account whose token the CI job will hold; " +
		"give it one of its own, since a bot cannot approve")
	errConfig = errors.New("--ci needs the config inside the checkout, under a name of letters, digits, dots and dashes")
)

// Install fills in the ready files for the job's host.
func (j Job) Install() (Installation, error) {
	host, known := j.forHost()
	if !known {
		return Installation{}, errors.New("--ci needs a repository on GitHub, GitLab or Gitea")
	}
	source := sourceForm.FindStringSubmatch(j.Source)
	if source == nil {
		return Installation{}, errSource
	}
	ownServer := j.Host.URL + "/"
	server := cmp.Or(source[1], ownServer)
	repository, ref := source[2], source[3]
	switch {
	case !wordForm.MatchString(j.Bot):
		return Installation{}, errBot
	case !wordForm.MatchString(j.Config) || strings.HasPrefix(j.Config, "../"):
		return Installation{}, errConfig
	case !wordForm.MatchString(j.Host.Project):
		return Installation{}, fmt.Errorf("--ci cannot write the project's name %q into a workflow", j.Host.Project)
	case j.Host.Kind == "github" && (server != ownServer || strings.Count(repository, "/") != 1):
		const fix = "push threadsmith's source there, and give --source OWNER/NAME@REF"
		return Installation{}, fmt.Errorf("a workflow can only use an action from %s: %s", j.Host.URL, fix)
	}
	readyAgent := Agents()[0]
	prefix := plainStart.FindString(j.BranchPrefix)
	filler := strings.NewReplacer(
		"SOURCE_OWNER/SOURCE_NAME", repository,
		"SOURCE_URL", server+repository+".git",
		"SOURCE_REF", ref,
		"PROJECT_URL", ownServer+j.Host.Project+".git",
		"PROJECT_PATH", j.Host.Project,
		"RUNNER_PATH", j.runnerProject(),
		", PROJECT_WORKFLOWS", j.watched(),
		"BOT_LOGIN", j.Bot,
		"ENROL_LABEL", strings.ReplaceAll(j.Label, "'", "''"),
		"BRANCH_PREFIX", prefix,
		"BRANCH_PATTERN", strings.ReplaceAll(regexp.QuoteMeta(prefix), "/", `\/`),
		"SCHEDULE", j.schedule(),
		readyAgent.Package, j.Agent.Package,
		readyAgent.Key, j.Agent.Key,
		host.token, cmp.Or(j.Host.TokenEnv, host.token),
		config.DefaultFile, j.Config,
	)
	installation := Installation{Steps: host.steps}
	for _, file := range host.files {
		text, err := workflows.ReadFile("workflows/" + file.ready)
		if err != nil {
			return Installation{}, err
		}
		installation.Files = append(installation.Files, File{Path: file.path, Text: filler.Replace(string(text))})
	}
	return installation, nil
}

// schedule is only a fallback where events wake the job, and each run of it is billed.
func (j Job) schedule() string {
	if j.TicketsElsewhere {
		return "17,47 * * * *"
	}
	return "17 */2 * * *"
}

// patternSyntax is what a host would take for a pattern in the name of a workflow.
var patternSyntax = regexp.MustCompile(`[*?+\[\]!\\]`)

// watched lists the repository's own workflows, as further items of a list in YAML.
func (j Job) watched() string {
	var names []string
	for _, workflow := range j.Workflows {
		names = append(names, cmp.Or(workflow.Name, workflow.Path))
		if j.Host.Kind == "gitea" {
			names = append(names, path.Base(workflow.Path))
		}
	}
	slices.Sort(names)
	var items strings.Builder
	for _, name := range slices.Compact(names) {
		items.WriteString(", " + strconv.Quote(patternSyntax.ReplaceAllString(name, `\$0`)))
	}
	return items.String()
}
