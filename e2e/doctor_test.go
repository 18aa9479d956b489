package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/agenttest"
	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/plaintext"
	"threadsmith/internal/testneed"
	"threadsmith/tracker/trackertest"
)

// diagnose returns the checks that are not ok, as "name: status" to all that was said of each.
func diagnose(w *world, who trackertest.Person, code int, flags ...string) map[string]string {
	w.Helper()
	p := w.startAs(who, append([]string{"doctor", "--json"}, flags...)...)
	p.exits(code)
	var report struct {
		OK     bool
		Checks []struct{ Name, Status, Detail, Fix, Log string }
	}
	must(w, json.Unmarshal([]byte(p.stdout.String()), &report))
	equal(w, "ok", report.OK, code == 0)
	found := map[string]string{}
	for _, check := range report.Checks {
		if check.Status == "failed" && check.Fix == "" {
			w.Errorf("%s has no fix", check.Name)
		}
		if check.Status != "ok" {
			found[check.Name+": "+check.Status] = fmt.Sprint(check)
		}
	}
	return found
}

// findings lists what diagnose found, in order.
func findings(found map[string]string) string {
	return strings.Join(slices.Sorted(maps.Keys(found)), ", ")
}

func TestDoctorPassesAndLeavesNothing(t *testing.T) {
	testneed.Program(t, "bwrap")
	onEach(t, everywhere, func(w *world) {
		k := w.open("Greet")
		w.set("sandbox", "{kind: bubblewrap}").set("setup", "touch ready")
		w.set("gates", "[{run: test -e ready && rm README.md}, {run: test -e README.md}]")
		w.set("trust", fmt.Sprintf("{approvers: [%q]}", w.desk.Name(writer)))
		refs := w.git("for-each-ref")
		said := w.run("doctor")
		w.has(plaintext.OneLine(said), "bubblewrap runs", "answered", "gate test -e README.md passed", "No check failed")
		w.lacks(said, "warning", "skipped", "\x1b")
		equal(w, "agent runs", w.agent.runs("*"), 1)
		equal(w, "refs", w.git("for-each-ref"), refs)
		equal(w, "comments", len(k.read().Comments), 0)
	})
}

func TestDoctorFindsEachFault(t *testing.T) {
	onEach(t, hosts, func(w *world) {
		w.set("trust", "{approvers: [wrtier]}").set("gates", "[{name: red, run: echo the cause; false}, {name: green, run: 'true'}]")
		w.agent.does("answer", "echo not logged in >&2; exit 1")
		found := diagnose(w, trackertest.Bridge, 1)
		equal(w, "findings", findings(found), "agent: failed, approvers: failed, gate red: failed, label: failed, sandbox: warning")
		w.has(found["gate red: failed"], "the cause")
		w.has(found["agent: failed"], "not logged in")
		w.has(found["label: failed"], "threadsmith init")
	})
}

func TestDoctorChecksTheMachineWithoutAToken(t *testing.T) {
	w := on(t, "gitea")
	w.set("gates", "[{run: 'true'}]")
	for token, cause := range map[string]string{"": "is not set", "a-token-that-is-wrong": "401"} {
		w.env = []string{"GITEA_TOKEN=" + token}
		found := diagnose(w, trackertest.Bridge, 1)
		equal(w, "findings", findings(found), "CI: skipped, approvers: skipped, checkout: skipped, gate true: skipped, label: skipped, "+
			"pulls: skipped, push: skipped, repository: skipped, sandbox: warning, tickets: skipped, token: failed")
		w.has(found["token: failed"], cause, "export GITEA_TOKEN")
	}
	equal(w, "agent runs", w.agent.runs("*"), 2)
}

