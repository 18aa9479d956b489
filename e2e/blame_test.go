package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/tracker/trackertest"
)

func TestACheckThatFailedByChanceHoldsNothingForGood(t *testing.T) {
	// The gate is red on a person's commit, as long as a command fails.
	pushedUnder := func(t *testing.T, command string) (*world, ticket) {
		w := on(t, "local")
		w.set("gates", fmt.Sprintf(`[{name: test, run: "test ! -e more.txt || %s"}]`, strings.ReplaceAll(command, "DIR", w.agent.dir)))
		w.agent.does("repair", says(`{"summary": "The test is FLAKY."}`))
		k := w.forged()
		w.push(k.pull().Branch, k.pull().Branch, files{"more.txt": "x\n"})
		return w, k
	}
	t.Run("once the agent finds nothing", func(t *testing.T) {
		w, k := pushedUnder(t, "! mkdir DIR/once")
		w.scan()
		w.has(k.shows("FORGED REVIEW REVIEW NOTE REVIEW"), "[REVIEW] Merge")
		w.has(k.last("NOTE"), "no longer fails")
		equal(w, "repairs", w.agent.runs("repair"), 1)
		equal(w, "reviews", w.agent.runs("review"), 2)
	})
	t.Run("once a person has seen to the cause", func(t *testing.T) {
		w, k := pushedUnder(t, "test -e DIR/mended")
		w.fails("scan")
		w.has(k.shows("FORGED REVIEW REVIEW BLOCKED"), "FLAKY")
		must(w, os.WriteFile(filepath.Join(w.agent.dir, "mended"), nil, 0o600))
		k.say("[RESUME]")
		w.scan()
		w.has(k.shows("FORGED REVIEW REVIEW BLOCKED NOTE REVIEW"), "[REVIEW] Merge")
		equal(w, "repairs", w.agent.runs("repair"), 1)
		equal(w, "reviews", w.agent.runs("review"), 2)
	})
}

func TestAGateThatDoesNotEndOnTheBaseEither(t *testing.T) {
	w := on(t, "local").limit("job_timeout: 2s").set("gates", `[{name: test, run: "tail -f /dev/null"}]`)
	k := w.approved()
	w.fails("scan")
	w.has(k.shows("BLOCKED"), "does not end on the base either", "raise `limits.job_timeout`", "kept at")
	k.say("[RESUME]")
	w.limit("").set("gates", `[{name: test, run: "true"}]`).otherMachine().scan()
	k.shows("BLOCKED FORGED REVIEW")
	equal(w, "agents that wrote", w.agent.runs("forge")+w.agent.runs("repair"), 1)
}

func TestACommitThatTheNextOneMakesGreenIsNotBlamed(t *testing.T) {
	w := on(t, "local").set("gates", `[{name: clean, run: "! grep -rs junk --include=*.txt ."}]`).limit("repairs: 0")
	const reply = `; echo '{"reply": "Changed."}'`
	w.agent.does("forge", tenLines).does("address", "echo junk >a.txt"+reply, "echo fine >a.txt"+reply, "echo junk >b.txt"+reply)
	k := w.forged()
	forged := k.pull()
	for i, body := range []string{"One", "Two", "Three"} {
		k.remark(writer, i+1, body)
	}
	w.scan()
	equal(w, "commits", len(k.commitsSince(forged.Head)), 2)
	w.has(k.replies("Three"), "No commit was made", "`clean`")
	equal(w, "runs", w.agent.runs("address"), 3)
}

