package model

import (
	"encoding/json"
	"net/http"
	"slices"

	"threadsmith/internal/digest"
)

// subagentOf names the sub-agent that makes a request. It is empty for the agent itself.
// Only the report depends on it: a request costs the same, and counts against the same limits, whoever makes it.
func subagentOf(header http.Header, asked content) string {
	switch {
	case header.Get("X-Claude-Code-Agent-Id") != "":
		return header.Get("X-Claude-Code-Agent-Id")
	case header.Get("X-Codex-Parent-Thread-Id") != "":
		return header.Get("Thread-Id")
	case header.Get("X-Opencode-Parent-Session-Id") != "":
		return header.Get("X-Opencode-Session-Id")
	}
	// Code Assist has the content under request.
	if inner := field[content](asked, "request"); inner != nil {
		return inner.geminiSubagent()
	}
	return asked.geminiSubagent()
}

// geminiSubagent goes by the body, since Gemini CLI sets no header. Only a sub-agent has the tool that ends its task,
// and its first message is that task.
func (c content) geminiSubagent() string {
	messages := field[[]json.RawMessage](c, "contents")
	if len(messages) == 0 {
		return ""
	}
	endsTask := func(function content) bool { return field[string](function, "name") == "complete_task" }
	for _, tool := range field[[]content](c, "tools") {
		if slices.ContainsFunc(field[[]content](tool, "functionDeclarations"), endsTask) {
			return digest.Of(string(messages[0]))
		}
	}
	return ""
}
