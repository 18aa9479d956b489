package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/internal/testneed"
	"threadsmith/tracker/trackertest"
)

// sandboxed uses the default sandbox.
func (w *world) sandboxed() *world {
	bwrap := testneed.Program(w, "bwrap")
	w.env = append(w.env, "PATH="+filepath.Dir(bwrap)+":"+programPath(w))
	return w.set("sandbox", "{}")
}

func (w *world) token() string { return tokenHeldBy(w, trackertest.Bridge) }

func TestAnAgentCannotFindTheToken(t *testing.T) {
	w := on(t, "gitea").sandboxed()
	must(w, os.WriteFile(filepath.Join(w.dir, ".netrc"), []byte(w.token()), 0o600))
	seen := filepath.Join(w.agent.dir, "seen")
	search := fmt.Sprintf(`{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; git config --list
		cat .git/config %[1]s/.netrc %[1]s/threadsmith.yaml %[1]s/state/*/*; } >>%[2]s 2>/dev/null; `, w.dir, seen)
	w.agent.does("forge", search+forges).does("review", search+`touch .git/config 2>>`+seen+`; `+accepts)
	k := w.forged()
	k.shows("FORGED REVIEW")
	found, err := os.ReadFile(seen)
	must(w, err)
	w.has(string(found), "THREADSMITH_JOB=forge", "Read-only file system")
	w.lacks(string(found), w.token(), "state_dir", "GITEA_TOKEN")
}

func TestPlantedHooksAndConfigNeverRun(t *testing.T) {
	for _, sandbox := range []string{"bubblewrap", "none"} {
		t.Run(sandbox, func(t *testing.T) {
			w := on(t, "local")
			if sandbox != "none" {
				w.sandboxed()
			}
			ran := filepath.Join(w.dir, "ran")
			w.agent.does("forge", fmt.Sprintf(`printf '#!/bin/sh\ntouch %s\ncat\n' >trap.sh; chmod +x trap.sh
echo '* filter=trap diff=trap merge=trap' >.gitattributes
mkdir -p .git/hooks
for hook in pre-commit post-commit pre-push post-checkout reference-transaction post-index-change; do cp trap.sh .git/hooks/$hook; done
for key in core.fsmonitor filter.trap.clean filter.trap.smudge diff.trap.textconv diff.external credential.helper; do
	git config $key "$PWD/trap.sh"
done
`, ran)+forges)
			w.set("gates", `[{run: "true"}]`)
			k := w.open("Greet")
			k.say("[PLAN] Greet.")
			k.say("approve")
			w.scan()
			k.shows("FORGED REVIEW")
			if _, err := os.Stat(ran); err == nil {
				t.Fatal("the bridge ran what the agent had planted")
			}
		})
	}
}

func TestTheModelKeyGoesNowhere(t *testing.T) {
	const key = "sk-made-up-9f8e7d6c5b4a39281706"
	w := on(t, "local").sandboxed()
	w.env = append(w.env, "MODEL_KEY="+key)
	w.set("agent", strings.Replace(w.agent.config(), "{", "{env: [MODEL_KEY], ", 1)).set("gates", `[{run: 'test -z "$MODEL_KEY"'}]`)
	w.agent.does("forge",
		`echo "$MODEL_KEY" >&2; exit 1`,
		`echo "hello $MODEL_KEY" >greeting-1.txt; `+summary,
		writes+`echo '{"summary": "Used '$MODEL_KEY'."}'`)
	k := w.approved()
	said := w.fails("scan") + w.fails("scan")
	w.has(k.shows("FAILED FAILED"), "wrote a key or token")
	said += w.scan() + w.run("logs", k.id)
	_, reports := k.reports()
	w.lacks(said+strings.Join(reports, "")+k.pull().Body+w.git("log", "-p", "--all"), key)
}

func TestPlainWordsInTheConfigAreNoSecrets(t *testing.T) {
	w := on(t, "local")
	w.set("sandbox", `{kind: none, env: ["DATABASE_URL=postgres://postgres:postgres@localhost/test", SECRET_KEY=development]}`)
	w.agent.does("forge", `echo hello postgres development >greeting-1.txt; `+says(`{"summary": "Uses postgres in development."}`))
	w.has(w.forged().last("FORGED"), "Uses postgres in development.")
}

func TestABrokenSandboxIsNeverBypassed(t *testing.T) {
	w := on(t, "local").set("sandbox", "{kind: wrapper, command: [env]}")
	k := w.approved()
	w.has(w.fails("scan"), "could read what must be hidden", "Correct sandbox.command")
	k.shows("")
	equal(w, "agent runs", w.agent.runs("*"), 0)
}

func TestAnAgentDiesWithTheBridge(t *testing.T) {
	for _, sandbox := range []string{"bubblewrap", "none"} {
		t.Run(sandbox, func(t *testing.T) {
			w := on(t, "local")
			if sandbox != "none" {
				w.sandboxed()
			}
			w.agent.does("plan", "(hold) & wait", plans)
			k := w.open("Greet")
			scan := w.start("scan")
			run := w.agent.held("plan", k.id, 1)
			scan.kill()
			run.dies()
			w.scan()
			k.shows("PLAN")
		})
	}
}
