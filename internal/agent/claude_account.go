package agent

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/model"
	"threadsmith/internal/sandbox"
)

var (
	claudeKeys = []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS",
		"ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK",
	}
	awsKeys = []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK"}
	// otherClaudeProviders are switches of Claude Code that the route does not serve.
	otherClaudeProviders = []string{
		"CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
	}
	claudeLogin = loginFile{
		dir: ".claude", dirVariable: "CLAUDE_CONFIG_DIR", name: ".credentials.json", only: "claudeAiOauth",
		token: []string{"claudeAiOauth", "accessToken"}, expiry: []string{"claudeAiOauth", "expiresAt"},
		hosts: []string{"platform.claude.com", "console.anthropic.com"}, baseVariable: "ANTHROPIC_BASE_URL",
	}
)

// connectClaude finds the account in the order that Claude Code would.
func connectClaude(ctx context.Context, r *run) error {
	a := &r.account
	a.takeClaudeSettings()
	for _, name := range otherClaudeProviders {
		switch {
		case a.isOn(name) && r.env[name] == "":
			return notRoutable(name)
		case a.isOn(name):
			return nil
		}
	}
	find := claudeDirect
	switch {
	case a.isOn("CLAUDE_CODE_USE_BEDROCK"):
		find = claudeOnBedrock
	case a.isOn("CLAUDE_CODE_USE_FOUNDRY"):
		find = claudeOnFoundry
	case a.isOn("CLAUDE_CODE_USE_VERTEX"):
		find = claudeOnVertex
	}
	upstream, inside, err := find(ctx, r, a.url+"/claude")
	if err != nil || inside == nil {
		return err
	}
	for line := range strings.Lines(a.operator["ANTHROPIC_CUSTOM_HEADERS"]) {
		if name, value, found := strings.Cut(line, ":"); found {
			r.secretHeader(&upstream, name, value)
		}
	}
	a.serve("claude", upstream)
	r.withhold(claudeKeys...)
	maps.Copy(r.env, inside)
	return nil
}

var claudeAccountSetting = regexp.MustCompile(`^(CLAUDE_CODE_(USE|SKIP)_|ANTHROPIC_|AWS_|VERTEX_|CLOUD_ML_|GOOGLE_|AZURE_)`)

