package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/tracker"
)

// allSaid joins all that was said on a pull request.
func allSaid(feedback tracker.Feedback) string {
	comments := feedback.Conversation
	for _, discussion := range feedback.Discussions {
		comments = append(comments, discussion.Comments...)
	}
	var text strings.Builder
	for _, comment := range comments {
		text.WriteString(comment.Body + "\n")
	}
	return text.String()
}

func TestFindingsAreRepairedAndAccountedFor(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		w.set("review", "{ready: true}")
		w.agent.does("review", says(`{"summary": "Three things.", "findings": [
			{"axis": "security", "severity": "high", "path": "greeting-1.txt", "line": 1, "text": "INLINE"},
			{"axis": "style", "severity": "low", "path": "README.md", "line": 1, "text": "OUTSIDE-THE-DIFF"},
			{"axis": "style", "severity": "low", "path": "greeting-1.txt", "line": 99, "text": "NO-SUCH-LINE"}]}`),
			says(`{"summary": "Better.", "findings": [{"axis": "style", "severity": "low", "text": "Still untidy.", "earlier": 2}]}`))
		k := w.forged()
		w.has(k.shows("FORGED REVIEW REVIEW"), "[REVIEW] Merge", "repair=1")
		w.has(w.agent.prompt("repair", k.id, 1), "INLINE", "Built so far")
		w.has(w.agent.prompt("review", k.id, 2), "1. high, security", "OUTSIDE-THE-DIFF")

		pull := k.pull()
		feedback := w.feedback(pull.ID)
		equal(w, "inline comments", len(feedback.Discussions), 1)
		equal(w, "their place", fmt.Sprint(feedback.Discussions[0].Path, feedback.Discussions[0].Line), k.file()+"1")
		w.has(allSaid(feedback), "| security | 1 high |", "`README.md:1`: OUTSIDE-THE-DIFF", "unlocated: NO-SUCH-LINE")
		w.has(pull.Body, "**Merge**", "**fixed:** high, security", "**still open:** low, style, `README.md:1`")
		equal(w, "draft", pull.Draft, false)
		equal(w, "state", pull.State, tracker.PullOpen)
		equal(w, "commits", w.git("rev-list", "--count", trunk+".."+pull.Head), "2")
	})
}

func TestAReviewerThatIsNeverContentStopsAtTheLimit(t *testing.T) {
	w := on(t, "local").limit("repairs: 2")
	w.agent.does("review", objects)
	k := w.approved()
	w.dropState = true
	for _, stage := range []string{"forge", "review", "repair", "review"} {
		w.run(stage, k.id)
	}
	w.scan()
	w.scan()
	w.has(k.shows("FORGED REVIEW REVIEW REVIEW BLOCKED"), "2 rounds", "Slip number 3")
	k.say("[RESUME]")
	w.scan()
	equal(w, "repairs", w.agent.runs("repair"), 4)
}

func TestARefusalWaitsForAPerson(t *testing.T) {
	w := on(t, "local")
	w.agent.does("review", says(`{"refuse": "Greetings belong in the template."}`))
	k := w.forged()
	w.has(k.shows("FORGED REVIEW"), "[REVIEW] Refuse", "belong in the template")
	w.has(w.explain(k.id).Why, "refused")
}