func TestDoctorFindsMissingRights(t *testing.T) {
	w := on(t, stockGitea)
	w.open("Greet")
	client, err := sdk.NewClient(w.desk.Config().URL, sdk.SetBasicAuth(string(trackertest.Bridge), giteatest.Password))
	must(t, err)
	token, _, err := client.CreateAccessToken(sdk.CreateAccessTokenOption{
		Name: w.desk.Config().Project, Scopes: []sdk.AccessTokenScope{"read:issue", "write:repository", "read:user", "read:organization"},
	})
	must(t, err)
	w.env = []string{"GITEA_TOKEN=" + token.Token}
	found := diagnose(w, trackertest.Bridge, 1)
	equal(w, "findings", findings(found), "gates: warning, sandbox: warning, tickets: failed")
	w.has(found["tickets: failed"], "may not comment", "write:issue")

	w.env = nil
	equal(w, "a reader's findings", findings(diagnose(w, stranger, 1)), "gates: warning, push: failed, sandbox: warning")

	project := w.desk.(*giteatest.Project)
	switchOff := sdk.EditRepoOption{HasPullRequests: new(false)}
	_, _, err = project.Client(giteatest.Admin).EditRepo(giteatest.Organisation, project.Repo, switchOff)
	must(t, err)
	w.has(diagnose(w, trackertest.Bridge, 1)["pulls: failed"], "takes no pull requests")
}

func TestDoctorNamesEachRightThatGitHubNeeds(t *testing.T) {
	w := on(t, "github")
	w.open("Greet")
	for right, want := range map[string]string{
		"statuses=read": "CI: failed", "checks=read": "CI: failed", "actions=read": "CI: failed", "actions=write": "CI: warning",
		"pull_requests=read": "pulls: failed", "pull_requests=write": "pulls: failed", "issues=write": "tickets: failed",
	} {
		w.desk.(*githubtest.Server).SetQuirks(githubtest.Quirks{Lacks: right})
		if strings.HasSuffix(want, "warning") {
			w.has(diagnose(w, trackertest.Bridge, 0)[want], "write access to Actions")
		} else {
			w.has(diagnose(w, trackertest.Bridge, 1)[want], "the token needs "+right)
		}
	}
}

func TestDoctorChecksJiraAndYouTrack(t *testing.T) {
	onEachCodelessTracker(t, "local", func(w *world, desk codelessTracker) {
		w.open("Greet")
		equal(w, "findings", findings(diagnose(w, trackertest.Bridge, 0)), "gates: warning, sandbox: warning")
		desk.(interface{ RequireArea() }).RequireArea()
		found := diagnose(w.set("trust", "{approvers: [release-manger]}"), trackertest.Bridge, 1)
		w.has(found["approvers: failed"], "release-manger")
		w.has(found["permissions: warning"], "needs Area")
	})
}

func TestDoctorRunsNothingInASandboxThatLeaks(t *testing.T) {
	w := on(t, "local")
	w.set("sandbox", "{kind: wrapper, command: [env]}").set("setup", "'true'").set("gates", "[{run: 'true'}]")
	found := diagnose(w, trackertest.Bridge, 1)
	equal(w, "findings", findings(found), "agent: skipped, gate true: skipped, sandbox: failed, setup: skipped")
	equal(w, "agent runs", w.agent.runs("*"), 0)
}

func TestDoctorAsksARealAgent(t *testing.T) {
	for _, name := range []string{agenttest.Claude, agenttest.Codex} {
		t.Run(name, func(t *testing.T) {
			agenttest.Program(t, name)
			t.Setenv(programVariable, program(t))
			if !agenttest.Isolate(t, programVariable) {
				return
			}
			model := agenttest.NewModel(t, agenttest.Steps(agenttest.Step{Answer: `{"text": "ready"}`}))
			chosen := model.Agent(t, name)
			s := newService(t, "local")
			w := newWorld(t, s, s).set("sandbox", "{}")
			w.set("agent", fmt.Sprintf("{kind: %s, command: [%q], model: %q}", chosen.Kind, chosen.Command[0], chosen.Model))
			w.env = append(model.Env(name), "PATH="+os.Getenv("PATH"))
			equal(w, "findings", findings(diagnose(w, trackertest.Bridge, 0)), "gates: warning")
			equal(w, "the model was asked", model.Saw("tests your connection"), true)
		})
	}
}
