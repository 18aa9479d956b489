package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"threadsmith/internal/fake/githubtest"
	"threadsmith/internal/fake/gitlabtest"
	"threadsmith/internal/fake/jiratest"
	"threadsmith/internal/testneed"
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
			if labeler, keepsLabels := w.desk.Tracker().(tracker.Labeler); keepsLabels {
				exists, err := labeler.HasLabel(w.Context(), "threadsmith:"+strings.TrimPrefix(ticket.Title, "A trial by threadsmith "))
				must(w, err)
				equal(w, "its label exists", exists, false)
			}
		}
	}
	equal(w, "trial tickets", trials, 1)
	equal(w, "refs", ownRefs(w), refs)
}

func ownRefs(w *world) string { return w.git("for-each-ref", "refs/heads", "refs/threadsmith") }

func TestDoctorDeepPassesOnEveryHost(t *testing.T) {
	cannot := map[string]string{
		"local": "trial: attachment: skipped, trial: history: skipped, trial: react in review: skipped, " +
			"trial: react: skipped, trial: resolve: skipped",
		"gitea":  "trial: resolve: skipped",
		"github": "trial: attachment: skipped",
	}
	onEach(t, everywhere, func(w *world) {
		w.open("Greet")
		w.set("gates", "[{run: 'false'}]")
		refs := ownRefs(w)
		found := diagnose(w, trackertest.Bridge, 0, "--deep")
		equal(w, "findings", findings(found), strings.TrimSuffix("sandbox: warning, "+cannot[w.desk.Config().Kind], ", "))
		trialIsClearedAway(w, refs)
		id := map[string]string{"local": "1", "gitlab": "1", "gitea": "3", "github": "3"}[w.desk.Config().Kind]
		pull, err := w.forge.Host().Pull(w.Context(), id)
		must(w, err)
		equal(w, "pull request", pull.State, tracker.PullClosed)
		equal(w, "agent runs", w.agent.runs("*"), 0)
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

func TestDoctorDeepRunsItsScriptInTheSandbox(t *testing.T) {
	testneed.Program(t, "bwrap")
	w := on(t, "local")
	w.set("sandbox", "{kind: bubblewrap}").set("branch", `"work/{slug}/{ticket}"`)
	w.has(w.run("doctor", "--deep"), "wrote a file in the checkout", "pushed work/trial/doctor-")

	found := diagnose(w.set("sandbox", "{kind: wrapper, command: [env]}"), trackertest.Bridge, 1, "--deep")
	w.has(findings(found), "sandbox: failed", "trial: scripted agent: skipped")
	w.lacks(findings(found), "trial: push", "trial: draft")
}

func TestDoctorDeepNamesAMissingRight(t *testing.T) {
	t.Run("github", func(t *testing.T) {
		w := on(t, "github")
		w.open("Greet")
		refs := ownRefs(w)
		w.desk.(*githubtest.Server).SetQuirks(githubtest.Quirks{Lacks: "pull_requests=write"})
		found := diagnose(w, trackertest.Bridge, 1, "--deep")
		w.has(found["trial: draft: failed"], "the token needs pull_requests=write")
		trialIsClearedAway(w, refs)
	})
	t.Run("gitlab", func(t *testing.T) {
		w := on(t, "gitlab")
		w.open("Greet")
		w.desk.(*gitlabtest.Project).SetQuirks(gitlabtest.Quirks{ReadOnlyTokens: true})
		found := diagnose(w, trackertest.Bridge, 1, "--deep")
		for _, check := range []string{"tickets", "pulls", "trial: ticket", "trial: draft"} {
			w.has(found[check+": failed"], "insufficient_scope", "the scope api")
		}
	})
	t.Run("jira", func(t *testing.T) {
		t.Parallel()
		site := jiratest.NewCloud(t)
		site.SetQuirks(jiratest.Quirks{NoLabelsOnEdit: true})
		w := newCodelessWorld(t, site, "local")
		refs := ownRefs(w)
		w.has(diagnose(w, trackertest.Bridge, 1, "--deep")["trial: label: failed"], "labels", "screen")
		trialIsClearedAway(w, refs)
	})
}

// onOpening has GitHub's fake pass each request that opens an issue or a pull request, by the path's end, to a function.
func onOpening(w *world, kind string, handle func(http.Handler, http.ResponseWriter, *http.Request)) {
	w.desk.(*githubtest.Server).Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/"+kind) {
				handle(next, rw, req)
			} else {
				next.ServeHTTP(rw, req)
			}
		})
	})
}

func trialPullIsClosed(w *world) {
	w.Helper()
	pull, err := w.forge.Host().Pull(w.Context(), "2")
	must(w, err)
	equal(w, "pull request", pull.State, tracker.PullClosed)
}

func TestDoctorDeepClearsAwayWhatALostReplyMade(t *testing.T) {
	for _, kind := range []string{"issues", "pulls"} {
		t.Run(kind, func(t *testing.T) {
			w := on(t, "github")
			refs := ownRefs(w)
			onOpening(w, kind, func(next http.Handler, rw http.ResponseWriter, req *http.Request) {
				next.ServeHTTP(httptest.NewRecorder(), req)
				rw.WriteHeader(http.StatusBadGateway)
			})
			w.lacks(findings(diagnose(w, trackertest.Bridge, 1, "--deep")), "trial: close")
			trialIsClearedAway(w, refs)
			trialPullIsClosed(w)
		})
	}
}

func TestDoctorDeepClearsAwayWhenInterrupted(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			w := on(t, "github")
			refs := ownRefs(w)
			reached, signalled := make(chan struct{}), make(chan struct{})
			onOpening(w, "pulls", func(next http.Handler, rw http.ResponseWriter, req *http.Request) {
				close(reached)
				<-signalled
				next.ServeHTTP(rw, req)
			})
			// It exits with 1 in any case, since the project lacks the enrol label.
			doctor := w.start("doctor", "--deep", "--json")
			<-reached
			must(w, doctor.cmd.Process.Signal(signal))
			close(signalled)
			doctor.exits(1)
			w.has(doctor.stdout.String(), "closed or deleted all")
			trialIsClearedAway(w, refs)
			trialPullIsClosed(w)
		})
	}
}

func TestDoctorDeepClearsAwayWhenNobodyReads(t *testing.T) {
	w := on(t, "github")
	refs := ownRefs(w)
	output, input, err := os.Pipe()
	must(t, err)
	onOpening(w, "pulls", func(next http.Handler, rw http.ResponseWriter, req *http.Request) {
		_ = output.Close() // So `head` does when it has seen enough.
		next.ServeHTTP(rw, req)
	})
	w.writeConfig()
	doctor := exec.Command(program(w), "doctor", "--deep")
	doctor.Dir = w.dir
	doctor.Env = slices.Concat(programEnv(w, w.dir), w.desk.Env(trackertest.Bridge))
	doctor.Stdout = input
	_ = doctor.Run() // The broken pipe ends it once the trial is over.
	must(t, input.Close())
	trialIsClearedAway(w, refs)
	trialPullIsClosed(w)
}

func TestDoctorDeepMasksATokenThatTheServiceQuotes(t *testing.T) {
	w := on(t, "github")
	tokens := make(chan string, 1)
	onOpening(w, "pulls", func(_ http.Handler, rw http.ResponseWriter, req *http.Request) {
		token := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
		tokens <- token
		http.Error(rw, fmt.Sprintf(`{"message": "The proxy refuses %s"}`, token), http.StatusForbidden)
	})
	said := w.fails("doctor", "--deep", "--json")
	w.has(said, "The proxy refuses")
	w.lacks(said, <-tokens)
}
