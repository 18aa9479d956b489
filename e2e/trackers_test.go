package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/fake/jiratest"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/internal/fake/youtracktest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// codelessTracker is a tracker that holds no code, such as Jira.
type codelessTracker interface {
	trackertest.Desk
	Status(id string) string
	SetComponents(id string, names ...string)
	Restricted(who trackertest.Person, id, group, body string) string
	MakeServiceDesk()
	Leave(who trackertest.Person, group string)
	ExpireTokens()
	Seed(count int, age time.Duration, draft tracker.Draft, comments ...string)
	TakeRequests() []string
}

// onEachCodelessTracker keeps the tickets on Jira and YouTrack, and the code on a host.
func onEachCodelessTracker(t *testing.T, host string, scenario func(*world, codelessTracker)) {
	t.Parallel()
	for name, open := range map[string]func(testing.TB) codelessTracker{
		"jira-cloud":       func(t testing.TB) codelessTracker { return jiratest.NewCloud(t) },
		"jira-data-center": func(t testing.TB) codelessTracker { return jiratest.NewDataCenter(t) },
		"youtrack":         func(t testing.TB) codelessTracker { return youtracktest.New(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			desk := open(t)
			scenario(newCodelessWorld(t, desk, host), desk)
		})
	}
}

// newCodelessWorld names the approvers, because such a tracker cannot tell who may write to the code.
func newCodelessWorld(t testing.TB, desk codelessTracker, host string) *world {
	return newWorld(t, desk, newService(t, host)).set("trust", "{approvers: ["+polledtest.Approvers+"]}")
}

func wholeLoopWithStatuses(w *world, desk codelessTracker) {
	w.set("status", fmt.Sprintf("{approved: %q, forged: %q, done: %q}", polledtest.InProgress, polledtest.InReview, polledtest.Done))
	if site, isJira := desk.(*jiratest.Server); isJira {
		site.SetQuirks(jiratest.Quirks{FrozenWhenDone: true})
	}
	wholeLoop(w)
	done := ticket{w, w.status()[0].ID}
	equal(w, "status", desk.Status(done.id), polledtest.Done)
	equal(w, "labelled as done", done.read().HasLabel("threadsmith:done"), true)
}

func TestWholeLoopWithTicketsElsewhere(t *testing.T) {
	onEachCodelessTracker(t, "local", wholeLoopWithStatuses)
}

// One tracker is enough on real Gitea, because a host is never told which tracker holds the tickets.
func TestTicketsElsewhereReachGitea(t *testing.T) {
	t.Parallel()
	desk := jiratest.NewCloud(t)
	wholeLoopWithStatuses(newCodelessWorld(t, desk, "gitea"), desk)
}

func TestAnyTrackerPairsWithAnyHost(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{{"github", "gitlab"}, {"gitlab", "local"}, {"local", "github"}} {
		t.Run(pair[0]+"-"+pair[1], func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, newService(t, pair[0]), newService(t, pair[1]))
			k := w.forged()
			w.lacks(k.pull().Body, "Closes")
			k.remark(writer, 1, "Once more")
			w.scan()
			w.forge.Squash(k.pull().ID)
			w.scan()
			k.shows("FORGED REVIEW REVIEW METTA")
		})
	}
}

func TestEveryGitHubLoginRunsTheLoop(t *testing.T) {
	for name, use := range map[string]func(*githubtest.Server){
		"actions": (*githubtest.Server).UseActionsToken,
		"app":     func(s *githubtest.Server) { s.UseApp(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := githubtest.New(t)
			use(server)
			wholeLoop(newWorld(t, server, server))
		})
	}
}

func TestRestrictedWordsStayRestricted(t *testing.T) {
	onEachCodelessTracker(t, "local", func(w *world, desk codelessTracker) {
		k := w.open("Greet")
		desk.Restricted(writer, k.id, polledtest.Team, "SECRET-TALK")
		desk.Restricted(writer, k.id, polledtest.Team, "[ASK] SECRET-QUESTION")
		w.scan()
		w.has(k.shows("ANSWER PLAN"), "did not read 2 restricted comments")
		desk.Restricted(writer, k.id, polledtest.Team, "[APPROVE] SECRET-NOTE")
		w.scan()
		w.has(k.last("FORGED"), "note is restricted")
		w.lacks(w.agent.prompt("plan", k.id, 1)+w.agent.prompt("forge", k.id, 1)+w.run("handoff", k.id), "SECRET")

		hidden := w.open("Greet")
		desk.Restricted(writer, hidden.id, polledtest.Team, "[PLAN] SECRET-PLAN")
		hidden.say("approve")
		w.fails("scan")
		w.has(hidden.shows("BLOCKED"), "restricted comment")
	})
}

