package agent

import (
	"context"
	"fmt"
	"regexp"

	"threadsmith/internal/sandbox"
)

func geminiCLI() product {
	return product{
		name:        "gemini",
		kind:        kindACP,
		args:        []string{"--acp"},
		drive:       driveGemini,
		program:     regexp.MustCompile(`^gemini(-cli)?($|[@.])`),
		keys:        []string{"GEMINI_API_KEY"},
		settings:    []string{"GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT", "GEMINI_MODEL"},
		login:       loginFile{dir: ".gemini", name: "oauth_creds.json"},
		loginAdvice: "set GEMINI_API_KEY, or log in with `gemini`",
	}
}

// With folder trust on, and no folder trusted, the repository's settings, hooks and GEMINI.md stay unread.
const geminiSettings = `{
	"privacy": {"usageStatisticsEnabled": false},
	"general": {"enableAutoUpdate": false},
	"advanced": {"ignoreLocalEnv": true},
	"security": {"folderTrust": {"enabled": true}, "auth": {%s}}
}`

var geminiRetry = regexp.MustCompile(`(?s)^\[Retry \d+/\d+\] (.*)`)

func driveGemini(ctx context.Context, r *run) (string, error) {
	auth := ""
	if r.loginCopy != nil {
		auth = `"selectedType": "oauth-personal"`
	}
	if _, err := r.writeHome(".gemini/settings.json", fmt.Sprintf(geminiSettings, auth)); err != nil {
		return "", err
	}
	r.defaults(sandbox.Env{"NO_BROWSER": "true", "GEMINI_CLI_NO_RELAUNCH": "true"})
	if r.agent.config.Model != "" {
		r.env["GEMINI_MODEL"] = r.agent.config.Model
	}
	client := &acpClient{run: r, retryNotice: geminiRetry}
	return client.drive(ctx)
}
