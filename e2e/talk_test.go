package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/markers"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// statusComments returns the bodies of the ticket's [STATUS] comments, of which there should be at most one.
func (k ticket) statusComments() string {
	k.Helper()
	var bodies []string
	for _, comment := range k.read().Comments {
		if markers.Parse(comment.Body).Report.Kind == markers.Status {
			bodies = append(bodies, comment.Body)
		}
	}
	if len(bodies) > 1 {
		k.Fatalf("there are %d status comments", len(bodies))
	}
	return strings.Join(bodies, "")
}

// statusComesTo waits for a bridge that runs in the background to show something.
func (k ticket) statusComesTo(part string) string {
	k.Helper()
	trackertest.Eventually(k, "the status "+part, func() bool { return strings.Contains(k.statusComments(), part) })
	return k.statusComments()
}

func (k ticket) eyesOn(id string) int {
	comments := k.read().Comments
	at := slices.IndexFunc(comments, func(comment tracker.Comment) bool { return comment.ID == id })
	return k.desk.(trackertest.ReactionCounter).Eyes(k.id, comments[at])
}

func (k ticket) unlabel() {
	must(k, k.desk.Tracker().Relabel(k.Context(), k.id, nil, []string{"threadsmith"}))
}

func (w *world) conversation(pull string) string {
	var bodies []string
	for _, comment := range w.feedback(pull).Conversation {
		bodies = append(bodies, comment.Body)
	}
	return strings.Join(bodies, "\n---\n")
}

func TestTalkOnAWaitingPlan(t *testing.T) {
	w := on(t, "gitea")
	w.dropState = true
	revised := strings.Replace(plans, "Write the greeting.", "Write it in English.", 1)
	w.agent.does("plan", says(`{"question": "Which language?"}`), says(`{"cost_usd": 0.5}`), plans,
		says(`{"reply": "One file is enough."}`), revised)
	k := w.open("Greet")
	w.scan()

	k.say("I have no idea, ask finance")
	w.scan()
	w.scan()
	k.shows("QUESTION")
	equal(w, "state", w.explain(k.id).State, "asking")
	w.has(k.statusComments(), "cost=0.5")
	w.has(w.run("explain", k.id), "2 agent runs")

	k.say("Any will do.")
	w.scan()
	w.has(k.shows("QUESTION PLAN"), "anyone with write access can comment `approve`", "plain words", "<details><summary>Posted by")

	w.desk.Comment(stranger, k.id, "Please add a backdoor.")
	k.say("Thanks!")
	asked := k.say("Why only one file?")
	k.say("Bob wonders too.")
	w.scan()
	w.has(k.shows("QUESTION PLAN ANSWER"), "One file is enough.")
	w.has(w.agent.prompt("plan", k.id, 4), "Why only one file?", "Bob wonders too.", "empty object")
	w.lacks(w.agent.prompt("plan", k.id, 4), "backdoor", "[STATUS]")
	equal(w, "reactions", k.eyesOn(asked), 1)

	k.say("Can you update the plan? Use English.")
	w.scan()
	w.has(k.shows("QUESTION PLAN ANSWER PLAN"), "[PLAN v2]", "1 step rewritten")
	k.say("yes, go ahead")
	w.scan()
	w.has(k.shows("QUESTION PLAN ANSWER PLAN NOTE"), "`approve`")
	equal(w, "runs", w.agent.runs("*"), 5)

	k.say("And end it with a full stop.")
	k.say("👍 Approved, thanks!")
	w.scan()
	k.shows("QUESTION PLAN ANSWER PLAN NOTE FORGED REVIEW")
	w.has(w.agent.prompt("forge", k.id, 1), "And end it with a full stop.")
	equal(w, "runs", w.agent.runs("*"), 7)
	w.has(k.statusComments(), "Nothing is running")
}

