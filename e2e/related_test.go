package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/fake/jiratest"
	"threadsmith/internal/fake/polledtest"
	"threadsmith/internal/fake/youtracktest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// beside adds a project to the config, with an agent of its own and any further keys. It returns a world to act and look in.
// Commands are still run in the first.
func (w *world) beside(name string, s service, keys ...string) *world {
	other := newWorld(w.TB, s, s)
	entry := []string{
		"name: " + name, "tracker: " + serviceYAML(s.Config()), "host: " + serviceYAML(hostConfig(s)), "agent: " + other.agent.config(),
	}
	w.siblings = append(w.siblings, "{"+strings.Join(append(entry, keys...), ", ")+"}")
	w.env = append(w.env, s.Env(trackertest.Bridge)...)
	return other
}

// looksAround is a planner's script that copies what it can read of a related repository into its prompt's folder.
const looksAround = `there=$(sed -n 's/.*Its files are in \(.*\) (read-only.*/\1/p' "$prompt")
	cat "$there/contract.txt" >"$run/seen" 2>/dev/null; touch "$there/planted" 2>/dev/null && echo WROTE >>"$run/seen"; `

// splitsAcross has the first ticket planned as a contract in the project api, and its use here.
func (w *world) splitsAcross(firstPartIn string) {
	split := says(`{"goal": "THE-WHOLE-GOAL", "acceptance": [{"text": "It greets."}], "parts": [
		{"title": "Contract", "body": "THE-CONTRACT", "project": "` + firstPartIn + `"},
		{"title": "Use", "body": "Use it.", "after": [0]}]}`)
	w.agent.does("plan", looksAround+"if [ $THREADSMITH_TICKET = 1 ]; then\n"+split+"\nelse\n"+plans+"\nfi")
}

func (a *agent) sawAround(ticket string) string {
	seen, err := os.ReadFile(a.runFile("plan", ticket, 1, "seen"))
	must(a, err)
	return string(seen)
}

// splitAcross takes the first ticket as far as its [SPLIT], with the contract in api.
func (w *world) splitAcross() ticket {
	w.Helper()
	w.set("related", "[api]").splitsAcross("API")
	parent := w.open("Greet everywhere")
	w.scan()
	parent.say("approve")
	w.scan()
	parent.shows("PLAN SPLIT")
	return parent
}

func TestPartsInTwoRepositoriesSurviveAKill(t *testing.T) {
	t.Parallel()
	here, there := giteatest.NewLean(t), giteatest.NewLean(t)
	var created atomic.Int32
	made, killed := make(chan struct{}), make(chan struct{})
	there.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/issues") || created.Add(1) != 1 {
				next.ServeHTTP(out, r)
				return
			}
			next.ServeHTTP(httptest.NewRecorder(), r)
			close(made)
			<-killed
		})
	})
	// The proxy makes one server look like two, so the config has to say that both are open to all.
	w := newWorld(t, here, here).set("related", "[api]").set("visibility", "public")
	api := w.beside("api", there, fmt.Sprintf("trust: {approvers: [%s], bots: []}", ciBot))
	api.push(trunk, trunk, files{"contract.txt": "THE-OLD-CONTRACT"})
	w.splitsAcross("api")
	parent := w.open("Greet everywhere")
	w.scan()
	w.has(parent.shows("PLAN"), "Project: `api`", "Approving this opens parts in `api`")
	w.has(w.agent.sawAround("1"), "THE-OLD-CONTRACT")

	parent.say("approve")
	scan := w.start("scan")
	<-made
	scan.kill()
	close(killed)
	w.scan()
	contract, use := ticket{api, "1"}, ticket{w, "2"}
	w.has(parent.shows("PLAN SPLIT"), "[`api#1`](<"+there.Page()+"/issues/1>) Contract", "#2 Use, after `api#1`")
	equal(w, "tickets made there", created.Load(), 1)
	contract.shows("NOTE PLAN")
	w.has(api.agent.prompt("plan", "1", 1), "THE-WHOLE-GOAL", "THE-CONTRACT")

	// Whoever approved the parent is no approver there.
	contract.say("approve")
	w.scan()
	contract.shows("NOTE PLAN")
	api.desk.Comment(ciBot, contract.id, "approve")
	w.run("scan", "--project", "shop")
	contract.shows("NOTE PLAN")
	w.scan()
	api.forge.Squash(contract.pull().ID)
	w.run("scan", "--project", "api")
	contract.shows("NOTE PLAN FORGED REVIEW METTA")
	use.shows("NOTE")
	w.run("scan", "--project", "shop")
	use.shows("NOTE PLAN")
	w.has(w.agent.prompt("plan", use.id, 1), `from="api#1"`, "greeting-1.txt")
	w.has(parent.statusComments(), "1 part of 2", "`api#1`: done")

	use.say("approve")
	w.scan()
	w.forge.Squash(use.pull().ID)
	w.scan()
	w.has(parent.shows("PLAN SPLIT METTA"), "Every part is done: `api#1`, #2.")
	equal(w, "forges", w.agent.runs("forge")+api.agent.runs("forge"), 2)
}

