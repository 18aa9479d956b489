package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const (
	lessonsFile = ".threadsmith/lessons.md"
	lowercase   = "Greetings are kept in lowercase."
)

type learned struct {
	Did, Why, PR string
	Added        []string
	Attested     int
}

func (w *world) learn() learned {
	w.Helper()
	return decode[struct{ Projects []learned }](w, "learn").Projects[0]
}

// learnsNothing checks that a run pushes nothing and pays no agent.
func (w *world) learnsNothing() {
	w.Helper()
	refs := w.git("for-each-ref", "refs/heads")
	runs := w.agent.runs("learn")
	equal(w, "what learn did", w.learn().Did, "nothing")
	equal(w, "the branches", w.git("for-each-ref", "refs/heads"), refs)
	equal(w, "runs of the agent", w.agent.runs("learn"), runs)
}

// proposed returns the pull request for lessons, and its file.
func (w *world) proposed(result learned) (tracker.Pull, string) {
	w.Helper()
	return w.pullOf(result, lessonsFile)
}

// finished writes the thread of a ticket that is done, with reports by a CI bot.
func (w *world) finished(lesson string) ticket {
	k := w.open("Greet")
	repo, err := w.forge.Host().Repo(w.Context())
	must(w, err)
	pulls := cmp.Or(map[string]string{"github": "/pull/", "gitlab": "/-/merge_requests/"}[w.forge.Config().Kind], "/pulls/")
	w.desk.Comment(ciBot, k.id, fmt.Sprintf("[FORGED] %s%s999\n\n**Lessons**\n\n- %s", repo.URL, pulls, lesson))
	w.desk.Comment(ciBot, k.id, "[METTA]")
	return k
}

func (k ticket) merge() {
	k.Helper()
	k.forge.Squash(k.pull().ID)
	k.scan()
	k.last("METTA")
}

func teaches(lesson string) string {
	return writes + says(fmt.Sprintf(`{"summary": "It greets now.", "lessons": [%q]}`, lesson))
}

func TestLessonOfTwoTicketsReachesPromptsOnceMerged(t *testing.T) {
	onEach(t, []string{"local", "gitea"}, func(w *world) {
		w.agent.does("forge", teaches(lowercase)).does("learn", says(`{}`))
		first := w.forged()
		first.merge()
		w.learnsNothing()
		equal(w, "runs for one ticket", w.agent.runs("learn"), 0)

		w.agent.does("forge", teaches("greetings are  kept in *lowercase*"))
		second := w.forged()
		w.learnsNothing()
		second.merge()
		racers := []*process{w.start("learn"), w.otherMachine().start("learn"), w.otherMachine().start("learn")}
		equal(w, "pull requests opened", strings.Count(racers[0].exits(0)+racers[1].exits(0)+racers[2].exits(0), "opened"), 1)
		equal(w, "runs of the agent", w.agent.runs("learn"), 1)
		w.otherMachine().learnsNothing()
		pull, file := w.proposed(w.learn())
		w.has(file, fmt.Sprintf("- %s (tactical; reliable; paths: `**`; tickets: #%s, #%s; id: ", lowercase, first.id, second.id))
		w.has(pull.Body, lowercase)
		equal(w, "files changed", w.git("diff", "--name-only", trunk, pull.Head), lessonsFile)

		before := w.open("Greet again")
		w.scan()
		w.lacks(w.agent.prompt("plan", before.id, 1)+before.last("PLAN"), "lowercase")

		w.forge.Squash(pull.ID)
		after := w.open("Greet once more")
		w.scan()
		w.has(w.agent.prompt("plan", after.id, 1), "to follow", "1. "+lowercase)
		_, outlook, _ := strings.Cut(after.last("PLAN"), "Outlook")
		w.has(outlook, lowercase)
		w.otherMachine().learnsNothing()
		equal(w, "leases left", w.git("for-each-ref", "refs/threadsmith/lease"), "")
	})
}

