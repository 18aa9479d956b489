package agent_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/agenttest"
	"threadsmith/internal/sandbox"
)

func wantNoKeyInside(t *testing.T, model *agenttest.Model) {
	t.Helper()
	if !model.Saw(agenttest.Searched) || model.Saw(agenttest.Found) {
		t.Errorf("the agent looked for the key: %t; it found it: %t", model.Saw(agenttest.Searched), model.Saw(agenttest.Found))
	}
}

const (
	googleAccount = `{"type":"authorized_user","client_id":"a","client_secret":"b","refresh_token":"c","token_uri":"URL/token"}`
	azureProvider = "model = 'deployed'\nmodel_provider = 'azure'\n[model_providers.azure]\nname = 'Azure'\nbase_url = 'URL/openai'\n" +
		"env_key = 'AZURE_OPENAI_API_KEY'\nquery_params = {api-version = 'preview'}\n"
)

func TestRealAgentsUseTheAccountThatWasChosen(t *testing.T) {
	if !agenttest.Isolate(t) {
		return
	}
	const claude, codex, gemini = agenttest.Claude, agenttest.Codex, agenttest.Gemini
	// A personal login is at hand throughout, and the model refuses it.
	personal := `{"claudeAiOauth":{"accessToken":"personal-token"}}`
	for name, test := range map[string]struct {
		agent string
		// env is exported, and file is written under the operator's home. In both, URL is the model's and KEY its key.
		env, file, content string
		// want matches the address and the Authorization header of a request.
		want string
	}{
		"Bedrock, signed": {
			agent: claude, want: `^/model/eu.anthropic.claude.*/invoke-with-response-stream AWS4-HMAC-SHA256 .*/eu-west-1/bedrock/`,
			env: "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1 AWS_ACCESS_KEY_ID=KEY " +
				"AWS_SECRET_ACCESS_KEY=KEY ANTHROPIC_BEDROCK_BASE_URL=URL",
		},
		"Bedrock, in the settings": {
			agent: claude, want: `^/model/.* Bearer`, file: ".claude/settings.json",
			content: `{"env":{"CLAUDE_CODE_USE_BEDROCK":"1","AWS_BEARER_TOKEN_BEDROCK":"KEY","ANTHROPIC_BEDROCK_BASE_URL":"URL"}}`,
		},
		"Claude on Vertex": {
			agent: claude, want: `^/v1/projects/shop/locations/europe-west1/publishers/anthropic/models/claude.* Bearer`,
			env:  "CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=europe-west1 ANTHROPIC_VERTEX_PROJECT_ID=shop ANTHROPIC_VERTEX_BASE_URL=URL/v1",
			file: "google.json", content: googleAccount,
		},
		"Foundry, with a key": {
			agent: claude, want: `^/anthropic/v1/messages`,
			env: "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_BASE_URL=URL/anthropic ANTHROPIC_FOUNDRY_API_KEY=KEY",
		},
		"Foundry, with an application": {
			agent: claude, want: `^/v1/messages.* Bearer`,
			env: "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_BASE_URL=URL AZURE_AUTHORITY_HOST=URL " +
				"AZURE_TENANT_ID=t AZURE_CLIENT_SECRET=KEY",
		},
		"Codex on Azure": {
			agent: codex, want: `^/openai/responses\?api-version=preview Bearer`,
			env: "AZURE_OPENAI_API_KEY=KEY OPENAI_API_KEY=personal-key", file: ".codex/config.toml", content: azureProvider,
		},
		"Codex with a saved key": {
			agent: codex, want: `^/v1/responses Bearer`,
			env: "OPENAI_BASE_URL=URL/v1", file: ".codex/auth.json", content: `{"OPENAI_API_KEY":"KEY"}`,
		},
		"Gemini on Vertex": {
			agent: gemini, want: `^/v1beta1/projects/shop/locations/asia-east1/publishers/google/models/gemini-2.5-pro:.* Bearer`,
			env:  "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_CLOUD_PROJECT=shop GOOGLE_CLOUD_LOCATION=asia-east1 GOOGLE_VERTEX_BASE_URL=URL",
			file: "google.json", content: googleAccount,
		},
	} {
		t.Run(name, func(t *testing.T) {
			model := agenttest.NewModel(t, agenttest.Steps(step{Shell: agenttest.Search}, answer42))
			fill := strings.NewReplacer("=URL", "="+model.URL, `"URL`, `"`+model.URL, "'URL", "'"+model.URL, "=KEY", "="+agenttest.Key,
				`"KEY`, `"`+agenttest.Key).Replace
			home := t.TempDir()
			t.Setenv("HOME", home)
			t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(home, "google.json"))
			t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			write(t, filepath.Join(home, ".claude/.credentials.json"), personal)
			if test.file != "" {
				write(t, filepath.Join(home, test.file), fill(test.content))
			}
			for variable, value := range sandbox.ParseEnv(strings.Fields(fill(test.env))) {
				t.Setenv(variable, value)
			}
			cfg := model.Agent(t, test.agent)
			cfg.Env = nil
			usage := newFixture(t, sandbox.Bubblewrap, cfg).mustAsk("42")
			wantNoKeyInside(t, model)
			last := model.Requests()[len(model.Requests())-1]
			if got := last.URL + " " + last.Header.Get("Authorization"); !regexp.MustCompile(test.want).MatchString(got) {
				t.Errorf("the model got %s", got)
			}
			if usage.Tokens != 2*(agenttest.InputTokens+agenttest.OutputTokens) {
				t.Errorf("usage = %+v", usage)
			}
		})
	}
}

