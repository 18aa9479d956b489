package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"threadsmith/internal/silence"
)

// OverHTTP returns a copy for commands that talk to a service. They end with a *silence.Error if it stops answering.
func (r Runner) OverHTTP(service string) Runner {
	r.service = service
	return r
}

// streamOverHTTP leaves the deadline to curl once the service has answered, since only curl sees a transfer move.
// Curl's does not cover connecting and the TLS handshake, so until then the deadline is kept here.
func (r Runner) streamOverHTTP(ctx context.Context, stdout io.Writer, args []string) error {
	ctx, call := silence.Begin(ctx, r.service)
	r = r.WithEnv("GIT_TRACE_CURL=1", "GIT_TRACE_CURL_NO_DATA=1").
		WithConfig("http.lowSpeedLimit=1", fmt.Sprintf("http.lowSpeedTime=%.0f", silence.Limit.Seconds()))
	err := r.execute(ctx, stdout, &curlTrace{onReply: call.HandOver}, args)
	if failed, ok := errors.AsType[*Error](err); ok && strings.Contains(failed.Stderr, "Operation too slow") {
		call.GiveUp()
	}
	return call.End(err)
}

// curlTrace is the standard error of a git that traces its HTTP headers there.
type curlTrace struct {
	text bytes.Buffer
	// onReply is called at the first header of the first reply, and is nil afterwards.
	onReply func()
}

var (
	traceLine = regexp.MustCompile(`\d\d:\d\d:\d\d\.\d+ +(\S+:\d+ +)?(==|=>|<=) .*\n*`)
	// A proxy's answer to CONNECT has none of these headers, and does not show that the service is there.
	replyHeader = regexp.MustCompile(`(?i)<= Recv header: content-type:`)
)

func (t *curlTrace) Write(text []byte) (int, error) {
	t.text.Write(text)
	if t.onReply != nil && replyHeader.Match(t.text.Bytes()) {
		t.onReply()
		t.onReply = nil
	}
	return len(text), nil
}

// String returns what git has printed besides the trace.
func (t *curlTrace) String() string { return traceLine.ReplaceAllString(t.text.String(), "") }