func TestOnlyTrustedAndPublicWordsBecomeLessons(t *testing.T) {
	w := on(t, "github")
	w.set("gates", "[{name: twice, run: 'test $(cat greeting-*.txt | wc -l) -ge 3 || ! ls greeting-*'}]")
	w.agent.does("review", objects, accepts)
	w.agent.does("repair", teaches("Mind the slips."), writes+summary, teaches("Read the findings."))
	w.agent.does("learn", says(`{}`))
	k := w.open("Greet")
	w.scan()
	w.desk.Comment(stranger, k.id, "[REJECT] POISON by rejection")
	w.desk.Comment(stranger, k.id, "[NOTE] Done.\n\n**Lessons**\n\n- POISON by report\n\n`threadsmith read=0`")
	k.say("[REJECT] Greet in English first.<!-- POISON hidden -->\n\n> POISON quoted")
	w.scan()
	k.say("approve")
	w.scan()
	pull := k.pull()
	w.forge.Remark(stranger, pull.ID, tracker.Remark{Path: k.file(), Line: 1, Body: "POISON by review"})
	w.forge.Remark(writer, pull.ID, tracker.Remark{Path: k.file(), Line: 2, Body: "End each greeting with a newline."})
	for _, discussion := range w.feedback(pull.ID).Discussions {
		if first := discussion.Comments[0]; strings.Contains(first.Body, "POISON") {
			w.forge.FollowUp(stranger, pull.ID, discussion, "Done.\n\n`threadsmith read="+first.ID+" commit=abcdef1`")
		}
	}
	w.scan()
	k.merge()
	k.say("[REJECT] POISON after the end")
	w.finished("Mind the slips.")
	w.finished("Read the findings.")
	w.finished("The gate `twice` has failed repeatedly on work like this: run it early, and again before finishing.")

	server := w.forge.(*githubtest.Server)
	_, file := w.proposed(w.learn())
	w.has(file, "Greet in English first. (strategic; tentative;", "End each greeting with a newline. (tactical; tentative;",
		"Mind the slips. (tactical; reliable;", "Read the findings. (tactical; reliable;", "again before finishing. (tactical; reliable;")
	w.lacks(file+w.agent.prompt("learn", "", 1), "POISON")

	server.Advance(time.Minute)
	w.learn()
	queries := func() int {
		return len(slices.DeleteFunc(server.TakeRequests(), func(r githubtest.Request) bool { return r.Method != http.MethodPost }))
	}
	queries()
	w.learnsNothing()
	equal(w, "queries, of which one asks who the bridge is", queries(), 1)
	w.otherMachine().run("stats")
	threadsAlone := queries()
	w.otherMachine().learnsNothing()
	equal(w, "queries with no cache", queries(), threadsAlone)
}

func TestRestrictedWordsNeverBecomeLessons(t *testing.T) {
	w := on(t, "gitlab")
	w.agent.does("learn", says(`{}`))
	secret := w.finished("SECRET of a confidential ticket")
	secret.say("/confidential")
	equal(w, "confidential", secret.read().Confidential, true)
	w.finished("SECRET of a confidential ticket.")
	k := w.open("Greet")
	w.desk.(*gitlabtest.Project).CommentInternally(writer, k.id, "[REJECT] SECRET of an internal note")
	k.say("[REJECT] A public reason.")
	w.desk.Comment(ciBot, k.id, "[METTA]")
	_, file := w.proposed(w.learn())
	w.has(file, "A public reason.")
	w.lacks(file, "SECRET")
	w.lacks(w.agent.prompt("learn", "", 1), "internal note", "2 tickets")
}