func TestAServiceDeskKeepsItsWordsOffThePullRequest(t *testing.T) {
	onEachCodelessTracker(t, "local", func(w *world, desk codelessTracker) {
		desk.MakeServiceDesk()
		w.agent.does("review", says(`{"summary": "REVIEWER-SAYS", "findings": [{"severity": "low", "text": "REVIEWER-SAYS"}]}`))
		k := w.open("CUSTOMER-NAME")
		w.scan()
		k.say("approve")
		w.scan()
		w.has(k.shows("PLAN FORGED REVIEW"), "REVIEWER-SAYS")
		equal(w, "the plan is internal", k.read().Comments[0].Audience != "", true)
		pull := k.pull()
		public := strings.ToLower(pull.Body + pull.Branch + w.git("log", "-1", pull.Head) + allSaid(w.feedback(pull.ID)))
		w.lacks(public, "customer", "reviewer-says", "it says hello", "it greets now")
	})
}

func TestOneTrackerFeedsSeveralRepositories(t *testing.T) {
	onEachCodelessTracker(t, "local", func(w *world, desk codelessTracker) {
		api := newService(w.TB, "local")
		w.set("route", "{labels: [web]}")
		w.siblings = []string{"{name: api, route: {components: [API]}, host: " + serviceYAML(hostConfig(api)) + "}"}
		web := w.approved("web")
		backend := w.approved()
		lost := w.approved()
		moved := w.open("Greet")
		desk.SetComponents(backend.id, "API")
		desk.SetComponents(moved.id, "API")
		w.scan()
		w.scan()
		web.shows("FORGED REVIEW")
		backend.shows("FORGED REVIEW")
		w.has(lost.shows("NOTE"), "No repository takes this ticket", "API")
		equal(w, "branches of the first", w.branches(), web.pull().Branch)
		w.has(newWorld(w.TB, desk, api).branches(), backend.id)
		equal(w, "project", w.explain(backend.id).Project, "api")

		// An approval is of a plan for one repository.
		moved.say("approve")
		desk.SetComponents(moved.id)
		desk.Label(moved.id, "web")
		w.scan()
		w.has(moved.shows("PLAN BLOCKED"), "made for `api`")
	})
}

func TestALeaverLosesApproval(t *testing.T) {
	onEachCodelessTracker(t, "local", func(w *world, desk codelessTracker) {
		w.set("autonomy", "off")
		k := w.approved()
		w.has(w.scan(), "threadsmith forge "+k.id)
		desk.Leave(writer, polledtest.Approvers)
		w.fails("forge", k.id)
		equal(w, "forges", w.agent.runs("forge"), 0)
	})
}

func TestAnExpiredTokenIsNoEmptyProject(t *testing.T) {
	onEachCodelessTracker(t, "local", func(w *world, desk codelessTracker) {
		w.open("Greet")
		w.scan()
		desk.ExpireTokens()
		w.has(w.fails("scan"), "token")
	})
}

func TestAnIdleCodelessTrackerTakesFourRequests(t *testing.T) {
	onEachCodelessTracker(t, "gitea", func(w *world, desk codelessTracker) {
		var code trackertest.Counter
		w.forge.(*giteatest.Project).Intercept(code.Wrap)
		desk.Seed(100, time.Hour, tracker.Draft{Title: "Waiting", Labels: []string{"threadsmith"}}, "[PLAN] Wait.")
		w.scan()
		desk.TakeRequests()
		code.Take()
		w.has(w.scan(), "Nothing to do")
		if asked := append(desk.TakeRequests(), code.Take()...); len(asked) > 4 {
			w.Fatalf("an idle scan asked %q", asked)
		}
	})
}

func TestABranchThatIsMerelyBehindOnWorkflowsIsPushed(t *testing.T) {
	w := on(t, "github")
	w.desk.(*githubtest.Server).GuardWorkflows()
	w.agent.does("forge", "hold; "+forges)
	k := w.approved()
	scan := w.start("scan")
	run := w.agent.held("forge", k.id, 1)
	tip := w.push(trunk, trunk, files{".github/workflows/release.yml": "on: release\n"})
	run.release()
	scan.exits(0)
	k.shows("FORGED REVIEW")
	equal(w, "parent", w.git("rev-parse", k.pull().Head+"^"), tip)
	equal(w, "forges", w.agent.runs("*")-w.agent.runs("review"), 1)
}

func TestThePlannerReadsTheTicketsFields(t *testing.T) {
	t.Parallel()
	desk := jiratest.NewCloud(t)
	w := newCodelessWorld(t, desk, "local")
	w.set("tracker", "{fields: [Area]}")
	k := w.open("Greet")
	desk.Update(k.id, func(ticket *polledtest.Ticket) {
		ticket.Area = "THE-AREA"
		ticket.Environment = "THE-BROWSER"
	})
	w.scan()
	w.has(w.agent.prompt("plan", k.id, 1), "THE-AREA", "THE-BROWSER")
}
