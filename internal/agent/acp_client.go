package agent

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"
)

// acpClient follows an agent's session and answers its requests.
type acpClient struct {
	run *run
	// model is selected through the protocol.
	model string
	// retryNotice finds the agent's notice of a failed request in a thought, and
	// retryLog in a line of its stderr. The first group is the provider's message.
	retryNotice, retryLog *regexp.Regexp
	// countsLastRequest is set for an agent whose usage leaves out its earlier requests.
	countsLastRequest bool
	// replaysLate is set for an agent on the route that goes on replaying a session after it has been prompted.
	replaysLate bool

	// mu also guards the run, since the agent's messages arrive on other goroutines.
	mu sync.Mutex
	// prompted is set once the agent has its job. Until then it only replays the session that it has loaded.
	prompted bool
	// finished is set once the run has its result, after which late messages are ignored.
	finished bool
	// said is the text since the last call of a tool.
	said strings.Builder
	// calls counts the calls of tools.
	calls int
}

// handle offers no files or terminal: the agent uses its own, inside the sandbox.
func (c *acpClient) handle(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	switch method {
	case acp.ClientMethodSessionUpdate:
		var notification acp.SessionNotification
		if json.Unmarshal(params, &notification) == nil {
			c.update(notification.Update)
		}
		return nil, nil
	case acp.ClientMethodSessionRequestPermission:
		var request acp.RequestPermissionRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		return acp.RequestPermissionResponse{Outcome: c.permit(request)}, nil
	default:
		return nil, acp.NewMethodNotFound(method)
	}
}

// permit leaves safety to the sandbox, and refuses only edits that could not succeed.
func (c *acpClient) permit(request acp.RequestPermissionRequest) acp.RequestPermissionOutcome {
	wanted := []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways}
	kind, _ := request.ToolCall.Kind.Value()
	writes := kind == acp.ToolKindEdit || kind == acp.ToolKindDelete || kind == acp.ToolKindMove
	if writes && !c.run.request.Workspace.Writable {
		wanted = []acp.PermissionOptionKind{acp.PermissionOptionKindRejectOnce, acp.PermissionOptionKindRejectAlways}
	}
	for _, want := range wanted {
		for _, option := range request.Options {
			if option.Kind == want {
				return acp.NewRequestPermissionOutcomeSelected(option.OptionId)
			}
		}
	}
	return acp.NewRequestPermissionOutcomeCancelled()
}

func (c *acpClient) update(update acp.SessionUpdate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.finished || !c.prompted:
	case c.replaysLate && c.run.resumed != nil && !c.run.route.Reached():
	case update.AgentMessageChunk != nil:
		c.addText(textOf(update.AgentMessageChunk.Content))
	case update.AgentThoughtChunk != nil:
		thought := textOf(update.AgentThoughtChunk.Content)
		if !c.noticeRetry(c.retryNotice, thought) {
			c.run.meter.addText(thought)
			c.run.noteProgress()
		}
	case update.ToolCall != nil:
		c.run.log.tool(string(update.ToolCall.Kind), update.ToolCall.Title)
		c.said.Reset()
		c.calls++
		c.run.meter.addToolCall()
		c.run.noteProgress()
	case update.ToolCallUpdate != nil:
		c.finishCall(update.ToolCallUpdate)
	case update.UsageUpdate != nil && update.UsageUpdate.Used > 0:
		// Each request sends the whole context. The next call of a tool checks the budget.
		c.run.meter.tokens += update.UsageUpdate.Used
		c.run.meter.modelRan = true
		if cost := update.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" {
			c.run.meter.setCost(cost.Amount)
		}
	}
}

func (c *acpClient) addText(text string) {
	c.run.meter.modelRan = true
	c.run.meter.addText(text)
	c.run.log.say(text)
	if c.said.Len() <= maxAnswer {
		c.said.WriteString(text)
	} else {
		c.run.stop(errLongAnswer)
	}
}

func (c *acpClient) finishCall(call *acp.SessionToolCallUpdate) {
	status, _ := call.Status.Value()
	if status != acp.ToolCallStatusCompleted && status != acp.ToolCallStatusFailed {
		return
	}
	title, _ := call.Title.Value()
	c.run.log.result(title)
	parts, _ := call.Content.Value()
	for _, part := range parts {
		if part.Content != nil {
			c.run.log.result(textOf(part.Content.Content))
			c.run.meter.addText(textOf(part.Content.Content))
		}
	}
}

func (c *acpClient) readLog(line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noticeRetry(c.retryLog, string(line))
}

// noticeRetry reports whether text is a notice of a failed request, and if so tells the run.
func (c *acpClient) noticeRetry(notice *regexp.Regexp, text string) bool {
	if notice == nil {
		return false
	}
	match := notice.FindStringSubmatch(text)
	if match != nil {
		c.run.noteRetry(match[1], 0)
	}
	return match != nil
}

func textOf(block acp.ContentBlock) string {
	if block.Text == nil {
		return ""
	}
	return block.Text.Text
}
