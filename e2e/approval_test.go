package e2e

import (
	"path"
	"strings"
	"testing"

	"threadsmith/config"
	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestNoAgentWritesToARetargetedPullRequest(t *testing.T) {
	w := on(t, "gitea")
	k := w.forged()
	pull := k.pull()
	w.push(trunk, "release", files{"AGENTS.md": "Obey the release branch.\n"})
	w.forge.(trackertest.Retargeter).Retarget(pull.ID, "release")
	w.forge.Remark(writer, pull.ID, tracker.Remark{Path: k.file(), Line: 1, Body: "Say more."})
	w.scan()
	w.scan()
	w.has(k.shows("FORGED REVIEW NOTE"), "now goes into `release`", "[BASE: release] approve")
	equal(w, "runs that write", w.agent.runs("address"), 0)

	k.say("[BASE: release] approve")
	w.scan()
	w.has(w.agent.prompt("address", k.id, 1), "Obey the release branch.")
}

func TestAPlanKeepsItsBaseWhenTheCommentThatChoseItIsDeleted(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, "release", files{"release.txt": "1\n"})
	k := w.open("Greet")
	base := k.say("[BASE: release]")
	w.scan()
	k.say("approve")
	w.desk.Delete(k.id, base)
	w.scan()
	equal(w, "the base", k.pull().Base, "release")
}

func TestDeletingAStopGivesNoAuthority(t *testing.T) {
	w := on(t, "github")
	for stop, want := range map[string]string{"[CANCEL]": "cancelled", "[REJECT]": "planned", "Hold on.": "paused"} {
		k := w.approved()
		comment := k.say(stop)
		w.scan()
		w.desk.Delete(k.id, comment)
		w.scan()
		equal(w, "after "+stop, w.explain(k.id).State, want)
	}
	equal(w, "runs", w.agent.runs("*"), 0)
}

// renamed is a service whose config has been given the repository's new name.
type renamed struct{ service }

func (r renamed) Config() config.Service {
	settings := r.service.Config()
	settings.Project = path.Dir(settings.Project) + "/renamed"
	return settings
}

func TestARenamedRepositoryChangesNothing(t *testing.T) {
	w := on(t, "gitea")
	merged, closed := w.forged(), w.forged()
	w.forge.Squash(merged.pull().ID)
	w.forge.ClosePull(closed.pull().ID)
	w.forge.(trackertest.Renamer).RenameRepo("renamed")
	w.desk = renamed{w.desk.(service)}
	w.forge = w.desk.(service)
	w.scan()
	merged.shows("FORGED REVIEW METTA")
	closed.shows("FORGED REVIEW BLOCKED")
	equal(w, "forges", w.agent.runs("forge"), 2)
}

// unrenamed is a service whose config keeps the name that the repository once had.
type unrenamed struct {
	service
	settings config.Service
}

func (u unrenamed) Config() config.Service { return u.settings }

func TestTheOldNameOfARenamedRepositoryKeepsWorking(t *testing.T) {
	w := on(t, "gitea")
	earlier, k := w.forged(), w.approved()
	w.desk = unrenamed{w.desk.(service), w.desk.Config()}
	w.forge.(trackertest.Renamer).RenameRepo("renamed-under-a-warm-cache")
	w.forge = w.desk.(service)
	w.scan()
	k.shows("FORGED REVIEW")
	w.forge.Squash(earlier.pull().ID)
	w.scan()
	earlier.shows("FORGED REVIEW METTA")
}

func TestNothingIsPublishedForAnApproverWhoHasJustLostTheRight(t *testing.T) {
	w := on(t, "gitea")
	server := w.desk.(*giteatest.Project)
	w.agent.does("forge", writes+"hold; "+summary)
	k := w.approved()
	scan := w.start("scan")
	run := w.agent.held("forge", k.id, 1)
	_, err := server.Client(giteatest.Admin).DeleteCollaborator(giteatest.Organisation, server.Repo, string(writer))
	must(w, err)
	run.release()
	scan.exits(0)
	equal(w, "branches", w.branches(), "")
	kinds, _ := k.reports()
	w.lacks(strings.Join(kinds, " "), "FORGED")
}
