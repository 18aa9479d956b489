package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/tracker"
)

// withRetries forges a plan whose check wants three retries.
func (w *world) withRetries(approval string) ticket {
	w.agent.does("forge", `echo retries=3 >config.txt; `+summary)
	k := w.open("Retry")
	k.say("[PLAN] Retry.\n\n## Files\n- `config.txt`\n\n## Acceptance\n- Three tries.\n  ```sh\n  grep -q retries=3 config.txt\n  ```")
	k.say(approval)
	w.scan()
	return k
}

func TestAPersonsChangeSupersedesThePlansCheck(t *testing.T) {
	for name, change := range map[string]func(k ticket){
		"pushed": func(k ticket) { k.push(k.pull().Branch, k.pull().Branch, files{"config.txt": "retries=5\n"}) },
		"asked":  func(k ticket) { k.say("Make it FIVE-TRIES") },
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			w.agent.does("address", `echo retries=5 >config.txt; echo '{"reply": "Five."}'`).does("review", accepts, objects, accepts)
			// The first answer puts the plan's value back, and the second does not.
			w.agent.does("repair", `echo retries=3 >config.txt; `+summary, `printf 'retries=5\n# mended\n' >config.txt; `+summary)
			k := w.withRetries("[APPROVE] THE-NOTE")
			w.dropState = true
			change(k)
			w.scan()
			equal(w, "verdicts", k.verdicts(), "Merge Hold Merge")
			w.has(k.last("REVIEW"), "superseded", "Three tries.")
			equal(w, "the file", w.git("show", k.pull().Head+":config.txt"), "retries=5\n# mended")
			w.has(w.agent.prompt("repair", k.id, 2), "that you have taken back", "config.txt in ")
			w.lacks(k.pull().Body, "failed:")
			word := map[string]string{"pushed": "commits that people have pushed", "asked": "FIVE-TRIES"}[name]
			w.has(w.agent.prompt("review", k.id, 2), "THE-NOTE", word)
			w.has(w.agent.prompt("repair", k.id, 1), "THE-NOTE", word)
		})
	}
}

func TestAmendingTheBridgesCommitOutranksThePlan(t *testing.T) {
	w := on(t, "local")
	w.agent.does("review", accepts, objects, accepts)
	w.agent.does("repair", `echo retries=3 >config.txt; `+summary, `printf 'retries=5\n# mended\n' >config.txt; `+summary)
	k := w.withRetries("approve")
	git := k.clone()
	git("checkout", "--quiet", k.pull().Branch)
	must(w, os.WriteFile(filepath.Join(git("rev-parse", "--show-toplevel"), "config.txt"), []byte("retries=5\n"), 0o644))
	git("commit", "--quiet", "--all", "--amend", "--no-edit")
	git("push", "--quiet", "--force")
	w.scan()
	equal(w, "verdicts", k.verdicts(), "Merge Hold Merge")
	w.has(k.last("REVIEW"), "superseded", "Three tries.")
	w.has(w.agent.prompt("repair", k.id, 2), "that you have taken back")
	equal(w, "the file", w.git("show", k.pull().Head+":config.txt"), "retries=5\n# mended")
}

func TestARepairThatInsistsOnUndoingAPersonsWorkIsNotPushed(t *testing.T) {
	for name, c := range map[string]struct{ pushed, repair string }{
		"put back":      {"retries=5\n", "echo retries=3 >config.txt"},
		"deleted":       {"retries=5\n", "rm -f config.txt"},
		"with no lines": {"retries=5\x00", "echo retries=3 >config.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			w.agent.does("review", accepts, objects).does("repair", c.repair+"; "+summary)
			k := w.withRetries("approve")
			theirs := w.push(k.pull().Branch, k.pull().Branch, files{"config.txt": c.pushed, "other.txt": "x\n"})
			w.fails("scan")
			w.has(k.last("BLOCKED"), "would undo", "config.txt in "+theirs[:10])
			equal(w, "head", k.pull().Head, theirs)
		})
	}
}

