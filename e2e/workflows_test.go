package e2e

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/markers"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

const (
	mainWorkflow   = "threadsmith.yml"
	reviewWorkflow = "threadsmith-review.yml"
	ownBranch      = "threadsmith/1-greet"
)

// wakers are the ways in which one host starts the job. Each returns the stand-ins that the run used.
type wakers struct {
	comment, review, ciResult func() string
}

// loopInCI takes a ticket from its approval to a verdict, through a red CI run and a review comment.
func loopInCI(r *runner, wake wakers) {
	// The first run finds no release, and builds the program.
	r.released.Store(false)
	k := r.approved()
	r.has(wake.comment(), "built", "installed")
	r.has(k.shows("FORGED"), "DONE")
	r.released.Store(true)

	// Where the host can, a red job is run once more before it is repaired.
	for attempt := 0; attempt < 2 && r.agent.runs("repair") == 0; attempt++ {
		r.forge.ReportCheck(k.pull().Head, "build", tracker.CheckFailed, "LINKER-ERROR")
		r.lacks(wake.ciResult(), "built")
	}
	r.has(r.agent.prompt("repair", k.id, 1), "LINKER-ERROR")

	k.remark(writer, 1, "Say it twice")
	wake.review()
	r.has(k.replies("Say it twice"), "Changed as asked")

	r.forge.ReportCheck(k.pull().Head, "build", tracker.CheckPassed, "")
	wake.ciResult()
	r.has(k.last("REVIEW"), "[REVIEW] Merge")

	jobs := r.agent.runs("*")
	r.lacks(wake.comment(), "built", "installed")
	equal(r.world, "agent runs", r.agent.runs("*"), jobs)
}

// comments gives bodies, and whether each should wake the bridge.
func comments() map[string]bool {
	own := "[PLAN v1] Greet.\n\n" + string(markers.Record{Key: "k"}.Markdown())
	return map[string]bool{
		"Stop! That's \"wrong\": $HOME ${{ 1 }} \\ `id`":               true,
		"> " + strings.ReplaceAll(own, "\n", "\n> ") + "\n\nWhy this?": true,
		own: false,
		"> Why this?\n\nIt is polite.\n\n" + string(markers.Record{Read: "7"}.Folded()): false,
		"[STATUS] Forging since 12:00": false,
	}
}

func commented(body string) object {
	return object{"action": "created", "sender": object{"login": "writer", "type": "User"}, "comment": object{"body": body}}
}

func ended(conclusion, repository string) object {
	return object{"workflow_run": object{"conclusion": conclusion, "head_repository": object{"full_name": repository}}}
}

func reviewed(branch, kind string, words object) object {
	return object{"pull_request": object{"head": object{"ref": branch}}, "sender": object{"login": "writer"}, kind: words}
}

func labelled(login, label string) object {
	return object{
		"action": "unlabeled", "sender": object{"login": login}, "label": object{"name": label}, "issue": object{"labels": []object{}},
	}
}

func TestWorkflowsUnderAct(t *testing.T) {
	for _, kind := range []string{"github", "gitea"} {
		t.Run(kind, func(t *testing.T) {
			onRunner(t, kind, func(r *runner) {
				whatStartsAWorkflow(r)
				run := func(event string, payload object) string {
					_, used := r.act(mainWorkflow, event, payload)
					// GitHub gives these events a cache that can only be read.
					equal(r.world, "the cache was written", strings.Contains(used, "saved"), kind == "gitea")
					return used
				}
				loopInCI(r, wakers{
					comment:  func() string { return run("issue_comment", commented("approve")) },
					ciResult: func() string { return run("workflow_run", ended("failure", "acme/shop")) },
					review: func() string {
						said, used := r.act(reviewWorkflow, "pull_request_review_comment",
							reviewed(ownBranch, "comment", object{"body": "Twice"}))
						r.has(said, "Job succeeded")
						equal(r.world, "what the branch's workflow used", used, "")
						return run("workflow_run", ended("success", "acme/shop"))
					},
				})
				_, used := r.act(mainWorkflow, "schedule", object{})
				equal(r.world, "what an idle run used", used, "saved")
			})
		})
	}
}

func whatStartsAWorkflow(r *runner) {
	check := func(workflow, event string, payload object, want bool) {
		if r.starts(workflow, event, payload) != want {
			r.Errorf("%s on %s of %v: it should be %v", workflow, event, payload, want)
		}
	}
	for body, wakes := range comments() {
		check(mainWorkflow, "issue_comment", commented(body), wakes)
		if !strings.HasPrefix(body, "[STATUS]") {
			check(reviewWorkflow, "pull_request_review", reviewed(ownBranch, "review", object{"body": body, "content": body}), wakes)
		}
	}
	check(reviewWorkflow, "pull_request_review", reviewed("feature", "review", object{"body": "Why?"}), false)
	check(mainWorkflow, "issues", labelled("writer", "threadsmith"), true)
	check(mainWorkflow, "issues", labelled(r.desk.Name(trackertest.Bridge), "threadsmith:planned"), false)
	check(mainWorkflow, "workflow_run", ended("skipped", "acme/shop"), false)
	if r.kind != "github" {
		return
	}
	check(mainWorkflow, "issues", labelled("writer", "threadsmith:planned"), false)
	check(mainWorkflow, "issues", labelled("writer", "bug"), false)
	check(mainWorkflow, "workflow_run", ended("failure", "stranger/shop"), false)
	check(mainWorkflow, "check_suite", object{"check_suite": object{"head_branch": ownBranch}}, true)
	check(mainWorkflow, "status", object{"state": "failure", "branches": []object{{"name": ownBranch}}}, true)
	check(mainWorkflow, "status", object{"state": "failure", "branches": []object{{"name": trunk}}}, false)
	check(reviewWorkflow, "pull_request_review", reviewed(ownBranch, "review", object{"state": "changes_requested"}), true)
	check(reviewWorkflow, "pull_request_review", reviewed(ownBranch, "review", object{"state": "commented"}), false)
}

