// Package config loads the operator's file, fills in defaults and validates it.
// Every error names a line and the way to fix it.
//
// config.go has the types, whose yaml tags are the file's keys, and defaults.go their defaults.
// load.go drives the loading: tree.go parses the YAML and keeps each value's line, decode.go
// fills the types from that, and error.go reports a mistake at a key. The checks are in
// project.go, service.go, branch.go, jobs.go, related.go, variables.go, sandbox.go and fleet.go, and in models.go for
// prices and MCP servers. schema.go describes the file for editors.
//
// A new key is a tagged field, which decoding and the schema pick up by themselves. Give it a
// default and a check if it needs them, and a row in docs/configuration.md, which a test demands.
package config

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Config is one threadsmith.yaml.
type Config struct {
	// File is the absolute path that the config was read from.
	File string `yaml:"-"`

	// Schedule is a cron expression. Load copies it to the projects that have none.
	Schedule    string `yaml:"schedule"`
	Concurrency int    `yaml:"concurrency"`
	Listen      string `yaml:"listen"`
	HooksListen string `yaml:"hooks_listen"`
	// ListenTokenEnv names the secret that opens the board, which is otherwise for loopback alone.
	ListenTokenEnv string `yaml:"listen_token_env"`
	StateDir       string `yaml:"state_dir"`
	Fleet          Fleet  `yaml:"fleet"`
	// Defaults holds the keys that all projects share. Load has already applied it.
	Defaults Project   `yaml:"defaults"`
	Projects []Project `yaml:"projects"`
}

// Project pairs a tracker with a repository.
type Project struct {
	Name             string  `yaml:"name"`
	Tracker          Service `yaml:"tracker"`
	Host             Service `yaml:"host"`
	Schedule         string  `yaml:"schedule"`
	WebhookSecretEnv string  `yaml:"webhook_secret_env"`
	TaskQueue        string  `yaml:"task_queue"`
	Label            string  `yaml:"label"`
	// StateLabels mirrors a ticket's state in a label. It is true by default.
	StateLabels bool     `yaml:"state_labels"`
	Status      Status   `yaml:"status"`
	Route       Route    `yaml:"route"`
	Trust       Trust    `yaml:"trust"`
	Autonomy    Autonomy `yaml:"autonomy"`
	Forge       Forger   `yaml:"forge"`
	Agent       Agents   `yaml:"agent"`
	Sandbox     Sandbox  `yaml:"sandbox"`
	Setup       string   `yaml:"setup"`
	// SetupInputs holds the globs of all files that the result of setup depends on. With none, it depends on every file.
	SetupInputs []string      `yaml:"setup_inputs"`
	Services    []JobService  `yaml:"services"`
	Gates       []Gate        `yaml:"gates"`
	Scope       Scope         `yaml:"scope"`
	Review      Review        `yaml:"review"`
	Learn       Learn         `yaml:"learn"`
	Branch      BranchPattern `yaml:"branch"`
	Commit      Commit        `yaml:"commit"`
	Limits      Limits        `yaml:"limits"`
	// Related names the projects in which this one's plans may open parts.
	Related []string `yaml:"related"`
	// Visibility says who can read the project, where its service cannot.
	Visibility string `yaml:"visibility"`
}

// Local is the kind of the embedded tracker and host.
const Local = "local"

// Kind describes an adapter to Load.
type Kind struct {
	Name string
	// Hosts says that it can be a host.
	Hosts bool
	// URL is the default address, if there is one.
	URL string
	// TokenEnv holds the default variables. The first that is set is used, or else the first.
	TokenEnv []string
	// OwnTokenEnv, if set, replaces TokenEnv at any other URL, so that the public service's token goes nowhere else.
	OwnTokenEnv []string
	// NeedsApprovers says that the service cannot tell who has write access.
	NeedsApprovers bool
	// Keys holds the optional keys that it takes, of user, app, filter, issue_type, fields and public.
	Keys []string
}