// takeClaudeSettings reads a cloud's variables from the operator's own settings, where Claude Code's setup puts them.
// It takes nothing unless they choose a cloud, and the environment has chosen none.
func (a *account) takeClaudeSettings() {
	data, _ := os.ReadFile(filepath.Join(claudeLogin.folder(), "settings.json"))
	settings := object(data).child("env")
	saved := account{operator: sandbox.Env{}}
	for name := range settings.fields() {
		if claudeAccountSetting.MatchString(name) {
			saved.operator[name] = settings.text(name)
		}
	}
	switches := append([]string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_VERTEX"}, otherClaudeProviders...)
	isSet := func(name string) bool { return a.operator[name] != "" }
	if slices.ContainsFunc(switches, saved.isOn) && !slices.ContainsFunc(switches, isSet) {
		maps.Copy(saved.operator, a.operator)
		maps.Copy(a.operator, saved.operator)
	}
}

// claudeDirect returns no variables if there is neither a key nor a login. The program may have some other way in.
func claudeDirect(ctx context.Context, r *run, url string) (model.Upstream, sandbox.Env, error) {
	a := &r.account
	inside := sandbox.Env{"ANTHROPIC_BASE_URL": url}
	upstream, err := a.plain("ANTHROPIC_BASE_URL", "https://api.anthropic.com", nil)
	if err != nil {
		return upstream, nil, err
	}
	key := a.operator["ANTHROPIC_API_KEY"]
	if key != "" {
		r.secretHeader(&upstream, "X-Api-Key", key)
		inside["ANTHROPIC_API_KEY"] = placeholder
	}
	switch {
	case a.operator["ANTHROPIC_AUTH_TOKEN"] != "":
		upstream.Credential = model.Bearer(a.operator["ANTHROPIC_AUTH_TOKEN"])
		inside["ANTHROPIC_AUTH_TOKEN"] = placeholder
	case key != "":
	case a.operator["CLAUDE_CODE_OAUTH_TOKEN"] != "":
		upstream.Credential = model.Bearer(a.operator["CLAUDE_CODE_OAUTH_TOKEN"])
		inside["CLAUDE_CODE_OAUTH_TOKEN"] = placeholder
	default:
		login, content, err := r.openLogin(ctx, claudeLogin)
		if login == nil {
			return upstream, nil, err
		}
		upstream.Credential = login
		inside["CLAUDE_CODE_OAUTH_TOKEN"] = placeholder
		// The plan decides which model is the default.
		inside["CLAUDE_CODE_SUBSCRIPTION_TYPE"] = content.text("claudeAiOauth", "subscriptionType")
	}
	return upstream, inside, nil
}

// gatewayToken is the credential of a gateway that signs in to the cloud itself. It is nil if there is none.
func (a *account) gatewayToken() model.Credential {
	if token := a.operator["ANTHROPIC_AUTH_TOKEN"]; token != "" {
		return model.Bearer(token)
	}
	return nil
}

func claudeOnBedrock(ctx context.Context, r *run, url string) (model.Upstream, sandbox.Env, error) {
	a := &r.account
	upstream, region, err := a.cloud.Bedrock(ctx, a.operator["ANTHROPIC_BEDROCK_BASE_URL"])
	if a.isOn("CLAUDE_CODE_SKIP_BEDROCK_AUTH") && a.operator["AWS_BEARER_TOKEN_BEDROCK"] == "" {
		upstream.Credential = a.gatewayToken()
	}
	r.withhold(awsKeys...)
	return upstream, sandbox.Env{
		"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1", "ANTHROPIC_BEDROCK_BASE_URL": url, "AWS_REGION": region,
	}, err
}

func claudeOnVertex(ctx context.Context, r *run, url string) (model.Upstream, sandbox.Env, error) {
	a := &r.account
	address := a.operator["ANTHROPIC_VERTEX_BASE_URL"]
	if address == "" {
		url += "/v1" // The operator's own address has its version in it.
	}
	upstream, err := model.Vertex(address)
	if err != nil {
		return upstream, nil, err
	}
	project := ""
	if a.isOn("CLAUDE_CODE_SKIP_VERTEX_AUTH") {
		upstream.Credential = a.gatewayToken()
	} else {
		project, err = a.cloud.UseGoogleAccount(ctx, &upstream)
	}
	r.withhold("GOOGLE_APPLICATION_CREDENTIALS")
	project = cmp.Or(a.operator["ANTHROPIC_VERTEX_PROJECT_ID"], a.operator["GOOGLE_CLOUD_PROJECT"], a.operator["GCLOUD_PROJECT"], project)
	return upstream, sandbox.Env{
		"CLAUDE_CODE_USE_VERTEX": "1", "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1", "ANTHROPIC_VERTEX_BASE_URL": url,
		"ANTHROPIC_VERTEX_PROJECT_ID": project, "ANTHROPIC_AUTH_TOKEN": placeholder,
	}, err
}

func claudeOnFoundry(ctx context.Context, r *run, url string) (model.Upstream, sandbox.Env, error) {
	a := &r.account
	resource := a.operator["ANTHROPIC_FOUNDRY_RESOURCE"]
	if a.operator["ANTHROPIC_FOUNDRY_BASE_URL"] == "" {
		if err := model.CheckName("ANTHROPIC_FOUNDRY_RESOURCE", resource); err != nil {
			return model.Upstream{}, nil, err
		}
	}
	upstream, err := a.plain("ANTHROPIC_FOUNDRY_BASE_URL", "https://"+resource+".services.ai.azure.com/anthropic", nil)
	switch {
	case a.operator["ANTHROPIC_FOUNDRY_AUTH_TOKEN"] != "":
		upstream.Credential = model.Bearer(a.operator["ANTHROPIC_FOUNDRY_AUTH_TOKEN"])
	case a.operator["ANTHROPIC_FOUNDRY_API_KEY"] != "":
		upstream.Credential = model.Key(a.operator["ANTHROPIC_FOUNDRY_API_KEY"])
	case a.isOn("CLAUDE_CODE_SKIP_FOUNDRY_AUTH"):
		upstream.Credential = a.gatewayToken()
	default:
		upstream.Credential = a.cloud.AzureAccount(ctx)
		r.withhold("AZURE_CLIENT_SECRET")
	}
	// The program refuses a resource beside an address.
	r.withhold("ANTHROPIC_FOUNDRY_RESOURCE")
	return upstream, sandbox.Env{
		"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_BASE_URL": url, "ANTHROPIC_FOUNDRY_API_KEY": placeholder,
	}, err
}
