package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const example = `schedule: "@every 5s"          # any cron expression
concurrency: 4
listen: 127.0.0.1:7788
hooks_listen: ""
state_dir: ~/.cache/threadsmith
fleet: {}
defaults: {}
projects:
  - name: shop
    tracker: {kind: gitea, url: "https://git.example.com", project: acme/shop, token_env: GITEA_TOKEN}
    host: {}                   # same shape
    webhook_secret_env: SHOP_HOOK_SECRET
    label: threadsmith
    trust: {approvers: [alice], bots: [ci]}
    autonomy: "on"
    forge: agent
    agent: {kind: claude}
    sandbox: {env: [], mounts: []}
    setup: go mod download
    gates:
      - {name: test, run: go test ./...}
    scope: {protected: [".github/workflows/**"], always: [go.sum], locks: ["migrations/**"]}
    limits: {job_timeout: 30m, lease: 2m, plans: 5, repairs: 3, runs: 30, ticket_usd: 20, ticket_tokens: 20000000, daily_usd: 200}
`

func testKinds() []Kind {
	return []Kind{
		{Name: "gitea", Hosts: true, TokenEnv: []string{"GITEA_TOKEN"}},
		{
			Name: "github", Hosts: true, URL: "https://github.com",
			TokenEnv:    []string{"GH_TOKEN", "GITHUB_TOKEN"},
			OwnTokenEnv: []string{"GH_ENTERPRISE_TOKEN"},
			Keys:        []string{"app", "user"},
		},
		{Name: "gitlab", Hosts: true, URL: "https://gitlab.com", TokenEnv: []string{"GITLAB_TOKEN"}},
		{Name: "jira", TokenEnv: []string{"JIRA_TOKEN"}, NeedsApprovers: true, Keys: []string{"user", "filter"}},
	}
}

// inShop moves to an empty folder, with an environment of the test's own.
func inShop(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "my shop")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("HOME", "/home/operator")
	for _, name := range []string{sandboxVariable, "XDG_CACHE_HOME", "GH_TOKEN", "GITHUB_TOKEN"} {
		t.Setenv(name, "")
	}
	return dir
}

