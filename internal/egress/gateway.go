// Package egress is the only way out of a job's network: an HTTP proxy for the hosts that are allowed, which also
// serves an agent its model.
//
// gateway.go answers requests, each under the Pass of the command that sent it. rules.go says which names and addresses
// an allow list covers, dial.go connects to those alone, and splice.go copies between connections.
// upstream.go finds the operator's own proxy, if there is one.
package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

// Pass is what one command may reach.
type Pass struct {
	Rules Rules
	// More are asked in turn about a target that Rules does not name. They may be slow.
	More []func() Rules
	// Model answers what is sent to the gateway itself, under a path that starts with the secret. It may be nil.
	Model http.Handler
	// Refused is told of each target that is not allowed.
	Refused func(Target)
}

func (p Pass) reach(target Target) zone {
	reach := p.Rules.reach(target)
	for _, more := range p.More {
		if reach > public {
			break
		}
		reach = max(reach, more().reach(target))
	}
	return reach
}

// Gateway serves commands by the secret that each one presents. It is safe for concurrent use.
type Gateway struct {
	// Upstream names the operator's own proxy for a URL. It may be nil.
	Upstream func(*url.URL) (*url.URL, error)

	mu       sync.Mutex
	admitted map[string]*admission
}

// admission is a pass that is in force.
type admission struct {
	pass Pass
	// valid ends when the pass is revoked.
	valid    context.Context
	requests sync.WaitGroup
}

// Admit puts a pass in force. Revoking it ends the requests under it, and waits for their handlers.
func (g *Gateway) Admit(secret string, pass Pass) (revoke func()) {
	valid, cancel := context.WithCancel(context.Background())
	a := &admission{pass: pass, valid: valid}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.admitted == nil {
		g.admitted = map[string]*admission{}
	}
	g.admitted[secret] = a
	return func() {
		g.mu.Lock()
		delete(g.admitted, secret)
		g.mu.Unlock()
		cancel()
		a.requests.Wait()
	}
}

// enter counts a request under the first of the secrets that is in force. It returns nil if none is.
func (g *Gateway) enter(secrets ...string) (*admission, string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, secret := range secrets {
		if a := g.admitted[secret]; a != nil {
			a.requests.Add(1)
			return a, secret
		}
	}
	return nil, ""
}

// Serve answers on a listener until ctx ends, and closes it. A request with no secret of its own is given
// the usual one, which is for a listener that only one job can reach, and is otherwise empty.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener, usual string) {
	server := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.answer(w, r, usual) }),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(listener)
}

func (g *Gateway) answer(w http.ResponseWriter, r *http.Request, usual string) {
	inPath, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	login := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	_, inHeader, _ := login.BasicAuth()
	a, secret := g.enter(inPath, inHeader, usual)
	if a == nil {
		w.Header().Set("Proxy-Authenticate", `Basic realm="threadsmith"`)
		http.Error(w, "threadsmith: this is for a running job alone", http.StatusProxyAuthRequired)
		return
	}
	defer a.requests.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stop := context.AfterFunc(a.valid, cancel)
	defer stop()
	r = r.WithContext(ctx)

	switch {
	case r.Method == http.MethodConnect:
		g.tunnel(a.valid, w, r, a.pass)
	case secret == inPath && a.pass.Model != nil:
		http.StripPrefix("/"+secret, a.pass.Model).ServeHTTP(w, r)
	case r.URL.IsAbs():
		g.relay(w, r, a.pass)
	default:
		http.NotFound(w, r)
	}
}

// errNotListed means that no rule names a target.
var errNotListed = errors.New("it is not on the list")

// check answers a request itself, and returns nowhere, unless its target is valid and listed.
func check(w http.ResponseWriter, r *http.Request, pass Pass) (Target, zone) {
	target, err := parseTarget(r.URL.Hostname(), PortOf(r.URL))
	if err != nil {
		http.Error(w, "threadsmith: bad target: "+err.Error(), http.StatusBadRequest)
		return target, nowhere
	}
	reach := pass.reach(target)
	if reach == nowhere {
		fail(w, pass, target, errNotListed)
	}
	return target, reach
}

func fail(w http.ResponseWriter, pass Pass, target Target, err error) {
	if !errors.Is(err, errNotListed) && !errors.Is(err, errTooClose) {
		http.Error(w, fmt.Sprintf("threadsmith: %s was not reached: %v", target, err), http.StatusBadGateway)
		return
	}
	pass.Refused(target)
	http.Error(w, fmt.Sprintf("threadsmith: the sandbox refused %s, which sandbox.allow does not list", target), http.StatusForbidden)
}

// tunnel lasts as long as the pass, since a client that has only finished sending ends its request's context.
func (g *Gateway) tunnel(valid context.Context, w http.ResponseWriter, r *http.Request, pass Pass) {
	target, reach := check(w, r, pass)
	if reach == nowhere {
		return
	}
	far, err := g.dial(valid, target, reach)
	if err != nil {
		fail(w, pass, target, err)
		return
	}
	near, ahead, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = far.Close()
		return
	}
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n") // A broken connection ends the splice.
	splice(valid, buffered{near, ahead.Reader}, far)
}

// relay passes on a request in plain HTTP. It keeps no connection, which another pass might then use unchecked.
func (g *Gateway) relay(w http.ResponseWriter, r *http.Request, pass Pass) {
	target, reach := check(w, r, pass)
	if reach == nowhere {
		return
	}
	upstream, err := g.upstreamFor(r.Context(), r.URL.Scheme, target, reach)
	if err != nil {
		fail(w, pass, target, err)
		return
	}
	transport := &http.Transport{Proxy: http.ProxyURL(upstream), DisableKeepAlives: true, DisableCompression: true}
	if upstream == nil {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return dialWithin(ctx, target, reach) }
	}
	proxy := httputil.ReverseProxy{
		Rewrite:       func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, pass, target, err) },
	}
	proxy.ServeHTTP(w, r)
}
