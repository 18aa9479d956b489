package e2e

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"threadsmith/internal/fake/giteatest"
	"threadsmith/tracker"
)

// BenchmarkAdoptingATrial times an approval, from the start of the command that acts on it until Gitea has opened the draft.
// Beside each, a bare client reads the ticket, pushes a commit that is made already, and opens a pull request.
func BenchmarkAdoptingATrial(b *testing.B) {
	server := giteatest.New(b)
	var opened atomic.Pointer[time.Time]
	server.Intercept(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, r)
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pulls") {
				opened.Store(new(time.Now()))
			}
		})
	})
	// The agent and the gate are slow, so that a second run of either would show.
	w := onGitea(b, server).set("gates", `[{run: "sleep 2"}]`)
	w.agent.does("experiment", "sleep 2; "+tries).does("forge", "exit 1")
	bare := w.clone()
	var adoptions, bareTimes []time.Duration
	for range samples {
		k := w.tried()
		bareTimes = append(bareTimes, k.timeBareDraft(bare))
		k.say("approve")
		began := time.Now()
		w.run("forge", k.id)
		adoptions = append(adoptions, opened.Load().Sub(began))
		w.has(k.shows("PLAN FORGED"), "no further agent ran")
		w.scan()
	}
	b.ReportMetric(median(adoptions).Seconds(), "s-median")
	b.ReportMetric(float64(median(adoptions))/float64(median(bareTimes)), "x-bare")
}

func (k ticket) timeBareDraft(run func(...string) string) time.Duration {
	branch := "bare-" + k.id
	run("checkout", "--quiet", "-b", branch, "origin/"+trunk)
	must(k, os.WriteFile(filepath.Join(run("rev-parse", "--show-toplevel"), k.file()), []byte("hello\n"), 0o644))
	run("add", ".")
	run("commit", "--quiet", "-m", "Greet")
	host, desk := k.forge.Host(), k.desk.Tracker()
	began := time.Now()
	_, readErr := desk.Ticket(k.Context(), k.id)
	run("push", "--quiet", "origin", branch)
	_, err := host.OpenPull(k.Context(), tracker.Proposal{Title: "Greet", Branch: branch, Base: trunk})
	must(k, cmp.Or(readErr, err))
	return time.Since(began)
}