func TestAgentWordsLessonsOnce(t *testing.T) {
	w := on(t, "local")
	w.dropState = true
	w.agent.does("learn", says(`{"lessons": [
		{"text": "Run the generator after editing a schema.", "kind": "Tactical", "paths": ["./api/**"], "from": [0, 1, 9]},
		{"text": "An invention.", "from": []}]}`), says(`{"lessons": [{"text": "Run the generator after editing a schema", "from": [1]}]}`))
	w.finished("The stubs were stale until I ran make gen.")
	w.finished("Needs make gen first.")
	w.finished("Seen once only.")
	result := w.learn()
	w.has(w.agent.prompt("learn", "", 1), "0. The stubs were stale", "1. Needs make gen first.")
	pull, file := w.proposed(result)
	w.has(file, "- Run the generator after editing a schema. (tactical; reliable; paths: `api/**`; tickets: #1, #2;")
	w.lacks(file, "invention", "once only", "stale")
	w.learnsNothing()

	w.finished("Generate before you build.")
	equal(w, "lessons attested", w.learn().Attested, 1)
	w.finished("Needs make gen first.")
	w.learnsNothing()
	again, file := w.proposed(w.learn())
	equal(w, "the pull request", again.ID, pull.ID)
	w.has(file, "tickets: #1, #2, #4;")
}

func TestLearnNeedsNoAgent(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(w *world){
		"missing": func(w *world) { w.set("agent", "{kind: command, command: [no-such-agent]}") },
		"failing": func(w *world) { w.agent.does("learn", "exit 3") },
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local")
			spoil(w)
			w.push(trunk, trunk, files{".gitignore": ".threadsmith/\n"})
			w.finished(lowercase)
			w.finished(lowercase)
			w.has(w.run("learn"), "only equal texts are grouped", "opened", "+ "+lowercase)
			w.learnsNothing()
		})
	}
}

func TestPeopleHaveTheLastWordOnLessons(t *testing.T) {
	w := on(t, "local")
	w.dropState = true
	w.agent.does("learn", says(`{}`))
	twice := func(lesson string) {
		w.finished(lesson)
		w.finished(lesson)
	}
	twice("First lesson.")
	twice("Second lesson.")
	twice("Third lesson.")
	pull, file := w.proposed(w.learn())

	lines := strings.Split(file, "\n")
	items := lines[len(lines)-3:]
	retired := strings.Replace(items[2], "reliable", "retired", 1)
	reworded := strings.Replace(items[0], "First lesson.", "Reworded.", 1)
	edited := strings.Join([]string{"# Ours", "", retired, reworded, "", "A closing remark."}, "\r\n")
	own := w.push(pull.Branch, pull.Branch, files{lessonsFile: edited, "NOTES.md": "mine"})
	w.learnsNothing()
	for _, lesson := range []string{"First lesson.", "Second lesson.", "Third lesson.", "Fourth lesson.", "Fourth lesson."} {
		w.finished(lesson)
	}
	result := w.learn()
	updated, file := w.proposed(result)
	equal(w, "what was done", result.Did+" "+updated.ID, "updated "+pull.ID)
	equal(w, "the parent", w.git("rev-parse", updated.Head+"^"), own)
	w.has(file, strings.Replace(edited, "#1, #2", "#1, #2, #7", 1)+"\r\n\r\n- Fourth lesson. (")
	w.lacks(file, "First", "Second")

	w.forge.ClosePull(pull.ID)
	w.finished("Fourth lesson.")
	w.learnsNothing()
	twice("Fifth lesson.")
	result = w.learn()
	_, file = w.proposed(result)
	equal(w, "what was done", fmt.Sprint(result.Did, result.Added), "opened[Fifth lesson.]")
	w.lacks(file, "Fourth")
}

// refusePullOnce has a fake GitHub turn down the next new pull request.
func (w *world) refusePullOnce() {
	var refused atomic.Bool
	w.forge.(*githubtest.Server).Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/pulls") && !refused.Swap(true) {
				http.Error(out, "{}", http.StatusBadRequest)
				return
			}
			next.ServeHTTP(out, req)
		})
	})
}

