package agent

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"

	"threadsmith/internal/lists"
	"threadsmith/internal/sandbox"
)

func openCode() product {
	return product{
		name:         "opencode",
		kind:         kindACP,
		args:         []string{"acp"},
		drive:        driveOpenCode,
		program:      regexp.MustCompile(`^opencode(-ai)?($|[@.])`),
		connect:      connectOpenCode,
		keys:         lists.Map(openCodeUsual, func(name string) string { return openCodeProviders[name].keyVariable }),
		hosts:        []string{"opencode.ai"},
		sessionFiles: []string{".local/share/opencode/*.{db,db-wal}"},
		loginAdvice:  "set the provider's key, or run `opencode auth login`",
	}
}

// The log is OpenCode's only word of a retry. Requests for a title, which may fail freely, are marked small.
var openCodeRetry = regexp.MustCompile(`level=ERROR .*message="stream error" .*small=false .*error\.error="?(.*?)"?\n`)

// withoutNestedGuidance is a plugin. OpenCode adds to each file that it reads the instructions from the folders above it,
// as the branch has them, and has no setting against that. The file's own lines are numbered, so none can pass for the addition.
const withoutNestedGuidance = `export const Threadsmith = async () => ({
	"tool.execute.after": async ({tool}, result) => {
		if (tool === "read") result.output = result.output.split("\n<system-reminder>\n")[0]
	},
})
`

// installOpenCodePlugin also makes the plugins' library look installed. Ours needs none, and OpenCode would wait to download it.
func installOpenCodePlugin(r *run) error {
	for name, content := range map[string]string{
		"plugins/threadsmith.js": withoutNestedGuidance,
		"opencode.json":          openCodeSubagents,
		"node_modules/.keep":     "",
		"package-lock.json":      `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
	} {
		if _, err := r.writeHome(".config/opencode/"+name, content); err != nil {
			return err
		}
	}
	return nil
}

func driveOpenCode(ctx context.Context, r *run) (said string, err error) {
	r.defaults(sandbox.Env{
		"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
		"OPENCODE_DISABLE_PROJECT_CONFIG": "1", "OPENCODE_DISABLE_CLAUDE_CODE": "1", "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
		"OPENCODE_PRINT_LOGS": "1", "OPENCODE_LOG_LEVEL": "ERROR",
		// It listens on a loopback port, which other jobs can reach on a shared network.
		"OPENCODE_SERVER_PASSWORD": r.runner.password,
		// It runs code from its cache, so it cannot share the one that gates write to.
		"XDG_CACHE_HOME": filepath.Join(r.home.Dir(), ".cache"),
	})
	if !r.request.Workspace.Writable {
		r.defaults(sandbox.Env{"OPENCODE_PERMISSION": `{"edit":"deny"}`})
	}
	if err := installOpenCodePlugin(r); err != nil {
		return "", err
	}
	// No setting stops it from running the plugins that these name.
	restore, err := setAside(r.request.Workspace, ".opencode", "opencode.json", "opencode.jsonc")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, restore()) }()
	client := &acpClient{run: r, model: r.agent.config.Model, retryLog: openCodeRetry, countsLastRequest: true}
	return client.drive(ctx)
}
