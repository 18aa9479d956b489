package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"threadsmith/internal/sandbox"
)

// exitTempFail is EX_TEMPFAIL, by which a command says that its provider is unavailable.
const exitTempFail = 75

// No run comes near these, so a larger report is a mistake.
const (
	maxReportedUSD    = 1e6
	maxReportedTokens = 1e12
)

var errLongAnswer = fmt.Errorf("its answer is longer than %d MiB", maxAnswer>>20)

// driveCommand runs any program: the prompt on stdin, the answer on stdout.
func driveCommand(ctx context.Context, r *run) (string, error) {
	if r.agent.config.Model != "" {
		r.env["THREADSMITH_MODEL"] = r.agent.config.Model
	}
	r.env["THREADSMITH_EFFORT"] = r.effort()
	if len(r.tools) > 0 {
		file, err := r.writeToolConfig()
		if err != nil {
			return "", err
		}
		r.env["THREADSMITH_MCP_CONFIG"] = file
	}
	var stdout strings.Builder
	collect := writerFunc(func(text string) {
		if stdout.Len() > maxAnswer {
			return
		}
		r.log.say(text)
		stdout.WriteString(text)
		if stdout.Len() > maxAnswer {
			r.stop(errLongAnswer)
		}
	})
	stdin := strings.NewReader(r.request.Prompt + r.schema.instruction())
	err := r.exec(ctx, nil, stdin, collect, nil)
	if exit, ok := errors.AsType[*sandbox.ExitError](err); ok && exit.Code == exitTempFail {
		// It may have spent something before its provider failed.
		r.meter.modelRan = r.meter.readReport(stdout.String()) == nil && (r.meter.usd > 0 || r.meter.tokens > 0)
		return "", unavailablef(shortPause, "%v", err)
	}
	if isUnavailable(err) {
		return "", err
	}
	said := stdout.String()
	r.meter.modelRan = true
	r.meter.context += len(said)
	if len(said) > maxAnswer {
		return said, &malformedError{errLongAnswer}
	}
	// Even a command that failed may have reported what it spent.
	flaw := r.meter.readReport(said)
	if flaw != nil && err == nil {
		return said, &malformedError{flaw}
	}
	return said, err
}

// readReport takes the usage that a command's answer may carry.
func (m *meter) readReport(said string) error {
	object, err := lastObject(said)
	if err != nil {
		return err
	}
	var report struct {
		USD    *float64 `json:"cost_usd"`
		Tokens int64    `json:"tokens"`
	}
	if err := unmarshal(object, &report); err != nil {
		return err
	}
	if report.USD != nil {
		if *report.USD < 0 || *report.USD > maxReportedUSD {
			return fmt.Errorf(`"cost_usd" is %g, which is not the cost of a run`, *report.USD)
		}
		m.usd = *report.USD
		m.priced = true
	}
	if report.Tokens < 0 || report.Tokens > maxReportedTokens {
		return fmt.Errorf(`"tokens" is %d, which is not the size of a run`, report.Tokens)
	}
	m.tokens = report.Tokens
	return nil
}