func TestAVerdictWaitsForCI(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		w.push(trunk, trunk, files{".github/workflows/ci.yml": "on:\n  pull_request:\njobs: {}\n"})
		if w.desk.Config().Kind == "gitea" {
			w.withCI() // Its Actions is switched off.
		}
		k := w.forged()
		head := k.pull().Head
		w.has(w.explain(k.id).Why, "CI has not finished")
		w.forge.ReportCheck(head, "build", tracker.CheckPending, "")
		w.scan()
		k.shows("FORGED")

		w.forge.ReportCheck(head, "build", tracker.CheckFailed, "LINKER-ERROR")
		w.scan()
		// Gitea cannot start an outside service's job again.
		if w.desk.Config().Kind != "gitea" {
			w.has(k.shows("FORGED REVIEW"), "CI failed, and has been started again")
			w.forge.ReportCheck(head, "build", tracker.CheckFailed, "LINKER-ERROR")
			w.scan()
		}
		k.shows("FORGED REVIEW")
		w.has(k.last("REVIEW"), "[REVIEW] Hold", "CI failed", head[:10])
		w.has(w.agent.prompt("repair", k.id, 1), "LINKER-ERROR")

		w.forge.ReportCheck(k.pull().Head, "build", tracker.CheckPassed, "")
		w.scan()
		w.has(k.shows("FORGED REVIEW REVIEW"), "[REVIEW] Merge", "CI passed", k.pull().Head[:10])
	})
}

func TestWhichBasesAreWaitedFor(t *testing.T) {
	w := on(t, "gitea")
	// Actions is switched off in this repository.
	tip := w.push(trunk, trunk, files{".github/workflows/ci.yml": "on: pull_request\n"})
	w.has(w.forged().shows("FORGED REVIEW"), "[REVIEW] Merge")

	w.forge.ReportCheck(tip, "outside", tracker.CheckPassed, "")
	k := w.forged()
	k.shows("FORGED")
	w.limit("ci_wait: 0s").scan()
	w.has(k.shows("FORGED REVIEW"), "CI never reported")
}

func TestAVerdictFollowsARerunOfCI(t *testing.T) {
	w := on(t, "github").set("forge", "external")
	k := w.approved()
	head := w.push(trunk, "work", files{k.file(): "hello"})
	_, url := w.forge.Propose(writer, tracker.Proposal{Title: "Greet", Branch: "work", Base: trunk})
	w.desk.Comment(ciBot, k.id, "[FORGED] "+url)
	w.forge.ReportCheck(head, "flaky", tracker.CheckFailed, "")
	w.scan()
	w.has(k.shows("REVIEW"), "[REVIEW] Hold")
	w.forge.ReportCheck(head, "flaky", tracker.CheckPassed, "")
	w.run("review", k.id)
	w.has(k.shows("REVIEW REVIEW"), "[REVIEW] Merge")
	equal(w, "agent runs", w.agent.runs("*"), 1)
}

func TestAPersonsCommitIsCheckedAndReviewed(t *testing.T) {
	w := on(t, "local").set("autonomy", "ask")
	w.set("gates", `[{name: clean, run: "test ! -e junk.txt || test $(grep -c hello greeting-1.txt) = 2"}]`)
	k := w.forged()
	head := w.push(k.pull().Branch, k.pull().Branch, files{"junk.txt": "x"})
	w.scan()
	w.has(k.shows("FORGED REVIEW REVIEW BLOCKED"), "A repair is due")
	w.has(k.last("REVIEW"), "[REVIEW] Hold", head[:10], "failed: gate `clean`")
	equal(w, "repairs with no consent", w.agent.runs("repair"), 0)

	k.say("[RESUME]")
	w.scan()
	w.has(k.shows("FORGED REVIEW REVIEW BLOCKED REVIEW"), "[REVIEW] Merge")
	equal(w, "repairs", w.agent.runs("repair"), 1)
}

func TestAConflictIsMergedNotRewritten(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		k := w.forged()
		before := k.pull()
		base := w.push(trunk, trunk, files{k.file(): "goodbye\n", "unrelated.txt": "x"})
		// Only Gitea's feed tells of a push to the base, so the other hosts must be read afresh.
		w.dropState = w.desk.Config().Kind != "gitea"
		w.agent.does("repair", summary, `printf 'goodbye\nhello\n' >greeting-1.txt; `+summary)
		w.scan()
		k.shows("FORGED REVIEW REVIEW")
		w.has(w.agent.prompt("repair", k.id, 2), "still has conflict markers")
		head := k.pull().Head
		equal(w, "parents", w.git("log", "-1", "--format=%P", head), before.Head+" "+base)
		equal(w, "the file", w.git("show", head+":"+k.file()), "goodbye\nhello")
	})
}

