package e2e

import (
	"testing"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/internal/fake/githubtest"
	"threadsmith/tracker/trackertest"
)

func TestGiteaCreditsTheBridgeWithItsCommits(t *testing.T) {
	w := on(t, "gitea")
	project := w.desk.(*giteatest.Project)
	commit, _, err := project.Client(giteatest.Admin).GetSingleCommit(giteatest.Organisation, project.Repo, w.forged().pull().Head)
	must(t, err)
	if commit.Author == nil {
		t.Fatalf("%s belongs to no account", commit.RepoCommit.Author.Email)
	}
	equal(w, "author", commit.Author.UserName, w.desk.Name(trackertest.Bridge))
}

func TestTheBridgesOwnRunsAreNotTheProjectsCI(t *testing.T) {
	w := on(t, "github")
	ran := func(commit, workflow, conclusion string) {
		w.desk.(*githubtest.Server).RunWorkflow(githubtest.Run{
			Commit: commit, Workflow: workflow, Event: "issue_comment", Conclusion: conclusion,
			Jobs: []githubtest.Job{{Name: "scan", Conclusion: conclusion}},
		})
	}
	ran(w.git("rev-parse", trunk), "threadsmith", "success")
	k := w.forged()
	w.has(k.shows("FORGED REVIEW"), "[REVIEW] Merge")

	ran(k.pull().Head, "threadsmith / review", "failure")
	w.run("review", k.id)
	w.has(k.last("REVIEW"), "[REVIEW] Merge")
	equal(w, "repairs", w.agent.runs("repair"), 0)
}