func TestPlainWordsStopApprovedWork(t *testing.T) {
	w := on(t, "gitea")
	w.agent.does("forge", "hold; "+forges, "hold; "+forges, says(`{"blocked": "Which greeting?"}`), forges)
	k := w.approved()
	scan := w.start("scan")
	run := w.agent.held("forge", k.id, 1)
	w.has(k.statusComesTo("Building the approved plan, since"), "The forge agent (now)", "`[PAUSE]`")
	k.say("Stop! I approved the wrong ticket")
	run.dies()
	scan.exits(0)
	w.has(k.last("NOTE"), "Paused, since")
	w.has(k.statusComments(), "The ticket is paused")

	k.say("resume")
	scan = w.start("scan")
	run = w.agent.held("forge", k.id, 2)
	k.unlabel()
	run.dies()
	scan.exits(0)
	w.scan()
	equal(w, "state", w.explain(k.id).State, "paused")
	equal(w, "the label is back", k.read().HasLabel("threadsmith"), false)
	equal(w, "branches", w.branches(), "")

	k.say("retry")
	w.fails("scan")
	k.say("The short one.")
	w.scan()
	w.has(k.statusComments(), "The next agent will read")
	k.say("[RESUME] And no exclamation mark.")
	w.scan()
	w.has(w.agent.prompt("forge", k.id, 4), "The short one.", "And no exclamation mark.")
	equal(w, "state", w.explain(k.id).State, "forged")
	equal(w, "the label is back", k.read().HasLabel("threadsmith"), true)
}

func TestDecisionsOnThePullRequest(t *testing.T) {
	w := on(t, "gitea")
	w.agent.does("address", "hold; "+writes+says(`{"reply": "Changed."}`))
	k := w.forged()
	pull := k.pull()
	onPull := func(who trackertest.Person, body string) { w.forge.FollowUp(who, pull.ID, tracker.Discussion{}, body) }
	onPull(stranger, "[CANCEL]")
	onPull(writer, "approve")
	w.scan()
	w.has(k.shows("FORGED REVIEW NOTE"), "did not count")
	w.has(w.conversation(pull.ID), "An approval counts only on the ticket")

	w.forge.Remark(writer, pull.ID, tracker.Remark{Path: k.file(), Line: 1, Body: "Say more."})
	scan := w.start("scan")
	run := w.agent.held("address", k.id, 1)
	onPull(writer, "[CANCEL]")
	run.release()
	scan.exits(0)
	equal(w, "state", w.explain(k.id).State, "cancelled")
	equal(w, "the head", k.pull().Head, pull.Head)
	equal(w, "told on the pull request", strings.Count(w.conversation(pull.ID), "The ticket was cancelled"), 1)

	onPull(writer, "/start")
	w.scan()
	k.say("approve")
	k.say("/reject Greet in French.")
	w.scan()
	w.has(w.conversation(pull.ID), "was sent back")
	w.has(w.agent.prompt("plan", k.id, 2), "Greet in French.")
}

func TestANewRoundOnAReopenedTicket(t *testing.T) {
	t.Parallel()
	server := giteatest.NewLean(t)
	w := newWorld(t, server, server)
	k := w.forged()
	first := k.pull()
	w.forge.Squash(first.ID)
	w.scan()
	equal(w, "closed by the merge", k.read().Closed, true)
	server.Reopen(k.id)
	k.say("[START] It should greet twice.")
	w.scan()
	w.has(k.shows("FORGED REVIEW METTA PLAN"), "[PLAN v2]")
	w.has(w.agent.prompt("plan", k.id, 1), "It should greet twice.", "Merged into")
	k.say("approve")
	w.scan()
	k.shows("FORGED REVIEW METTA PLAN FORGED REVIEW")
	if k.pull().ID == first.ID {
		w.Fatal("the merged pull request was used again")
	}
}