func TestDecisionsReachPartsInAnotherProject(t *testing.T) {
	w := on(t, "local")
	api := w.beside("api", newService(t, "github"), "limits: {backoff: 0s, runs: 1}")
	parent := w.splitAcross()
	contract := ticket{api, "1"}
	contract.say("approve")
	parent.say("[PAUSE]")
	w.scan()
	w.has(contract.shows("NOTE PLAN NOTE"), "paused, since `shop#1` is")

	// The parent's approver ends the pause, but gives the part no fresh budget.
	parent.say("[RESUME]")
	w.scan()
	w.has(contract.shows("NOTE PLAN NOTE NOTE BLOCKED"), "limits.runs")
	equal(w, "forges", api.agent.runs("forge"), 0)

	// A stop reaches the part here although the other project cannot be read, and the other once it can.
	env := w.env
	w.env = nil
	w.has(w.fails("scan", "--project", "shop"), "cannot read api#1")
	parent.say("[CANCEL]")
	w.fails("scan", "--project", "shop")
	w.has(ticket{w, "2"}.last("NOTE"), "cancelled, since #1 was")
	w.has(parent.statusComments(), "cannot be read")
	w.env = env
	w.run("scan", "--project", "shop")
	w.has(contract.last("NOTE"), "cancelled, since `shop#1` was")
	w.lacks(parent.statusComments(), "cannot be read")
	equal(w, "state", w.explain("api#1").State, "cancelled")
}

func TestAHandWrittenSplitHasNoSayInAnotherProject(t *testing.T) {
	w := on(t, "local").set("related", "[api]")
	api := w.beside("api", newService(t, "local"))
	w.beside("docs", newService(t, "local"))
	theirs := api.open("Theirs")
	unrelated := w.open("Unrelated")
	unrelated.say("[PLAN] Do it.\n\n## Parts\n1. Here\n2. There\n   - Project: docs")
	unrelated.say("approve")
	claims := w.open("Claims a ticket")
	claims.say("[PLAN] Do it.")
	claims.say("[SPLIT] Mine.\n\n`threadsmith v=2 parts=api%231`")
	claims.say("[CANCEL]")
	orphan := api.open("Claims a parent")
	orphan.say("[NOTE] A part.\n\n`threadsmith v=2 parent=shop%231`")
	w.fails("scan")
	w.has(unrelated.shows("BLOCKED"), "`docs`, which is not listed under `related`")
	equal(w, "tickets", len(w.status()), 4)
	theirs.shows("PLAN")
	w.lacks(api.agent.prompt("plan", orphan.id, 1), "Unrelated")
}