func TestLearnAdoptsABranchThatItDidNotGetToPropose(t *testing.T) {
	w := on(t, "github")
	w.agent.does("learn", says(`{"lessons": [{"text": "Worded.", "from": [0]}]}`))
	w.finished(lowercase)
	w.finished(lowercase)
	w.refusePullOnce()
	w.fails("learn")
	result := w.otherMachine().learn()
	pull, _ := w.proposed(result)
	equal(w, "what was done", result.Did+" "+w.branches(), "opened threadsmith/learned\n"+pull.Branch)
	equal(w, "runs of the agent", w.agent.runs("learn"), 1)
	w.forge.ClosePull(pull.ID)
	w.learnsNothing()
}

func TestServeLearnsOnItsSchedule(t *testing.T) {
	w := on(t, "local").set("learn", `{schedule: "@every 1s"}`)
	w.agent.does("learn", says(`{}`))
	w.finished(lowercase)
	w.finished(lowercase)
	server := w.start("serve")
	trackertest.Eventually(w, "a proposal", func() bool { return strings.Contains(server.said(), "proposed lessons") })
	w.has(w.git("show", "threadsmith/lessons-1:"+lessonsFile), lowercase)
}

func TestLessonsAndAdditionsGoByJobAndPath(t *testing.T) {
	w := on(t, "local").set("learn", "{shared: shared.md}")
	must(w, os.WriteFile(filepath.Join(w.dir, "shared.md"), []byte("- SHARED advice.\n- WITHDRAWN advice.\n"), 0o644))
	w.push(trunk, trunk, files{
		lessonsFile: "- NEAR advice. (tactical; paths: greeting-*.txt; tickets: 7, 8)\n" +
			"- FAR advice. (tactical; paths: api/; tickets: 7, 8)\n" +
			"- DESIGN advice. (strategic; rule; tickets: 7, 8, 9)\n- ~~WITHDRAWN advice.~~\n",
		".threadsmith/prompts/forge.md": "FORGE addition.", ".threadsmith/prompts/Plan.md": "PLAN addition.",
	})
	w.agent.does("plan", strings.Replace(plans, `{"goal"`, `{"lessons": [2], "goal"`, 1))
	k := w.open("Greet")
	w.scan()
	plan := w.agent.prompt("plan", k.id, 1)
	w.has(plan, "1. Rule: DESIGN advice.", "as suggestions\">\n2. SHARED advice.", "NEAR", "FAR advice. (for api/)", "PLAN addition.")
	w.lacks(plan, "WITHDRAWN", "FORGE addition")
	w.has(k.last("PLAN"), "Lessons used:\n  - SHARED advice.\n\n")
	k.say("approve")
	w.scan()
	forge := w.agent.prompt("forge", k.id, 1)
	w.has(forge, "NEAR", "FORGE addition.")
	w.lacks(forge, "FAR advice", "DESIGN", "PLAN addition")
	w.has(w.agent.prompt("review", k.id, 1), "NEAR", "DESIGN")

	w.has(w.run("learn", "--skill", "skills/shop-lessons"), "SKILL.md")
	w.run("learn", "--skill", "skills/shop-lessons")
	skill, err := os.ReadFile(filepath.Join(w.dir, "skills/shop-lessons/SKILL.md"))
	must(w, err)
	w.has(string(skill), "---\nname: shop-lessons\ndescription: ", "## Rules\n\n- DESIGN advice.", "## Suggestions\n\n- SHARED advice.")
	w.has(w.start("learn", "--skill", "My Skill").exits(2), "lowercase")
	must(w, os.WriteFile(filepath.Join(w.dir, "skills/SKILL.md"), []byte("mine"), 0o644))
	w.has(w.fails("learn", "--skill", "skills"), "was not written by threadsmith")
}

const greetingPlaybook = "# Greeting\n\nWhen: a ticket asks for a greeting.\n\n" +
	"1. Choose the words\n   - The README is intact: `test -s README.md`\n2. Tell the translators\n"

