package agent

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"threadsmith/internal/model"
	"threadsmith/internal/sandbox"
)

// placeholder stands for a key inside the sandbox. It is too short to be masked as a secret.
const placeholder = "no-key"

// account is how one run reaches its model. A product's connect function fills it in.
type account struct {
	// operator holds the bridge's variables, overlaid with those of the config. None of it reaches the agent by itself.
	operator sandbox.Env
	cloud    model.Cloud
	// url is where the agent finds the upstreams, each under its name.
	url       string
	upstreams map[string]model.Upstream
	// routed is set once a model's provider is among the upstreams.
	routed bool
	// allow holds the hosts that the agent reaches by itself.
	allow []string
}

// openAccount sets up the agent's variables, and the route to its model and tools.
func (r *run) openAccount(ctx context.Context) (closeAccount func(), err error) {
	named := sandbox.ParseEnv(r.agent.config.Env)
	operator := sandbox.ParseEnv(os.Environ())
	maps.Copy(operator, r.box.Env())
	maps.Copy(operator, named)
	transport := model.NewTransport(operator)
	r.account = account{
		operator:  operator,
		cloud:     model.Cloud{Env: operator, Client: &http.Client{Transport: transport, Timeout: shortPause}, Secrets: r.known},
		upstreams: map[string]model.Upstream{},
		allow:     slices.Clone(r.agent.config.Allow),
	}
	r.account.url, err = r.box.ModelURL()
	if err != nil {
		return nil, err
	}
	r.env = named
	r.env.Teach(r.known)
	maps.Copy(r.env, sandbox.Env{"THREADSMITH_JOB": string(r.request.Job), "THREADSMITH_TICKET": r.request.Ticket})
	if err := r.connect(ctx); err != nil {
		return nil, unavailablef(longPause, "%s cannot use its account: %v", r.agent.product.name, err)
	}
	if err := r.connectTools(); err != nil {
		return nil, unavailablef(longPause, "%s cannot be given an MCP server: %v", r.agent.product.name, err)
	}
	r.route = model.NewRoute(ctx, model.Options{
		Upstreams: r.account.upstreams, Transport: transport, Prices: r.meter.prices, Secrets: r.known,
		Admit: r.admit, Charge: r.charge, Note: func(text string) { r.log.note("! %s", text) },
	})
	return transport.CloseIdleConnections, nil
}

func (r *run) connect(ctx context.Context) error {
	if r.renewal != nil {
		return r.renewal.connect(r)
	}
	if connect := r.agent.product.connect; connect != nil {
		if err := connect(ctx, r); err != nil {
			return err
		}
	}
	r.pass(r.agent.product.settings...)
	if !r.account.routed {
		r.allowProviders()
	}
	return nil
}

// pass gives the agent those of the operator's variables that match some patterns, and that it does not have yet.
func (r *run) pass(patterns ...string) {
	passed := maps.Clone(r.account.operator)
	maps.DeleteFunc(passed, func(name, _ string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name) // The patterns are our own.
			return matches
		})
	})
	r.defaults(passed)
}

// withhold keeps variables from the agent, even where the config names them.
func (r *run) withhold(names ...string) {
	everywhere := r.box.Env()
	for _, name := range names {
		r.known.AddVariable(name, r.account.operator[name])
		delete(r.env, name)
		if everywhere[name] != "" {
			r.env[name] = ""
		}
	}
}

// serve puts a model's provider on the route, and returns its address inside the sandbox.
func (a *account) serve(name string, upstream model.Upstream) string {
	a.routed = true
	a.upstreams[name] = upstream
	return a.url + "/" + name
}

// plain returns an upstream at the address in a variable, or else at the usual one.
func (a *account) plain(variable, usual string, credential model.Credential) (model.Upstream, error) {
	address := a.operator[variable]
	if address == "" {
		address = usual
	}
	parsed, err := model.ParseURL(variable, address)
	return model.Upstream{URL: parsed, Credential: credential}, err
}

// isOn reads a variable that is a switch.
func (a *account) isOn(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(a.operator[variable])))
}

// secretHeader adds a header that may hold a secret to an upstream.
func (r *run) secretHeader(upstream *model.Upstream, name, value string) {
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	r.known.AddVariable(strings.ReplaceAll(name, "-", "_"), value)
	if upstream.Header == nil {
		upstream.Header = http.Header{}
	}
	upstream.Header.Set(name, value)
}

// providerHosts gives the host that each well-known key is for.
var providerHosts = map[string]string{
	"ANTHROPIC_API_KEY": "api.anthropic.com", "ANTHROPIC_AUTH_TOKEN": "api.anthropic.com", "CLAUDE_CODE_OAUTH_TOKEN": "api.anthropic.com",
	"OPENAI_API_KEY": "api.openai.com", "CODEX_API_KEY": "api.openai.com",
	"GEMINI_API_KEY": geminiHost, "GOOGLE_API_KEY": geminiHost, "GOOGLE_GENERATIVE_AI_API_KEY": geminiHost,
	"OPENROUTER_API_KEY": "openrouter.ai", "OPENCODE_API_KEY": "opencode.ai",
}

// allowProviders lets an agent that is not on the route reach the providers whose keys or addresses the operator gave it.
func (r *run) allowProviders() {
	r.account.allow = append(r.account.allow, r.agent.product.hosts...)
	given := r.box.Env()
	maps.Copy(given, r.env)
	for name, value := range given {
		if host := providerHosts[name]; host != "" && value != "" {
			r.account.allow = append(r.account.allow, host)
		}
	}
	for name, value := range r.env {
		address, err := model.ParseURL(name, value)
		if err == nil && (strings.HasSuffix(name, "_BASE_URL") || strings.HasSuffix(name, "_API_BASE")) {
			r.account.allow = append(r.account.allow, hostAndPort(address))
		}
	}
}

func hostAndPort(address *url.URL) string {
	port := address.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[address.Scheme]
	}
	return net.JoinHostPort(address.Hostname(), port)
}

// notRoutable refuses an account that the route cannot serve, rather than let the job run on another in silence.
func notRoutable(setting string) error {
	const advice = "name it and its credentials in agent.env and its host in agent.allow, which hands them to the agent"
	return fmt.Errorf("%s chooses a provider whose key threadsmith cannot keep out of the sandbox: unset it, or %s", setting, advice)
}