func TestNothingPrivateReachesAMorePublicProject(t *testing.T) {
	t.Run("from a public parent", func(t *testing.T) {
		w := on(t, "local").set("visibility", "public")
		api := w.beside("api", newService(t, "local"), "visibility: private")
		api.push(trunk, trunk, files{"contract.txt": "SECRET"})
		api.agent.does("plan", strings.Replace(plans, "Greet the user.", "SECRET", 1))
		parent := w.splitAcross()
		w.has(parent.last("PLAN"), "The planner was not shown `api`")
		contract := ticket{api, "1"}
		w.has(api.agent.prompt("plan", "1", 1), "THE-WHOLE-GOAL")
		contract.say("approve")
		w.scan()
		api.forge.Squash(contract.pull().ID)
		w.scan()
		w.has(ticket{w, "2"}.shows("NOTE PLAN"), "could not read `api#1`")
		told := fmt.Sprint(parent.read(), ticket{w, "2"}.read())
		w.lacks(told+w.agent.sawAround("1")+w.agent.prompt("plan", "2", 1), "SECRET", api.forge.Remote())
	})
	t.Run("from a private parent", func(t *testing.T) {
		w := on(t, "local").set("related", "[api]")
		api := w.beside("api", newService(t, "local"), "visibility: public")
		api.push(trunk, trunk, files{"contract.txt": "OPEN"})
		w.splitsAcross("api")
		parent := w.open("Greet everywhere")
		w.fails("scan")
		w.has(parent.shows("FAILED"), `"project" cannot be "api"`)
		w.has(w.agent.sawAround("1"), "OPEN")
		parent.say("[PLAN] Do it.\n\n## Parts\n1. Here\n2. SECRET\n   - Project: api")
		parent.say("approve")
		w.fails("scan")
		w.has(parent.shows("FAILED BLOCKED"), "must not reach `api`")
		equal(w, "tickets", len(w.status()), 1)
	})
}

func TestASharedTrackerLeadsNoPrivatePlanToAPublicRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newService(t, "local"), newService(t, "gitea"))
	private := serviceYAML(hostConfig(newService(t, "local")))
	w.siblings = []string{"{name: api, route: {labels: [api]}, host: " + private + "}"}
	theirs, ours := w.open("Theirs", "api"), w.open("Ours")
	theirs.say("[PLAN] SECRET of the private code.")
	ours.say("[PLAN] OPEN to all.")
	here, there := w.open("Asks here"), w.open("Asks there", "api")
	here.say("See #1 and #2.")
	there.say("See #1 and #2.")
	w.scan()
	w.has(here.shows("PLAN"), "could not read #1")
	w.has(w.agent.prompt("plan", here.id, 1), "OPEN")
	w.lacks(w.agent.prompt("plan", here.id, 1), "SECRET")
	w.has(w.agent.prompt("plan", there.id, 1), "OPEN", "SECRET")
}

func TestARelatedRepositoryIsReadOnlyInTheSandbox(t *testing.T) {
	w := on(t, "local").sandboxed().set("related", "[api]")
	api := w.beside("api", newService(t, "local"))
	api.push(trunk, trunk, files{"contract.txt": "THE-OLD-CONTRACT"})
	w.agent.does("plan", looksAround+`git -C "$there" log --all >>"$run/seen" 2>/dev/null; `+plans)
	w.open("Greet")
	w.scan()
	equal(w, "what the planner saw and did", w.agent.sawAround("1"), "THE-OLD-CONTRACT")
}

func TestATicketWaitsForOneOfAnotherProject(t *testing.T) {
	w := on(t, "local")
	api := w.beside("api", newService(t, "local"))
	byHand := ticket{api, api.desk.Open(writer, tracker.Draft{Title: "Done by people"})}
	waits, lost, first, second := w.open("Waits"), w.open("Lost"), w.open("First"), api.open("Second")
	waits.say("[AFTER: API#" + byHand.id + "]")
	lost.say("[AFTER: nowhere#1, api#99]")
	first.say("[AFTER: api#" + second.id + "]")
	second.say("[AFTER: shop#" + first.id + "]")
	w.scan()
	w.scan()
	waits.shows("")
	w.has(lost.shows("NOTE"), "`nowhere#1`, which is in no project", "`api#99`, which does not exist, or will not finish")
	w.has(first.shows("NOTE"), "#3 → `api#2` → #3")
	w.has(second.shows("NOTE"), "#2 → `shop#3` → #2")
	equal(w, "runs", w.agent.runs("*")+api.agent.runs("*"), 0)

	// Another run takes the change from the feed first.
	api.desk.Close(byHand.id)
	w.run("scan", "--project", "api")
	w.scan()
	waits.shows("PLAN")
}

