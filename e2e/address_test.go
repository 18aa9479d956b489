package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// tenLines gives each remark a line, and so a discussion, of its own.
const tenLines = `seq 10 | sed 's/^/hello /' >greeting-$THREADSMITH_TICKET.txt; ` + summary

// obeys acts on the last word in capitals of a prompt.
const obeys = `case $(grep -oE '\b(CHANGE|ELSEWHERE|WORKFLOW|QUESTION|CHAT)\b' "$prompt" | tail -1) in
CHANGE) ` + writes + ` echo '{"reply": "Changed."}' ;;
ELSEWHERE) echo x >other.txt; echo '{"reply": "Added."}' ;;
WORKFLOW) echo x >.gitlab-ci.yml; echo '{"reply": "Added."}' ;;
QUESTION) echo '{"reply": "Because it is polite."}' ;;
*) echo '{}' ;;
esac`

func (k ticket) remark(who trackertest.Person, line int, body string) {
	k.forge.Remark(who, k.pull().ID, tracker.Remark{Path: k.file(), Line: line, Body: body})
}

func (k ticket) discussion(opening string) tracker.Discussion {
	k.Helper()
	for _, discussion := range k.feedback(k.pull().ID).Discussions {
		if discussion.Comments[0].Body == opening {
			return discussion
		}
	}
	k.Fatalf("no discussion opens with %q", opening)
	return tracker.Discussion{}
}

// replies joins what follows a discussion's opening.
func (k ticket) replies(opening string) string {
	return allSaid(tracker.Feedback{Conversation: k.discussion(opening).Comments[1:]})
}

func TestEachCommentGetsItsDue(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		w.agent.does("forge", tenLines).does("address", obeys).does("repair", summary)
		k := w.forged()
		forged := k.pull()
		remarks := []string{"CHANGE this", "Also ELSEWHERE", "Edit the WORKFLOW", "A QUESTION", "Just CHAT", "Nice! 👍", "CHANGE, resolved"}
		for i, body := range remarks {
			k.remark(writer, i+1, body)
		}
		w.forge.Resolve(forged.ID, k.discussion("CHANGE, resolved"))
		k.remark(stranger, 8, "CHANGE, says a stranger")
		w.forge.RequestChanges(writer, forged.ID, "CHANGE it all")
		w.has(w.scan(), "3 got a commit, 2 got a reply only, 1 needed no answer")
		k.shows("FORGED REVIEW REVIEW")
		commits := strings.Fields(w.git("rev-list", "--reverse", forged.Head+".."+k.pull().Head))
		equal(w, "commits", len(commits), 3)
		w.has(w.git("log", "-1", commits[0]), "Threadsmith-Comment: "+k.discussion("CHANGE this").Comments[0].ID)
		w.has(k.replies("CHANGE this"), commits[0])
		w.has(k.replies("Also ELSEWHERE"), commits[1])
		w.has(allSaid(w.feedback(forged.ID)), commits[2])
		w.has(k.replies("Edit the WORKFLOW"), "No commit was made", ".gitlab-ci.yml")
		w.has(k.replies("A QUESTION"), "polite")
		for _, unanswered := range []string{"Just CHAT", "Nice! 👍", "CHANGE, resolved", "CHANGE, says a stranger"} {
			equal(w, "replies to "+unanswered, k.replies(unanswered), "")
		}

		w.dropState = true
		w.has(w.scan(), "Nothing to do")
		equal(w, "runs", w.agent.runs("address"), 6)

		w.forge.FollowUp(stranger, forged.ID, k.discussion("CHANGE this"), "STRANGER-SAYS")
		w.forge.FollowUp(writer, forged.ID, k.discussion("CHANGE this"), "Still wrong: CHANGE")
		w.run("address", k.id)
		w.has(k.replies("CHANGE this"), k.pull().Head)
		w.lacks(w.agent.prompt("address", k.id, 7), "STRANGER-SAYS", "A QUESTION")
	})
}

func TestACommitIsNotRepeatedForALostReply(t *testing.T) {
	t.Parallel()
	server := giteatest.NewLean(t)
	var down atomic.Bool
	var pushes atomic.Int32
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if down.Load() && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/reviews") {
				http.Error(out, "down", http.StatusBadGateway)
				return
			}
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "git-receive-pack") {
				pushes.Add(1)
			}
			next.ServeHTTP(out, r)
		})
	})
	w := newWorld(t, server, server)
	w.agent.does("forge", tenLines)
	k := w.forged()
	k.remark(writer, 1, "One")
	k.remark(writer, 2, "Two")
	down.Store(true)
	pushes.Store(0)
	w.fails("scan")
	equal(w, "pushes: the claim, a slice of the day, the kept work, the batch and the release", pushes.Load(), 5)
	down.Store(false)
	w.dropState = true

	// A person squashes the branch before the replies are written.
	pull := k.pull()
	git := w.clone()
	messages := git("log", "--format=%B", "-2", pull.Head)
	squashed := git("commit-tree", "-p", trunk, "-m", messages, pull.Head+"^{tree}")
	git("push", "--quiet", "--force", "origin", squashed+":refs/heads/"+pull.Branch)
	w.scan()
	equal(w, "head", k.pull().Head, squashed)
	equal(w, "replies", strings.Count(k.replies("One")+k.replies("Two"), "Done in "+squashed), 2)
	equal(w, "runs", w.agent.runs("address"), 2)
}

