package agent_test

import (
	"testing"

	"threadsmith/config"
	"threadsmith/internal/sandbox"
)

// session is the start of an ACP agent, up to the prompt.
const session = `reply() { id=${request#*'"id":'}; echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},$1}"; }
say() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":
	{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}}}' | tr -d '\n'; echo; }
read -r request; reply '"result":{"protocolVersion":1}'
read -r request; reply '"result":{"sessionId":"s"}'
read -r request
`

func TestAnyACPAgentAnswers(t *testing.T) {
	bareMachine(t)
	program := session + `say '{\"text\":'; say '\"42\"}'; reply '"result":{"stopReason":"end_turn"}'`
	f := newFixture(t, sandbox.None, config.Agent{Kind: "acp", Command: []string{"sh", "-c", program}})
	if usage := f.mustAsk("42"); usage.Runs != 1 || usage.Tokens == 0 || usage.Unpriced != 1 {
		t.Errorf("usage = %+v", usage)
	}
}

func TestCodexMayFallBackFromWebSockets(t *testing.T) {
	bareMachine(t)
	const refused = `{"type":"error","message":"Reconnecting... (unexpected status 403 Forbidden, url: wss://model.example/)"}`
	program := `yes '` + refused + `' | head -n 5
		echo '{"type":"item.completed","item":{"type":"agent_message","text":"{\"text\":\"42\"}"}}'
		echo '{"type":"turn.completed"}'; sleep 1000`
	newFixture(t, sandbox.None, config.Agent{Kind: "codex", Command: []string{"sh", "-c", program}}).mustAsk("42")
}

func TestProgramsThatFail(t *testing.T) {
	bareMachine(t)
	turnFailed := func(message string) string {
		return `echo '{"type":"turn.failed","error":{"message":"` + message + `"}}'`
	}
	errorResult := func(fields string) string {
		return `echo '{"type":"result","subtype":"success","is_error":true,` + fields + `}'`
	}
	for _, test := range []struct {
		kind, model, program, want string
		unavailable                bool
	}{
		{"acp", "", "echo crashed >&2; exit 2", "exit status 2: crashed", false},
		{"acp", "", session + `reply '"result":{"stopReason":"refusal"}'`, "refusal", false},
		{"acp", "", session + `reply '"error":{"code":-32000,"message":"No"}'`, "agent.env", true},
		{"acp", "big", session, "offers no choice of model", true},
		{"claude", "", "echo hello", "ended without a result", false},
		{"claude", "", "exit 127", "agent.mounts", true},
		{"claude", "", errorResult(`"api_error_status":400,"result":"Prompt is too long"`), "too long", false},
		{"claude", "", errorResult(`"result":"Credit balance is too low"`), "used up its quota", true},
		{"codex", "", turnFailed("Quota exceeded"), "used up its quota", true},
		{"codex", "", turnFailed("Quota exceeded, check your billing. Please retry in 2.5s."), "is rate limited", true},
		{"codex", "", turnFailed("status 429: Request too large for big on tokens per min"), "codex failed", false},
		{"codex", "big", turnFailed("The model big does not exist"), "correct agent.model", true},
		{"codex", "", turnFailed("unexpected status 529"), "overloaded", true},
		{"codex", "", turnFailed("429500 tokens overflow the window, url: http://host:401/"), "codex failed", false},
		{"codex", "", `yes '{"type":"error","message":"Reconnecting... waiting for network"}'`, "cannot reach", true},
		{"codex", "", `yes '{"type":"error","message":"Reconnecting... (teapot)"}'`, "keeps getting errors", true},
	} {
		t.Run(test.want, func(t *testing.T) {
			cfg := config.Agent{Kind: test.kind, Model: test.model, Command: []string{"sh", "-c", test.program}}
			_, _, err := newFixture(t, sandbox.None, cfg).ask()
			wantError(t, err, test.want, test.unavailable)
		})
	}
}