func load(t *testing.T, text string) (*Config, error) {
	if err := os.WriteFile("bridge.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("bridge.yaml", testKinds())
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestTheSmallestConfigHasTheExamplesDefaults(t *testing.T) {
	dir := inShop(t)
	full := mustLoad(t, example)
	small := mustLoad(t, smallest)
	f, s := full.Projects[0], small.Projects[0]
	cache, _ := os.UserCacheDir()
	same(t, []any{small.Schedule, small.Concurrency, small.Listen, s.Schedule, s.Label, s.Autonomy, s.Forge, s.Limits},
		[]any{full.Schedule, full.Concurrency, full.Listen, full.Schedule, f.Label, f.Autonomy, f.Forge, f.Limits})
	same(t, []string{full.StateDir, small.StateDir}, []string{"/home/operator/.cache/threadsmith", cache + "/threadsmith"})
	same(t, []string{s.Name, s.Tracker.Path, s.Agent.Kind}, []string{"my-shop", dir + "/.threadsmith/tickets", ""})
	same(t, []string{s.Host.Kind, s.Host.Path}, []string{Local, dir})
	same(t, f.Host, f.Tracker)
	same(t, f.Scope, Scope{
		Protected: append(alwaysProtected(), "bridge.yaml"), Always: []string{"go.sum"}, Locks: []string{"migrations/**"},
	})
	same(t, s.StateLabels && slices.Contains(s.Scope.Always, "**/go.sum"), true)
}

func TestSavedFormsGiveTheSameConfig(t *testing.T) {
	inShop(t)
	want := mustLoad(t, example)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(example)
	for name, text := range map[string]string{
		"BOM": "\ufeff" + example, "CRLF": strings.ReplaceAll(example, "\n", "\r\n"), "UTF-16": utf16,
		"document marks":  "---\n" + example + "---\n",
		"trailing blanks": strings.ReplaceAll(example, "\n", "  \n"),
		"no-break spaces": strings.ReplaceAll(example, " ", "\u00a0"),
		"bare on":         strings.Replace(example, `"on"`, "on", 1),
		"on as true":      strings.Replace(example, `"on"`, "true", 1),
		"lone names":      strings.NewReplacer("[alice]", `"@alice"`, "[ci]", "ci", `["migrations/**"]`, "/migrations/").Replace(example),
		"whole URL":       strings.Replace(example, `.com", project: acme/shop`, `.com/acme/shop.git/"`, 1),
		"URL and project": strings.Replace(example, `.com"`, `.com/acme/shop"`, 1),
		"slashes":         strings.Replace(example, `.com", project: acme/shop`, `.COM/", project: /acme/shop.git`, 1),
		"dollar":          strings.Replace(example, "SHOP_HOOK_SECRET", "${SHOP_HOOK_SECRET}", 1),
		"numbers":         strings.NewReplacer("20000000", "20_000_000", "runs: 30", `runs: "30"`).Replace(example),
		"block text":      strings.Replace(example, "go mod download", "|\n      go mod download", 1),
	} {
		t.Run(name, func(t *testing.T) { same(t, mustLoad(t, text), want) })
	}
}

func TestDefaultsAnchorsAndPaths(t *testing.T) {
	dir := inShop(t)
	t.Setenv(sandboxVariable, "none")
	cfg := mustLoad(t, `
x-careful: &careful {autonomy: off, state_labels: no, label: 007}
schedule: CRON_TZ=UTC 0 9 * * 1-5
defaults:
  tracker: {kind: gitea, url: "https://git.example.com", token_env: SHARED, ca_file: ca.pem}
  limits: {plans: 2, backoff: 0}
  agent: {command: [sh, ./agent.sh, 1.10], mounts: [~/data:rw, ../x:ro], jobs: {review: {model: big}}}
projects:
  - <<: *careful
    autonomy: ask
    tracker: {project: acme/a}
    limits: {runs: 7}
    agent: {jobs: {review: {env: A=1}}}
    commit: {sign: ssh, key: keys/id}
    gates: [{run: true}]
  - <<: [*careful]
    tracker: {kind: github, project: acme/b}
    agent: {kind: codex, command: bin/codex}
`)
	a, b := cfg.Projects[0], cfg.Projects[1]
	same(t, a.Tracker, Service{
		Kind: "gitea", URL: "https://git.example.com", Project: "acme/a",
		TokenEnv: "SHARED", CAFile: dir + "/ca.pem",
	})
	same(t, b.Tracker, Service{Kind: "github", URL: "https://github.com", Project: "acme/b", TokenEnv: "GH_TOKEN"})
	same(t, []any{a.Autonomy, b.Autonomy, a.StateLabels, a.Label, a.Sandbox.Kind}, []any{AutonomyAsk, AutonomyOff, false, "007", "none"})
	same(t, []any{a.Limits.Plans, a.Limits.Runs, b.Limits.Runs, a.Limits.Backoff}, []any{2, 7, 30, time.Duration(0)})
	same(t, a.Agent.For("review"), Agent{
		Kind:    "command",
		Command: []string{"sh", dir + "/agent.sh", "1.10"},
		Model:   "big",
		Env:     []string{"A=1"},
		Mounts:  []string{"/home/operator/data:rw", filepath.Dir(dir) + "/x"},
	})
	same(t, []string{a.Commit.Key, b.Agent.Command[0]}, []string{dir + "/keys/id", dir + "/bin/codex"})
	same(t, []string{a.Gates[0].Name, b.Schedule}, []string{"true", cfg.Schedule})
}

func TestAnyCredentialOfAFleetTurnsTLSOn(t *testing.T) {
	dir := inShop(t)
	for keys, want := range map[string]Fleet{
		"":                             {},
		"tls: true":                    {TLS: true},
		"api_key_env: $KEY":            {TLS: true, APIKeyEnv: "KEY"},
		"ca_file: ca":                  {TLS: true, CAFile: dir + "/ca"},
		"cert_file: a, key_file: ~/.b": {TLS: true, CertFile: dir + "/a", KeyFile: "/home/operator/.b"},
	} {
		want.Temporal = "temporal:7233"
		want.Namespace = "default"
		same(t, mustLoad(t, smallest+"\nfleet: {temporal: temporal:7233, "+keys+"}").Fleet, want)
	}
}

func TestHosts(t *testing.T) {
	dir := inShop(t)
	t.Setenv("GITHUB_TOKEN", "set")
	const gitea = `tracker: {kind: gitea, url: "https://a.test/git/", project: acme/shop, token_env: T}`
	for _, c := range []struct {
		keys string
		want Service
	}{
		{
			gitea + `, host: {project: acme/code}`,
			Service{Kind: "gitea", URL: "https://a.test/git", Project: "acme/code", TokenEnv: "T"},
		},
		{
			gitea + `, host: {url: "https://b.test"}`,
			Service{Kind: "gitea", URL: "https://b.test", Project: "acme/shop", TokenEnv: "GITEA_TOKEN"},
		},
		{
			gitea + `, host: {kind: github, url: "https://git.example.com", project: a/b}`,
			Service{Kind: "github", URL: "https://git.example.com", Project: "a/b", TokenEnv: "GH_ENTERPRISE_TOKEN"},
		},
		{
			gitea + `, host: {kind: github, project: a/b}`,
			Service{Kind: "github", URL: "https://github.com", Project: "a/b", TokenEnv: "GITHUB_TOKEN"},
		},
		{
			gitea + `, host: {path: code}`,
			Service{Kind: Local, Path: dir + "/code"},
		},
		{
			`tracker: {kind: gitlab, url: "https://gitlab.com/a/b/c"}`,
			Service{Kind: "gitlab", URL: "https://gitlab.com", Project: "a/b/c", TokenEnv: "GITLAB_TOKEN"},
		},
		{
			`tracker: {kind: github, project: a/b, app: {id: 1, key_file: k}}`,
			Service{Kind: "github", URL: "https://github.com", Project: "a/b", App: App{ID: 1, KeyFile: dir + "/k"}},
		},
	} {
		same(t, mustLoad(t, "projects: [{"+c.keys+"}]").Projects[0].Host, c.want)
	}
}

func TestErrorsGiveLineAndFix(t *testing.T) {
	inShop(t)
	const (
		local   = "projects:\n- tracker: {kind: local}\n  "
		tracker = "projects:\n- tracker:\n    "
		github  = tracker + "kind: github\n    project: a/b\n    "
		jira    = tracker + "{kind: jira, url: 'https://a.test', project: A}"
		fleet   = smallest + "\nfleet: {temporal: 'x:1', "
		secret  = "Zq8Zq8Zq8Zq8Zq8Zq8Zq8Zq8Zq8"
	)
	for _, c := range []struct{ text, want string }{
		{"", "1: projects lists no project; start with"},
		{"hello", "1: the file holds no keys"},
		{"projects:\n\t- a", "2: this is not YAML"},
		{"a: 1\nb: caf\xe9", "2: this line is not UTF-8"},
		{smallest + "\n---\nlisten: x", "3: a second YAML document"},
		{smallest + "\nconcurency: 2", `2: unknown key "concurency"; did you mean "concurrency"?`},
		{smallest + "\ngates: []", "2: unknown key \"gates\"; move it"},
		{smallest + "\nconcurrency: 0", "2: concurrency cannot be 0"},
		{smallest + "\nfleet: {temporal: x}", "2: fleet.temporal is not an address"},
		{smallest + "\nfleet: {temporal: ':7233'}", "2: fleet.temporal is not an address"},
		{smallest + "\nfleet: {temporal: 'https://x:7233'}", "2: fleet.temporal is not an address"},
		{smallest + "\nfleet: {namespace: ours}", "2: fleet.temporal is missing"},
		{fleet + "namespace: ''}", "2: fleet.namespace is not a name"},
		{fleet + "cert_file: a.pem}", "2: fleet needs both cert_file and key_file"},
		{fleet + "cert_file: a.pem, key_file: BEGIN PRIVATE KEY " + secret + "}", "2: fleet.key_file holds the key itself"},
		{fleet + "api_key_env: " + secret + "}", "2: fleet.api_key_env is not the name of a variable"},
		{fleet + "api_key_env: KEY, tls: false}", "2: fleet.tls is false"},
		{"fleet: {temporal: 'x:1', api_key_env: KEY}\n" + local + "agent: {env: KEY}", "4: agent.env names KEY"},
		{local + "task_queue: big machines", "3: task_queue is not a name"},
		{smallest + "\nlisten: 7788", "2: listen is not an address"},
		{smallest + "\nhooks_listen: 127.0.0.1:7788", "2: hooks_listen is the same"},
		{smallest + "\nschedule: often", "2: schedule is not a cron expression"},
		{smallest + "\nschedule: CRON_TZ=UTC", "2: schedule has only a time zone"},
		{smallest + "\nschedule: 0 0 30 2 *", "2: schedule never comes due"},
		{smallest + "\nstate_dir: $HOME/x", "2: state_dir starts with a variable"},
		{smallest + "\ndefaults:\n  forge: extrnal", `3: forge cannot be "extrnal"; did you mean "external"?`},
		{"projects:\n  tracker: {kind: local}", "1: projects is a mapping, not a list"},
		{"projects:\n- name: a", "2: tracker.kind is missing; set it to one of gitea, github, gitlab, jira, local"},
		{local + "label: a\n  label: b", "4: label is already set on line 3"},
		{local + "limits:\n    timeout: 1m", `4: unknown key "limits.timeout"; did you mean "job_timeout"?`},
		{local + "limits: {job_timeout: 30}", "3: limits.job_timeout is not a duration"},
		{local + "agent: {effort: hihg}", `3: agent.effort cannot be "hihg"`},
		{local + "agent: {allow: [https://example.com]}", "3: agent.allow has an entry that cannot be used"},
		{local + "agent: {mcp: {docs: {}}}", "3: agent.mcp.docs needs either a command or a url"},
		{local + "agent: {mcp: {a.b: {command: x}}}", "3: agent.mcp.a.b is not a name for a server"},
		{local + "agent: {mcp: {docs: {url: docs.example.com}}}", "3: agent.mcp.docs.url is not an http or https URL"},
		{local + "agent: {prices: {big: {input: 3}}}", "3: agent.prices.big needs both input and output"},
		{local + "agent: {prices: {big: {input: 3, output: -1}}}", "3: agent.prices.big has a price below zero"},
		{local + "limits: {lease: 1s}", "3: limits.lease cannot be 1s; set it to 2s or more"},
		{local + "limits: {daily_usd: 0}", "3: limits.daily_usd is 0, which allows no work and does not mean unlimited"},
		{local + "limits: {daily_usd: .nan}", "3: limits.daily_usd is not a number"},
		{local + "limits: {runs: 1.5}", "3: limits.runs is not a whole number"},
		{local + "autonomy: full", `3: autonomy cannot be "full"; use one of off, ask, on, yolo`},
		{local + "state_labels: maybe", "3: state_labels is neither"},
		{local + "trust:\n    approvers: a, b", "4: trust.approvers is a single value, not a list"},
		{local + "agent: {command: run me}", "3: agent.command is a single value, not a list"},
		{local + "agent: claude", "3: agent is a single value, not a mapping; write {kind: ...}"},
		{local + "agent: {kind: command}", "3: agent.command is missing"},
		{local + "agent:\n    jobs:\n      revew: {}", `5: agent.jobs.revew is not a job; did you mean "review"?`},
		{local + "sandbox: {kind: wrapper}", "3: sandbox.command is missing"},
		{local + "gates:\n  - {run: a}\n  - {name: b}", "5: gates.run is missing"},
		{local + "setup: ! true", "3: YAML drops the !"},
		{local + "setup: !true", "3: a value that starts with !"},
		{local + "label: *nowhere\n  name: a", "3: this is not YAML (unknown anchor"},
		{local + "label: a\n  name: a\n setup: b\n  forge: agent", "5: this is not YAML"},
		{"a: &a [*a]", "1: *a is inside its own anchor"},
		{local + "scope:\n    always:\n    - a\n    - 'b['", "6: scope.always has the bad glob"},
		{local + "scope: {always: [*.lock]}", "3: this is not YAML"},
		{local + "branch: bot/{slug}", "3: branch has no {ticket}"},
		{local + "branch: bot/{ticket}-{title}", "3: branch has a blank other than"},
		{local + "branch: my bot/{ticket}", "3: branch gives names such as"},
		{local + "commit: {sign: ssh}", "3: commit.key is missing"},
		{local + "name: ../up", `3: name "../up" cannot name a folder`},
		{local + "name: a\n  related: [b]", `4: related names "b", which is no project of this file`},
		{local + "visibility: secret", `3: visibility`},
		{local + "name: a\n- {name: A, tracker: {kind: local}}", `4: name "A" is taken by the project on line 2`},
		{local + "name: a\n- {name: b, tracker: {kind: local}}", "4: route is missing, so a and b would take the same tickets"},
		{local + "host: {kind: jira}", "3: host.kind is jira, which holds no code; name it under tracker"},
		{local + "webhook_secret_env: HOOK\n  sandbox: {env: HOOK}", "4: sandbox.env names HOOK"},
		{
			local + "agent: {jobs: {plan: {env: [GH_TOKEN]}}}\n- tracker: {kind: github, project: a/b}",
			"3: agent.jobs.plan.env names GH_TOKEN",
		},
		{local + "agent: {env: [sk-" + secret + "]}", "3: agent.env has an entry that is neither"},
		{tracker + "kind: local\n    url: x", "4: tracker.url does not apply to the kind local"},
		{tracker + "kind: gitea", "2: tracker.url is missing"},
		{tracker + "kind: gitlab\n    url: https://a.test/b/c/d", "2: tracker.project is missing"},
		{jira, "2: host.kind is missing, and jira hosts no code"},
		{jira + "\n  host: {kind: local}", "2: trust.approvers is missing, and jira cannot say"},
		{github + "filter: x", "5: tracker.filter does not apply"},
		{github + "app: {id: 1}", "5: tracker.app needs exactly one private key"},
		{github + "url: git@a.test:a/b.git", "5: tracker.url is not a web address"},
		{github + "url: https://me:" + secret + "@a.test", "5: tracker.url holds a login"},
		{github + "url: https://a.test?token=" + secret, "5: tracker.url has a part after ?"},
		{github + "token: " + secret, `5: unknown key "tracker.token"; did you mean "token_env"?`},
		{github + "token_env: ghp_" + secret, "5: tracker.token_env is not the name of a variable"},
		{github + "token_env: glpat-" + secret, "5: tracker.token_env is not the name of a variable"},
		{github + "token_env: \"" + secret, "5: this is not YAML"},
		{
			github + "url: https://a.test\n  host: {url: 'https://b.test'}",
			"6: host.token_env is missing, and the tracker's token is for another URL",
		},
	} {
		_, err := load(t, c.text)
		_, ok := errors.AsType[*Error](err)
		if !ok || !strings.HasPrefix(err.Error(), "bridge.yaml:"+c.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s\ngot  %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestAMissingFileSaysHowToStart(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), DefaultFile), nil)
	if fault, ok := errors.AsType[*Error](err); !ok || !strings.Contains(fault.Fix, smallest) {
		t.Fatal(err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(example)
	f.Add("a: &a {b: [1, *a]}\n<<: *a\n? c\n: !!str d\n")
	file := filepath.Join(f.TempDir(), DefaultFile)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Load(file, testKinds())
		if _, ok := errors.AsType[*Error](err); ok == (cfg != nil) {
			t.Fatalf("got %v and %v", cfg, err)
		}
	})
}

func TestTheReferenceNamesEveryKey(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	var walk func(prefix string, of reflect.Type)
	walk = func(prefix string, of reflect.Type) {
		keys, fields := keysOf(of)
		for i, key := range keys {
			inner := of.FieldByIndex(fields[i]).Type
			if inner.Kind() == reflect.Slice {
				inner = inner.Elem()
			}
			ownTable := inner == reflect.TypeFor[Project]() || inner == reflect.TypeFor[Service]()
			if (ownTable || inner.Kind() != reflect.Struct) && !strings.Contains(string(page), "`"+prefix+key+"`") {
				t.Errorf("the reference lacks %s%s", prefix, key)
			}
			if ownTable {
				walk("", inner)
			} else if inner.Kind() == reflect.Struct {
				walk(prefix+key+".", inner)
			}
		}
	}
	walk("", reflect.TypeFor[Config]())
}

func TestTheReferenceGivesTheTrueDefaults(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), DefaultFile)
	load := func(top, own string) (*Config, error) {
		if err := os.WriteFile(file, []byte(top+"\nprojects:\n- tracker: {kind: local}\n  "+own), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(file, nil)
	}
	want, err := load("", "")
	if err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_.]+)` \\| `([^`]+)` \\|").FindAllStringSubmatch(string(page), -1) {
		entry := row[1] + ": " + row[2]
		if outer, inner, nested := strings.Cut(row[1], "."); nested {
			entry = outer + ": {" + inner + ": " + row[2] + "}"
		}
		got, err := load("", entry)
		if err != nil {
			got, err = load(entry, "")
		}
		if err != nil {
			continue // It is a key of a service or a list, or needs another beside it.
		}
		compared++
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the default of %s is not %s", row[1], row[2])
		}
	}
	if compared < 20 {
		t.Errorf("only %d defaults were compared", compared)
	}
}
