package config

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

const commandKind = "command"

// These list the values that Load accepts and Schema offers.
var (
	agentKinds   = []string{"claude", "codex", "acp", commandKind}
	efforts      = []string{"low", "medium", "high", "xhigh", "max"}
	sandboxKinds = []string{"bubblewrap", "seatbelt", "wrapper", "none"}
)

// JobNames lists what an agent can be asked to do. Each job may have an agent of its own, under agent.jobs.
func JobNames() []string {
	return []string{"plan", "critique", "answer", "experiment", "forge", "repair", "review", "address", "learn"}
}

var relativeWord = regexp.MustCompile(`^(\.\.?|~)/`)

// IsCommand reports whether the agent is a program of the operator's own, which reads a prompt and prints JSON.
func (a Agent) IsCommand() bool { return a.Kind == commandKind || a.Kind == "" && len(a.Command) > 0 }

func (l loader) agents(at location, a *Agents) {
	if a.Kind == "" && len(a.Command) > 0 {
		a.Kind = commandKind
	}
	l.agent(at, &a.Agent)
	needsCommand(at, a.Agent)
	checkPrices(at.key("prices"), a.Prices)

	for _, job := range slices.Sorted(maps.Keys(a.Jobs)) {
		at := at.key("jobs").key(job)
		own := a.Jobs[job]
		if !slices.Contains(JobNames(), job) {
			at.fail("is not a job", suggest(job, JobNames()))
		}
		l.agent(at, &own)
		a.Jobs[job] = own
		needsCommand(at, a.For(job))
	}
}

func (l loader) agent(at location, a *Agent) {
	if a.Kind != "" {
		at.key("kind").oneOf(a.Kind, agentKinds...)
	}
	l.command(at.key("command"), a.Command)
	l.mounts(at.key("mounts"), a.Mounts)
	checkHosts(at.key("allow"), a.Allow)
	if a.Effort != "" {
		at.key("effort").oneOf(a.Effort, efforts...)
	}
	for _, name := range slices.Sorted(maps.Keys(a.MCP)) {
		a.MCP[name] = l.mcpServer(at.key("mcp").key(name), name, a.MCP[name])
	}
}

func needsCommand(at location, a Agent) {
	if a.Kind == commandKind && len(a.Command) == 0 {
		at.key("command").fail("is missing", "give the program and its arguments, such as [./my-agent, --fast]")
	}
}

func (l loader) sandbox(at location, s *Sandbox) {
	at.key("kind").oneOf(s.Kind, sandboxKinds...)
	if override := strings.TrimSpace(os.Getenv(sandboxVariable)); override != "" {
		s.Kind = override
		if !slices.Contains(sandboxKinds, override) {
			problem := fmt.Sprintf("is overridden by %s, which cannot be %q", sandboxVariable, override)
			at.key("kind").fail(problem, suggest(override, sandboxKinds))
		}
	}
	if s.Kind == "wrapper" && len(s.Command) == 0 {
		at.key("command").fail("is missing", "give the wrapper's prefix for every command")
	}
	l.command(at.key("command"), s.Command)
	l.mounts(at.key("mounts"), s.Mounts)
	at.key("network").oneOf(s.Network, NetworkPrivate, NetworkShared)
	checkHosts(at.key("allow"), s.Allow)
	checkSandboxLimits(at.key("limits"), s.Limits)
}

// command anchors paths at the config. Left relative, they would name files of the workspace, which an agent writes.
func (l loader) command(at location, words []string) {
	for i, word := range words {
		if i == 0 && word == "" {
			at.fail("names no program", "start it with the program")
		}
		if relativeWord.MatchString(word) || i == 0 && strings.Contains(word, "/") {
			words[i] = l.path(at.item(i), word)
		}
	}
}

func (l loader) mounts(at location, mounts []string) {
	for i, mount := range mounts {
		path, writable := strings.CutSuffix(strings.TrimSuffix(mount, ":ro"), ":rw")
		if path == "" || strings.Contains(path, ":/") {
			at.item(i).fail("has an entry that is neither PATH nor PATH:rw", "give one path, which keeps its place in the sandbox")
		}
		mounts[i] = l.path(at.item(i), path)
		if writable {
			mounts[i] += ":rw"
		}
	}
}