// Service says where a tracker or host is.
type Service struct {
	Kind     string `yaml:"kind"`
	URL      string `yaml:"url"`
	Project  string `yaml:"project"`
	TokenEnv string `yaml:"token_env"`
	// Path is the local tracker's folder, or the local host's repository.
	Path string `yaml:"path"`
	// CAFile holds certificates to trust besides the system's, for the API and for git.
	CAFile string `yaml:"ca_file"`
	// User is the account's name, where a token alone does not log in or does not tell it.
	User string `yaml:"user"`
	// App logs in as a GitHub App, in place of a token.
	App App `yaml:"app"`
	// Filter narrows the tickets, in the tracker's own query language.
	Filter string `yaml:"filter"`
	// IssueType is the type of the tickets that the bridge creates.
	IssueType string `yaml:"issue_type"`
	// Fields names the fields of a ticket that agents are given, besides its description.
	Fields []string `yaml:"fields"`
	// Public shows the bridge's comments to the customers of a service desk.
	Public bool `yaml:"public"`
}

// Equal reports whether two entries say the same.
func (s Service) Equal(other Service) bool { return reflect.DeepEqual(s, other) }

// MayFreezeClosed reports whether the tracker's workflows can forbid edits of a ticket in a final status.
func (s Service) MayFreezeClosed() bool { return s.Kind == "jira" }

// App is a GitHub App. Its private key is in a file or in a variable.
type App struct {
	ID      int64  `yaml:"id"`
	KeyFile string `yaml:"key_file"`
	KeyEnv  string `yaml:"key_env"`
}

// Status names where to move a ticket at each step. An empty name moves nothing.
type Status struct {
	Approved string `yaml:"approved"`
	Forged   string `yaml:"forged"`
	Done     string `yaml:"done"`
}

// Route picks a project's tickets where several projects share a tracker. Any one match is enough.
type Route struct {
	Labels     []string `yaml:"labels"`
	Components []string `yaml:"components"`
}

// Learn says when lessons are gathered, and where more are kept.
type Learn struct {
	// Schedule is a cron expression for serve. With none, only the command learns.
	Schedule string `yaml:"schedule"`
	// Shared is a lessons file on this machine, read besides the repository's own.
	Shared string `yaml:"shared"`
}

