package agent

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
)

func codex() product {
	return product{
		name:         "codex",
		kind:         kindCodex,
		drive:        driveCodex,
		connect:      connectCodex,
		keys:         codexKeys,
		settings:     []string{"OPENAI_BASE_URL"},
		hosts:        []string{"api.openai.com", "chatgpt.com"},
		sessionFiles: []string{".codex/sessions/**"},
		loginAdvice:  "set CODEX_API_KEY, or run `codex login`",
	}
}

func driveCodex(ctx context.Context, r *run) (string, error) {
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
		"exec", "--json", "--skip-git-repo-check", "--output-schema", schema,
		// With no saved trust, it takes no config, MCP servers or hooks from the repository.
		"--ignore-user-config", "--ignore-rules", "--disable", "hooks", "--disable", "plugins", "--disable", "apps",
		// Inside another sandbox, its own can fail every command and still exit 0.
		"-s", "danger-full-access",
	}
	settings := []string{
		"approval_policy=never", "web_search=disabled", "analytics.enabled=false", "check_for_update_on_startup=false",
		"project_doc_max_bytes=0", "skills.include_instructions=false",
		// Commands keep our PATH.
		"allow_login_shell=false",
	}
	if url := r.env["OPENAI_BASE_URL"]; url != "" {
		settings = append(settings, "openai_base_url="+url)
	}
	if !r.commandSets("model_reasoning_effort") {
		settings = append(settings, "model_reasoning_effort="+r.effort())
	}
	if r.request.Workspace.Writable && !r.request.Throwaway {
		// Its sub-agents have all of its own tools, so it has them only where no change is kept.
		settings = append(settings, "agents.enabled=false")
	}
	if !r.account.routed {
		// The agent may hold a key, which its commands need not.
		settings = append(settings, "shell_environment_policy.ignore_default_excludes=false")
	}
	for _, setting := range slices.Concat(settings, r.codexSettings, lists.Map(r.tools, codexToolSetting)) {
		args = append(args, "-c", setting)
	}
	if r.agent.config.Model != "" {
		args = append(args, "--model", r.agent.config.Model)
	}
	if r.resumed != nil {
		args = append(args, "resume", r.resumed.ID)
	}
	for _, image := range r.images() {
		args = append(args, "--image="+image)
	}
	return append(args, "-")
}

func codexToolSetting(server toolServer) string {
	if server.URL != "" {
		return fmt.Sprintf("mcp_servers.%s={url=%q}", server.Name, server.URL)
	}
	// Codex gives a server only a few of its variables, and the network needs these.
	const passed = `["HTTP_PROXY","HTTPS_PROXY","NO_PROXY","http_proxy","https_proxy","no_proxy","NODE_USE_ENV_PROXY",` +
		`"SSL_CERT_FILE","NODE_EXTRA_CA_CERTS","NPM_CONFIG_REGISTRY","NPM_CONFIG_CACHE","PIP_INDEX_URL","UV_DEFAULT_INDEX"]`
	return fmt.Sprintf("mcp_servers.%s={command=%q,args=[%q],env_vars=%s}", server.Name, server.Command, server.Args[0], passed)
}

type codexEvent struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Error         struct{ Message string }
	Item          codexItem
	// Cached and reasoning tokens are part of these. They cover the whole session.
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
	if s.run.stopped() != nil || s.completed {
		return
	}
	switch event.Type {
	case "thread.started":
		s.run.sessionID = event.Thread
	case "item.started":
		if event.Item.Command != "" {
			s.run.log.tool("shell", event.Item.Command)
		}
		s.run.meter.addToolCall()
		s.run.noteProgress()
	case "item.completed":
		s.finishItem(event.Item)
	case "error":
		if codexMayFallBack.MatchString(event.Message) && s.run.route.Refusal() == nil {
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
		s.run.meter.tokens = event.Usage.Input + event.Usage.Output - s.run.meter.earlierTokens
		s.run.finishSoon()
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