// No runner is attached, so this shows only which copy of which workflow Gitea queues for each event.
func TestGiteaQueuesTheDefaultBranchsWorkflow(t *testing.T) {
	n := newNewcomer(on(t, "gitea"))
	project := n.desk.(*giteatest.Project)
	_, _, err := project.Client(giteatest.Admin).EditRepo(giteatest.Organisation, project.Repo, sdk.EditRepoOption{HasActions: new(true)})
	must(t, err)
	k := n.open("Greet")
	n.types(0, "init", "--ci", "--source", "acme/tools@v1", "--bot", "ci-bot")
	written := files{}
	for _, name := range []string{mainWorkflow, reviewWorkflow} {
		written[".gitea/workflows/"+name] = n.file(".gitea/workflows/" + name)
	}
	n.push(trunk, trunk, written)
	n.push(trunk, ownBranch, files{"note": "Hello.\n"})
	pull, _ := n.forge.Propose(ciBot, tracker.Proposal{Title: "Greet", Branch: ownBranch, Base: trunk})

	k.say("Why?")
	must(t, n.desk.Tracker().Relabel(t.Context(), k.id, nil, []string{"threadsmith"}))
	n.forge.FollowUp(writer, pull, tracker.Discussion{}, "Why?")
	n.forge.Remark(writer, pull, tracker.Remark{Path: "note", Line: 1, Body: "Why?"})
	const onTrunk = " " + mainWorkflow + "@refs/heads/" + trunk
	for _, want := range []string{
		"issue_comment" + onTrunk, "issue_label" + onTrunk, "pull_request_comment" + onTrunk,
		"pull_request_review_comment " + reviewWorkflow,
	} {
		trackertest.Eventually(t, "a run for "+want, func() bool { return strings.Contains(queuedRuns(n.world, project), want) })
	}
}

func queuedRuns(w *world, project *giteatest.Project) (runs string) {
	address := project.URL + "/api/v1/repos/" + project.Config().Project + "/actions/runs"
	req, err := http.NewRequestWithContext(w.Context(), http.MethodGet, address, nil)
	must(w, err)
	req.Header.Set("Authorization", "token "+tokenHeldBy(w, giteatest.Admin))
	resp, err := http.DefaultClient.Do(req)
	must(w, err)
	var listing struct {
		Runs []struct{ Event, Path string } `json:"workflow_runs"`
	}
	must(w, errors.Join(json.NewDecoder(resp.Body).Decode(&listing), resp.Body.Close()))
	for _, run := range listing.Runs {
		runs += run.Event + " " + run.Path + "\n"
	}
	return runs
}

type hook = map[string]string

func noteHook(body string) hook {
	return hook{"object_kind": "note", "user.username": "writer", "object_attributes.note": body}
}

func pipelineHook(ref, status string) hook {
	return hook{"object_kind": "pipeline", "object_attributes.ref": ref, "object_attributes.status": status}
}

func TestPipelineUnderGitLabCILocal(t *testing.T) {
	onRunner(t, "gitlab", func(r *runner) {
		equal(r.world, "the project's pipeline", r.file(".gitlab-ci.yml"), projectPipeline)
		r.lacks(r.git("ls-tree", "-r", "--name-only", trunk), ".gitlab/")
		check := func(event hook, want bool) {
			said, _ := r.pipeline(event, "--list")
			if strings.Contains(said, "on_success") != want {
				r.Errorf("%v: it should be %v:\n%s", event, want, said)
			}
		}
		for body, wakes := range comments() {
			check(noteHook(body), wakes)
		}
		check(nil, true)
		check(hook{"object_kind": "issue", "user.username": "writer"}, true)
		check(hook{"object_kind": "issue", "user.username": r.desk.Name(trackertest.Bridge)}, false)
		check(hook{"object_kind": "merge_request", "object_attributes.action": "open"}, false)
		check(pipelineHook(ownBranch, "running"), false)
		check(pipelineHook(trunk, "failed"), false)

		run := func(event hook) func() string {
			return func() string {
				_, used := r.pipeline(event)
				return used
			}
		}
		loopInCI(r, wakers{
			comment: run(noteHook("approve")), review: run(noteHook("Twice")), ciResult: run(pipelineHook(ownBranch, "failed")),
		})
	})
}

func TestAScanWithNoAgentSaysWhetherOneIsNeeded(t *testing.T) {
	w := on(t, "local")
	w.has(w.run("scan", "--no-agent"), "Nothing to do")
	stopped := w.approved()
	stopped.say("[CANCEL]")
	w.run("scan", "--no-agent")
	stopped.shows("NOTE")

	k := w.approved()
	w.has(w.start("scan", "--no-agent").exits(3), "ready to build the plan")
	k.shows("")
	equal(w, "agent runs", w.agent.runs("*"), 0)
}
