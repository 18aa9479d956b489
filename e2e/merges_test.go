package e2e

import (
	"testing"
)

func TestAMergeIsToldToTheTicketsThatTouchItsFiles(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{"docs/a.md": "one\n\n\n\n\n\n\n\ntwo\n", "docs/b.md": "b\n"})
	withPlan := func(title, goal, file string) ticket {
		k := w.open(title)
		k.say("[PLAN] Do it.\n\n## Goal\n" + goal + "\n\n## Files\n- `" + file + "`")
		return k
	}
	// The plan that is merged names a glob, so only its pull request tells which file it changed.
	merged := withPlan("ITS-TITLE", "ITS-GOAL", "docs/*.md")
	open := withPlan("Open", "Second.", "docs/a.md")
	waits := withPlan("Waits", "Third.", "docs/a.md")
	apart := withPlan("Apart", "Fourth.", "docs/b.md")
	w.agent.does("forge", `case $THREADSMITH_TICKET in 1) line=1 ;; 2) line=9 ;; *) line=5 ;; esac
		awk -v line=$line 'NR == line { $0 = "changed" } 1' docs/a.md >"$run/a" && cp "$run/a" docs/a.md; `+summary)
	merged.say("approve")
	open.say("approve")
	w.scan()
	runs := w.agent.runs("*")

	w.forge.Squash(merged.pull().ID)
	w.scan()
	w.has(waits.statusComments(), "Since this plan was written", "#1 changed `docs/a.md`")
	w.has(open.statusComments(), "Since this pull request was written", "#1 changed `docs/a.md`")
	equal(w, "the status of the other", apart.statusComments(), "")
	equal(w, "runs", w.agent.runs("*"), runs)
	w.dropState = true
	told := waits.statusComments()
	w.has(w.scan(), "Nothing to do")
	equal(w, "the status with no cache", waits.statusComments(), told)

	waits.say("approve")
	w.forge.RequestChanges(writer, open.pull().ID, "Say more.")
	w.agent.does("address", `echo '{"reply": "It says enough."}'`)
	w.scan()
	for _, prompt := range []string{w.agent.prompt("forge", waits.id, 1), w.agent.prompt("address", open.id, 1)} {
		w.has(prompt, "It changed: docs/a.md", "ITS-GOAL", "Built so far")
		w.lacks(prompt, "ITS-TITLE")
	}
	w.lacks(waits.statusComments(), "#1")
	w.lacks(w.agent.prompt("review", waits.id, 1), "ITS-GOAL")
}

func TestAMergeSinceATrialIsToldToItsReview(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{"shared.txt": "1\n\n\n\n\n\n\n2\n"})
	w.agent.does("experiment", `sed "s/^$THREADSMITH_TICKET/changed/" shared.txt >"$run/a" && cp "$run/a" shared.txt; `+tries)
	merged, adopted := w.tried(), w.tried()
	merged.say("approve")
	w.scan()
	merged.merge()
	adopted.say("approve")
	w.scan()
	w.has(adopted.last("FORGED"), "no further agent ran")
	w.has(w.agent.prompt("review", adopted.id, 1), "It changed: shared.txt", "THE-LESSON")
	w.has(adopted.statusComments(), "#1 changed `shared.txt`")
}
