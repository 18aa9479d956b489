package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/git"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestQuestionsAndRedrafts(t *testing.T) {
	w := on(t, "local").set("trust", "{approvers: [writer], bots: ["+string(ciBot)+"]}")
	w.agent.does("plan", says(`{"question": "In which language?"}`), plans)
	k := ticket{w, w.desk.Open(stranger, tracker.Draft{Title: "Greet", Description: "Say hello. <!-- HIDDEN -->"})}
	w.desk.Comment(stranger, k.id, "[START] AUTHOR-SAYS")
	w.desk.Comment(ciBot, k.id, "BOT-CHATTER")
	w.has(w.scan(), "Nothing to do")

	k.say("[ASK] Where do greetings go?")
	w.scan()
	w.has(k.shows("ANSWER"), "It is in the README.")
	equal(w, "labels after a question", len(k.read().Labels), 0)

	k.say("[START]")
	w.scan()
	w.has(k.shows("ANSWER QUESTION"), "In which language?")
	equal(w, "enrolled by comment", k.read().HasLabel("threadsmith"), true)
	k.say("In French.")
	w.scan()
	k.shows("ANSWER QUESTION PLAN")
	w.has(w.agent.prompt("plan", k.id, 2), "Say hello.", "AUTHOR-SAYS", "In which language?", "In French.")
	w.lacks(w.agent.prompt("plan", k.id, 2), "HIDDEN", "BOT-CHATTER")

	k.say("[REJECT] Shorter, please.")
	w.scan()
	w.has(k.shows("ANSWER QUESTION PLAN PLAN"), "[PLAN v2] **Changed since v1:**")
	w.has(w.agent.prompt("plan", k.id, 3), "Shorter, please.", "the earlier plan")

	k.say("I think we should [APPROVE] this.")
	w.scan()
	w.scan()
	w.has(k.shows("ANSWER QUESTION PLAN PLAN NOTE"), "did not count", "start of a comment")
	equal(w, "forges", w.agent.runs("forge"), 0)
}

func TestEachJobGetsOnlyWhatItMay(t *testing.T) {
	w := on(t, "github")
	w.push(trunk, trunk, files{"AGENTS.md": "HOUSE-RULES"})
	k := w.open("TICKET-TITLE")
	w.desk.Comment(stranger, k.id, "STRANGER-SAYS")
	k.say("WRITER-CHATS")
	w.scan()
	k.say("[APPROVE] APPROVAL-NOTE")
	w.scan()
	k.shows("PLAN FORGED REVIEW")
	plan := w.agent.prompt("plan", k.id, 1)
	forge := w.agent.prompt("forge", k.id, 1)
	review := w.agent.prompt("review", k.id, 1)
	w.has(plan, "HOUSE-RULES", "TICKET-TITLE", "WRITER-CHATS")
	w.has(forge, "HOUSE-RULES", "Write the greeting.", "APPROVAL-NOTE", "Say hello.")
	w.has(review, "Write the greeting.", "+hello", "passed: It says hello.")
	w.lacks(plan+forge+review, "STRANGER-SAYS")
	w.lacks(forge+review, "TICKET-TITLE", "WRITER-CHATS")
	w.lacks(review, "It greets now.", "Say hello.")

	// A person's plan was not drafted from the description, which anyone may have changed.
	byHand := w.forged()
	w.lacks(w.agent.prompt("forge", byHand.id, 1), "Say hello.")
}

func TestAnyBranchIsABase(t *testing.T) {
	onEach(t, everywhere, func(w *world) {
		const base = "release/1.2+é#x"
		k := w.open("修复购物车")
		k.say(handPlan(k.id))
		k.say("[BASE: " + base + "] [APPROVE]")
		w.fails("scan")
		w.has(k.shows("BLOCKED"), base, "does not exist")

		tip := w.push(trunk, base, files{"only-here.txt": "x"})
		k.say("[RESUME]")
		w.scan()
		first := k.pull()
		equal(w, "base", first.Base, base)
		equal(w, "parent", w.git("rev-parse", first.Head+"^"), tip)

		// A new plan goes on the same pull request, whatever the title has become.
		w.desk.Retitle(k.id, "Something else")
		k.say(handPlan(k.id))
		k.say("approve")
		w.scan()
		k.shows("BLOCKED FORGED REVIEW FORGED REVIEW")
		equal(w, "pull request", k.pull().ID, first.ID)
		equal(w, "branches", w.branches(), first.Branch)
		equal(w, "reports in the description", strings.Count(k.pull().Body, "### Evidence"), 1)
	})
}

