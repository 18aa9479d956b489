// Package model carries an agent's requests to the provider of its model. The agent holds no key: the bridge adds it
// here, outside the sandbox, and counts the tokens of each reply as it passes.
//
// route.go has the Route, which serves one run of an agent. upstream.go says where requests go, and call.go which of
// them may. credential.go, aws.go, google.go and azure.go authorise them. refusal.go reads a provider's errors, and
// retry.go waits out those that pass. tokens.go finds the tokens in a reply, and prices.go says what they cost.
// subagent.go tells the requests of an agent's sub-agents from its own.
package model

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"threadsmith/internal/secrets"
)

// Options are what a Route is made from. The functions may be called from any goroutine.
type Options struct {
	// Upstreams are served by name, each under the path /NAME.
	Upstreams map[string]Upstream
	Transport http.RoundTripper
	Prices    Prices
	// Secrets are masked in a provider's errors, which may quote the key.
	Secrets *secrets.Set
	// Admit is asked before each paid request, and refuses it with an error.
	Admit func() error
	// Charge is told what each paid request came to, before the next is admitted.
	Charge func(Charge)
	// Note is told what a person who reads the transcript should know.
	Note func(text string)
}

// Route is the http.Handler that one run of an agent reaches its model through.
type Route struct {
	options Options
	// turn is held during a paid request. With one at a time, a run cannot pass its budget by more than one.
	turn     chan struct{}
	patience *patience

	mu      sync.Mutex
	reached bool
	refusal *Refusal
}

// NewRoute returns the route of a run. It waits for no provider beyond the deadline of ctx.
func NewRoute(ctx context.Context, options Options) *Route {
	deadline, _ := ctx.Deadline()
	return &Route{options: options, turn: make(chan struct{}, 1), patience: &patience{deadline: deadline}}
}

// Reached reports whether a request to the model has come to an end here, or has begun to be answered.
func (r *Route) Reached() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reached
}

// IsWaiting reports whether the provider's last word was a refusal that may pass.
func (r *Route) IsWaiting() bool {
	r.patience.mu.Lock()
	defer r.patience.mu.Unlock()
	return r.patience.count > 0
}

// Refusal returns the one that the route gave up on and passed to the agent. It is nil if the model has answered since.
func (r *Route) Refusal() *Refusal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refusal
}

func (r *Route) setOutcome(refusal *Refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reached = true
	r.refusal = refusal
}

func (r *Route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	name, _, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
	upstream, known := r.options.Upstreams[name]
	if !known {
		http.NotFound(w, request)
		return
	}
	if upstream.API != MCP && request.Header.Get("Upgrade") != "" {
		// Codex tries a WebSocket first, and this status makes it go on with plain requests, which can be metered.
		w.WriteHeader(http.StatusUpgradeRequired)
		return
	}
	c, problem := readCall(request, name, upstream)
	if problem != nil {
		writeError(w, problem.status, problem.text)
		return
	}
	proxy := httputil.ReverseProxy{
		Rewrite:       func(p *httputil.ProxyRequest) { c.address(p.Out) },
		Transport:     roundTripper(func(out *http.Request) (*http.Response, error) { return r.send(out, c) }),
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeError(w, http.StatusBadGateway, r.options.Secrets.Redact(err.Error()))
		},
	}
	proxy.ServeHTTP(w, request)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// writeError has a shape that the clients of all the providers read.
func writeError(w http.ResponseWriter, status int, text string) {
	message, _ := json.Marshal("threadsmith: " + text) // A string always encodes.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"type":"error","error":{"code":%d,"type":"api_error","message":%s}}`, status, message)
}

// try makes one request. A reply that is no error keeps the turn until its body is closed, and is charged then.
func (r *Route) try(out *http.Request, c *call) (response *http.Response, err error) {
	if !c.paid {
		return r.roundTrip(out, c)
	}
	select {
	case r.turn <- struct{}{}:
	case <-out.Context().Done():
		return nil, context.Cause(out.Context())
	}
	endTurn := func() { <-r.turn }
	if err := r.options.Admit(); err != nil {
		endTurn()
		return nil, &notAdmittedError{err}
	}
	response, err = r.roundTrip(out, c)
	switch {
	case err == nil && response.StatusCode < http.StatusMultipleChoices:
		response.Body = newCounter(response, func(seen tally) {
			defer endTurn()
			r.charge(c, seen)
		})
		return response, nil
	case err != nil && c.sent.Load() && out.Context().Err() != nil:
		// The agent hung up on a model that may have been at work.
		r.charge(c, tally{})
	}
	endTurn()
	return response, err
}

type notAdmittedError struct{ error }

func (r *Route) roundTrip(out *http.Request, c *call) (*http.Response, error) {
	out = out.Clone(c.traced(out.Context()))
	if len(c.body) > 0 {
		// With GetBody, the transport tries again by itself on finding that an idle connection was closed.
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(c.body)), nil }
		out.Body, _ = out.GetBody()
	}
	if c.upstream.Credential != nil {
		if err := c.upstream.Credential.Authorize(out, c.body); err != nil {
			return nil, &credentialError{err}
		}
	}
	c.authorization = out.Header.Get("Authorization")
	return r.options.Transport.RoundTrip(out)
}

func (r *Route) charge(c *call, seen tally) {
	tokens, exact := seen.result(len(c.body))
	if tokens == (Tokens{}) {
		return
	}
	charge := r.options.Prices.Of(tokens, c.model+c.tier, seen.model+c.tier)
	charge.Estimated = charge.Estimated || !exact
	charge.Subagent = c.subagent
	r.options.Charge(charge)
}
