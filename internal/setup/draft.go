package setup

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/setup/recipe"
)

// Draft is a first config.
type Draft struct {
	Tracker config.Service
	// Repository is the local host's path, where that is not the config's folder.
	Repository string
	// Agent is the program that was found on PATH, if any.
	Agent  string
	Bot    string
	Recipe recipe.Recipe
	// Signoff says that the history has DCO lines.
	Signoff bool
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

	if d.Signoff {
		line("\n    commit: {signoff: true} # Most recent commits have a Signed-off-by line.")
	}
	text.WriteString(commandsText(d.Recipe))
	return text.String()
}

// commandsText writes the keys that a recipe gives, each with its origin.
func commandsText(r recipe.Recipe) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, "    "+format+"\n", args...) }
	text.WriteString("\n")
	line("# Setup prepares a fresh checkout, and every change must pass the gates, in this order. Both run in the sandbox.")
	for _, from := range slices.Compact(lists.Map(r.Setup, func(e recipe.Entry) string { return e.From })) {
		line("# From %s", comment(from))
	}
	switch commands := recipe.Runs(r.Setup); {
	case len(commands) == 0:
		line("# setup: ./install-dependencies.sh")
	case len(commands) == 1 || slices.ContainsFunc(commands, func(c string) bool { return c != comment(c) }):
		line("setup: %s", scalar(strings.Join(commands, "\n")))
	default:
		line("setup: |\n      %s", strings.Join(commands, "\n      "))
	}
	if len(r.SetupInputs) > 0 {
		line("setup_inputs: [%s] # Setup's result is reused until one of these changes.",
			strings.Join(lists.Map(r.SetupInputs, strconv.Quote), ", "))
	}
	if len(r.Services) > 0 {
		line("services:")
	}
	for _, service := range r.Services {
		line("  - name: %s # From %s", scalar(service.Name), comment(service.From))
		line("    run: %s", scalar(service.Run))
		line("    ready: %s", scalar(service.Ready))
	}
	if len(r.Gates) == 0 {
		line("# gates:\n    #   - run: ./test.sh")
	} else {
		line("gates:")
	}
	for _, gate := range r.Gates {
		line("  - run: %s # From %s", scalar(gate.Run), comment(gate.From))
	}
	for _, omission := range r.Omissions {
		line("# Left out: %s.", comment(omission.String()))
	}
	return text.String()
}

// comment keeps a repository's text on one line, where it cannot become a key.
func comment(text string) string { return plaintext.Printable(plaintext.OneLine(text)) }
