package e2e

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/tracker"
	"threadsmith/tracker/trackertest"
)

// trialIsClearedAway checks that the doctor's ticket is closed, and that the repository has the refs that it had.
func trialIsClearedAway(w *world, refs string) {
	w.Helper()
	changes, err := w.desk.Tracker().Changes(w.Context(), "threadsmith", "")
	must(w, err)
	trials := 0
	for _, ticket := range changes.Tickets {
		if strings.Contains(ticket.Title, "doctor") {
			trials++
			equal(w, "closed", ticket.Closed, true)
			equal(w, "labels", len(ticket.Labels), 0)
		}
	}
	equal(w, "trial tickets", trials, 1)
	equal(w, "refs", ownRefs(w), refs)
}

func ownRefs(w *world) string { return w.git("for-each-ref", "refs/heads", "refs/threadsmith") }

func TestDoctorDeepPassesOnEveryHost(t *testing.T) {
	cannot := map[string]string{
		"local":  "trial: attachment: skipped, trial: react: skipped, trial: resolve: skipped",
		"gitea":  "trial: resolve: skipped",
		"github": "trial: attachment: skipped",
	}
	onEach(t, everywhere, func(w *world) {
		w.open("Greet")
		refs := ownRefs(w)
		found := diagnose(w, trackertest.Bridge, 0, "--deep")
		equal(w, "findings", findings(found), strings.TrimSuffix("gates: warning, sandbox: warning, "+cannot[w.desk.Config().Kind], ", "))
		trialIsClearedAway(w, refs)
		id := map[string]string{"local": "1", "gitlab": "1", "gitea": "3", "github": "3"}[w.desk.Config().Kind]
		pull, err := w.forge.Host().Pull(w.Context(), id)
		must(w, err)
		equal(w, "pull request", pull.State, tracker.PullClosed)
		equal(w, "agent runs", w.agent.runs("*"), 1)
	})
}

func TestDoctorDeepPassesOnJiraAndYouTrack(t *testing.T) {
	onEachCodelessTracker(t, "local", func(w *world, _ codelessTracker) {
		refs := ownRefs(w)
		said := w.run("doctor", "--deep")
		w.has(said, "This opens a ticket", "attached a file, and downloaded it", "No check failed")
		trialIsClearedAway(w, refs)
	})
}

func TestDoctorDeepNamesAMissingRight(t *testing.T) {
	w := on(t, "github")
	w.open("Greet")
	refs := ownRefs(w)
	w.desk.(*githubtest.Server).SetQuirks(githubtest.Quirks{Lacks: "pull_requests=write"})
	found := diagnose(w, trackertest.Bridge, 1, "--deep")
	w.has(found["trial: draft: failed"], "the token needs pull_requests=write")
	trialIsClearedAway(w, refs)
}

func TestDoctorDeepClearsAwayWhenInterrupted(t *testing.T) {
	w := on(t, "github")
	refs := ownRefs(w)
	reached, signalled := make(chan struct{}), make(chan struct{})
	pause := sync.OnceFunc(func() {
		close(reached)
		<-signalled
	})
	w.desk.(*githubtest.Server).Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/pulls") {
				pause()
			}
			next.ServeHTTP(rw, req)
		})
	})
	doctor := w.start("doctor", "--deep")
	<-reached
	must(w, doctor.cmd.Process.Signal(os.Interrupt))
	close(signalled)
	w.has(doctor.exits(1), "closed or deleted all")
	trialIsClearedAway(w, refs)
	pull, err := w.forge.Host().Pull(w.Context(), "2")
	must(w, err)
	equal(w, "pull request", pull.State, tracker.PullClosed)
}