func TestStopsKeepAgentsAway(t *testing.T) {
	w := on(t, "github")
	paused := w.approved()
	cancelled := w.approved()
	edited := w.open("Greet")
	closed := w.approved()
	paused.say("[PAUSE]")
	cancelled.say("[CANCEL]")
	plan := edited.say(handPlan(edited.id))
	edited.say("approve")
	w.desk.Edit(edited.id, plan, handPlan(edited.id)+"\n\nAnd more.")
	w.desk.Close(closed.id)
	w.scan()
	w.has(paused.shows("NOTE"), "[PAUSE]", "stop=")
	w.has(cancelled.shows("NOTE"), "[CANCEL]")
	w.has(edited.shows("NOTE"), "was edited")
	closed.shows("")
	equal(w, "agent runs", w.agent.runs("*"), 0)

	paused.say("[RESUME]")
	cancelled.say("[START]")
	w.scan()
	paused.shows("NOTE FORGED REVIEW")
	cancelled.shows("NOTE PLAN")
}

func TestAClosedPullRequestBlocksOnce(t *testing.T) {
	onEach(t, everywhere, func(w *world) {
		k := w.forged()
		first := k.pull()
		w.forge.ClosePull(first.ID)
		w.scan()
		w.scan()
		w.has(k.shows("FORGED REVIEW BLOCKED"), "closed without merging")
		k.say("[RESUME]")
		w.scan()
		k.shows("FORGED REVIEW BLOCKED FORGED REVIEW")
		if second := k.pull(); second.ID == first.ID || second.State != tracker.PullOpen {
			w.Fatalf("the second pull request is %+v", second)
		}
	})
}

func TestACIBotForges(t *testing.T) {
	onEach(t, everywhere, func(w *world) {
		w.set("forge", "external")
		k := w.approved()
		post := func(code int, args ...string) string {
			if w.desk.Config().Kind == "local" {
				args = append(args, "--as", string(ciBot))
			}
			return w.startAs(ciBot, append([]string{"post", k.id}, args...)...).exits(code)
		}
		w.scan()
		w.has(w.explain(k.id).Why, "a CI bot forges")
		post(0, "failed", "The build broke.\n@writer [APPROVE]")
		w.has(post(1, "approve"), "would not count")
		w.has(post(1, "forged", "https://elsewhere.example/acme/shop/pulls/1"), "not a pull request of")
		w.scan()
		k.shows("FAILED")

		w.push(trunk, "bot/work", files{k.file(): "hello"})
		post(0, "forged", "bot/work")
		w.scan()
		w.has(k.shows("FAILED FORGED REVIEW"), "[REVIEW] Merge")
		w.forge.Squash(k.pull().ID)
		w.scan()
		k.shows("FAILED FORGED REVIEW METTA")
		equal(w, "forges", w.agent.runs("forge"), 0)
	})
}

func TestACIBotsPullRequestGoesIntoTheApprovedBase(t *testing.T) {
	w := on(t, "local").set("forge", "external")
	k := w.open("Greet")
	w.scan()
	k.say("approve")
	w.push(trunk, "next", files{"other.txt": "1\n"})
	_, err := git.Runner{Dir: w.forge.Remote()}.Isolated().Run(w.Context(), "symbolic-ref", "HEAD", "refs/heads/next")
	must(w, err)
	w.push(trunk, "bot/work", files{k.file(): "hello"})
	w.run("post", k.id, "forged", "bot/work", "--as", string(ciBot))
	equal(w, "the base", k.pull().Base, trunk)
}

