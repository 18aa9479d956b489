package agent_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/agent"
	"threadsmith/internal/sandbox"
	"threadsmith/markers"
)

func TestCommandGetsThePromptAndReportsItsUsage(t *testing.T) {
	bareMachine(t)
	f := newFixture(t, sandbox.None, script(`cat > prompt; echo thinking >&2
		echo "{\"text\": \"$THREADSMITH_JOB $THREADSMITH_TICKET\", \"cost_usd\": 0.25, \"tokens\": 900, \"extra\": 1}"`))
	if usage := f.mustAsk("answer 7"); usage != (markers.Usage{Runs: 1, Tokens: 900, USD: 0.25}) {
		t.Errorf("usage = %+v", usage)
	}
	if prompt := f.read("prompt"); !strings.HasPrefix(prompt, f.request.Prompt) || !strings.Contains(prompt, `"properties":{"text"`) {
		t.Errorf("prompt = %q", prompt)
	}
	if !strings.Contains(f.transcript.String(), "thinking\n") {
		t.Error("stderr is not in the transcript")
	}
}

func TestCommandThatReadsAndReportsNothingIsEstimated(t *testing.T) {
	bareMachine(t)
	f := newFixture(t, sandbox.None, script(`echo '{"text": "42"}'`))
	f.request.Prompt = strings.Repeat("word", 250_000)
	if usage := f.mustAsk("42"); usage != (markers.Usage{Runs: 1, Tokens: 250_004, Unpriced: 1, Estimate: 2.50004}) {
		t.Errorf("usage = %+v", usage)
	}
}

func TestAnswersAreFoundInProse(t *testing.T) {
	bareMachine(t)
	for _, said := range []string{
		"\ufeff{\"text\": \"42\"}\r\n",
		"I saw func() { return }.\n```json\n{\"text\": \"42\"}\n```\n",
		`{"text": "a draft"} {"text": "42", "cost_usd": null}`,
		`The file has {"a": oops} in it. {"text": "42"}`,
	} {
		f := newFixture(t, sandbox.None, script("cat said"))
		write(t, f.path("said"), said)
		f.mustAsk("42")
	}
}

func TestMalformedAnswersGetOneRetry(t *testing.T) {
	bareMachine(t)
	for first, flaw := range map[string]string{
		`true`:                                    "no JSON object",
		`echo All done.`:                          "no JSON object",
		`echo '{"text": " "}'`:                    `"text" is empty`,
		`echo '{"text": 4}'`:                      `"text" cannot hold this number, where a string belongs`,
		`echo '{"a": [{"text": "x"}'`:             "JSON is broken",
		`echo '{"a": oops, "b": {"text": "x"}}'`:  "JSON is broken",
		`echo '{"text": "x", "cost_usd": -1}'`:    `"cost_usd" is -1`,
		`echo '{"text": "x", "cost_usd": 1e300}'`: `"cost_usd" is 1e+300`,
		`echo '{"text": "x", "tokens": -5}'`:      `"tokens" is -5`,
		`echo '{"text": "x", "tokens": 1e30}'`:    `"tokens" cannot hold`,
		`yes`:                                     "longer than 1 MiB",
		`yes '{"a":' | head -c 900000`:            "JSON is broken",
		`yes '{' | head -c 900000`:                "no JSON object",
	} {
		t.Run(flaw, func(t *testing.T) {
			f := newFixture(t, sandbox.None, script(first))
			_, usage, err := f.ask()
			wantError(t, err, flaw, false)
			if usage.Runs != 2 || usage.USD != 0 || usage.Tokens <= 0 {
				t.Errorf("usage = %+v", usage)
			}

			f.use(script(`if grep 'was rejected' > told; then echo '{"text": "42"}'; else ` + first + `; fi`))
			if usage := f.mustAsk("42"); usage.Runs != 2 || !strings.Contains(f.read("told"), flaw) {
				t.Errorf("usage = %+v; the agent was told %q", usage, f.read("told"))
			}
		})
	}
}

func TestTheRetryNeedsBudget(t *testing.T) {
	bareMachine(t)
	for _, budget := range []agent.Budget{{Runs: 1}, {USD: 2}, {Tokens: 100}} {
		f := newFixture(t, sandbox.None, script(`echo '{"cost_usd": 2, "tokens": 100}'`))
		f.request.Budget = budget
		if _, usage, err := f.ask(); !errors.Is(err, agent.ErrBudget) || usage != (markers.Usage{Runs: 1, Tokens: 100, USD: 2}) {
			t.Errorf("with %+v: %+v, %v", budget, usage, err)
		}
	}
}

func TestCommandFailures(t *testing.T) {
	bareMachine(t)
	for _, test := range []struct {
		agent       config.Agent
		want        string
		unavailable bool
		runs        int
	}{
		{script(`echo '{"text": "42"}'; yes | head -c 99999 >&2; echo out of memory >&2; exit 3`), "out of memory", false, 1},
		{script(`echo a banner >&2; echo boom >&2; exit 3`), "exit status 3: boom\na banner", false, 1},
		{script(`echo slow down >&2; exit 75`), "slow down", true, 0},
		{config.Agent{Kind: "command", Command: []string{"no-such-agent"}}, "no-such-agent", true, 0},
		{config.Agent{Kind: "claude"}, "install it", true, 0},
		{config.Agent{}, "claude, codex, gemini, opencode", true, 0},
		{config.Agent{Kind: "command", Command: []string{"sh"}, Mounts: []string{"/no/such/folder"}}, "/no/such/folder", true, 0},
	} {
		_, usage, err := newFixture(t, sandbox.None, test.agent).ask()
		wantError(t, err, test.want, test.unavailable)
		if usage.Runs != test.runs || len(err.Error()) > 1200 {
			t.Errorf("%.100s: %d bytes, usage %+v", err, len(err.Error()), usage)
		}
	}
}

