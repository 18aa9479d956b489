package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"threadsmith/internal/model"
)

// chatGPTAddress serves those who log in with ChatGPT.
const chatGPTAddress = "https://chatgpt.com/backend-api/codex"

var (
	codexKeys  = []string{"CODEX_API_KEY", "OPENAI_API_KEY"}
	codexLogin = loginFile{
		dir: ".codex", dirVariable: "CODEX_HOME", name: "auth.json",
		token: []string{"tokens", "access_token"}, hosts: []string{"auth.openai.com"}, baseVariable: "OPENAI_BASE_URL",
	}
)

// codexConfig is the part of the operator's config.toml that chooses an account. No other part is used.
type codexConfig struct {
	Model     string
	Provider  string                   `toml:"model_provider"`
	BaseURL   string                   `toml:"openai_base_url"`
	Providers map[string]codexProvider `toml:"model_providers"`
}

type codexProvider struct {
	Name       string
	BaseURL    string            `toml:"base_url"`
	KeyEnv     string            `toml:"env_key"`
	Token      string            `toml:"experimental_bearer_token"`
	UsesLogin  bool              `toml:"requires_openai_auth"`
	Query      map[string]string `toml:"query_params"`
	Headers    map[string]string `toml:"http_headers"`
	HeadersEnv map[string]string `toml:"env_http_headers"`
}

func connectCodex(ctx context.Context, r *run) error {
	if r.commandSets("model_provider") {
		return nil // The operator's command names a provider of its own, which the agent reaches by itself.
	}
	var settings codexConfig
	file := filepath.Join(codexLogin.folder(), "config.toml")
	if _, err := toml.DecodeFile(file, &settings); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s, which may choose the provider, cannot be read: %w", file, err)
	}
	if settings.Provider != "" && settings.Provider != "openai" {
		return codexOnProvider(ctx, r, settings)
	}
	address := cmp.Or(r.account.operator["OPENAI_BASE_URL"], settings.BaseURL)
	for _, word := range r.agent.config.Command {
		if _, value, found := strings.Cut(word, "openai_base_url="); found {
			address = strings.Trim(value, `"'`)
		}
	}
	upstream, err := codexOnOpenAI(ctx, r, address)
	if err != nil || upstream.Credential == nil {
		return err
	}
	r.withhold(codexKeys...)
	r.env["CODEX_API_KEY"] = placeholder
	r.env["OPENAI_BASE_URL"] = r.account.serve("codex", upstream)
	return nil
}

// codexOnOpenAI returns an upstream with no credential if there is neither a key nor a login.
func codexOnOpenAI(ctx context.Context, r *run, address string) (upstream model.Upstream, err error) {
	usual := "https://api.openai.com/v1"
	key := cmp.Or(r.account.operator["CODEX_API_KEY"], r.account.operator["OPENAI_API_KEY"])
	if key == "" {
		login, content, err := r.openLogin(ctx, codexLogin)
		if err != nil {
			return upstream, err
		}
		key = content.text("OPENAI_API_KEY")
		if login != nil && (key == "" || content.text("auth_mode") == "chatgpt") {
			key = ""
			usual = chatGPTAddress
			upstream.Credential = login
			upstream.Header = http.Header{"Chatgpt-Account-Id": {content.text("tokens", "account_id")}}
		}
	}
	if key != "" {
		upstream.Credential = model.Bearer(key)
	}
	upstream.URL, err = model.ParseURL("Codex's base URL", cmp.Or(address, usual))
	return upstream, err
}

// codexOnProvider serves an entry of model_providers, which is how Codex is pointed at Azure or a gateway.
func codexOnProvider(ctx context.Context, r *run, settings codexConfig) (err error) {
	a := &r.account
	provider := settings.Providers[settings.Provider]
	var upstream model.Upstream
	switch {
	case provider.UsesLogin:
		upstream, err = codexOnOpenAI(ctx, r, provider.BaseURL)
	case provider.BaseURL == "":
		const advice = "give it a base_url, or choose it with -c model_provider=… in agent.command and name its key in agent.env"
		return fmt.Errorf("config.toml chooses the provider %s, whose address is not known: %s", settings.Provider, advice)
	case provider.KeyEnv != "" && a.operator[provider.KeyEnv] == "":
		return fmt.Errorf("config.toml chooses the provider %s, whose key %s is not set", settings.Provider, provider.KeyEnv)
	default:
		upstream.URL, err = model.ParseURL("the base_url of "+settings.Provider, provider.BaseURL)
	}
	if err != nil {
		return err
	}
	if key := cmp.Or(a.operator[provider.KeyEnv], provider.Token); key != "" {
		r.known.Add(key)
		upstream.Credential = model.Bearer(key)
	}
	query := upstream.URL.Query()
	for name, value := range provider.Query {
		query.Set(name, value)
	}
	upstream.URL.RawQuery = query.Encode()
	for name, value := range provider.Headers {
		r.secretHeader(&upstream, name, value)
	}
	for name, variable := range provider.HeadersEnv {
		if a.operator[variable] != "" {
			r.secretHeader(&upstream, name, a.operator[variable])
			r.withhold(variable)
		}
	}
	r.withhold(append(slices.Clone(codexKeys), provider.KeyEnv)...)
	// Codex adapts its requests to Azure, which it knows by the provider's name or address.
	name := cmp.Or(provider.Name, settings.Provider)
	if strings.Contains(upstream.URL.Host, ".azure") {
		name = "azure"
	}
	entry := fmt.Sprintf(`{name=%q,base_url=%q,wire_api="responses"}`, name, a.serve("codex", upstream))
	r.codexSettings = append(r.codexSettings, "model_provider=threadsmith", "model_providers.threadsmith="+entry)
	// A provider has names of its own for its models.
	r.agent.config.Model = cmp.Or(r.agent.config.Model, settings.Model)
	return nil
}
