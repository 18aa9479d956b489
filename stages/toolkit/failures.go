package toolkit

import (
	"context"
	"errors"
	"strings"

	"threadsmith/internal/agent"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/sandbox"
	"threadsmith/markers"
	"threadsmith/markers/markdown"
	"threadsmith/stages/setback"
)

// agentError turns an agent's own failure into a setback. An outage, a stop and a spent day are not the ticket's fault, and stay errors.
func (t *Tools) agentError(ctx context.Context, kind agent.Job, err error) error {
	const longestGist = 300
	if outage, _ := agent.Outage(err); err == nil || outage != "" || ctx.Err() != nil || errors.Is(err, agent.ErrDay) {
		return err
	}
	if _, overBudget := t.budget(); overBudget != nil && errors.Is(err, agent.ErrBudget) {
		return overBudget
	}
	if back := SandboxSetback(err); back != nil {
		return back
	}
	cause, detail, _ := strings.Cut(err.Error(), "\n")
	if len(cause) > longestGist {
		detail = err.Error()
	}
	gist := markdown.Sprintf("The %s job failed: %s", markdown.Line(string(kind)), markdown.Line(plaintext.Clip(cause, longestGist)))
	return setback.Failed(gist, markers.Passage{Title: "Details", Text: detail, Log: true})
}

// SandboxSetback returns the report for a passed limit or a service that failed, and nil for any other error.
func SandboxSetback(err error) *setback.Error {
	if limit, ok := errors.AsType[*sandbox.LimitError](err); ok {
		if limit.Key == "" {
			const gist = "The job was ended, because it used more than %s, which is nearly all that the machine has."
			return setback.Failed(markdown.Sprintf(gist, markdown.Line(limit.Used)))
		}
		const gist = "The job was ended, because it used more than %s. If it needs that much, raise %s."
		return setback.Failed(markdown.Sprintf(gist, markdown.Line(limit.Used), markdown.Code("sandbox.limits."+limit.Key)))
	}
	if service, ok := errors.AsType[*sandbox.ServiceError](err); ok {
		gist := markdown.Sprintf("The service %s %s.", markdown.Code(service.Name), markdown.Line(service.Why))
		return setback.Failed(gist, markers.Passage{Title: "Log", Text: service.Log, Log: true})
	}
	return nil
}
