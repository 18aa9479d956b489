package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v4"

	"threadsmith/internal/model"
)

const openCodeConfig = "OPENCODE_CONFIG_CONTENT"

// openCodeLogin holds a key or a login for each provider. Its paths are those of a ChatGPT login.
var openCodeLogin = loginFile{
	dir: ".local/share", dirVariable: "XDG_DATA_HOME", name: "opencode/auth.json", only: "openai",
	token: []string{"openai", "access"}, expiry: []string{"openai", "expires"}, hosts: []string{"auth.openai.com"},
}

// openCodeProvider is where a provider's key is found, and where it is sent.
type openCodeProvider struct{ keyVariable, address string }

var openCodeProviders = map[string]openCodeProvider{
	"anthropic":      {"ANTHROPIC_API_KEY", "https://api.anthropic.com/v1"},
	"openai":         {"OPENAI_API_KEY", "https://api.openai.com/v1"},
	"google":         {"GOOGLE_GENERATIVE_AI_API_KEY", "https://" + geminiHost + "/v1beta"},
	"openrouter":     {"OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"},
	"opencode":       {"OPENCODE_API_KEY", "https://opencode.ai/zen/v1"},
	"deepseek":       {"DEEPSEEK_API_KEY", "https://api.deepseek.com"},
	"groq":           {"GROQ_API_KEY", "https://api.groq.com/openai/v1"},
	"mistral":        {"MISTRAL_API_KEY", "https://api.mistral.ai/v1"},
	"xai":            {"XAI_API_KEY", "https://api.x.ai/v1"},
	"azure":          {keyVariable: "AZURE_API_KEY"},
	"amazon-bedrock": {keyVariable: "AWS_BEARER_TOKEN_BEDROCK"},
}

// openCodeUsual are offered to an OpenCode that is given no model.
var openCodeUsual = []string{"anthropic", "openai", "google", "openrouter", "opencode"}

// connectOpenCode rewrites the operator's config so that each provider that may be used is on the route.
func connectOpenCode(ctx context.Context, r *run) error {
	settings := lenientObject([]byte(cmp.Or(r.account.operator[openCodeConfig], "{}")))
	if settings.fields() == nil {
		return errors.New(openCodeConfig + " is not a JSON object")
	}
	logins, err := openCodeLogin.read(r.known)
	if err != nil {
		return err
	}
	chosen, _, hasModel := strings.Cut(cmp.Or(r.agent.config.Model, settings.text("model")), "/")
	names := append(slices.Collect(maps.Keys(settings.child("provider").fields())), chosen)
	if !hasModel {
		names = append(names, openCodeUsual...)
	}
	serve := func(name string, upstream model.Upstream) {
		address := r.account.serve(fmt.Sprint("provider", len(r.account.upstreams)), upstream)
		options := settings.child("provider", name, "options").withText(address, "baseURL").withText(placeholder, "apiKey")
		settings = settings.with(options.without("headers", "endpoint"), "provider", name, "options")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		upstream, err := r.openCodeUpstream(ctx, name, settings.child("provider", name, "options"), logins.text(name, "key"))
		switch {
		case err != nil && (name == chosen || !hasModel):
			return err
		case err == nil && upstream.URL != nil:
			serve(name, upstream)
		}
	}
	hasAccount := r.account.routed
	if hasModel {
		hasAccount = chosen != "openai" || settings.text("provider", "openai", "options", "apiKey") != ""
	}
	if !hasAccount && logins.text(openCodeLogin.token...) != "" {
		upstream, err := r.openCodeOnChatGPT(ctx)
		if err != nil {
			return err
		}
		serve("openai", upstream)
	}
	for _, name := range openCodeUsual {
		r.withhold(openCodeProviders[name].keyVariable)
	}
	r.env[openCodeConfig] = string(settings)
	return nil
}