func TestAnObjectionOutlivesItsRepair(t *testing.T) {
	const disputes = `"disputes": [{"finding": 1, "why": "THE-OBJECTION"}]`
	t.Run("a wider plan", func(t *testing.T) {
		w := on(t, "local")
		w.agent.does("forge", tenLines).does("review", objectsTwice)
		w.agent.does("repair", "echo x >wiring.txt; "+says(`{"summary": "Wired.", "needs": [{"path": "wiring.txt"}], `+disputes+`}`))
		w.limit("repairs: 1")
		k := w.forged()
		k.shows("FORGED REVIEW NOTE PLAN")
		k.say("approve")
		w.run("forge", k.id)
		w.run("review", k.id)
		w.has(w.agent.prompt("review", k.id, 2), "THE-OBJECTION")
	})
	t.Run("a crash", func(t *testing.T) {
		w := on(t, "local")
		once := filepath.Join(w.agent.dir, "once")
		const gate = "if grep -q fixed greeting-1.txt && mkdir %s; then while test -d %[1]s; do sleep 0.05; done; fi"
		w.set("gates", fmt.Sprintf(`[{name: fatal, run: "`+gate+`"}]`, once))
		w.agent.does("forge", tenLines).does("review", objectsTwice, accepts)
		w.agent.does("repair", "echo fixed >>greeting-1.txt; "+says(`{"summary": "Fixed the second.", `+disputes+`}`))
		k := w.approved()
		scan := w.start("scan")
		trackertest.Eventually(w, "the gate", func() bool { return exists(once) })
		scan.kill()
		must(w, os.Remove(once))
		must(w, os.WriteFile(once, nil, 0o600))
		w.git("push", "--quiet", w.forge.Remote(), ":refs/threadsmith/lease/1")
		w.otherMachine().scan()
		w.has(w.agent.prompt("review", k.id, 2), "THE-OBJECTION")
		w.lacks(w.git("log", k.pull().Head), "THE-OBJECTION")
		equal(w, "repairs", w.agent.runs("repair"), 1)
	})
}

func TestARenameIsShownByItsNames(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{"old.txt": "MOVED-TEXT\n"})
	w.agent.does("forge", writes+"mv old.txt new.txt; "+says(`{"summary": "Moved.", "needs": [{"path": "old.txt"}, {"path": "new.txt"}]}`))
	k := w.forged()
	w.has(k.shows("PLAN"), "old.txt -> new.txt")
	w.lacks(k.last("PLAN"), "MOVED-TEXT")
	k.say("approve")
	w.scan()

	// A rename that is taken back is news to the reviewer, also behind a merge of the base.
	w.push(trunk, trunk, files{"meanwhile.txt": "x\n"})
	git := w.clone()
	git("checkout", "--quiet", k.pull().Branch)
	git("merge", "--quiet", "--no-edit", "origin/"+trunk)
	git("mv", "new.txt", "old.txt")
	git("commit", "--quiet", "--message", "Keep the old name")
	git("push", "--quiet")
	w.scan()
	w.has(w.agent.prompt("review", k.id, 2), "no longer changed by the pull request: new.txt")
}

func TestADismissalWhileAnAgentRuns(t *testing.T) {
	t.Run("on the pull request, it is of the review that was there", func(t *testing.T) {
		w := on(t, "local").limit("repairs: 0")
		worse := says(`{"summary": "Worse.", "findings": [{"axis": "security", "severity": "critical", "text": "UNSEEN-FAULT"}]}`)
		w.agent.does("forge", tenLines).does("review", objectsTwice, "hold; "+worse, worse)
		k := w.forged()
		k.say("[RESUME]")
		w.push(k.pull().Branch, k.pull().Branch, files{"more.txt": "x\n"})
		scan := w.start("scan")
		run := w.agent.held("review", k.id, 2)
		w.forge.FollowUp(writer, k.pull().ID, k.threadOn("FIRST-FAULT"), "[DISMISS: 1]")
		run.release()
		scan.exits(0)
		equal(w, "verdicts", k.verdicts(), "Hold Hold")
		w.has(k.last("REVIEW"), "UNSEEN-FAULT")
	})
	t.Run("a repair is not pushed as it was", func(t *testing.T) {
		w := on(t, "github")
		w.agent.does("forge", tenLines).does("review", objectsTwice, accepts)
		w.agent.does("repair", "printf 'first\\nsecond\\n' >>greeting-1.txt; hold; "+summary, "sed -i /first/d greeting-1.txt; "+summary)
		k := w.approved()
		scan := w.start("scan")
		run := w.agent.held("repair", k.id, 1)
		w.forge.Resolve(k.pull().ID, k.threadOn("FIRST-FAULT"))
		run.release()
		scan.exits(0)
		equal(w, "repairs", w.agent.runs("repair"), 2)
		_, dismissed, _ := strings.Cut(w.agent.prompt("repair", k.id, 2), "an approver has dismissed")
		w.has(dismissed, "FIRST-FAULT")
		w.lacks(w.git("show", k.pull().Head+":"+k.file()), "first")
	})
}
