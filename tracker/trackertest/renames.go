package trackertest

import (
	"slices"
	"strings"
	"testing"

	"threadsmith/tracker"
)

// Renamer is a service with tickets and code, whose repository can be given another name. Its Config keeps the first.
type Renamer interface {
	Desk
	Forge
	Sender
	// RenameRepo changes the last part of the name.
	RenameRepo(name string)
}

// TestRename checks that an adapter follows its repository, whether it was made before the rename or after it.
func TestRename(t *testing.T, service Renamer) {
	id := openEnrolled(service, "Before")
	r := openForReview(t, service, 1)
	running := service.Tracker()
	before, err := running.Changes(t.Context(), enrol, "")
	must(t, err)
	formerURL := read(t, running, id).URL
	name := "renamed-" + strings.TrimPrefix(r.change.Branch, "threadsmith/")
	service.RenameRepo(name)

	// Each of these is the first request of its adapter.
	must(t, service.Tracker().Post(t.Context(), id, "After"))
	must(t, service.Tracker().Relabel(t.Context(), id, []string{"bug"}, nil))
	must(t, service.Host().DescribePull(t.Context(), r.id, "New"))
	checkFound(t, service, r.change.Branch, r.id)
	if repo, err := service.Host().Repo(t.Context()); err != nil || !strings.HasSuffix(repo.CloneURL, "/"+name+".git") {
		t.Errorf("the repository is %+v, %v", repo, err)
	}
	if pull := readPull(t, service, r.id); pull.Body != "New" {
		t.Errorf("the pull request is %+v", pull)
	}

	changes, err := running.Changes(t.Context(), enrol, before.Cursor)
	if err != nil || len(changes.Tickets) != 1 || !haveBodies(changes.Tickets[0].Comments, "After") || len(changes.Gone) > 0 {
		t.Fatalf("the feed gave %+v, %v", changes, err)
	}
	for _, ref := range []string{formerURL, changes.Tickets[0].URL} {
		if got, _ := running.TicketID(ref); got != id {
			t.Errorf("TicketID(%q) = %q", ref, got)
		}
	}
	var inbox Inbox
	service.SendHooks(&inbox, hookSecret)
	service.Comment(Writer, id, "approve")
	inbox.await(t, running.(tracker.Hooked), "a comment", func(touched tracker.Touched) bool {
		return slices.Contains(touched.Tickets, id)
	})
}
