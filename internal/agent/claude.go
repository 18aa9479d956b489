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
		name:        "claude",
		kind:        kindClaude,
		drive:       driveClaude,
		keys:        []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
		settings:    []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "ANTHROPIC_CUSTOM_HEADERS"},
		login:       loginFile{dir: ".claude", dirVariable: "CLAUDE_CONFIG_DIR", name: ".credentials.json", only: "claudeAiOauth"},
		loginAdvice: "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
	}
}

func driveClaude(ctx context.Context, r *run) (string, error) {
	r.defaults(sandbox.Env{
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		// Otherwise @/some/path in a ticket sends that file to the model.
		"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
		"CLAUDE_CODE_MAX_RETRIES":         strconv.Itoa(retriesMidRun + 1),
	})
	if r.box.Kind() == sandbox.Seatbelt {
		r.defaults(sandbox.Env{"CLAUDE_CODE_TMPDIR": r.home.Dir()}) // /tmp is out of reach.
	}
	stream := claudeStream{run: r}
	err := r.exec(ctx, claudeArgs(r), strings.NewReader(r.prompt()), events(stream.handle), nil)
	result := stream.result
	switch {
	case result == nil:
		return "", cmp.Or(err, r.endedEarly())
	case result.Subtype == "error_max_budget_usd":
		return "", fmt.Errorf("%w: the run cost $%.2f, and $%.2f was left", ErrBudget, result.USD, r.request.Budget.USD)
	case result.Subtype == "error_max_structured_output_retries":
		return "", &malformedError{fmt.Errorf("it did not fit the schema: %s", strings.Join(result.Errors, "; "))}
	case result.IsError || result.Subtype != "success":
		message := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.Subtype)
		return "", r.failure(withStatus(message, result.Status))
	default:
		return cmp.Or(string(result.Answer), result.Result), nil
	}
}

func claudeArgs(r *run) []string {
	const (
		readingTools = "Read,Grep,Glob,Bash"
		allTools     = "Read,Grep,Glob,Edit,Write,Bash"
	)
	args := []string{
		"-p", "--output-format", "stream-json", "--verbose", "--json-schema", r.schema.plain,
		// These keep out the repository's hooks, key helper, base URL, MCP servers and CLAUDE.md.
		"--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands",
		"--no-session-persistence", "--permission-prompts", "none",
	}
	if r.request.Workspace.Writable {
		args = append(args, "--permission-mode", "acceptEdits", "--allowedTools", readingTools, "--tools", allTools)
	} else {
		args = append(args, "--permission-mode", "dontAsk", "--tools", readingTools)
	}
	if r.agent.config.Model != "" {
		args = append(args, "--model", r.agent.config.Model)
	}
	if r.request.Budget.USD > 0 {
		args = append(args, "--max-budget-usd", strconv.FormatFloat(r.request.Budget.USD, 'f', -1, 64))
	}
	return args
}

func withStatus(message string, status int) string {
	if status == 0 {
		return message
	}
	return fmt.Sprintf("status %d: %s", status, message)
}

type claudeEvent struct {
	Type, Subtype string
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
	switch {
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
		}
		s.record(event.Message.Content)
	case event.Type == "result" && s.run.stopped() == nil:
		s.result = &event
		s.run.meter.tokens = max(s.run.meter.tokens, event.Usage.total())
		s.run.meter.modelRan = s.run.meter.tokens > 0 || !event.IsError
		s.run.meter.setCost(event.USD)
		s.run.stop(errFinished)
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
