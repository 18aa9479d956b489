package setup

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/lists"
)

// Draft is a first config.
type Draft struct {
	Tracker config.Service
	// Repository is the local host's path, where that is not the config's folder.
	Repository string
	// Agent is the program that was found on PATH, if any.
	Agent string
	Bot   string
	Build Build
}

var plain = regexp.MustCompile(`^[A-Za-z.][\w./:&= -]*[\w./]$`)

// scalar quotes only what needs it, for the reader's sake.
func scalar(text string) string {
	if plain.MatchString(text) && !strings.Contains(text, ": ") && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// String is the file's text.
func (d Draft) String() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	given := func(key, value, note string) {
		if value != "" {
			line("%s: %s%s", key, scalar(value), note)
		}
	}
	line("# `threadsmith doctor` checks this file, and `threadsmith schema` lists every key.")
	line("projects:\n  - tracker:")
	given("      kind", d.Tracker.Kind, "")
	given("      url", d.Tracker.URL, "")
	given("      project", d.Tracker.Project, "")
	given("      token_env", d.Tracker.TokenEnv, " # The variable's name, never the token.")
	if d.Repository != "" {
		line("    host:")
		given("      path", d.Repository, "")
	}

	line("\n    # Anyone with write access may approve a plan, unless approvers are listed.")
	if d.Bot != "" {
		line("    trust:\n      # approvers: [LOGIN]\n      bots: [%s] # The account of the CI job.", strconv.Quote(d.Bot))
	} else {
		line("    # trust: {approvers: [LOGIN]}")
	}

	line("\n    # The coding agent: claude, codex, acp or command.")
	switch d.Agent {
	case "claude", "codex":
		line("    agent: {kind: %s}", d.Agent)
	case "gemini":
		line("    agent: {kind: acp, command: [gemini, --acp]}")
	case "opencode":
		line("    agent: {kind: acp, command: [opencode, acp]}")
	default:
		line("    # With none set, it is the first of claude, codex, gemini and opencode on PATH.")
		line("    # agent: {kind: command, command: [./my-agent]}")
	}

	line("\n    # Setup prepares a fresh checkout, and every change must pass the gates, in this order. Both run in the sandbox.")
	given("    setup", d.Build.Setup, "")
	if d.Build.Setup == "" {
		line("    # setup: ./install-dependencies.sh")
	}
	if len(d.Build.SetupInputs) > 0 {
		line("    # The result of setup is reused until one of these changes.")
		line("    setup_inputs: [%s]", strings.Join(lists.Map(d.Build.SetupInputs, scalar), ", "))
	}
	if len(d.Build.Gates) == 0 {
		line("    # gates:\n    #   - run: ./test.sh")
	} else {
		line("    gates:")
	}
	for _, gate := range d.Build.Gates {
		given("      - run", gate.Run, "")
	}
	return text.String()
}
