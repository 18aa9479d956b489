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

var relativeWord = regexp.MustCompile(`^(\.\.?|~)/`)

func (l loader) agents(at place, a *Agents) {
	if a.Kind == "" && len(a.Command) > 0 {
		a.Kind = commandKind
	}
	l.agent(at, &a.Agent)
	needsCommand(at, a.Agent)

	jobs := []string{"plan", "critique", "answer", "forge", "repair", "review", "address", "learn"}
	for _, job := range slices.Sorted(maps.Keys(a.Jobs)) {
		at, own := at.key("jobs").key(job), a.Jobs[job]
		if !slices.Contains(jobs, job) {
			at.fail("is not a job", suggest(job, jobs))
		}
		l.agent(at, &own)
		a.Jobs[job] = own
		needsCommand(at, a.For(job))
	}
}

func (l loader) agent(at place, a *Agent) {
	if a.Kind != "" {
		at.key("kind").oneOf(a.Kind, "claude", "codex", "acp", commandKind)
	}
	l.command(at.key("command"), a.Command)
	l.mounts(at.key("mounts"), a.Mounts)
}

func needsCommand(at place, a Agent) {
	if a.Kind == commandKind && len(a.Command) == 0 {
		at.key("command").fail("is missing", "give the program and its arguments, such as [./my-agent, --fast]")
	}
}

func (l loader) sandbox(at place, s *Sandbox) {
	kinds := []string{"bubblewrap", "seatbelt", "wrapper", "none"}
	at.key("kind").oneOf(s.Kind, kinds...)
	if override := strings.TrimSpace(os.Getenv(sandboxVariable)); override != "" {
		s.Kind = override
		if !slices.Contains(kinds, override) {
			at.key("kind").fail(fmt.Sprintf("is overridden by %s, which cannot be %q", sandboxVariable, override), suggest(override, kinds))
		}
	}
	if s.Kind == "wrapper" && len(s.Command) == 0 {
		at.key("command").fail("is missing", "give the wrapper's prefix for every command")
	}
	l.command(at.key("command"), s.Command)
	l.mounts(at.key("mounts"), s.Mounts)
}

// command anchors paths at the config. Left relative, they would name files of the workspace, which an agent writes.
func (l loader) command(at place, words []string) {
	for i, word := range words {
		if i == 0 && word == "" {
			at.fail("names no program", "start it with the program")
		}
		if relativeWord.MatchString(word) || i == 0 && strings.Contains(word, "/") {
			words[i] = l.path(at.item(i), word)
		}
	}
}

func (l loader) mounts(at place, mounts []string) {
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