func TestADisputeIsHeardOnceAndThenAPersonDecides(t *testing.T) {
	const disputes = `echo '{"summary": "Nothing to fix.",
		"disputes": [{"finding": 1, "why": "THE-OBJECTION"}, {"finding": 7, "why": "x"}]}'`
	t.Run("withdrawn", func(t *testing.T) {
		w := on(t, "local")
		w.agent.does("review", objects, accepts).does("repair", disputes)
		k := w.forged()
		w.has(k.shows("FORGED REVIEW NOTE REVIEW"), "[REVIEW] Merge")
		w.has(w.agent.prompt("repair", k.id, 1), "Finding 1: high")
		w.has(w.agent.prompt("review", k.id, 2), "THE-OBJECTION", "1. high")
		w.has(k.pull().Body, "**withdrawn:**")
	})
	t.Run("kept", func(t *testing.T) {
		w := on(t, "local")
		w.dropState = true
		w.agent.does("review", objects).does("repair", disputes)
		k := w.forged()
		w.has(k.shows("FORGED REVIEW NOTE REVIEW BLOCKED"), "a person decides", "[DISMISS: 1]")
		k.say("[RESUME] THE-HINT")
		w.scan()
		k.shows("FORGED REVIEW NOTE REVIEW BLOCKED NOTE BLOCKED")
		w.has(w.agent.prompt("repair", k.id, 2), "a person wants it fixed", "THE-HINT")
		k.say("[DISMISS: 1]")
		w.scan()
		equal(w, "verdicts", k.verdicts(), "Hold Hold Merge")
		equal(w, "reviews", w.agent.runs("review"), 2)
	})
}

func TestCIThatIsRedOnTheBaseCostsNoRepair(t *testing.T) {
	w := on(t, "gitea")
	broken := w.push(trunk, trunk, files{"broken.txt": "x"})
	w.forge.ReportCheck(broken, "build (push)", tracker.CheckFailed, "")
	k := w.forged()
	head := k.pull().Head
	w.forge.ReportCheck(head, "build (pull_request)", tracker.CheckFailed, "")
	w.scan()
	w.has(k.shows("FORGED REVIEW"), "[REVIEW] Hold", "red on the base `trunk` too: CI `build (pull_request)`")

	mended := w.push(trunk, trunk, files{"broken.txt": "mended"})
	w.forge.ReportCheck(mended, "build (push)", tracker.CheckPassed, "")
	w.scan()
	equal(w, "parents", w.git("log", "-1", "--format=%P", k.pull().Head), head+" "+mended)
	w.forge.ReportCheck(k.pull().Head, "build (pull_request)", tracker.CheckPassed, "")
	w.scan()
	w.lacks(k.shows("FORGED REVIEW REVIEW"), "Hold", "repair=1")
	equal(w, "runs", w.agent.runs("*"), 2)
}

// Each new comment, review and reply is an email to whoever follows the ticket or its pull request.
func TestTwoRoundsOfReviewSendFewEmails(t *testing.T) {
	w := on(t, "github")
	w.agent.does("forge", tenLines).does("review", objects, accepts)
	k := w.open("Greet")
	w.scan()
	k.say("approve")
	w.scan()
	k.remark(writer, 5, "Once more")
	w.scan()
	feedback := w.feedback(k.pull().ID)
	equal(w, "resolved", k.threadOn("Slip number 1").Resolved, true)
	w.forge.Squash(k.pull().ID)
	w.scan()
	k.shows("PLAN FORGED REVIEW REVIEW REVIEW METTA")
	equal(w, "reviews on the pull request", len(feedback.Conversation), 1)
	equal(w, "replies", strings.Count(allSaid(feedback), "Done in"), 1)
	w.lacks(allSaid(feedback), "none |")
}