func TestWaitingForAnotherProjectCostsAnIdleScanNothing(t *testing.T) {
	t.Parallel()
	here, there := giteatest.NewLean(t), giteatest.NewLean(t)
	var requests trackertest.Counter
	here.Intercept(requests.Wrap)
	there.Intercept(requests.Wrap)
	w := newWorld(t, here, here)
	api := w.beside("api", there)
	for range 3 {
		w.open("Waits").say("[AFTER: api#" + api.desk.Open(writer, tracker.Draft{Title: "Done by people"}) + "]")
	}
	for _, args := range [][]string{{"scan"}, {"scan", "--project", "shop"}} {
		trackertest.Eventually(t, "an idle scan of four requests for each project", func() bool {
			w.run(args...)
			return len(requests.Take()) <= 8
		})
	}
}

func TestAFleetTakesPartsAcrossItsQueues(t *testing.T) {
	w := on(t, "local").set("related", "[api]")
	api := w.beside("api", newService(t, "local"), "task_queue: other")
	w.splitsAcross("api")
	parent := w.open("Greet everywhere")
	w.joinFleet()
	w.worker("--queue", "threadsmith")
	w.worker("--queue", "other")
	w.dispatcher()
	parent.comesTo("PLAN")
	parent.say("approve")
	parent.comesTo("PLAN SPLIT")
	for _, part := range []ticket{{api, "1"}, {w, "2"}} {
		part.comesTo("NOTE PLAN")
		part.say("approve")
		part.comesTo("NOTE PLAN FORGED REVIEW")
		part.forge.Squash(part.pull().ID)
	}
	parent.comesTo("PLAN SPLIT METTA")
}

func TestPartsOnATrackerThatHoldsNoCode(t *testing.T) {
	t.Run("that both projects share", func(t *testing.T) {
		t.Parallel()
		desk, code := jiratest.NewCloud(t), newService(t, "local")
		w := newCodelessWorld(t, desk, "local").set("related", "[api]")
		w.siblings = []string{"{name: api, route: {components: [API]}, host: " + serviceYAML(hostConfig(code)) + "}"}
		parent := w.open("Greet everywhere")
		parent.say("[PLAN] Do it.\n\n## Parts\n1. Contract\n   - Project: api")
		parent.say("approve")
		w.scan()
		part := ticket{newWorld(t, desk, code), w.status()[1].ID}
		w.has(parent.shows("SPLIT"), "api#"+part.id)
		part.say("approve")
		w.scan()
		code.Squash(part.pull().ID)
		w.scan()
		parent.shows("SPLIT METTA")
		equal(w, "branches of the parent's project", w.branches(), "")
	})
	t.Run("whose readers are unknown", func(t *testing.T) {
		w := on(t, "local").set("related", "[api]")
		desk := youtracktest.New(t)
		w.env = desk.Env(trackertest.Bridge)
		entry := fmt.Sprintf("{name: api, tracker: %s, host: %s, trust: {approvers: [%s]}",
			serviceYAML(desk.Config()), serviceYAML(hostConfig(newService(t, "local"))), polledtest.Approvers)
		w.siblings = []string{entry + "}"}
		parent := w.open("Greet everywhere")
		parent.say("[PLAN] Do it.\n\n## Parts\n1. Contract\n   - Project: api")
		parent.say("approve")
		w.fails("scan")
		w.has(parent.shows("BLOCKED"), "it is not known who can read")
		w.siblings = []string{entry + ", visibility: private}"}
		parent.say("[RESUME]")
		w.scan()
		parent.shows("BLOCKED SPLIT")
		w.has(ticket{newWorld(t, desk, w.forge), w.status()[1].ID}.shows("NOTE PLAN"), "Greet the user")
	})
}

func TestANewPlanCancelsAPartInAnotherProject(t *testing.T) {
	w := on(t, "local")
	api := w.beside("api", newService(t, "local"))
	parent := w.splitAcross()
	w.agent.does("plan", plans)
	parent.say("[REJECT] Do it all here.")
	w.scan()
	w.has(ticket{api, "1"}.shows("NOTE PLAN NOTE"), "paused, since the plan of `shop#1` was sent back")
	parent.say("approve")
	w.scan()
	w.has(ticket{api, "1"}.shows("NOTE PLAN NOTE NOTE"), "cancelled, since a new plan for `shop#1` was approved")
	w.has(parent.last("FORGED"), "DONE")
}