func TestAPersonsPushDuringARunSurvives(t *testing.T) {
	w := on(t, "local")
	w.agent.does("address", "hold; "+obeys, obeys)
	k := w.forged()
	k.remark(writer, 1, "CHANGE this")
	scan := w.start("scan")
	run := w.agent.held("address", k.id, 1)
	theirs := w.push(k.pull().Branch, k.pull().Branch, files{"theirs.txt": "x"})
	run.release()
	scan.exits(0)
	equal(w, "parent", w.git("rev-parse", k.pull().Head+"^"), theirs)
	equal(w, "replies", strings.Count(k.replies("CHANGE this"), "Done in"), 1)
}

func TestAMergeDuringARunStrandsTheWork(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		w.agent.does("address", "hold; "+obeys)
		k := w.forged()
		k.remark(writer, 1, "CHANGE this")
		scan := w.start("scan")
		run := w.agent.held("address", k.id, 1)
		w.forge.Squash(k.pull().ID)
		run.release()
		scan.exits(0)
		k.shows("FORGED REVIEW NOTE METTA")
		w.has(k.last("NOTE"), "did not land", k.file()+":1")
		equal(w, "branches", w.branches(), "")
	})
}

func TestNoAgentWritesToAPullRequestWithoutAnApproval(t *testing.T) {
	w := on(t, "local")
	w.agent.does("review", objects)
	k := w.open("Greet")
	k.say("[PLAN] Greet.\n\n## Acceptance\n- Unapproved.\n  ```sh\n  false\n  ```")
	w.push(trunk, "work", files{k.file(): "hello\n"})
	w.run("post", k.id, "forged", "work", "--as", string(ciBot))
	k.remark(writer, 1, "CHANGE this")
	w.scan()
	w.has(k.shows("FORGED REVIEW"), "[REVIEW] Hold")
	w.has(allSaid(w.feedback(k.pull().ID)), "not checked: Unapproved.")
	w.dropState = true
	w.scan()
	equal(w, "answers", strings.Count(k.replies("CHANGE this"), "no standing approval"), 1)
	w.fails("address", k.id)
	w.fails("repair", k.id)
	equal(w, "runs", w.agent.runs("*"), 1)

	k.say("approve")
	w.run("address", k.id)
	w.has(k.replies("CHANGE this"), "Done in")
}

func TestACommentCanPointToAFinding(t *testing.T) {
	w := on(t, "local")
	w.agent.does("review", says(`{"findings": [{"axis": "style", "severity": "low", "text": "THE-NIT"}]}`))
	w.agent.does("address", says(`{"reply": "It is as the others are."}`))
	k := w.forged()
	k.say("Please fix the minor finding too.")
	w.scan()
	w.has(w.agent.prompt("address", k.id, 1), "THE-NIT", "git diff origin/"+trunk+"...HEAD")
}

func TestWhatWasAskedForInReviewCanBeRepaired(t *testing.T) {
	w := on(t, "local")
	w.agent.does("address", obeys).does("review", accepts, objects, accepts).does("repair", "echo mended >other.txt; "+summary)
	k := w.forged()
	k.remark(writer, 1, "Also ELSEWHERE")
	w.scan()
	k.shows("FORGED REVIEW REVIEW REVIEW")
	w.has(w.agent.prompt("review", k.id, 2), "asked for in review", ": Added\n")
}

func TestOneCommentHoldsUpNoOther(t *testing.T) {
	w := on(t, "local")
	w.agent.does("forge", tenLines).does("address", "exit 1", obeys).does("repair", summary)
	k := w.forged()
	k.remark(writer, 1, "👎")
	k.remark(writer, 2, "CHANGE this")
	k.remark(ciBot, 3, "Also ELSEWHERE")
	w.fails("scan")
	w.has(k.shows("FORGED REVIEW FAILED"), k.file()+":1", "1 got a commit")
	w.has(allSaid(w.feedback(k.pull().ID)), "No commit was made", "other.txt")
}