func TestAgentsThatDoNotDeliverFail(t *testing.T) {
	for name, c := range map[string]struct {
		script, want string
		runs         int
	}{
		"no answer": {writes + "echo All done!", "malformed answer twice", 2},
		"no change": {says(`{"summary": "Done."}`), "without changing anything", 1},
		"a crash":   {writes + "echo Out of luck >&2; exit 3", "Out of luck", 1},
		"a hang":    {"hold", "limits.job_timeout", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			w.agent.does("forge", c.script)
			if c.script == "hold" {
				w.limit("job_timeout: 10s")
			}
			k := w.open("Greet")
			k.say("[PLAN] Greet the user.")
			k.say("approve")
			w.fails("scan")
			w.has(k.shows("FAILED"), c.want)
			equal(w, "runs", w.agent.runs("forge"), c.runs)
			equal(w, "branches", w.branches(), "")
		})
	}
}

func TestFailuresBackOffAndThenBlock(t *testing.T) {
	w := on(t, "local")
	w.agent.does("plan", `[ $THREADSMITH_TICKET = 1 ] && exit 1; `+plans)
	failing := w.open("Greet")
	sound := w.open("Greet")
	w.set("limits", "{backoff: 1h}")
	w.fails("scan")
	sound.shows("PLAN")
	w.has(w.scan(), "the next try is at")
	failing.shows("FAILED")

	w.limit("")
	w.fails("scan")
	w.fails("scan")
	w.scan()
	w.has(failing.shows("FAILED FAILED FAILED"), "the ticket is blocked")
	equal(w, "state", w.explain(failing.id).State, "blocked")
}

func TestTrackerFaultsLoseNothing(t *testing.T) {
	t.Parallel()
	server := giteatest.NewLean(t)
	var spoiled atomic.Pointer[string]
	spoil := func(request string) { spoiled.Store(&request) }
	spoil("")
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if method, path, _ := strings.Cut(*spoiled.Load(), " "); r.Method == method && strings.HasSuffix(r.URL.Path, path) {
				http.Error(out, "down for "+r.Header.Get("Authorization"), http.StatusBadGateway)
				return
			}
			next.ServeHTTP(out, r)
		})
	})
	w := newWorld(t, server, server)
	unread := w.approved()
	sound := w.open("Greet")
	spoil(fmt.Sprintf("GET /issues/%s/comments", unread.id))
	said := w.fails("scan")
	w.has(said, "shop#"+unread.id+"  error:", "502")
	_, token, _ := strings.Cut(server.Env(trackertest.Bridge)[0], "=")
	w.lacks(said, token)
	equal(w, "forges on a partial read", w.agent.runs("forge"), 0)

	late := w.open("Greet")
	spoil(fmt.Sprintf("POST /issues/%s/comments", late.id))
	w.fails("scan")
	spoil("")
	w.scan()
	sound.shows("PLAN")
	late.shows("PLAN")
	unread.shows("FORGED REVIEW")
	equal(w, "plans paid for", w.agent.runs("plan"), 2)
}

func TestAnOversizedCommentIsRefused(t *testing.T) {
	w := on(t, "local")
	huge := w.open("Greet")
	sound := w.open("Greet")
	huge.say(strings.Repeat("word ", 60_000))
	w.has(w.fails("scan"), "the limit is 256 KiB")
	huge.shows("")
	sound.shows("PLAN")
}

func TestStatusesMirrorTheThread(t *testing.T) {
	w := on(t, "gitea")
	w.set("status", "{approved: Doing, forged: In review, done: closed}")
	k := w.open("Greet", "threadsmith:approved")
	w.scan()
	k.shows("PLAN")
	equal(w, "labels", fmt.Sprint(slices.Sorted(slices.Values(k.read().Labels))), "[threadsmith threadsmith:planned]")
	w.agent.does("forge", "hold; "+forges)
	k.say("approve")
	scan := w.start("scan")
	run := w.agent.held("forge", k.id, 1)
	trackertest.Eventually(w, "the column", func() bool { return k.read().HasLabel("Doing") })
	run.release()
	scan.exits(0)
	equal(w, "labels", fmt.Sprint(slices.Sorted(slices.Values(k.read().Labels))), "[In review threadsmith threadsmith:forged]")
}
