package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"threadsmith/internal/model"
	"threadsmith/internal/sandbox"
)

const geminiHost = "generativelanguage.googleapis.com"

func geminiCLI() product {
	return product{
		name:         "gemini",
		kind:         kindACP,
		args:         []string{"--acp"},
		drive:        driveGemini,
		connect:      connectGemini,
		program:      regexp.MustCompile(`^gemini(-cli)?($|[@.])`),
		keys:         geminiKeys,
		settings:     []string{"GOOGLE_GEMINI_BASE_URL", "GEMINI_MODEL"},
		hosts:        []string{geminiHost},
		sessionFiles: []string{".gemini/projects.json", ".gemini/tmp/*/.project_root", ".gemini/tmp/*/chats/**"},
		loginAdvice:  "set GEMINI_API_KEY, or log in with `gemini`",
	}
}

var (
	geminiKeys  = []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}
	geminiLogin = loginFile{
		dir: ".gemini", name: "oauth_creds.json", token: []string{"access_token"}, expiry: []string{"expiry_date"},
		hosts: []string{"oauth2.googleapis.com"}, baseVariable: "CODE_ASSIST_ENDPOINT",
	}
)

func connectGemini(ctx context.Context, r *run) error {
	a := &r.account
	settings, _ := os.ReadFile(filepath.Join(geminiLogin.folder(), "settings.json"))
	key := a.operator["GEMINI_API_KEY"]
	choseVertex := key == "" && lenientObject(settings).text("security", "auth", "selectedType") == "vertex-ai"
	r.withhold(geminiKeys...)
	switch {
	case a.isOn("GOOGLE_GENAI_USE_VERTEXAI") || choseVertex:
		return geminiOnVertex(ctx, r)
	case key != "":
		upstream, err := a.plain("GOOGLE_GEMINI_BASE_URL", "https://"+geminiHost, model.Key(key))
		r.env["GEMINI_API_KEY"] = placeholder
		r.env["GOOGLE_GEMINI_BASE_URL"] = a.serve("gemini", upstream)
		return err
	}
	login, _, err := r.openLogin(ctx, geminiLogin)
	if login == nil {
		return err
	}
	upstream, err := a.plain("CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com", login)
	upstream.API = model.CodeAssist
	r.env["CODE_ASSIST_ENDPOINT"] = a.serve("gemini", upstream)
	r.env["GOOGLE_GENAI_USE_GCA"] = "true"
	r.env["GOOGLE_CLOUD_ACCESS_TOKEN"] = placeholder
	r.pass("GOOGLE_CLOUD_PROJECT")
	return err
}

// geminiOnVertex has the program believe that it holds a key, with which it names no project. The route adds that.
func geminiOnVertex(ctx context.Context, r *run) error {
	a := &r.account
	address := a.operator["GOOGLE_VERTEX_BASE_URL"]
	upstream, err := model.Vertex(address)
	if err != nil {
		return err
	}
	if key := a.operator["GOOGLE_API_KEY"]; key != "" {
		upstream.Credential = model.Key(key)
	} else {
		project, err := a.cloud.UseGoogleAccount(ctx, &upstream)
		project = cmp.Or(a.operator["GOOGLE_CLOUD_PROJECT"], project)
		location := cmp.Or(a.operator["GOOGLE_CLOUD_LOCATION"], "global")
		if err := cmp.Or(err, model.CheckName("GOOGLE_CLOUD_LOCATION", location)); err != nil {
			return err
		}
		if project == "" {
			return errors.New("GOOGLE_CLOUD_PROJECT is not set")
		}
		upstream.Locate = func(target *url.URL) {
			target.Path = strings.Replace(target.Path, "/publishers/", "/projects/"+project+"/locations/"+location+"/publishers/", 1)
			if address == "" {
				model.LocateVertex(target)
			}
		}
	}
	r.withhold("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
	r.env["GOOGLE_API_KEY"] = placeholder
	r.env["GOOGLE_VERTEX_BASE_URL"] = a.serve("gemini", upstream)
	return nil
}

// With folder trust on, and no folder trusted, the repository's settings, hooks and GEMINI.md stay unread.
const geminiSettings = `{
	"privacy": {"usageStatisticsEnabled": false},
	"general": {"enableAutoUpdate": false},
	"advanced": {"ignoreLocalEnv": true},
	"skills": {"enabled": false},
	"agents": {"overrides": {"generalist": {"enabled": false}, "cli_help": {"enabled": false}}},
	"tools": {"exclude": ["google_web_search"]},
	"security": {"folderTrust": {"enabled": true}, "auth": {%s}}
}`

var geminiRetry = regexp.MustCompile(`(?s)^\[Retry \d+/\d+\] (.*)`)

func driveGemini(ctx context.Context, r *run) (said string, err error) {
	// Under ACP, only the settings choose the kind of account.
	auth := ""
	switch {
	case r.env["GOOGLE_VERTEX_BASE_URL"] != "":
		auth = `"selectedType": "vertex-ai"`
	case r.env["CODE_ASSIST_ENDPOINT"] != "" && r.env["GEMINI_API_KEY"] == "":
		auth = `"selectedType": "oauth-personal"`
	}
	if _, err := r.writeHome(".gemini/settings.json", fmt.Sprintf(geminiSettings, auth)); err != nil {
		return "", err
	}
	if len(r.tools) > 0 {
		// It starts MCP servers only in a folder that it trusts, where it would also run the repository's own.
		restore, asideErr := setAside(r.request.Workspace, ".gemini", ".env", "GEMINI.md")
		if asideErr != nil {
			return "", asideErr
		}
		defer func() { err = errors.Join(err, restore()) }()
		r.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
	}
	r.defaults(sandbox.Env{"NO_BROWSER": "true", "GEMINI_CLI_NO_RELAUNCH": "true"})
	if r.agent.config.Model != "" {
		r.env["GEMINI_MODEL"] = r.agent.config.Model
	}
	client := &acpClient{run: r, retryNotice: geminiRetry, replaysLate: r.account.routed}
	return client.drive(ctx)
}
