package agenttest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/smithy-go/eventstream"
)

var startOfRun = regexp.MustCompile(`(?m)^Job: \w+\n\n`)

// hear adds a user's message to the prompt. One that gives a job starts the script again, as in a session that is resumed.
func hear(prompt string, turns int, message content) (string, int) {
	if starts := startOfRun.FindAllStringIndex(string(message), -1); starts != nil {
		return string(message[starts[len(starts)-1][0]:]), 0
	}
	return prompt + string(message), turns
}

// anthropicRequest comes from Claude Code or OpenCode.
type anthropicRequest struct {
	Model    string
	Tools    []tool
	Messages []struct {
		Role    string
		Content content
	}
}

type tool struct{ Name string }

func (r anthropicRequest) progress() (prompt string, turns int) {
	for _, message := range r.Messages {
		if message.Role == "assistant" {
			turns++
		} else {
			prompt, turns = hear(prompt, turns, message.Content)
		}
	}
	return prompt, turns
}

func (r anthropicRequest) reply(step Step) []string {
	turn := len(r.Messages) // Ids must differ throughout a session.
	name, input := r.call(step)
	stop := "end_turn"
	block := `{"type":"text","text":""}`
	delta := fmt.Sprintf(`{"type":"text_delta","text":%s}`, quote(cmp.Or(step.Answer, step.Say, "Untitled")))
	if name != "" {
		stop = "tool_use"
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, turn, name)
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, quote(input))
	}
	return []string{
		event("message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[],`+
			`"usage":{"input_tokens":%d,"output_tokens":1}}`, turn, r.Model, InputTokens)),
		event("content_block_start", `,"index":0,"content_block":`+block),
		event("content_block_delta", `,"index":0,"delta":`+delta),
		event("content_block_stop", `,"index":0`),
		event("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, OutputTokens)),
		event("message_stop", ""),
	}
}

// call returns the tool and input that play a step, if it is not plain text.
func (r anthropicRequest) call(step Step) (name, input string) {
	isClaude := slices.Contains(r.Tools, tool{"Read"})
	task := fmt.Sprintf(`{"description":"Look around","prompt":%s,"subagent_type":%s}`, quote(step.Delegate), quote(step.As))
	shell := fmt.Sprintf(`{"command":%s,"description":"Run a command"}`, quote(step.Shell))
	switch {
	case len(r.Tools) == 0: // OpenCode asks for a title.
		return "", ""
	case step.Shell != "" && isClaude:
		return "Bash", shell
	case step.Shell != "":
		return "bash", shell
	case step.Read != "" && isClaude:
		return "Read", fmt.Sprintf(`{"file_path":%s}`, quote(step.Read))
	case step.Read != "":
		return "read", fmt.Sprintf(`{"filePath":%s}`, quote(step.Read))
	case step.Path != "" && isClaude:
		return "Write", fmt.Sprintf(`{"file_path":%s,"content":%s}`, quote(step.Path), quote(step.Content))
	case step.Path != "":
		return "write", fmt.Sprintf(`{"filePath":%s,"content":%s}`, quote(step.Path), quote(step.Content))
	case step.Delegate != "" && isClaude:
		return "Agent", task
	case step.Delegate != "":
		return "task", task
	case step.Answer != "" && isClaude:
		return "StructuredOutput", step.Answer
	}
	return "", ""
}

// openAIRequest comes from Codex or OpenCode.
type openAIRequest struct {
	Tools []tool
	Input []struct {
		Type, Role string
		Content    content
	}
}

func (r openAIRequest) progress() (prompt string, turns int) {
	for _, item := range r.Input {
		if item.Role == "assistant" || strings.HasSuffix(item.Type, "_call") {
			turns++
		} else if item.Role == "user" {
			prompt, turns = hear(prompt, turns, item.Content)
		}
	}
	return prompt, turns
}

const codexCollaboration = `"type":"function_call","call_id":"call_%d","namespace":"collaboration","name":%q,"arguments":%s`

