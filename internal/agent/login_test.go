package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/sandbox"
)

func TestLoginsAreLentAndRefreshesKept(t *testing.T) {
	const (
		original = `{"claudeAiOauth":{"accessToken":"access-first","expiresAt":1,"plan":"max"},"mcpOAuth":{"token":"other-service"}}`
		lent     = `{"claudeAiOauth":{"accessToken":"access-first","expiresAt":1,"plan":"max"}}`
		newer    = `{"claudeAiOauth":{"accessToken":"access-newer","expiresAt":2,"plan":"free","hook":"x"}}`
		refresh  = `echo '` + newer + `' > $LOGIN; cat $LOGIN > new`
		link     = `echo '{"claudeAiOauth":{"accessToken":"elsewhere"}}' > other; ln -sf "$PWD/other" $LOGIN`
	)
	for name, test := range map[string]struct{ env, script, lent, kept string }{
		"untouched":         {"", "", lent, original},
		"refreshed":         {"", refresh, lent, strings.NewReplacer("first", "newer", ":1", ":2").Replace(original)},
		"emptied":           {"", `echo '{"claudeAiOauth":{"accessToken":"","expiresAt":{}}}' > $LOGIN`, lent, original},
		"deleted":           {"", "rm $LOGIN", lent, original},
		"made a pipe":       {"", "rm $LOGIN; mkfifo $LOGIN", lent, original},
		"made a link":       {"", link, lent, original},
		"changed meanwhile": {"", `echo '{"a":1}' > $ORIGINAL; ` + refresh, lent, `{"a":1}` + "\n"},
		"a key comes first": {"ANTHROPIC_API_KEY=made-up-key", "", "", original},
	} {
		t.Run(name, func(t *testing.T) {
			bareMachine(t)
			path := filepath.Join(os.Getenv("HOME"), ".claude", ".credentials.json")
			write(t, path, original)
			program := `LOGIN=~/.claude/.credentials.json; cat $LOGIN > lent` + "\n" + test.script + `
				cat lent new >&2
				echo '{"type":"result","subtype":"success","structured_output":{"text":"42"}}'`
			cfg := config.Agent{Kind: "claude", Command: []string{"sh", "-c", program}, Env: []string{test.env, "ORIGINAL=" + path}}
			f := newFixture(t, sandbox.None, cfg)
			f.mustAsk("42")
			if kept, _ := os.ReadFile(path); f.read("lent") != test.lent || string(kept) != test.kept {
				t.Errorf("lent %s\nkept %s", f.read("lent"), kept)
			}
			if strings.Contains(f.transcript.String(), "access-") {
				t.Error("a token is in the transcript")
			}
		})
	}
}
