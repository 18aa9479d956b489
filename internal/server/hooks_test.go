package server

import (
	"net/http"
	"testing"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/scanner"
	"threadsmith/scanner/index"
	"threadsmith/stages/project"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

func TestTheBridgesOwnEditsDoNotWakeIt(t *testing.T) {
	const secret = "made-up-hook-secret"
	t.Setenv("HOOK_SECRET", secret)
	github := githubtest.New(t)
	adapter := github.Adapter(trackertest.Bridge)
	p := &project.Project{Tracker: adapter, Host: adapter}
	p.Config.Name = "shop"
	p.Config.WebhookSecretEnv = "HOOK_SECRET"
	scanned := &scanner.Project{Project: p, Index: index.New(p, nil)}
	id := github.Open(trackertest.Writer, tracker.Draft{Title: "Cart"})
	status := github.Comment(trackertest.Bridge, id, "[STATUS] Planning")
	hooks := newHooks([]*scanner.Project{scanned}, func(string) {})
	github.SendHooks(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.SetPathValue("project", "shop")
		hooks.ServeHTTP(w, req)
	}), secret)

	if err := adapter.Edit(t.Context(), id, status, "[STATUS] Forging"); err != nil || len(scanned.Index.RereadWanted()) > 0 {
		t.Errorf("its own edit failed, or woke it: %v", err)
	}
	github.Edit(id, status, "[STATUS] Done")
	if len(scanned.Index.RereadWanted()) == 0 {
		t.Error("a person's edit of its comment did not wake it")
	}
}