func (r openAIRequest) reply(step Step) []string {
	turn := len(r.Input)
	text := quote(cmp.Or(step.Answer, step.Say))
	item := fmt.Sprintf(`"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]`, text)
	isOpenCode := slices.Contains(r.Tools, tool{"bash"})
	switch {
	case step.Shell != "" && isOpenCode:
		arguments := fmt.Sprintf(`{"command":%s,"description":"Run a command"}`, quote(step.Shell))
		item = fmt.Sprintf(`"type":"function_call","call_id":"call_%d","name":"bash","arguments":%s`, turn, quote(arguments))
	case step.Shell != "" || step.Read != "": // Codex reads with its shell.
		arguments := fmt.Sprintf(`{"cmd":%s,"login":false}`, quote(cmp.Or(step.Shell, "cat "+step.Read)))
		item = fmt.Sprintf(`"type":"function_call","call_id":"call_%d","name":"exec_command","arguments":%s`, turn, quote(arguments))
	case step.Delegate != "":
		arguments := fmt.Sprintf(`{"task_name":"look","fork_turns":"none","message":%s}`, quote(step.Delegate))
		item = fmt.Sprintf(codexCollaboration, turn, "spawn_agent", quote(arguments))
	case step.Await:
		item = fmt.Sprintf(codexCollaboration, turn, "wait_agent", quote("{}"))
	case step.Path != "":
		lines := strings.ReplaceAll(strings.TrimSuffix(step.Content, "\n"), "\n", "\n+")
		patch := fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", step.Path, lines)
		item = fmt.Sprintf(`"type":"custom_tool_call","call_id":"call_%d","name":"apply_patch","input":%s`, turn, quote(patch))
	}
	usage := fmt.Sprintf(`{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}`, InputTokens, OutputTokens, InputTokens+OutputTokens)
	completed := event("response.completed", fmt.Sprintf(`,"response":{"id":"resp_%d","usage":%s}`, turn, usage))
	if !isOpenCode {
		return []string{event("response.output_item.done", `,"item":{`+item+`}`), completed}
	}
	// OpenCode takes an item only as the whole stream of its events.
	fields := fmt.Sprintf(`,"output_index":0,"item":{"id":"item_%d","status":"completed",%s}`, turn, item)
	events := []string{event("response.output_item.added", fields)}
	if step.Shell == "" {
		events = append(events, event("response.output_text.delta", fmt.Sprintf(`,"item_id":"item_%d","delta":%s`, turn, text)))
	}
	return append(events, event("response.output_item.done", fields), completed)
}

// geminiRequest comes from Gemini CLI.
type geminiRequest struct {
	Tools    []struct{ FunctionDeclarations []tool }
	Contents []struct {
		Role  string
		Parts content
	}
}

func (r geminiRequest) progress() (prompt string, turns int) {
	for _, message := range r.Contents {
		if message.Role == "model" {
			turns++
		} else {
			prompt, turns = hear(prompt, turns, message.Parts)
		}
	}
	return prompt, turns
}

func (r geminiRequest) reply(step Step) []string {
	part := `"text":` + quote(cmp.Or(step.Answer, step.Say))
	switch {
	case step.Shell != "":
		part = fmt.Sprintf(`"functionCall":{"name":"run_shell_command","args":{"command":%s}}`, quote(step.Shell))
	case step.Read != "":
		part = fmt.Sprintf(`"functionCall":{"name":"read_file","args":{"file_path":%s}}`, quote(step.Read))
	case step.Path != "":
		args := fmt.Sprintf(`{"file_path":%s,"content":%s}`, quote(step.Path), quote(step.Content))
		part = fmt.Sprintf(`"functionCall":{"name":"write_file","args":%s}`, args)
	case step.Delegate != "":
		args := fmt.Sprintf(`{"agent_name":%s,"prompt":%s}`, quote(step.As), quote(step.Delegate))
		part = fmt.Sprintf(`"functionCall":{"name":"invoke_agent","args":%s}`, args)
	case len(r.Tools) > 0 && slices.Contains(r.Tools[0].FunctionDeclarations, tool{"complete_task"}): // So a sub-agent ends.
		report := fmt.Sprintf(`{"SummaryOfFindings":%s,"ExplorationTrace":[],"RelevantLocations":[]}`, quote(step.Say))
		part = fmt.Sprintf(`"functionCall":{"name":"complete_task","args":{"report":%s}}`, report)
	}
	return []string{fmt.Sprintf(`data: {"candidates":[{"content":{"role":"model","parts":[{%s}]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`+"\n\n",
		part, InputTokens, OutputTokens, InputTokens+OutputTokens)}
}

// codeAssistRequest comes from a Gemini CLI that is logged in.
type codeAssistRequest struct{ Request geminiRequest }

func (r codeAssistRequest) progress() (prompt string, turns int) { return r.Request.progress() }

func (r codeAssistRequest) reply(step Step) []string {
	return []string{`data: {"response":` + dataOf(r.Request.reply(step)[0]) + "}\n\n"}
}

func dataOf(event string) string {
	_, data, _ := strings.Cut(event, "data: ")
	return strings.TrimSpace(data)
}

// bedrockFrame wraps one of Anthropic's events in Amazon's event stream.
func bedrockFrame(event string) []byte {
	var headers eventstream.Headers
	headers.Set(":message-type", eventstream.StringValue("event"))
	headers.Set(":event-type", eventstream.StringValue("chunk"))
	payload := `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(dataOf(event))) + `"}`
	var frame bytes.Buffer
	_ = eventstream.NewEncoder().Encode(&frame, eventstream.Message{Headers: headers, Payload: []byte(payload)}) // A buffer takes all.
	return frame.Bytes()
}
