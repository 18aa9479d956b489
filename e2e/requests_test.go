package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// converse comments in the pull request's own conversation.
func (k ticket) converse(who trackertest.Person, body string) {
	k.forge.FollowUp(who, k.pull().ID, tracker.Discussion{}, body)
}

func (k ticket) commitsSince(commit string) []string {
	return strings.Fields(k.git("rev-list", "--reverse", commit+".."+k.pull().Head))
}

func TestWhatApproversSayAnywhereIsAReviewComment(t *testing.T) {
	onEach(t, []string{"gitea", "gitlab"}, func(w *world) {
		w.agent.does("address", obeys)
		k := w.forged()
		forged := k.pull()
		w.dropState = true
		k.converse(writer, "Looks great, ship it")
		k.converse(stranger, "CHANGE, says a stranger")
		k.converse(ciBot, "Coverage: CHANGE of 1%")
		k.say("Thanks!")
		w.has(w.scan(), "Nothing to do")

		k.converse(writer, "Just CHAT")
		k.converse(writer, "Please CHANGE it")
		k.say("Also ELSEWHERE")
		w.scan()
		k.converse(writer, "A QUESTION")
		w.scan()
		commits := k.commitsSince(forged.Head)
		equal(w, "commits", len(commits), 2)
		said := w.feedback(forged.ID)
		w.has(allSaid(said), ":** Please CHANGE it\n\nDone in "+commits[0],
			":** A QUESTION\n\nNo commit was made. The agent said:\n\nBecause it is polite.")
		w.lacks(allSaid(said), "ELSEWHERE")
		k.shows("FORGED REVIEW NOTE REVIEW")
		w.has(k.last("NOTE"), ":** Also ELSEWHERE\n\nDone in "+commits[1])
		for _, comment := range said.Conversation {
			if comment.Body == "Just CHAT" {
				equal(w, "reactions", w.forge.(trackertest.ReactionCounter).Eyes(forged.ID, comment), 1)
			}
		}

		// Talk that calls for nothing gets no comment, and is not read again.
		k.converse(writer, "CHAT again")
		k.say("And CHAT here")
		w.lacks(w.scan(), "Nothing to do", "[NOTE]")
		w.has(w.scan(), "Nothing to do")
		k.shows("FORGED REVIEW NOTE REVIEW")
		w.lacks(allSaid(w.feedback(forged.ID)), ":** CHAT again")
		equal(w, "runs", w.agent.runs("address"), 5)
	})
}

func TestOneReviewIsOnePieceOfWork(t *testing.T) {
	w := on(t, "gitea")
	rounds := filepath.Join(w.agent.dir, "rounds")
	w.set("gates", `[{name: count, run: "echo >>`+rounds+`"}]`)
	w.agent.does("forge", tenLines).does("address", `sed -i 1d greeting-1.txt; echo '{"reply": "Removed."}'`, obeys)
	k := w.forged()
	forged := k.pull()
	w.forge.(trackertest.Reviewer).SubmitReview(writer, forged.ID, "REVIEW-BODY is CHAT",
		tracker.Remark{Path: k.file(), Line: 1, Body: "FIRST-REMARK: drop this"},
		tracker.Remark{Path: k.file(), Line: 7, Body: "CHANGE the same here"})
	w.scan()
	w.has(w.agent.prompt("address", k.id, 2), "> 7: hello 7", "at commit "+forged.Head[:10], "FIRST-REMARK", "REVIEW-BODY")
	equal(w, "commits", len(k.commitsSince(forged.Head)), 2)
	ran, err := os.ReadFile(rounds)
	must(w, err)
	equal(w, "rounds of gates, for the forge and the batch", len(ran), 2)
	k.shows("FORGED REVIEW REVIEW")
}

func TestARedBatchIsTracedToItsCommit(t *testing.T) {
	w := on(t, "local").set("gates", `[{name: clean, run: "! grep -rs junk --include=*.txt ."}]`).limit("repairs: 1")
	add := func(text string) string { return `echo ` + text + ` >$n.txt; echo '{"reply": "Added."}'` }
	w.agent.does("forge", tenLines).does("address", add("a"), add("junk"), add("c"), add("junk"), add("e"))
	w.agent.does("repair", `echo b >2.txt; echo '{"summary": "Added b."}'`, summary)
	k := w.forged()
	forged := k.pull()
	for i, body := range []string{"One", "Two", "Three", "Four", "Five"} {
		k.remark(writer, i+1, body)
	}
	w.scan()
	commits := k.commitsSince(forged.Head)
	equal(w, "commits", len(commits), 4)
	equal(w, "the second commit", w.git("show", commits[1]+":2.txt"), "b")
	w.has(k.replies("Two"), commits[1], "Added b.")
	w.has(k.replies("Four"), "No commit was made", "`clean`")
	w.has(k.replies("Five"), commits[3])
	equal(w, "files", w.git("diff", "--name-only", forged.Head, commits[3]), "1.txt\n2.txt\n3.txt\n5.txt")
	equal(w, "runs", w.agent.runs("address"), 5)
}

func TestAReviewCommentWaitsForALockAndThenHoldsIt(t *testing.T) {
	w := on(t, "local").set("scope", "{locks: [db/**]}")
	const migrates = `mkdir -p db; echo x >db/$THREADSMITH_TICKET.sql; `
	locked := func() ticket {
		k := w.open("Migrate")
		k.say("[PLAN] Migrate.\n\n## Files\n- `db/" + k.id + ".sql`")
		k.say("approve")
		return k
	}
	k := w.forged()
	forged := k.pull()
	w.agent.does("forge", migrates+summary).does("address", migrates+`echo '{"reply": "Added."}'`)
	holder := locked()
	w.scan()
	w.dropState = true
	k.remark(writer, 1, "Add a migration")
	w.scan()
	w.scan()
	equal(w, "head", k.pull().Head, forged.Head)
	w.has(k.replies("Add a migration"), "needs the lock on `db/**`")
	w.has(w.explain(k.id).Why, "ticket "+holder.id+" holds")
	equal(w, "runs while it waits", w.agent.runs("address"), 1)

	w.forge.Squash(holder.pull().ID)
	w.scan()
	w.scan()
	w.has(k.replies("Add a migration"), "Done in "+k.pull().Head)
	equal(w, "runs in all", w.agent.runs("address"), 1)
	next := locked()
	w.scan()
	next.shows("")
	w.has(w.explain(next.id).Why, "ticket "+k.id+" holds")
}

func TestNothingIsPushedPastAnUnreadComment(t *testing.T) {
	w := on(t, "local")
	w.agent.does("address", "hold; "+obeys, `echo '{"blocked": "The writer wants it to wait."}'`)
	k := w.forged()
	forged := k.pull()
	k.remark(writer, 1, "CHANGE this")
	scan := w.start("scan")
	run := w.agent.held("address", k.id, 1)
	k.say("Let us leave that until Monday.")
	run.release()
	scan.exits(1)
	w.scan()
	w.has(k.last("BLOCKED"), "wants it to wait")
	equal(w, "head", k.pull().Head, forged.Head)

	w.has(k.replies("CHANGE this"), "its ticket is blocked")

	k.say("[RESUME]")
	w.scan()
	w.has(k.replies("CHANGE this"), "Done in "+k.pull().Head)
	equal(w, "runs", w.agent.runs("address"), 2)
}
