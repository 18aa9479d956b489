package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"threadsmith/internal/sandbox"
)

func claudeCode() product {
	return product{
		name:    "claude",
		kind:    kindClaude,
		drive:   driveClaude,
		connect: connectClaude,
		keys:    claudeKeys,
		settings: []string{
			"ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_*", "ANTHROPIC_SMALL_FAST_MODEL", "ANTHROPIC_BETAS",
			"ANTHROPIC_BEDROCK_REGION_PREFIX", "ANTHROPIC_BEDROCK_SERVICE_TIER", "CLOUD_ML_REGION", "VERTEX_REGION_*",
			"DISABLE_PROMPT_CACHING", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
		},
		hosts:        []string{"api.anthropic.com"},
		sessionFiles: []string{".claude/projects/*/*.jsonl"},
		loginAdvice:  "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
	}
}

func driveClaude(ctx context.Context, r *run) (string, error) {
	r.defaults(sandbox.Env{
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		// Otherwise @/some/path in a ticket sends that file to the model.
		"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
		"CLAUDE_CODE_MAX_RETRIES":         strconv.Itoa(retriesOnRoute + 1),
		// Its own kinds of sub-agent may write. One in the background would still be at work when the answer ends the run.
		"CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS": "1",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS":    "1",
	})
	if r.box.Kind() == sandbox.Seatbelt {
		r.defaults(sandbox.Env{"CLAUDE_CODE_TMPDIR": r.home.Dir()}) // /tmp is out of reach.
	}
	if r.box.Kind() == sandbox.Wrapper {
		r.defaults(sandbox.Env{"IS_SANDBOX": "1"}) // Otherwise it keeps its permission limits for root.
	}
	args, err := claudeArgs(r)
	if err != nil {
		return "", err
	}
	stream := claudeStream{run: r}
	err = r.exec(ctx, args, strings.NewReader(r.prompt()), events(stream.handle), nil)
	result := stream.result
	switch {
	case result == nil:
		return "", cmp.Or(err, r.endedEarly())
	case result.Subtype == "error_max_budget_usd":
		return "", fmt.Errorf("%w: the run cost $%.2f, and $%.2f was left", ErrBudget, r.meter.usd, r.request.Budget.USD)
	case result.Subtype == "error_max_structured_output_retries":
		return "", &malformedError{fmt.Errorf("it did not fit the schema: %s", strings.Join(result.Errors, "; "))}
	case result.IsError || result.Subtype != "success":
		message := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.Subtype)
		return "", r.failure(withStatus(message, result.Status))
	default:
		return cmp.Or(string(result.Answer), result.Result), nil
	}
}

func claudeArgs(r *run) ([]string, error) {
	args := []string{
		"-p", "--output-format", "stream-json", "--verbose", "--json-schema", r.schema.plain,
		// These keep out the repository's hooks, key helper, base URL, MCP servers and CLAUDE.md.
		"--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands", "--permission-prompts", "none",
		"--agents", claudeSubagents,
	}
	args = append(args, claudePermissions(r)...)
	if r.agent.config.Model != "" {
		args = append(args, "--model", r.agent.config.Model)
	}
	if !r.commandSets("--effort") {
		args = append(args, "--effort", r.effort())
	}
	if r.resumed != nil {
		args = append(args, "--resume", r.resumed.ID)
	}
	if r.request.Budget.USD > 0 && !r.account.routed {
		left := r.meter.earlierUSD + r.request.Budget.USD - r.before.Charged()
		args = append(args, "--max-budget-usd", strconv.FormatFloat(left, 'f', -1, 64))
	}
	if len(r.tools) == 0 {
		return args, nil
	}
	file, err := r.writeToolConfig()
	return append(args, "--mcp-config", file), err
}

// claudePermissions leaves the limits to the sandbox. The program's own would forbid a test in a job that only reads,
// and most files whose names start with a dot. They stay where there is no sandbox.
func claudePermissions(r *run) []string {
	const readingTools = "Read,Grep,Glob,Bash,Agent"
	tools, mode, allowed := readingTools, "dontAsk", ""
	if r.request.Workspace.Writable {
		tools, mode, allowed = readingTools+",Edit,Write", "acceptEdits", readingTools
	}
	if r.box.Kind() != sandbox.None {
		return []string{"--tools", tools, "--permission-mode", "bypassPermissions"}
	}
	for _, server := range r.tools {
		allowed += ",mcp__" + server.Name
	}
	return []string{"--tools", tools, "--permission-mode", mode, "--allowedTools", strings.TrimPrefix(allowed, ",")}
}

func withStatus(message string, status int) string {
	if status == 0 {
		return message
	}
	return fmt.Sprintf("status %d: %s", status, message)
}

type claudeEvent struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	Message       struct {
		ID      string
		Content claudeBlocks
		Usage   claudeUsage
	}

	// These fields describe a retry.
	Error       string
	ErrorStatus int     `json:"error_status"`
	DelayMS     float64 `json:"retry_delay_ms"`

	// These fields describe the result.
	IsError bool `json:"is_error"`
	Status  int  `json:"api_error_status"`
	Result  string
	Errors  []string
	Answer  json.RawMessage `json:"structured_output"`
	USD     float64         `json:"total_cost_usd"`
	Usage   claudeUsage
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

func (u claudeUsage) total() int64 { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// claudeBlocks is content, which comes as a list or as one string.
type claudeBlocks []struct {
	Type, Text, Name string
	Input            json.RawMessage
	Content          claudeBlocks
}

func (b *claudeBlocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, data)
	}
	type list claudeBlocks
	return json.Unmarshal(data, (*list)(b))
}

// claudeStream follows the events that Claude Code prints.
type claudeStream struct {
	run *run
	// counted is the last message whose tokens were added. Each of its blocks repeats them.
	counted string
	result  *claudeEvent
}

func (s *claudeStream) handle(event claudeEvent) {
	s.run.sessionID = cmp.Or(event.Session, s.run.sessionID)
	switch {
	case s.result != nil:
	case event.Subtype == "api_retry":
		message := withStatus(event.Error, event.ErrorStatus)
		if event.ErrorStatus == 0 {
			message = "connection error: " + message
		}
		s.run.noteRetry(message, time.Duration(event.DelayMS)*time.Millisecond)
	case event.Type == "assistant" || event.Type == "user":
		// A message without tokens is the program's own report of an error.
		tokens := event.Message.Usage.total()
		if tokens > 0 && event.Message.ID != s.counted {
			s.counted = event.Message.ID
			s.run.meter.modelRan = true
			s.run.meter.tokens += tokens
			s.run.meter.cached += event.Message.Usage.CacheRead
		}
		s.record(event.Message.Content)
	case event.Type == "result" && s.run.stopped() == nil:
		s.result = &event
		s.run.meter.tokens = max(s.run.meter.tokens, event.Usage.total())
		s.run.meter.cached = max(s.run.meter.cached, event.Usage.CacheRead)
		s.run.meter.modelRan = s.run.meter.tokens > 0 || !event.IsError
		s.run.meter.setCost(event.USD)
		s.run.finishSoon()
	}
}

func (s *claudeStream) record(blocks claudeBlocks) {
	for _, block := range blocks {
		switch block.Type {
		case "text":
			s.run.log.note("%s", block.Text)
		case "tool_use":
			s.run.log.tool(block.Name, string(block.Input))
			// The answer is paid for by now, so the budget does not stop it.
			if block.Name != "StructuredOutput" {
				s.run.noteProgress()
			}
		case "tool_result":
			for _, part := range block.Content {
				s.run.log.result(part.Text)
			}
		}
	}
}
