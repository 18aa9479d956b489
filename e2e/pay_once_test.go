package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"threadsmith/internal/setup/recipe"
	"threadsmith/internal/workspace/gittest"
	"threadsmith/tracker"
)

// wholeTicket goes through plan, forge, review, one review with three remarks, and review again. It returns its scans.
func (w *world) wholeTicket() (k ticket, scans []*process) {
	scan := func() {
		p := w.start("scan")
		p.exits(0)
		scans = append(scans, p)
	}
	k = w.open("Greet")
	scan()
	k.say("approve")
	scan()
	forged := k.pull()
	for line := range 3 {
		w.forge.Remark(writer, forged.ID, tracker.Remark{Path: k.file(), Line: line + 1, Body: fmt.Sprint("Change line ", line+1)})
	}
	scan()
	w.has(k.last("FORGED"), "DONE")
	w.has(k.last("REVIEW"), "[REVIEW] Merge", k.pull().Head[:10])
	equal(w, "commits", w.git("rev-list", "--count", forged.Head+".."+k.pull().Head), "3")
	return k, scans
}

// paid is what a whole ticket takes besides its agents, and what one more file takes after the forge.
type paid struct{ setups, gateRounds, runsForOneMoreFile int }

func (w *world) countWhatIsPaid() paid {
	countSetup, setups := w.counter("setups")
	countGate, gates := w.counter("gates")
	w.push(trunk, trunk, files{".gitignore": "deps/\n", "deps.lock": "1\n"})
	w.set("setup", fmt.Sprintf("%q", countSetup+"; mkdir deps; cp deps.lock deps")).set("setup_inputs", "[deps.lock]")
	w.set("gates", fmt.Sprintf("[{run: %q}]", countGate+"; test -e deps/deps.lock"))
	w.agent.does("forge", tenLines)
	w.wholeTicket()
	counts := paid{setups: setups(), gateRounds: gates()}

	w.agent.does("forge", needsMore)
	k := w.forged()
	k.say("approve")
	w.run("forge", k.id)
	w.has(k.last("FORGED"), "2 files")
	counts.runsForOneMoreFile = w.agent.runs("*."+k.id) - 1
	return counts
}

func TestAWholeTicketPaysOnce(t *testing.T) {
	w := on(t, "local")
	equal(w, "what was paid", w.countWhatIsPaid(), paid{setups: 1, gateRounds: 2})
}

func BenchmarkWholeTicket(b *testing.B) {
	s := newService(b, "local")
	counts := newWorld(b, s, s).countWhatIsPaid()
	b.ReportMetric(float64(counts.setups), "setups")
	b.ReportMetric(float64(counts.gateRounds), "gate-rounds")
	b.ReportMetric(float64(counts.runsForOneMoreFile), "runs-for-one-more-file")
}

// projectsVariable lists clones of real projects, as PATH lists folders.
const projectsVariable = "THREADSMITH_BENCH_PROJECTS"

// BenchmarkRealProject times a whole ticket in the default sandbox, with what init would write, once doctor has warmed the caches.
func BenchmarkRealProject(b *testing.B) {
	for _, dir := range filepath.SplitList(os.Getenv(projectsVariable)) {
		b.Run(filepath.Base(dir), func(b *testing.B) {
			s := newService(b, "local")
			installed := func(program string) bool {
				_, err := exec.LookPath(program)
				return err == nil
			}
			branch := gittest.Git(b, dir, "branch", "--show-current")
			build := recipe.Find(recipe.Repository{Files: os.DirFS(dir), DefaultBranch: branch, Installed: installed})
			w := newWorld(b, s, s).sandboxed().withBuild(build)
			gittest.Git(b, dir, "push", "--quiet", "--force", s.Remote(), gittest.Git(b, dir, "rev-parse", "HEAD")+":refs/heads/"+trunk)
			w.agent.does("forge", tenLines)
			doctor := w.start("doctor")
			<-doctor.ended
			if strings.Contains(doctor.said(), "setup_inputs") {
				// The program is the first release, which this benchmark is also run on.
				delete(w.project, "setup_inputs")
				<-w.start("doctor").ended
			}
			var bridge, commands time.Duration
			var logs string
			for b.Loop() {
				k, scans := w.wholeTicket()
				for _, scan := range scans {
					bridge += scan.cmd.ProcessState.UserTime() + scan.cmd.ProcessState.SystemTime()
				}
				logs += w.run("logs", k.id)
			}
			for _, used := range cpuTime.FindAllString(logs, -1) {
				spent, err := time.ParseDuration(used)
				must(b, err)
				commands += spent
			}
			tickets := float64(b.N)
			b.ReportMetric(bridge.Seconds()/tickets, "bridge-cpu-s")
			b.ReportMetric(commands.Seconds()/tickets, "commands-cpu-s")
			b.ReportMetric(float64(strings.Count(logs, "$ "+build.Setup[0].Run))/tickets, "setups")
			b.ReportMetric(float64(strings.Count(logs, "$ "+build.Gates[0].Run))/tickets, "gate-rounds")
		})
	}
}

// cpuTime matches what the shell's `times` prints.
var cpuTime = regexp.MustCompile(`\b\d+m\d+\.\d{3,}s\b`)

// withBuild gives the project a setup and gates, and the program this machine's toolchains and certificates.
// Each command prints its CPU time, which does not leave the sandbox in any other way.
func (w *world) withBuild(build recipe.Recipe) *world {
	var gates []string
	for _, gate := range build.Gates {
		gates = append(gates, fmt.Sprintf("{run: %q}", gate.Run+"; times"))
	}
	inputs, err := json.Marshal(build.SetupInputs)
	must(w, err)
	path := programPath(w)
	for _, name := range []string{"go", "npm"} {
		if found, err := exec.LookPath(name); err == nil {
			path += ":" + filepath.Dir(found)
		}
	}
	w.env = append(w.env, "PATH="+path)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); slices.Contains([]string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "GOPROXY"}, name) {
			w.env = append(w.env, variable)
		}
	}
	w.set("setup", fmt.Sprintf("%q", strings.Join(recipe.Runs(build.Setup), "\n")+"; times")).set("setup_inputs", string(inputs))
	return w.set("gates", "["+strings.Join(gates, ", ")+"]")
}
