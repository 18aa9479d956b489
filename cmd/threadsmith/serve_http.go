package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"threadsmith/internal/web"
	"threadsmith/scanner"
)

// site is all that a server answers over HTTP.
type site struct {
	scanner *scanner.Scanner
	metrics http.Handler
	board   web.Options
	// hosts are the board's names, besides that in listen.
	hosts []string
}

// publish serves the site on listen, and its webhooks alone on hooks_listen. It returns the board's URL.
func (a *app) publish(ctx context.Context, s site) (url string, stop func(), err error) {
	access, err := a.access(s.hosts)
	if err != nil {
		return "", nil, err
	}
	hooks := http.NewServeMux()
	hooks.Handle(scanner.HookPattern, s.scanner.Hooks())
	url, stop, err = a.listen(ctx, "listen", a.config.Listen, func(bound string) http.Handler {
		access.Listener = bound
		if !access.Reachable() {
			a.log.Warn("the board is closed, since listen is not a loopback address; set listen_token_env to open it")
		}
		// With no token, only an operator who listens beyond loopback has chosen to show the metrics there.
		if access.Reachable() {
			s.metrics = access.Guard(s.metrics)
		}
		all := http.NewServeMux()
		all.Handle("/hooks/", hooks)
		all.Handle("GET /healthz", s.scanner.Health())
		all.Handle("GET /metrics", s.metrics)
		all.Handle("/", access.Guard(web.New(s.board)))
		return all
	})
	if err != nil || a.config.HooksListen == "" {
		return url, stop, err
	}
	_, stopHooks, err := a.listen(ctx, "hooks_listen", a.config.HooksListen, func(string) http.Handler { return hooks })
	if err != nil {
		stop()
		return "", nil, err
	}
	stopBoard := stop
	return url, func() { stopHooks(); stopBoard() }, nil
}

// minToken is the shortest secret that can be masked.
const minToken = 8

func (a *app) access(hosts []string) (web.Access, error) {
	name := a.config.ListenTokenEnv
	token := strings.TrimSpace(os.Getenv(name))
	switch {
	case name == "" && len(hosts) > 0:
		return web.Access{}, usagef("--allow-host needs a token: set listen_token_env in %s", a.configFile)
	case name != "" && len(token) < minToken:
		return web.Access{}, usagef("listen_token_env names %s, which must hold a token of at least %d characters; make one with: openssl rand -hex 24", name, minToken)
	}
	for _, host := range hosts {
		if strings.ContainsAny(host, "/* ") {
			return web.Access{}, usagef("--allow-host takes a name such as board.example.com, not %q", host)
		}
	}
	return web.Access{Token: token, Hosts: append(hosts, a.config.Listen)}, nil
}

func (a *app) listen(ctx context.Context, key, address string, handler func(bound string) http.Handler) (url string, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", nil, fmt.Errorf("%w; set another address as %s in the config", err, key)
	}
	server := &http.Server{Handler: handler(listener.Addr().String()), ReadTimeout: 20 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	url = "http://" + listener.Addr().String()
	a.log.Info("listening", key, url)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.log.Error("no longer listening", "error", err)
		}
	}()
	return url, func() { _ = server.Close() }, nil
}