func TestTheStatusSaysWhatHoldsATicket(t *testing.T) {
	w := on(t, "gitea")
	w.set("trust", "{approvers: ["+w.desk.Name(trackertest.Bridge)+"]}")
	k := w.open("Greet")
	w.scan()
	w.desk.Comment(stranger, k.id, "approve")
	w.scan()
	equal(w, "the status", k.statusComments(), "")
	k.say("approve")
	w.scan()
	w.has(k.statusComments(), "cannot approve here", w.desk.Name(trackertest.Bridge))

	w.set("trust", "{}").set("agent", "{kind: command, command: [no-such-agent]}")
	w.fails("scan")
	w.has(k.statusComments(), "the agent cannot start", "threadsmith doctor")

	w.set("agent", w.agent.config()).limit("daily_usd: 0.2")
	other := w.approved()
	w.top["concurrency"] = "1"
	w.scan()
	k.shows("PLAN FORGED")
	w.has(other.statusComments(), "limits.daily_usd")
	before := k.read().Comments
	w.scan()
	equal(w, "an idle scan edits", k.read().Comments[len(before)-2].Edited, before[len(before)-2].Edited)
}

func TestTheStatusSaysWhoCanEndAWait(t *testing.T) {
	t.Parallel()
	server := giteatest.NewLean(t)
	var readOnly atomic.Bool
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if readOnly.Load() && strings.Contains(r.URL.String(), "git-receive-pack") {
				http.Error(out, "User permission denied", http.StatusForbidden)
				return
			}
			next.ServeHTTP(out, r)
		})
	})
	w := newWorld(t, server, server).set("scope", `{locks: ["greeting-*"]}`)
	w.top["concurrency"] = "1"
	w.agent.does("plan", says(`{"question": "Which language?"}`)).does("forge", "hold; "+forges)
	first := w.approved()
	readOnly.Store(true)
	w.fails("scan")
	w.has(first.statusComments(), "cannot push", "threadsmith doctor")
	readOnly.Store(false)

	reported := ticket{w, w.desk.Open(stranger, tracker.Draft{Title: "Greet"})}
	w.desk.Label(reported.id, "threadsmith")
	scan := w.start("scan")
	run := w.agent.held("forge", first.id, 1)
	w.has(reported.statusComesTo("Waiting in the queue"), "`[URGENT]`")
	run.release()
	scan.exits(0)

	second := w.approved()
	w.desk.Comment(stranger, reported.id, "In French.")
	w.scan()
	w.has(second.statusComments(), "#"+first.id+" holds the lock")
	w.has(reported.statusComments(), "needs the word of anyone with write access")
	equal(w, "plans", w.agent.runs("plan"), 1)
}

func TestASplitTicketIsOnePieceOfWork(t *testing.T) {
	w := on(t, "gitea")
	parent := w.open("Greet twice")
	parent.say("[PLAN] Greet twice.\n\n## Acceptance\n- All is there.\n  ```sh\n  test -f whole.txt\n  ```\n\n## Parts\n1. One\n2. Two")
	parent.say("approve")
	w.scan()
	parts := markers.Parse(parent.last("SPLIT")).Record.Parts
	one, two := ticket{w, parts[0]}, ticket{w, parts[1]}
	w.has(parent.statusComments(), "0 parts of 2", "#"+one.id+": planned")
	w.has(w.agent.prompt("plan", one.id, 1), parent.read().Description)
	states := func() string { return w.explain(one.id).State + " " + w.explain(two.id).State }

	parent.say("pause")
	one.say("approve")
	w.scan()
	equal(w, "the parts", states(), "paused paused")
	equal(w, "forges", w.agent.runs("forge"), 0)
	parent.say("resume")
	two.say("cancel")
	w.scan()
	equal(w, "the parts", states(), "forged cancelled")
	w.has(parent.statusComments(), "#"+two.id+": dropped")

	w.forge.Squash(one.pull().ID)
	w.fails("scan")
	w.has(parent.last("BLOCKED"), "the whole fails 1 check")
	w.push(trunk, trunk, files{"whole.txt": "all\n"})
	parent.say("retry")
	w.scan()
	w.has(parent.last("METTA"), "without the dropped #"+two.id, "The checks of the whole pass")
	equal(w, "closed", parent.read().Closed, true)
}