// SecretVariables names the variables that only the bridge may hold.
func (c *Config) SecretVariables() []string {
	names := []string{c.ListenTokenEnv, c.Fleet.APIKeyEnv}
	for _, p := range c.Projects {
		names = append(names, p.Tracker.TokenEnv, p.Tracker.App.KeyEnv, p.Host.TokenEnv, p.Host.App.KeyEnv, p.WebhookSecretEnv)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Review says what follows a verdict.
type Review struct {
	// Ready takes a pull request out of draft on the verdict Merge.
	Ready bool `yaml:"ready"`
}

// Token reads the service's secret from the environment.
func (s Service) Token() (string, error) {
	token := strings.TrimSpace(os.Getenv(s.TokenEnv))
	if token == "" {
		return "", fmt.Errorf("%s is not set; export it with a token for %s", s.TokenEnv, s.URL)
	}
	return token, nil
}

// Trust names the accounts whose comments count.
type Trust struct {
	Approvers []string `yaml:"approvers"`
	Bots      []string `yaml:"bots"`
}

// Autonomy is how much happens without a person.
type Autonomy string

// The levels of autonomy.
const (
	AutonomyOff  Autonomy = "off"
	AutonomyAsk  Autonomy = "ask"
	AutonomyOn   Autonomy = "on"
	AutonomyYolo Autonomy = "yolo"
)

// Forger is who turns an approved plan into a pull request.
type Forger string

// The forgers.
const (
	ForgeAgent    Forger = "agent"
	ForgeExternal Forger = "external"
)

// Agent says how to run a coding agent.
type Agent struct {
	Kind    string   `yaml:"kind"`
	Command []string `yaml:"command"`
	Model   string   `yaml:"model"`
	// Env holds NAME, to pass a variable on, or NAME=value.
	Env []string `yaml:"env"`
	// Mounts holds paths to show read-only, or PATH:rw.
	Mounts []string `yaml:"mounts"`
	// Allow holds hosts that the agent may reach, and setup and gates may not.
	Allow []string `yaml:"allow"`
	// Effort is how hard the model thinks. Empty means DefaultEffort.
	Effort string               `yaml:"effort"`
	MCP    map[string]MCPServer `yaml:"mcp"`
}

// DefaultEffort is fit for real work. Some agents pick the lowest when they are told none.
const DefaultEffort = "high"

// MCPServer is a server of tools for the agent: a program that runs in its sandbox, or an address.
type MCPServer struct {
	Command []string `yaml:"command"`
	// Env is the program's, in the notation of the agent's.
	Env []string `yaml:"env"`
	URL string   `yaml:"url"`
	// TokenEnv names the variable that holds the bearer token for URL.
	TokenEnv string `yaml:"token_env"`
}

// Price is what a million tokens of each kind cost, in dollars.
type Price struct {
	Input      float64 `yaml:"input"`
	Cached     float64 `yaml:"cached"`
	CacheWrite float64 `yaml:"cache_write"`
	Output     float64 `yaml:"output"`
}

// Agents is a project's agent, and what differs from it for some jobs.
type Agents struct {
	Agent `yaml:",inline"`
	Jobs  map[string]Agent `yaml:"jobs"`
	// Prices outrank the built-in ones, by model.
	Prices map[string]Price `yaml:"prices"`
}

// For returns the agent of one job. An override of another kind inherits
// nothing, so that one provider's key does not reach another's program.
func (a Agents) For(job string) Agent {
	own, overridden := a.Jobs[job]
	if !overridden && (job == "repair" || job == "experiment") {
		own = a.Jobs["forge"]
	}
	if own.Kind != "" && own.Kind != a.Kind {
		return own
	}
	if own.MCP == nil {
		own.MCP = a.MCP
	}
	return Agent{
		Kind:    a.Kind,
		Model:   cmp.Or(own.Model, a.Model),
		Command: orList(own.Command, a.Command),
		Env:     orList(own.Env, a.Env),
		Mounts:  orList(own.Mounts, a.Mounts),
		Allow:   orList(own.Allow, a.Allow),
		Effort:  cmp.Or(own.Effort, a.Effort),
		MCP:     own.MCP,
	}
}

func orList(own, inherited []string) []string {
	if own != nil {
		return own
	}
	return inherited
}

// Sandbox says what agents, setup, gates and checks run in.
type Sandbox struct {
	// Kind is bubblewrap, seatbelt, wrapper or none. Load fills in the machine's default.
	Kind string `yaml:"kind"`
	// Command is the wrapper's command prefix.
	Command []string `yaml:"command"`
	// Env and Mounts are as for an Agent.
	Env    []string `yaml:"env"`
	Mounts []string `yaml:"mounts"`
	// Network is private or shared, and Allow lists the hosts that a private one reaches besides the registries.
	Network string        `yaml:"network"`
	Allow   []string      `yaml:"allow"`
	Limits  SandboxLimits `yaml:"limits"`
}

// Gate is a command that every change must pass.
type Gate struct {
	Run  string `yaml:"run"`
	Name string `yaml:"name"`
	// Preflight also runs it on the base, before any agent is paid.
	Preflight bool `yaml:"preflight"`
}

// Scope holds globs that bound what a forge may change.
type Scope struct {
	Protected []string `yaml:"protected"`
	Always    []string `yaml:"always"`
	// Locks holds the paths that only one ticket at a time may change.
	Locks []string `yaml:"locks"`
	// Tests holds the tests and their data, besides those that the usual patterns find.
	Tests []string `yaml:"tests"`
}

// Commit says how the bridge's commits are made.
type Commit struct {
	// Name and Email are the author's. Each that is empty is taken from the token's account.
	Name  string `yaml:"name"`
	Email string `yaml:"email"`
	// Signoff adds the line by which the author certifies the Developer Certificate of Origin.
	Signoff bool `yaml:"signoff"`
	// Sign is ssh or openpgp. Key is then git's user.signingKey.
	Sign string `yaml:"sign"`
	Key  string `yaml:"key"`
}

// Limits bound time and spend. Counts are per ticket, since its last [RESUME].
type Limits struct {
	JobTimeout time.Duration `yaml:"job_timeout"`
	Lease      time.Duration `yaml:"lease"`
	Backoff    time.Duration `yaml:"backoff"`
	CIWait     time.Duration `yaml:"ci_wait"`
	Plans      int           `yaml:"plans"`
	Repairs    int           `yaml:"repairs"`
	Runs       int           `yaml:"runs"`
	// PlanSize is the most files or steps before a plan must be split, and SmallPlan the most files that need no critique.
	PlanSize  int `yaml:"plan_size"`
	SmallPlan int `yaml:"small_plan"`
	// Context is the most bytes in a prompt.
	Context      int     `yaml:"context"`
	TicketUSD    float64 `yaml:"ticket_usd"`
	TicketTokens int64   `yaml:"ticket_tokens"`
	DailyUSD     float64 `yaml:"daily_usd"`
}