// openCodeUpstream returns one with no URL for a provider that the route cannot serve, or that has no key.
func (r *run) openCodeUpstream(ctx context.Context, name string, options object, savedKey string) (upstream model.Upstream, err error) {
	a := &r.account
	known := openCodeProviders[name]
	// The program's libraries read such a variable, if the agent is given it.
	address := cmp.Or(options.text("endpoint"), options.text("baseURL"), r.env[strings.ToUpper(name)+"_BASE_URL"])
	address = r.expand(address, false)
	hasKey := cmp.Or(options.text("apiKey"), a.operator[known.keyVariable], savedKey) != ""
	switch {
	case name == "amazon-bedrock":
		return r.openCodeOnBedrock(ctx, address, options, savedKey)
	case name == "azure" && address == "":
		resource := cmp.Or(r.expand(options.text("resourceName"), false), a.operator["AZURE_RESOURCE_NAME"])
		if err := model.CheckName("AZURE_RESOURCE_NAME", resource); err != nil {
			return upstream, err
		}
		address = "https://" + resource + ".openai.azure.com/openai/v1"
	case address == "" && known.address == "" && savedKey != "":
		return upstream, fmt.Errorf("the address of %s is not known: set provider.%[1]s.options.baseURL in %s", name, openCodeConfig)
	case address == "" && (known.address == "" || !hasKey):
		return upstream, nil
	}
	upstream.URL, err = model.ParseURL("the baseURL of "+name, cmp.Or(address, known.address))
	key := cmp.Or(r.expand(options.text("apiKey"), true), a.operator[known.keyVariable], savedKey)
	r.known.Add(key)
	r.withhold(known.keyVariable)
	switch {
	case name == "azure":
		r.secretHeader(&upstream, "Api-Key", key)
		r.env["AZURE_RESOURCE_NAME"] = "threadsmith" // The program wants one, although the address outranks it.
	case key != "":
		upstream.Credential = model.Key(key)
	}
	for header := range options.child("headers").fields() {
		r.secretHeader(&upstream, header, r.expand(options.text("headers", header), true))
	}
	return upstream, err
}

func (r *run) openCodeOnBedrock(ctx context.Context, address string, options object, savedKey string) (model.Upstream, error) {
	env := r.account.operator
	env["AWS_REGION"] = cmp.Or(options.text("region"), env["AWS_REGION"])
	env["AWS_PROFILE"] = cmp.Or(options.text("profile"), env["AWS_PROFILE"])
	env["AWS_BEARER_TOKEN_BEDROCK"] = cmp.Or(env["AWS_BEARER_TOKEN_BEDROCK"], savedKey)
	upstream, region, err := r.account.cloud.Bedrock(ctx, address)
	r.withhold(awsKeys...)
	r.env["AWS_BEARER_TOKEN_BEDROCK"] = placeholder
	r.env["AWS_REGION"] = region
	return upstream, err
}

var openCodeReference = regexp.MustCompile(`\{(env|file):([^}]+)\}`)

// expand fills in the variables and files that a value of OpenCode's config refers to. It withholds those of a secret.
func (r *run) expand(value string, secret bool) string {
	return openCodeReference.ReplaceAllStringFunc(value, func(reference string) string {
		match := openCodeReference.FindStringSubmatch(reference)
		if match[1] == "file" {
			path, inHome := strings.CutPrefix(match[2], "~/")
			if home, _ := os.UserHomeDir(); inHome {
				path = filepath.Join(home, path)
			}
			content, _ := os.ReadFile(path) // The provider refuses a key that is missing.
			return strings.TrimSpace(string(content))
		}
		if secret {
			r.withhold(match[2])
		}
		return r.account.operator[match[2]]
	})
}

// chatGPTPlaceholder makes OpenCode offer a subscription's models. It never expires, so the program refreshes nothing.
const chatGPTPlaceholder = `{"openai":{"type":"oauth","access":"` + placeholder + `","refresh":"` + placeholder +
	`","expires":9000000000000}}`

// openCodeOnChatGPT serves a ChatGPT login. The program sends a request past its baseURL only if the path has /v1/responses
// in it, which no address on the route has.
func (r *run) openCodeOnChatGPT(ctx context.Context) (upstream model.Upstream, err error) {
	login, content, err := r.openLogin(ctx, openCodeLogin)
	if login == nil {
		return upstream, cmp.Or(err, errors.New("its ChatGPT login is gone"))
	}
	upstream.Credential = login
	upstream.Header = http.Header{}
	if account := content.text("openai", "accountId"); account != "" {
		upstream.Header.Set("Chatgpt-Account-Id", account)
	}
	if region := chatGPTResidency(content.text(openCodeLogin.token...)); region != "" {
		upstream.Header.Set("X-Openai-Internal-Codex-Residency", region)
	}
	if _, err := r.writeHome(openCodeLogin.inHome(), chatGPTPlaceholder); err != nil {
		return upstream, err
	}
	upstream.URL, err = url.Parse(chatGPTAddress)
	return upstream, err
}

// chatGPTResidency returns the region to which an access token holds its account's requests, if any.
func chatGPTResidency(token string) string {
	var claims struct {
		jwt.RegisteredClaims
		Residency string `json:"chatgpt_compute_residency"`
		Account   struct {
			Residency string `json:"chatgpt_compute_residency"`
		} `json:"https://api.openai.com/auth"`
	}
	_, _, _ = jwt.NewParser().ParseUnverified(token, &claims) // A token of another form names no region.
	if region := cmp.Or(claims.Account.Residency, claims.Residency); region != "no_constraint" {
		return region
	}
	return ""
}
