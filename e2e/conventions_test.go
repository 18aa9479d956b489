package e2e

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/testneed"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const pullTemplate = `## What and why
<!-- Say what a user would notice. -->

## How it was tested

## Checklist
- [x] I have read the guide
`

// messageOn returns the whole message of a branch's newest commit.
func (w *world) messageOn(branch string) string { return w.git("log", "-1", "--format=%B", branch) }

func TestCommitsAndPullRequestsFollowTheRepositorysConventions(t *testing.T) {
	commitlint := testneed.Program(t, "commitlint")
	installed, err := filepath.EvalSymlinks(commitlint)
	must(t, err)
	t.Parallel()
	server := giteatest.NewLean(t)
	var takesPulls atomic.Bool
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pulls") && !takesPulls.Load() {
				http.Error(out, "down", http.StatusBadGateway)
				return
			}
			next.ServeHTTP(out, r)
		})
	})
	w := newWorld(t, server, server)
	w.push(trunk, trunk, files{
		".commitlintrc.yml":               "extends: [" + filepath.Join(installed, "../../config-conventional/lib/index.js") + "]\n",
		".gitea/pull_request_template.md": pullTemplate,
	})
	w.set("gates", "[{name: messages, run: "+commitlint+" --from origin/"+trunk+"}]")
	w.set("commit", "{signoff: true}").set("branch", "'feat/{ticket}-{slug}'")
	const why = "Nobody was greeted when they came to the shop, and so people took the empty page for a fault and went away again."
	w.agent.does("forge", writes+says(`{"summary": "It greets now.", "subject": "Added a greeting.", "body": "`+why+`\n\nRefs: #1",
		"sections": [{"heading": "How it was tested", "text": "With grep."}, {"heading": "What and why", "text": "A greeting."}]}`))
	w.agent.does("repair", says(`{"summary": "Only the subject was wrong.", "subject": "feat: greet the user"}`))
	w.agent.does("address", writes+says(`{"reply": "It is said twice now.", "subject": "fix: greet twice"}`))

	// The agent's words outlast a job that ends between the push and the pull request.
	k := w.approved()
	w.fails("scan")
	w.has(w.git("branch"), "feat/1-greet")
	takesPulls.Store(true)
	w.scan()
	w.has(k.shows("NOTE FORGED REVIEW"), "Merge")
	w.has(w.agent.prompt("forge", k.id, 1), "newest subjects", ".commitlintrc.yml", "Say what a user would notice.", ">\n#"+k.id+"\n<")
	w.has(w.agent.prompt("repair", k.id, 1), "Added a greeting.", "type may not be empty", "Refs: #1\n</data")
	equal(w, "runs", w.agent.runs("*"), 3)
	pull := k.pull()
	equal(w, "branch", pull.Branch, "feat/1-greet")
	equal(w, "title", pull.Title, "feat: greet the user")
	shown := regexp.MustCompile(`<!--.*-->\n\n`).ReplaceAllString(pull.Body, "")
	w.has(shown, "## What and why\n\nA greeting.\n\n## How it was tested\n\nWith grep.\n\n## Checklist\n- [ ] I have", "It greets now.")
	w.lacks(pull.Body, "[x]", "would notice")
	equal(w, "the evidence is below", strings.Index(pull.Body, "### Evidence") > strings.Index(pull.Body, "## Checklist"), true)
	w.has(w.messageOn(pull.Branch), "feat: greet the user\n\nNobody was greeted", "the\nempty page")
	author := w.git("log", "-1", "--format=%an <%ae>", pull.Branch)
	w.has(author, w.desk.Name(trackertest.Bridge)+"@noreply.")
	w.has(w.git("log", "-1", "--format=%(trailers:only)", pull.Branch), "Refs: #1\n", "Signed-off-by: "+author)
	w.has(strings.Join(w.forge.(trackertest.ReviewerLister).Reviewers(pull.ID), " "), w.desk.Name(writer))

	// A branch is still found when the pattern changes.
	w.set("branch", "'work/{ticket}'")
	k.say("Please say it twice.")
	w.scan()
	equal(w, "subjects", w.git("log", "--format=%s", trunk+".."+pull.Branch), "fix: greet twice\nfeat: greet the user")
	w.has(k.pull().Body, "With grep.", "fix: greet twice")
}

func TestAGateOnMessagesIsNotPutDownToTheBase(t *testing.T) {
	w := on(t, "local").set("gates", `[{name: subject, run: "git log -1 --format=%s | grep -q '^feat: '"}]`)
	w.agent.does("repair", says(`{"subject": "feature: greet"}`), says(`{"subject": "feat: greet"}`))
	k := w.forged()
	k.shows("FORGED REVIEW")
	w.has(w.messageOn(k.pull().Branch), "feat: greet\n\nIt greets now.")
}

func TestARewordedMessageIsNoRepairOfTheCode(t *testing.T) {
	w := on(t, "local").set("gates", `[{name: quiet, run: "! test -e greeting-1.txt"}]`)
	w.agent.does("repair", `echo '{"summary": "I see no fault.", "subject": "Try number '$n'"}'`)
	k := w.approved()
	w.fails("scan")
	w.has(k.shows("BLOCKED"), "found nothing to change")
	equal(w, "repairs", w.agent.runs("repair"), 1)
}

func TestAnAgentThatWritesNoMessageStillGetsItsOwnWords(t *testing.T) {
	w := on(t, "local")
	w.agent.does("review", objects, accepts).does("repair", writes+says(`{"summary": "The slip is gone. It was on line 1."}`))
	w.agent.does("address", writes+says(`{"reply": "Changed as asked."}`), writes+says("{}"))
	k := w.forged()
	k.say("Please say it again.")
	w.scan()
	k.say("Please add one more.")
	w.scan()
	equal(w, "subjects", w.git("log", "--format=%s", trunk+".."+k.pull().Branch),
		"Update greeting-1.txt\nChanged as asked\nThe slip is gone\nGreet")
}

func TestARedTitleCheckIsMendedByRetitling(t *testing.T) {
	answers := map[string]string{"gitea": `{"subject": "feat: greet"}`, "gitlab": `{"summary": "No type.", "title": "feat: greet"}`}
	onEach(t, []string{"gitea", "gitlab"}, func(w *world) {
		w.withCI()
		w.agent.does("repair", says(answers[w.forge.Config().Kind]))
		k := w.forged()
		head := k.pull().Head
		// Where the host allows it, a failed job first gets a second run.
		for range 2 {
			w.forge.ReportCheck(head, "lint-title", tracker.CheckFailed, "no type")
			w.scan()
			if w.agent.runs("repair") > 0 {
				break
			}
		}
		w.has(w.agent.prompt("repair", k.id, 1), "the pull request's title\">\nGreet\n")
		w.has(k.last("NOTE"), "feat: greet")
		equal(w, "title", k.pull().Title, "feat: greet")
		equal(w, "draft", k.pull().Draft, true)
		equal(w, "head", k.pull().Head, head)

		w.scan()
		equal(w, "repairs while CI has not seen it", w.agent.runs("repair"), 1)
		w.forge.ReportCheck(head, "lint-title", tracker.CheckPassed, "")
		w.scan()
		w.has(k.last("REVIEW"), "Merge", "CI passed")
		equal(w, "reviews", w.agent.runs("review"), 1)
	})
}

func TestATicketsKeyIsKnownToTheAgentAndStandsOnceInTheTitle(t *testing.T) {
	onEachCodelessTracker(t, "local", func(w *world, desk codelessTracker) {
		w.push(trunk, trunk, files{"pull_request_template.md": pullTemplate})
		w.agent.does("forge", writes+`echo '{"summary": "It greets.\\nTHE-STORY", "subject": "Greet, for '$THREADSMITH_TICKET'."}'`)
		k := w.forged()
		w.has(w.agent.prompt("forge", k.id, 1), ">\n"+k.id+"\n<")
		equal(w, "title", k.pull().Title, "Greet, for "+k.id+".")
		equal(w, "times that the story is told", strings.Count(k.pull().Body, "THE-STORY"), 1)

		desk.MakeServiceDesk()
		w.agent.does("forge", writes+says(`{"subject": "fix(PRIVATE): PRIVATE", "sections": [{"text": "PRIVATE"}]}`))
		k = w.forged()
		w.has(w.agent.prompt("forge", k.id, 1), "The ticket is confidential")
		equal(w, "title", k.pull().Title, "fix: work on ticket "+k.id)
		w.has(k.pull().Body, "## Checklist", "left for a person to fill in")
		w.lacks(k.pull().Body+w.messageOn(k.pull().Branch), "PRIVATE", "an agent's")
	})
}