func TestCheckProvesTheSandbox(t *testing.T) {
	bin := bareMachine(t)
	f := newFixture(t, sandbox.Bubblewrap, script("true"))
	must(t, os.Rename(filepath.Join(bin, "bwrap"), filepath.Join(bin, "away")))
	wantError(t, f.runner.Check(t.Context(), agent.Plan), "Install bubblewrap", true)
	must(t, os.Rename(filepath.Join(bin, "away"), filepath.Join(bin, "bwrap")))
	must(t, f.runner.Check(t.Context(), agent.Plan))
}

func TestDescribe(t *testing.T) {
	bin := bareMachine(t)
	f := newFixture(t, sandbox.None, config.Agent{})
	for _, name := range []string{"codex", "opencode"} {
		write(t, filepath.Join(bin, name), "#!/bin/sh\n")
	}
	runner := agent.New(config.Agents{Jobs: map[string]config.Agent{
		"review":  {Kind: "acp", Model: "a/b"},
		"forge":   script("true"),
		"address": {Kind: "acp", Command: []string{"npx", "@google/gemini-cli@1", "--acp"}},
	}}, f.box, f.known)
	for job, want := range map[agent.Job]string{
		agent.Plan:    "codex (found on PATH)",
		agent.Review:  "opencode (a/b, found on PATH)",
		agent.Repair:  "the command sh",
		agent.Address: "gemini",
	} {
		if got := runner.Describe(job); got != want {
			t.Errorf("%s: got %q, want %q", job, got, want)
		}
	}
}

type watcher func(string)

func (w watcher) Write(p []byte) (int, error) {
	w(string(p))
	return len(p), nil
}

func TestTheTranscriptIsLiveAndCancelStopsTheRun(t *testing.T) {
	bareMachine(t)
	f := newFixture(t, sandbox.Bubblewrap, script("echo hanging >&2; sleep 1000"))
	cause := errors.New("job_timeout is over")
	ctx, cancel := context.WithCancelCause(t.Context())
	f.request.Transcript = watcher(func(text string) {
		if strings.Contains(text, "hanging") {
			cancel(cause)
		}
	})
	if _, usage, err := agent.Ask[agent.TextAnswer](ctx, f.runner, f.request); !errors.Is(err, cause) || usage.Runs != 1 {
		t.Errorf("Ask = %+v, %v", usage, err)
	}
}

func TestKeysAreRedactedEverywhere(t *testing.T) {
	bareMachine(t)
	t.Setenv("MODEL_KEY", "hunter2-hunter3")
	for _, test := range []string{
		`echo '{"text": "\u0068unter2-hunter3"}'`,
		`echo "{\"text\": \"$MODEL_KEY\"}"`,
		`printf 'hunter2-\033' >&2; printf hunter3 >&2; exit 1`,
		`echo $MODEL_KEY >&2; exit 75`,
	} {
		cfg := script(test)
		cfg.Env = []string{"MODEL_KEY"}
		f := newFixture(t, sandbox.None, cfg)
		got, _, err := f.ask()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, "[redacted]") || strings.Contains(f.transcript.String(), "hunter2-hunter3") {
			t.Errorf("%s gave %q", test, got)
		}
	}
}

func TestAMisbehavingCommandFindsNoToken(t *testing.T) {
	bareMachine(t)
	const token = "tracker-token-0123"
	t.Setenv("TRACKER_TOKEN", token)
	f := newFixture(t, sandbox.Bubblewrap, config.Agent{})
	// Like the bridge, this process was started with the token.
	holder := exec.Command("sleep", "1000")
	must(t, holder.Start())
	defer func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	}()
	files := []string{
		f.config, filepath.Join(f.dir, ".env"), filepath.Join(f.state, "cache.db"), filepath.Join(os.Getenv("HOME"), ".git-credentials"),
	}
	for _, file := range files {
		write(t, file, token)
	}
	files = append(files, fmt.Sprintf("/proc/%d/environ", holder.Process.Pid), "/proc/[0-9]*/environ", "/proc/1/root"+f.config)
	program := filepath.Join(f.dir, "agent.sh")
	data := filepath.Join(f.dir, "answer.json")
	write(t, program, "#!/bin/sh\n{ env; cat \"$2\" "+strings.Join(files, " ")+"; } > loot 2>&1\ncat \"$1\"\n")
	write(t, data, `{"text": "42"}`)
	f.use(config.Agent{Kind: "command", Command: []string{program, data, f.config}})

	f.mustAsk("42")
	if loot := f.read("loot"); strings.Contains(loot, token) || !strings.Contains(loot, "THREADSMITH_JOB") {
		t.Errorf("the agent found %q", loot)
	}
}

func TestGatesFindNothingOfTheAgent(t *testing.T) {
	bareMachine(t)
	cfg := script(`echo $MODEL_KEY > ~/login; echo $MODEL_KEY > "$TMPDIR/login"; echo '{"text": "42"}'`)
	cfg.Env = []string{"MODEL_KEY=model-key-0123"}
	f := newFixture(t, sandbox.None, cfg)
	f.mustAsk("42")
	var log strings.Builder
	must(t, f.box.Shell(t.Context(), f.request.Workspace, "set +e; env | grep model-key; grep -r model-key "+f.state+"; echo done", &log))
	if log.String() != "done\n" {
		t.Errorf("the gate found %q", &log)
	}
}