func TestAMergeBringsOtherPullRequestsIntoConflict(t *testing.T) {
	w := on(t, "github")
	w.agent.does("forge", `echo $THREADSMITH_TICKET >shared.txt; `+summary).does("repair", `echo both >shared.txt; `+summary)
	first := w.open("One")
	second := w.open("Two")
	for _, k := range []ticket{first, second} {
		k.say("[PLAN] Share.")
		k.say("approve")
	}
	w.scan()
	w.forge.Squash(first.pull().ID)
	w.scan()
	second.shows("FORGED REVIEW REVIEW")
}

func TestALargeDiffIsReviewedInParts(t *testing.T) {
	w := on(t, "local").limit("context: 30000")
	w.agent.does("forge", `seq 1 2500 >a.txt; seq 5001 9000 >b.txt; seq 1 90000 >huge.txt; `+summary)
	k := w.open("Count")
	k.say("[PLAN] Count.")
	k.say("approve")
	w.scan()
	var read string
	for n := 1; n <= w.agent.runs("review"); n++ {
		prompt := w.agent.prompt("review", k.id, n)
		read += prompt
		if len(prompt) > 30000 {
			w.Fatalf("a prompt has %d bytes", len(prompt))
		}
	}
	w.has(read, "part 3 of", "\n+1\n", "\n+2500\n", "\n+5001\n", "\n+7000\n", "\n+9000\n")
	w.has(k.shows("FORGED REVIEW"), "1 file not reviewed")
	w.has(allSaid(w.feedback(k.pull().ID)), "Not reviewed", "huge.txt")
}

func TestAnyPullRequestCanBeReviewed(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		w.push(trunk, "work", files{"new.txt": "hello\n"})
		id, url := w.forge.Propose(writer, tracker.Proposal{Title: "By hand", Body: "PR-BODY", Branch: "work", Base: trunk})
		w.has(w.run("review", url), "[REVIEW] Merge")
		w.has(w.run("review", url), "has its verdict")
		equal(w, "reviews", strings.Count(allSaid(w.feedback(id)), "**Merge**"), 1)
		w.lacks(w.agent.prompt("review", "pull-"+id, 1), "PR-BODY")
	})
}

func TestAnInterruptedReviewIsAdopted(t *testing.T) {
	t.Parallel()
	server := githubtest.New(t)
	var down atomic.Bool
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if down.Load() && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/issues/1/comments") {
				http.Error(out, "down", http.StatusBadGateway)
				return
			}
			next.ServeHTTP(out, r)
		})
	})
	w := newWorld(t, server, server).limit("repairs: 0")
	w.agent.does("review", objects, accepts)
	k := w.approved()
	w.run("forge", k.id)
	down.Store(true)
	w.fails("scan")
	down.Store(false)
	w.dropState = true
	w.scan()
	w.has(k.shows("FORGED REVIEW BLOCKED"), "greeting-1.txt:1", "Slip number 1")
	equal(w, "reviews", strings.Count(allSaid(w.feedback(k.pull().ID)), "**Hold**"), 1)
	equal(w, "runs", w.agent.runs("review"), 1)
}

func TestAFindingStandsInAFileThatGoesUnread(t *testing.T) {
	w := on(t, "local").limit("repairs: 1")
	w.agent.does("review", objects, accepts).does("repair", `printf 'hello\0' >greeting-1.txt; `+summary)
	w.has(w.forged().shows("FORGED REVIEW REVIEW BLOCKED"), "Slip number 1")
}

func TestAFailedRoundOfRepairsCounts(t *testing.T) {
	w := on(t, "local").limit("repairs: 1")
	w.agent.does("review", objects).does("repair", "exit 1")
	k := w.approved()
	w.fails("scan")
	w.scan()
	w.has(k.shows("FORGED REVIEW FAILED BLOCKED"), "Slip number 1")
}
