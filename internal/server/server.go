// Package server is all that `serve` answers over HTTP.
//
// server.go opens the listeners and decides who may ask for what. hooks.go takes webhooks, health.go answers /healthz,
// and metrics.go answers /metrics. Every other path is the board, which package web draws.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"threadsmith/config"
	"threadsmith/internal/fleet"
	"threadsmith/internal/secrets"
	"threadsmith/internal/web"
	"threadsmith/scanner"
)

// minToken is the length of the shortest secret that can be masked.
const minToken = 8

// Options say what a server shows, where, and to whom.
type Options struct {
	// Listen is the address at which everything is served.
	Listen string
	// HooksListen, if set, is a second address with only the webhooks, which can be exposed without the board.
	HooksListen string
	Access      web.Access

	Projects []*scanner.Project
	// Roster gives the workers of the fleet. It is nil without a fleet.
	Roster func() *fleet.Roster
	// ConfigFile is the absolute path of the config.
	ConfigFile string
	// Notice is shown at the top of every page of the board.
	Notice  string
	Secrets *secrets.Set
	Log     *slog.Logger
}

// Server answers HTTP requests until it is closed.
type Server struct {
	// URL is the address of the board.
	URL string

	options   Options
	metrics   *metrics
	listeners []*http.Server
}

// NewAccess says who may see the board under a config. hosts are the board's names besides the one in listen.
// Its errors are faults in how the command was called, and they name the config as configFile.
func NewAccess(settings *config.Config, configFile string, hosts []string) (web.Access, error) {
	variable := settings.ListenTokenEnv
	token := strings.TrimSpace(os.Getenv(variable))
	switch {
	case variable == "" && len(hosts) > 0:
		return web.Access{}, fmt.Errorf("--allow-host needs a token: set listen_token_env in %s", configFile)
	case variable != "" && len(token) < minToken:
		const advice = "make one with: openssl rand -hex 24"
		return web.Access{}, fmt.Errorf(
			"listen_token_env names %s, which must hold a token of at least %d characters; %s", variable, minToken, advice)
	}
	for _, host := range hosts {
		if strings.ContainsAny(host, "/* ") {
			return web.Access{}, fmt.Errorf("--allow-host takes a name such as board.example.com, not %q", host)
		}
	}
	return web.Access{Token: token, Hosts: append(hosts, settings.Listen)}, nil
}

// Start opens the listeners, and answers on them in the background.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := &Server{options: options, metrics: newMetrics(options.Projects, options.Roster)}
	hooks := http.NewServeMux()
	hooks.Handle("POST /hooks/{project}", newHooks(options.Projects, s.metrics.countHook))

	listener, err := listen(ctx, "listen", options.Listen)
	if err != nil {
		return nil, err
	}
	s.URL = urlOf(listener)
	s.serve("listen", listener, s.routes(listener.Addr().String(), hooks))
	if options.HooksListen == "" {
		return s, nil
	}
	hooksListener, err := listen(ctx, "hooks_listen", options.HooksListen)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.serve("hooks_listen", hooksListener, hooks)
	return s, nil
}

// Count adds a turn to the metrics.
func (s *Server) Count(turn scanner.Turn) { s.metrics.countTurn(turn) }

// Close ends the listeners and their connections.
func (s *Server) Close() {
	for _, listener := range s.listeners {
		_ = listener.Close() // The process is ending, so there is nothing to do about a failure.
	}
}

// routes is the handler of the main listener, which is bound to an address.
func (s *Server) routes(bound string, hooks http.Handler) http.Handler {
	o := s.options
	access := o.Access
	access.Listener = bound
	metrics := s.metrics.handler
	if access.Reachable() {
		metrics = access.Guard(metrics)
	} else {
		// The metrics stay open here, because an operator who listens beyond loopback with no token has chosen to show them.
		o.Log.Warn("the board is closed, since listen is not a loopback address; set listen_token_env to open it")
	}
	for _, scanned := range o.Projects {
		if settings := &scanned.Project.Config; settings.LacksWebhookSecret() {
			const refused = "every webhook is refused, since the variable with its secret is not set"
			scanned.Project.Log.Warn(refused, "variable", settings.WebhookSecretEnv)
		}
	}
	board := web.New(web.Options{Projects: o.Projects, Secrets: o.Secrets, Roster: o.Roster, ConfigFile: o.ConfigFile, Notice: o.Notice})

	mux := http.NewServeMux()
	mux.Handle("/hooks/", hooks)
	mux.HandleFunc("GET /healthz", s.serveHealth)
	mux.Handle("GET /metrics", metrics)
	mux.Handle("/", access.Guard(board))
	return mux
}

// listen opens the address that a key of the config gives.
func listen(ctx context.Context, key, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		const inUse = "another program already listens on %s; stop it, or set another address as %s in the config (%w)"
		return nil, fmt.Errorf(inUse, address, key, syscall.EADDRINUSE)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set another address as %s in the config", err, key)
	}
	return listener, nil
}

func (s *Server) serve(key string, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadTimeout: 20 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	s.listeners = append(s.listeners, server)
	s.options.Log.Info("listening", key, urlOf(listener))
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.options.Log.Error("no longer listening", "error", err)
		}
	}()
}

func urlOf(listener net.Listener) string { return "http://" + listener.Addr().String() }