// The scripted model does not speak Converse, so the test ends at the first request.
func TestRealOpenCodeReachesAzureAndBedrock(t *testing.T) {
	if !agenttest.Isolate(t) {
		return
	}
	for chosen, test := range map[string]struct{ env, path, want string }{
		"azure/gpt-5": {"AZURE_API_KEY", "/openai/v1", `^/openai/v1/responses \S*` + agenttest.Key},
		"amazon-bedrock/anthropic.claude-sonnet-4-6": {
			"AWS_BEARER_TOKEN_BEDROCK", "", `^/model/.*/converse-stream Bearer ` + agenttest.Key,
		},
	} {
		t.Run(chosen, func(t *testing.T) {
			t.Parallel()
			var got atomic.Value
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				got.Store(r.URL.Path + " " + r.Header.Get("Authorization") + r.Header.Get("Api-Key"))
				http.Error(w, `{"message":"enough","error":{"message":"enough"}}`, http.StatusBadRequest)
			}))
			defer server.Close()
			provider, _, _ := strings.Cut(chosen, "/")
			settings := fmt.Sprintf(`{"provider":{%q:{"options":{"baseURL":%q}}}} // mine`+"\n", provider, server.URL+test.path)
			cfg := agenttest.NewModel(t, nil).Agent(t, agenttest.OpenCode)
			cfg.Model = chosen
			cfg.Env = []string{test.env + "=" + agenttest.Key, "OPENCODE_CONFIG_CONTENT=" + settings}
			_, _, err := newFixture(t, sandbox.Bubblewrap, cfg).ask()
			if request, _ := got.Load().(string); !regexp.MustCompile(test.want).MatchString(request) {
				t.Errorf("the provider got %q; the run ended with %v", request, err)
			}
		})
	}
}

