package agent

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"

	"github.com/coder/acp-go-sdk"
)

// driveACP holds one session of one prompt with an agent that speaks the Agent Client Protocol.
func driveACP(ctx context.Context, r *run) (string, error) {
	client := &acpClient{run: r, model: r.agent.config.Model}
	return client.drive(ctx)
}

func (c *acpClient) drive(ctx context.Context) (string, error) {
	stdin, toAgent := io.Pipe()
	fromAgent, stdout := io.Pipe()
	conn := acp.NewConnection(c.handle, toAgent, fromAgent)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	exited := make(chan error, 1)
	go func() {
		err := c.run.exec(ctx, nil, stdin, stdout, &lines{handle: c.readLog})
		_ = stdin.Close()
		_ = stdout.Close()
		exited <- err
	}()

	response, err := c.converse(ctx, conn)
	c.run.stop(errFinished) // These agents wait for another prompt.
	_ = fromAgent.Close()
	exitErr := <-exited

	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = true
	if err != nil {
		return "", cmp.Or(exitErr, c.explain(err))
	}
	return c.conclude(response)
}

func (c *acpClient) converse(ctx context.Context, conn *acp.Connection) (none acp.PromptResponse, err error) {
	hello := acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}
	greeting, err := acp.SendRequest[acp.InitializeResponse](conn, ctx, acp.AgentMethodInitialize, hello)
	if err != nil {
		return none, err
	}
	var images []acp.ContentBlock
	if greeting.AgentCapabilities.PromptCapabilities.Image {
		images = imageBlocks(c.run.images())
	}
	options, err := c.openSession(ctx, conn)
	if err != nil {
		return none, err
	}
	if c.model != "" {
		options, err = c.setOption(ctx, conn, options, acp.SessionConfigOptionCategoryModel, c.model)
	}
	if err != nil {
		// OpenCode lists only the models of providers that it has a key for.
		const advice = "correct agent.model and give it that provider's key, or name the model in agent.command"
		return none, unavailablef(longPause, "%s cannot select the model %s: %s (%v)", c.run.agent.product.name, c.model, advice, err)
	}
	// Many models have no such setting, or other levels.
	_, err = c.setOption(ctx, conn, options, acp.SessionConfigOptionCategoryThoughtLevel, c.run.effort())
	if err != nil && c.run.agent.config.Effort != "" {
		c.run.log.note("! agent.effort has no effect: %v", err)
	}
	c.mu.Lock()
	c.prompted = true
	c.mu.Unlock()
	return acp.SendRequest[acp.PromptResponse](conn, ctx, acp.AgentMethodSessionPrompt, acp.PromptRequest{
		SessionId: acp.SessionId(c.run.sessionID),
		Prompt:    append(images, acp.TextBlock(c.run.prompt()+c.run.schema.instruction())),
	})
}

// imageBlocks leaves out a file that cannot be read. The prompt names it all the same.
func imageBlocks(paths []string) (blocks []acp.ContentBlock) {
	for _, path := range paths {
		if content, err := os.ReadFile(path); err == nil {
			blocks = append(blocks, acp.ImageBlock(base64.StdEncoding.EncodeToString(content), http.DetectContentType(content)))
		}
	}
	return blocks
}

// openSession starts or loads the session, and returns what can be chosen in it.
func (c *acpClient) openSession(ctx context.Context, conn *acp.Connection) ([]acp.SessionConfigOption, error) {
	dir := c.run.request.Workspace.Dir
	servers := []acp.McpServer{}
	for _, server := range c.run.tools {
		if server.URL != "" {
			servers = append(servers, acp.McpServer{Http: &acp.McpServerHttpInline{Name: server.Name, Type: server.Type, Url: server.URL}})
		} else {
			servers = append(servers, acp.McpServer{
				Stdio: &acp.McpServerStdio{Name: server.Name, Command: server.Command, Args: server.Args},
			})
		}
	}
	if resumed := c.run.resumed; resumed != nil {
		c.run.sessionID = resumed.ID
		request := acp.LoadSessionRequest{SessionId: acp.SessionId(resumed.ID), Cwd: dir, McpServers: servers}
		session, err := acp.SendRequest[acp.LoadSessionResponse](conn, ctx, acp.AgentMethodSessionLoad, request)
		if err != nil {
			// The agent's words are not passed on as an error of the protocol, lest they be taken for an outage.
			return nil, errors.New("the session was not loaded: " + c.run.quote(err.Error()))
		}
		return session.ConfigOptions, nil
	}
	request := acp.NewSessionRequest{Cwd: dir, McpServers: servers}
	session, err := acp.SendRequest[acp.NewSessionResponse](conn, ctx, acp.AgentMethodSessionNew, request)
	c.run.sessionID = string(session.SessionId)
	return session.ConfigOptions, err
}

// setOption chooses a value from the menu of a category, and returns the menus as they are then.
func (c *acpClient) setOption(
	ctx context.Context, conn *acp.Connection, options []acp.SessionConfigOption, category acp.SessionConfigOptionCategory, value string,
) ([]acp.SessionConfigOption, error) {
	for _, option := range options {
		menu := option.Select
		if menu == nil || menu.Category == nil || *menu.Category != category {
			continue
		}
		request := acp.SetSessionConfigOptionValueId{
			SessionId: acp.SessionId(c.run.sessionID),
			ConfigId:  menu.Id,
			Value:     acp.SessionConfigValueId(value),
		}
		response, err := acp.SendRequest[acp.SetSessionConfigOptionResponse](conn, ctx, acp.AgentMethodSessionSetConfigOption, request)
		return response.ConfigOptions, err
	}
	return nil, fmt.Errorf("it offers no choice of %s", category)
}

// explain words an error of the protocol.
func (c *acpClient) explain(err error) error {
	refusal, ok := errors.AsType[*acp.RequestError](err)
	switch {
	case !ok:
		return err
	case refusal.Code == acp.NewAuthRequired(nil).Code:
		return c.run.failure("not logged in: " + refusal.Message)
	case refusal.Code > 0:
		return c.run.failure(withStatus(refusal.Message, refusal.Code))
	default:
		return c.run.failure(refusal.Message + " " + string(refusal.Data))
	}
}

// conclude records the usage of a prompt that has ended, and returns what the agent said last.
func (c *acpClient) conclude(response acp.PromptResponse) (string, error) {
	c.run.meter.modelRan = true
	if usage := response.Usage; usage != nil && usage.TotalTokens > 0 {
		c.run.meter.tokens = usage.TotalTokens
		if c.countsLastRequest {
			c.run.meter.tokens *= int64(c.calls + 1) // No earlier request was larger.
		}
	}
	switch {
	case response.StopReason != acp.StopReasonEndTurn:
		return "", fmt.Errorf("%s stopped before it had answered: %s", c.run.agent.product.name, response.StopReason)
	case c.said.Len() > maxAnswer:
		return "", &malformedError{errLongAnswer}
	}
	return c.said.String(), nil
}