func TestPlaybooks(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{".threadsmith/playbooks/greeting.md": greetingPlaybook})
	w.agent.does("plan", strings.Replace(plans, `{"goal"`, `{"playbook": "greeting", "goal"`, 1))
	k := w.open("Greet")
	w.scan()
	w.has(w.agent.prompt("plan", k.id, 1), "greeting: a ticket asks for a greeting.")
	w.has(k.shows("PLAN"), "`[PLAYBOOK: greeting]`")

	k.say("[PLAYBOOK: Greeting.md]")
	w.scan()
	w.has(w.agent.prompt("plan", k.id, 2), greetingPlaybook)
	w.has(k.shows("PLAN PLAN"), "1. Choose the words\n2. Tell the translators",
		"The README is intact\n  ```sh\n  test -s README.md", "Follows the playbook `greeting`.")

	k.say("[REJECT] Leave the translators out.")
	w.scan()
	steps, outlook, _ := strings.Cut(k.shows("PLAN PLAN PLAN"), "Outlook")
	w.lacks(steps, "translators")
	w.has(outlook, "except for", "Tell the translators")
}

func TestUnknownPlaybookGetsOneNote(t *testing.T) {
	t.Parallel()
	for reply, follows := range map[string]bool{
		"[PLAYBOOK: greeting]": true,
		"[RESUME]":             true,
		"[START]":              false,
		"[REJECT] Do without.": false,
	} {
		t.Run(reply, func(t *testing.T) {
			w := on(t, "local")
			w.dropState = true
			w.push(trunk, trunk, files{".threadsmith/playbooks/greeting.md": greetingPlaybook})
			k := w.open("Greet")
			k.say("[PLAYBOOK: farewell]")
			w.scan()
			w.scan()
			w.has(k.shows("NOTE"), "no playbook `farewell`", "`greeting`")
			equal(w, "agent runs", w.agent.runs("*"), 0)
			w.push(trunk, trunk, files{".threadsmith/playbooks/farewell.md": greetingPlaybook})
			k.say(reply)
			w.scan()
			equal(w, "a playbook is followed", strings.Contains(k.shows("NOTE PLAN"), "Follows the playbook"), follows)
		})
	}
}

func TestPlaybookIsDraftedFromASplitTicket(t *testing.T) {
	w := on(t, "local")
	parent := w.open("Greet everyone")
	parent.say("[PLAN] Split.\n\nGoal: Greet everyone.\n\n" +
		"## Parts\n1. Greet guests\n   - What: Say hello to them.\n   - After: 2\n2. Greet members")
	parent.say("approve")
	w.has(w.fails("learn", "--playbook", parent.id), "was not split")
	w.scan()
	w.has(w.fails("learn", "--playbook", parent.id), "once all its parts are done")
	for _, id := range []string{"2", "3"} {
		part := ticket{w, id}
		part.say("approve")
		w.scan()
		part.merge()
	}
	draft := w.run("learn", "--playbook", parent.id)
	w.has(draft, "# Greet everyone\n\nWhen: ",
		"1. Greet members\n   - It says hello.\n     ```sh\n     grep -q hello greeting-2.txt", "2. Greet guests\n\n   Say hello to them.")

	w.push(trunk, trunk, files{".threadsmith/playbooks/everyone.md": draft[strings.Index(draft, "# Greet"):]})
	for _, source := range []string{"everyone", parent.id} {
		w.run("learn", "--skill", "everyone", "--playbook", source)
		skill, err := os.ReadFile(filepath.Join(w.dir, "everyone/SKILL.md"))
		must(w, err)
		w.has(string(skill), "name: everyone", "work like this: Greet everyone.", "1. Greet members")
	}
	w.has(w.fails("learn", "--skill", "everyone", "--playbook", "nobody"), `no playbook "nobody"`, "`everyone`")
}
