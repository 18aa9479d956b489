package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/markers"
	"threadsmith/tracker/trackertest"
)

// keptWork lists the work that the host keeps.
func (w *world) keptWork() string {
	w.Helper()
	return w.git("for-each-ref", "--format=%(refname)", "refs/threadsmith/work")
}

// counter returns a command that counts its runs, and a way to read that count.
func (w *world) counter(name string) (command string, count func() int) {
	file := filepath.Join(w.agent.dir, name)
	return "echo >>" + file, func() int {
		text, _ := os.ReadFile(file) // It does not exist before the first run.
		return len(text)
	}
}

// withSecret gives the agent a key in THE_API_KEY.
func (w *world) withSecret() *world {
	w.env = append(w.env, "THE_API_KEY=made-up-key-0123456789abcdef")
	return w.set("sandbox", "{kind: none, env: [THE_API_KEY]}")
}

func TestWorkSurvivesEveryEnding(t *testing.T) {
	for name, c := range map[string]struct{ ends, limits, reports, told string }{
		"a block":    {says(`{"blocked": "Buy a LICENCE."}`), "", "BLOCKED", "LICENCE"},
		"a red gate": {"echo junk >>greeting-1.txt; " + summary, "repairs: 0", "FAILED", "still red"},
		"a timeout":  {"hold", "job_timeout: 2s", "FAILED", "job_timeout"},
		"an outage":  {"echo Overloaded >&2; exit 75", "", "", "ended before its work was published"},
		"a crash":    {"exit 1", "", "FAILED", "The forge job failed"},
		"a clone":    {"git init -q nested; echo x >nested/x; " + summary, "", "FAILED", "nested is a git repository"},
		"a secret":   {`echo "$THE_API_KEY" | tee key.txt >"$THE_API_KEY"; exit 1`, "", "FAILED", "less any file that held a secret"},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local").limit(c.limits).set("gates", `[{name: clean, run: "! grep -r junk --include=*.txt ."}]`)
			w.withSecret()
			w.agent.does("forge", "echo FIRST >greeting-1.txt; "+c.ends, "sed -i /junk/d greeting-1.txt; "+forges)
			k := w.approved()
			w.fails("scan")
			equal(w, "kept work", w.keptWork(), "refs/threadsmith/work/1")
			if c.reports != "" {
				w.has(k.shows(c.reports), "kept at `refs/threadsmith/work/1`")
			}
			k.say("[RESUME]")
			w.limit("").otherMachine().scan()
			w.has(strings.ReplaceAll(w.agent.prompt("forge", k.id, 2), `\`, ""), c.told)
			equal(w, "the file", w.git("show", k.pull().Head+":"+k.file()), "FIRST\nhello")
			equal(w, "commits", w.git("rev-list", "--count", trunk+".."+k.pull().Head), "1")
			equal(w, "kept work", w.keptWork(), "")
		})
	}
}

func TestACrashInTheGatesCostsNoAgentRun(t *testing.T) {
	w := on(t, "local")
	once := filepath.Join(w.agent.dir, "once")
	w.set("gates", fmt.Sprintf(`[{name: fatal, run: "if mkdir %s; then while test -d %[1]s; do sleep 0.05; done; fi"}]`, once))
	k := w.approved()
	scan := w.start("scan")
	trackertest.Eventually(w, "the gate", func() bool { return exists(once) })
	scan.kill()
	must(w, os.Remove(once))
	must(w, os.WriteFile(once, nil, 0o600))
	w.git("push", "--quiet", w.forge.Remote(), ":refs/threadsmith/lease/1")
	w.otherMachine().scan()
	w.has(k.last("FORGED"), "DONE", "It greets now.")
	equal(w, "forges", w.agent.runs("forge"), 1)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestWhatNeverReachesTheHost(t *testing.T) {
	t.Run("stopped work", func(t *testing.T) {
		w := on(t, "local")
		w.agent.does("forge", "echo FIRST >greeting-1.txt; hold; "+summary, forges)
		k := w.approved()
		scan := w.start("scan")
		run := w.agent.held("forge", k.id, 1)
		k.say("[PAUSE]")
		run.release()
		scan.exits(0)
		equal(w, "kept work", w.keptWork(), "")
		k.say("[RESUME]")
		w.scan()
		w.has(w.git("show", k.pull().Head+":"+k.file()), "FIRST")
	})
	for name, script := range map[string]string{
		"a secret": `echo "$THE_API_KEY" >greeting-1.txt`, "a protected file": "echo x >.gitlab-ci.yml",
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local").withSecret()
			w.agent.does("forge", script+"; exit 1")
			k := w.approved()
			w.fails("scan")
			w.lacks(k.shows("FAILED"), "refs/threadsmith")
			equal(w, "kept work", w.keptWork(), "")
		})
	}
}

func TestKeptWorkIsDeletedWhenTheTicketEnds(t *testing.T) {
	w := on(t, "local")
	w.agent.does("forge", writes+says(`{"blocked": "Ask me."}`), forges)
	cancelled := w.approved()
	closed := w.approved()
	merged := w.approved()
	w.fails("scan")
	merged.say("[RESUME]")
	w.agent.does("review", objects).does("repair", writes+"exit 1")
	w.fails("scan")
	equal(w, "kept commits", len(strings.Fields(w.keptWork())), 3)

	cancelled.say("[CANCEL]")
	w.desk.Close(closed.id)
	w.forge.Squash(merged.pull().ID)
	w.scan()
	equal(w, "kept work", w.keptWork(), "")
	cancelled.shows("BLOCKED NOTE")
	closed.shows("BLOCKED NOTE")
	w.has(w.scan(), "Nothing to do")
}

const needsMore = `echo wired >wiring.txt; ` + writes +
	`echo '{"summary": "It greets now.", "needs": [{"path": "wiring.txt", "why": "It REGISTERS the greeting."}]}'`

func TestOneMoreFileTakesOneWord(t *testing.T) {
	onEach(t, []string{"local", "github"}, func(w *world) {
		w.dropState = true
		w.agent.does("forge", needsMore)
		k := w.open("Greet")
		w.scan()
		k.say("[APPROVE] BE-POLITE")
		w.scan()
		w.has(k.shows("PLAN PLAN"), "[PLAN v2]", "- add `wiring.txt`", "It REGISTERS the greeting.", "+wired", "BE-POLITE", "grep -q hello")
		equal(w, "branches", w.branches(), "")

		w.push(trunk, trunk, files{"meanwhile.txt": "x"})
		k.say("approve")
		w.scan()
		k.shows("PLAN PLAN FORGED REVIEW")
		w.has(k.last("FORGED"), "**DONE**: It greets now.")
		equal(w, "committed", w.git("diff", "--name-only", trunk, k.pull().Head), k.file()+"\nwiring.txt")
		equal(w, "agents that wrote", w.agent.runs("forge")+w.agent.runs("repair"), 1)
		equal(w, "plans", w.agent.runs("plan"), 1)
		equal(w, "kept work", w.keptWork(), "")
	})
}

func TestKeptWorkThatWasPushedBeforeAFaultIsNotChargedAgain(t *testing.T) {
	w := on(t, "github")
	w.dropState = true
	w.agent.does("forge", needsMore)
	k := w.approved()
	w.scan()
	k.say("approve")
	w.refusePullOnce()
	w.fails("scan")
	w.scan()
	equal(w, "runs in the report", markers.Parse(k.last("FORGED")).Record.Usage.Runs, 0)
}

func TestWorkThatWasPushedBeforeAFailureIsNotChargedAgain(t *testing.T) {
	w := on(t, "github")
	w.dropState = true
	k := w.approved()
	w.refusePullOnce()
	w.fails("scan")
	equal(w, "runs in the failure", markers.Parse(k.last("FAILED")).Record.Usage.Runs, 1)
	k.say("[APPROVE]")
	w.scan()
	equal(w, "runs of the agent", w.agent.runs("forge"), 1)
	equal(w, "runs in the report", markers.Parse(k.last("FORGED")).Record.Usage.Runs, 0)
}

func TestOtherAnswersToAWiderPlan(t *testing.T) {
	widened := func(t *testing.T, first string) (*world, ticket) {
		w := on(t, "local").set("autonomy", "yolo")
		w.agent.does("forge", first, forges)
		k := w.open("Greet")
		w.scan()
		w.scan()
		w.has(k.shows("PLAN PLAN"), "wiring.txt")
		return w, k
	}
	t.Run("a rejection starts afresh", func(t *testing.T) {
		w, k := widened(t, needsMore)
		k.say("[REJECT] Do without it.")
		w.scan()
		k.say("approve")
		w.scan()
		equal(w, "committed", w.git("diff", "--name-only", trunk, k.pull().Head), k.file())
		equal(w, "kept work", w.keptWork(), "")
	})
	t.Run("a note is followed", func(t *testing.T) {
		w, k := widened(t, needsMore)
		k.say("[APPROVE] Say it TWICE.")
		w.scan()
		w.has(w.agent.prompt("forge", k.id, 2), "TWICE")
		equal(w, "the file", w.git("show", k.pull().Head+":"+k.file()), "hello\nhello")
	})
	t.Run("an agent that only asked goes on", func(t *testing.T) {
		w, k := widened(t, says(`{"blocked": "I may not touch it.", "needs": [{"path": "wiring.txt"}]}`))
		k.say("approve")
		w.scan()
		k.shows("PLAN PLAN FORGED REVIEW")
		equal(w, "forges", w.agent.runs("forge"), 2)
	})
}

func TestARepairMayAskForAFileToo(t *testing.T) {
	w := on(t, "local")
	w.agent.does("review", objects, accepts).does("repair", needsMore)
	k := w.forged()
	first := k.pull()
	w.has(k.shows("FORGED REVIEW PLAN"), "+wired", "As it was first written", "Greet the user.")
	k.say("approve")
	w.scan()
	k.shows("FORGED REVIEW PLAN FORGED REVIEW")
	w.has(k.last("FORGED"), "Updated")
	equal(w, "parent", w.git("rev-parse", k.pull().Head+"^"), first.Head)
	equal(w, "agents that wrote", w.agent.runs("forge")+w.agent.runs("repair"), 2)
}

func TestTheOutputOfAGateCostsNoRepair(t *testing.T) {
	const regenerate = "ls >README.md"
	for gate, c := range map[string]struct{ reports, told string }{
		regenerate:                        {"FORGED REVIEW", "Not committed, since a gate writes it"},
		regenerate + "; git diff --quiet": {"PLAN", "writes it, and fails without it"},
	} {
		t.Run(gate, func(t *testing.T) {
			w := on(t, "local").set("gates", fmt.Sprintf("[{name: docs, run: %q}]", gate))
			w.push(trunk, trunk, files{"README.md": "README.md\n"})
			w.agent.does("forge", writes+regenerate+"; "+summary)
			k := w.forged()
			k.shows(c.reports)
			w.has(k.last(strings.Fields(c.reports)[0]), c.told, "README.md")
			equal(w, "repairs", w.agent.runs("repair"), 0)
		})
	}
}

func TestAGateThatIsRedOnTheBaseToo(t *testing.T) {
	blocked := func(t *testing.T, preflight bool) (*world, ticket) {
		w := on(t, "local")
		w.set("gates", fmt.Sprintf(`[{name: test, run: "grep green health.txt", preflight: %t}, {name: later, run: "true"}]`, preflight))
		w.push(trunk, trunk, files{"health.txt": "red\n"})
		k := w.approved()
		w.fails("scan")
		w.has(k.shows("BLOCKED"), "`test` is red on", "`trunk`")
		return w, k
	}
	for _, preflight := range []bool{false, true} {
		t.Run(fmt.Sprint("mended, with preflight ", preflight), func(t *testing.T) {
			w, k := blocked(t, preflight)
			w.push(trunk, trunk, files{"health.txt": "still red\n"})
			w.scan()
			w.has(w.otherMachine().scan(), "Nothing to do")
			k.shows("BLOCKED")

			tip := w.push(trunk, trunk, files{"health.txt": "green\n"})
			w.scan()
			k.shows("BLOCKED FORGED REVIEW")
			w.has(k.last("FORGED"), "DONE")
			equal(w, "parent", w.git("rev-parse", k.pull().Head+"^"), tip)
			equal(w, "agent runs", w.agent.runs("*"), 2)
		})
	}
	t.Run("resumed", func(t *testing.T) {
		w, k := blocked(t, false)
		k.say("[RESUME]")
		w.scan()
		k.shows("BLOCKED FORGED REVIEW")
		w.has(k.last("FORGED"), "PARTIAL", "red on the base too: gate `test`", "passed: gate `later`", "passed: It says hello.")
		equal(w, "agent runs", w.agent.runs("*"), 2)
	})
}

func TestARepairThatFindsNothingGoesToAPerson(t *testing.T) {
	w := on(t, "local")
	w.agent.does("review", objects).does("repair", says(`{"summary": "The line is RIGHT as it is."}`))
	k := w.approved()
	w.fails("scan")
	w.scan()
	w.has(k.shows("FORGED REVIEW BLOCKED"), "found nothing to change", "RIGHT as it is")
	equal(w, "repairs", w.agent.runs("repair"), 1)
}

func TestARedGateThatTheAgentFindsNoCauseFor(t *testing.T) {
	withGate := func(t *testing.T, gate string) (*world, ticket) {
		w := on(t, "local")
		w.set("gates", fmt.Sprintf(`[{name: test, run: "test ! -e greeting-1.txt || %s"}]`, strings.ReplaceAll(gate, "DIR", w.agent.dir)))
		w.agent.does("repair", says(`{"summary": "The test is FLAKY."}`))
		return w, w.approved()
	}
	t.Run("is run again", func(t *testing.T) {
		w, k := withGate(t, "! mkdir DIR/once")
		w.scan()
		w.has(k.last("FORGED"), "**DONE**: It greets now.")
		equal(w, "repairs", w.agent.runs("repair"), 1)
	})
	t.Run("and then goes to a person", func(t *testing.T) {
		w, k := withGate(t, "false")
		w.fails("scan")
		w.scan()
		w.has(k.shows("BLOCKED"), "found nothing to change", "FLAKY", "kept at")
		equal(w, "agents that wrote", w.agent.runs("forge")+w.agent.runs("repair"), 2)
	})
}

func TestNothingIsReusedOnceAVariableHasAnotherValue(t *testing.T) {
	w := on(t, "local").set("sandbox", "{kind: none, env: [MODE]}").limit("repairs: 0")
	w.set("setup", `"echo $MODE >$HOME/mode"`).set("gates", `[{name: mode, run: "test ! -e greeting-1.txt || grep lax $HOME/mode"}]`)
	w.env = []string{"MODE=lax"}
	k := w.approved()
	w.run("forge", k.id)
	w.env = []string{"MODE=strict"}
	w.run("review", k.id)
	w.has(k.shows("FORGED REVIEW"), "[REVIEW] Hold", "failed: gate `mode`")
}

func TestReusedSetupLetsNothingIn(t *testing.T) {
	for name, c := range map[string]struct {
		forge  string
		setups int
	}{
		"an honest agent":   {":", 1},
		"an added file":     {"echo x >deps/crutch; echo x >crutch.local", 1},
		"an edited file":    {"echo odd >deps/lib", 2},
		"a deleted file":    {"rm deps/lib", 2},
		"a link in a place": {"mv deps deps.local; ln -s deps.local deps", 2},
		"a changed input":   {"echo new >deps.lock", 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local").limit("repairs: 0").set("setup_inputs", "[deps.lock]")
			count, setups := w.counter("setups")
			w.set("setup", fmt.Sprintf("%q", count+"; mkdir deps; cp deps.lock deps/lib; touch $HOME/tool"))
			w.set("gates", `[{name: exact, run: "cmp deps.lock deps/lib; test $(ls deps) = lib; test ! -L deps;
    test -e $HOME/tool; ! ls *.local"}]`)
			w.push(trunk, trunk, files{".gitignore": "deps\n*.local\n", "deps.lock": "old\n"})
			w.agent.does("forge", c.forge+"; "+forges)
			k := w.approvedPlan(planFor([]string{"greeting-1.txt", "*.lock"}, "test -e greeting-1.txt"))
			w.scan()
			w.has(k.last("FORGED"), "1 of 1 gate passed")
			// Where the agent spoilt or changed it, the old code may need it once more.
			if got := setups(); got < c.setups || got > 2*c.setups-1 {
				t.Errorf("setup ran %d times", got)
			}
		})
	}
}
