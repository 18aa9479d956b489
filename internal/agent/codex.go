package agent

import (
	"cmp"
	"context"
	"regexp"
	"strings"
)

func codex() product {
	return product{
		name:        "codex",
		kind:        kindCodex,
		drive:       driveCodex,
		keys:        []string{"CODEX_API_KEY", "OPENAI_API_KEY"},
		settings:    []string{"OPENAI_BASE_URL"},
		login:       loginFile{dir: ".codex", dirVariable: "CODEX_HOME", name: "auth.json"},
		loginAdvice: "set CODEX_API_KEY, or run `codex login`",
	}
}

func driveCodex(ctx context.Context, r *run) (string, error) {
	// Codex itself reads only the first.
	if key := cmp.Or(r.env["CODEX_API_KEY"], r.env["OPENAI_API_KEY"]); key != "" {
		r.env["CODEX_API_KEY"] = key
	}
	schema, err := r.writeHome("answer.schema.json", r.schema.strict)
	if err != nil {
		return "", err
	}
	stream := codexStream{run: r}
	err = r.exec(ctx, codexArgs(r, schema), strings.NewReader(r.prompt()), events(stream.handle), nil)
	switch {
	case stream.completed:
		return stream.said, nil
	case stream.failed != nil:
		return "", stream.failed
	default:
		return "", cmp.Or(err, r.endedEarly())
	}
}

func codexArgs(r *run, schema string) []string {
	args := []string{
		"exec", "--json", "--ephemeral", "--skip-git-repo-check", "--output-schema", schema,
		// With no saved trust, it takes no config, MCP servers or hooks from the repository.
		"--ignore-user-config", "--ignore-rules", "--disable", "hooks", "--disable", "plugins", "--disable", "apps",
		// Inside another sandbox, its own can fail every command and still exit 0.
		"-s", "danger-full-access",
	}
	settings := []string{
		"approval_policy=never", "web_search=disabled", "analytics.enabled=false", "check_for_update_on_startup=false",
		"project_doc_max_bytes=0",
		// Commands keep our PATH, and do not get the key.
		"allow_login_shell=false", "shell_environment_policy.ignore_default_excludes=false",
	}
	if url := r.env["OPENAI_BASE_URL"]; url != "" {
		settings = append(settings, "openai_base_url="+url)
	}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	if r.agent.config.Model != "" {
		args = append(args, "--model", r.agent.config.Model)
	}
	return append(args, "-")
}

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          codexItem
	// Cached and reasoning tokens are part of these.
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

type codexItem struct {
	Type, Text, Message, Command string
	Output                       string `json:"aggregated_output"`
	Changes                      []struct{ Path, Kind string }
}

// Where a proxy refuses WebSockets, Codex fails like this a few times and then gets through with HTTPS.
var codexMayFallBack = regexp.MustCompile(`url: wss?://|stream disconnected`)

// codexStream follows the events that Codex prints.
type codexStream struct {
	run       *run
	said      string
	completed bool
	failed    error
}

func (s *codexStream) handle(event codexEvent) {
	if s.run.stopped() != nil {
		return
	}
	switch event.Type {
	case "item.started":
		if event.Item.Command != "" {
			s.run.log.tool("shell", event.Item.Command)
		}
		s.run.meter.addToolCall()
		s.run.noteProgress()
	case "item.completed":
		s.finishItem(event.Item)
	case "error":
		if codexMayFallBack.MatchString(event.Message) {
			s.run.log.note("! %s", event.Message)
		} else {
			s.run.noteRetry(event.Message, 0)
		}
	case "turn.failed":
		s.failed = s.run.failure(event.Error.Message)
		s.run.stop(errFinished)
	case "turn.completed":
		s.completed = true
		s.run.meter.modelRan = true
		s.run.meter.tokens = event.Usage.Input + event.Usage.Output
		s.run.stop(errFinished)
	}
}

func (s *codexStream) finishItem(item codexItem) {
	switch item.Type {
	case "error":
		s.run.log.note("! %s", item.Message)
		return
	case "agent_message":
		// The answer is paid for by now, so the budget does not stop it.
		s.said = item.Text
		s.run.meter.modelRan = true
		s.run.log.note("%s", item.Text)
		s.run.meter.addText(item.Text)
		return
	case "command_execution":
		s.run.log.result(item.Output)
	case "file_change":
		for _, change := range item.Changes {
			s.run.log.tool(change.Kind, change.Path)
		}
	}
	s.run.meter.addText(item.Text + item.Command + item.Output)
	s.run.noteProgress()
}