func TestWhatOpenCodeIsGivenOfItsLogins(t *testing.T) {
	const logins = `{"anthropic":{"type":"api","key":"secret-saved-key"},"other":{"type":"api","key":"secret-other-key"},
		"openai":{"type":"oauth","access":"secret-access","refresh":"secret-refresh","expires":9000000000000}}`
	const settings = `{"provider":{"own":{"options":{"baseURL":"https://own.example","apiKey":"{env:OWN}",
		"headers":{"X-Key":"secret-header"}}}}}`
	for chosen, test := range map[string]struct{ settings, want string }{
		"anthropic/a": {"{}", `"anthropic":{"options":{"apiKey":"no-key","baseURL":"http://127.0.0.1`},
		"own/a":       {settings, `"own":{"options":{"apiKey":"no-key","baseURL":"http://127.0.0.1`},
		"openai/a":    {"{}", `"openai":{"options":{"apiKey":"no-key","baseURL":"http://127.0.0.1`},
	} {
		bin := bareMachine(t)
		write(t, filepath.Join(os.Getenv("HOME"), ".local/share/opencode/auth.json"), logins)
		write(t, filepath.Join(bin, "opencode"), "#!/bin/sh\n{ env; cat ~/.local/share/opencode/auth.json; } > given")
		t.Setenv("OWN", "secret-own-key")
		t.Setenv("OPENCODE_CONFIG_CONTENT", test.settings)
		f := newFixture(t, sandbox.None, config.Agent{Model: chosen})
		_, _, err := f.ask()
		if given := f.read("given"); !strings.Contains(given, test.want) || strings.Contains(given, "secret-") {
			t.Errorf("%s was given %s, and ended with %v", chosen, given, err)
		}
	}
}

func TestAnAccountThatCannotBeUsedIsNeverSwappedForAnother(t *testing.T) {
	for _, test := range []struct{ kind, env, file, content, want string }{
		{kind: "claude", env: "CLAUDE_CODE_USE_MANTLE=1", want: "CLAUDE_CODE_USE_MANTLE chooses a provider"},
		{kind: "claude", env: "CLAUDE_CODE_USE_FOUNDRY=1", want: "ANTHROPIC_FOUNDRY_RESOURCE must be set"},
		{kind: "claude", env: "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=elsewhere.example/", want: "AWS_REGION must be set to a name"},
		{kind: "claude", env: "CLAUDE_CODE_USE_VERTEX=1 GOOGLE_APPLICATION_CREDENTIALS=/no/file", want: "no Google credentials"},
		{kind: "claude", env: "ANTHROPIC_BASE_URL=gateway", want: "ANTHROPIC_BASE_URL is not an http or https URL"},
		{kind: "codex", file: ".codex/config.toml", content: azureProvider, want: "AZURE_OPENAI_API_KEY is not set"},
		{kind: "codex", file: ".codex/config.toml", content: "model_provider = 'amazon-bedrock'", want: "whose address is not known"},
		{kind: "codex", file: ".codex/config.toml", content: "model_provider = ", want: "config.toml, which may choose"},
	} {
		t.Run(test.want, func(t *testing.T) {
			bareMachine(t)
			for variable, value := range sandbox.ParseEnv(strings.Fields(test.env +
				" ANTHROPIC_API_KEY=personal OPENAI_API_KEY=personal")) {
				t.Setenv(variable, value)
			}
			if test.file != "" {
				write(t, filepath.Join(os.Getenv("HOME"), test.file), test.content)
			}
			f := newFixture(t, sandbox.None, config.Agent{Kind: test.kind, Command: []string{"sh", "-c", "echo > started"}})
			_, _, err := f.ask()
			wantError(t, err, test.want, true)
			if f.read("started") != "" {
				t.Error("the agent was started")
			}
		})
	}
}

func TestACommandKeepsItsKeyAndReachesItsModel(t *testing.T) {
	if !agenttest.Isolate(t) {
		return
	}
	model := agenttest.NewModel(t, agenttest.Steps(answer42))
	const program = `fetch(process.env.OPENAI_BASE_URL + '/responses', {
		method: 'POST', body: '{}', headers: {authorization: 'Bearer ' + process.env.OPENAI_API_KEY},
	}).then(reply => console.log(JSON.stringify({text: String(reply.status), tokens: 3000000})))`
	env := []string{"OPENAI_API_KEY=" + agenttest.Key, "OPENAI_BASE_URL=" + model.URL + "/v1"}
	f := newFixture(t, sandbox.Bubblewrap, config.Agent{Kind: "command", Command: []string{"node", "-e", program}, Env: env})
	if usage := f.mustAsk("200"); usage.Unpriced != 1 || usage.Estimate != 30 || usage.USD != 0 {
		t.Errorf("usage = %+v", usage)
	}
}