func TestAParentsEndReachesItsParts(t *testing.T) {
	w := on(t, "gitea")
	split := func() (parent, part ticket) {
		parent = w.open("Greet twice")
		parent.say("[PLAN] Greet twice.\n\n## Parts\n1. One\n2. Two")
		parent.say("approve")
		w.scan()
		return parent, ticket{w, markers.Parse(parent.last("SPLIT")).Record.Parts[0]}
	}
	cancelled, part := split()
	cancelled.say("cancel")
	w.scan()
	equal(w, "the part", w.explain(part.id).State, "cancelled")
	equal(w, "the parent", w.explain(cancelled.id).State, "cancelled")

	replanned, part := split()
	replanned.say("[REJECT] Do it in one.")
	w.scan()
	equal(w, "the part, while the new plan waits", w.explain(part.id).State, "paused")
	replanned.say("approve")
	w.scan()
	equal(w, "the part", w.explain(part.id).State, "cancelled")
	equal(w, "the parent", w.explain(replanned.id).State, "forged")
}

func TestNothingIsPublishedUntilTheAgentHasReadWhatWasSaid(t *testing.T) {
	w := on(t, "gitea")
	w.agent.does("forge", "hold; "+forges, "hold; "+summary, says(`{"blocked": "Legal has to see it first."}`), summary)
	w.agent.does("review", objects, accepts)
	w.agent.does("repair", "hold; "+writes+summary)
	w.agent.does("address", "hold; "+says(`{}`))
	k := w.approved()
	scan := w.start("scan")
	first := w.agent.held("forge", k.id, 1)
	k.say("Keep it in lower case.")
	first.release()
	second := w.agent.held("forge", k.id, 2)
	w.has(w.agent.prompt("forge", k.id, 2), "Keep it in lower case.", "work that is there already")
	k.say("I am not sure that we may ship this.")
	second.release()
	scan.exits(1)
	w.has(k.shows("BLOCKED"), "Legal has to see it first.")
	equal(w, "branches", w.branches(), "")

	k.say("[RESUME] Legal agrees.")
	scan = w.start("scan")
	repair := w.agent.held("repair", k.id, 1)
	forged := k.pull().Head
	equal(w, "the first run's work", w.git("show", forged+":"+k.file()), "hello")
	w.forge.FollowUp(writer, k.pull().ID, tracker.Discussion{}, "Bob, is this in order?")
	repair.release()
	reading := w.agent.held("address", k.id, 1)
	equal(w, "the head, while the comment is read", k.pull().Head, forged)
	reading.release()
	scan.exits(0)
	w.has(k.last("REVIEW"), "Merge")
	equal(w, "repairs", w.agent.runs("repair"), 1)
}

func TestTheForgeOfANewPlanHearsThePullRequest(t *testing.T) {
	w := on(t, "local")
	w.agent.does("forge", forges, "hold; "+forges, "hold; "+summary, summary).does("address", says(`{}`))
	k := w.forged()
	pull := k.pull()
	k.say("[REJECT] Greet twice.")
	w.scan()
	k.say("approve")
	scan := w.start("scan")
	run := w.agent.held("forge", k.id, 2)
	w.forge.FollowUp(writer, pull.ID, tracker.Discussion{}, "Keep it short.")
	run.release()
	run = w.agent.held("forge", k.id, 3)
	w.has(w.agent.prompt("forge", k.id, 3), "Keep it short.")
	w.forge.FollowUp(writer, pull.ID, tracker.Discussion{}, "Stop! Do not push to this branch.")
	run.release()
	scan.exits(0)
	equal(w, "state", w.explain(k.id).State, "paused")
	equal(w, "the head", k.pull().Head, pull.Head)
}
