package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"

	"threadsmith/internal/testneed"
	"threadsmith/tracker/trackertest"
)

const namespace = "bridge"

// temporal is a real server, with its database in memory.
type temporal struct {
	*world
	program, address string
	// stop kills it.
	stop func()
}

// joinFleet starts a server, and puts it in the config.
func (w *world) joinFleet() *temporal {
	w.Helper()
	server := &temporal{world: w, program: testneed.Program(w, "temporal")}
	free, err := new(net.ListenConfig).Listen(w.Context(), "tcp", "127.0.0.1:0")
	must(w, err)
	server.address = free.Addr().String()
	must(w, free.Close())
	server.launch()
	w.top["fleet"] = fmt.Sprintf("{temporal: %q, namespace: %s}", server.address, namespace)
	return server
}

func (s *temporal) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + s.dir, "TEMPORAL_VERSION_CHECK_DISABLED=1", "GOGC=400"}
	return cmd
}

func (s *temporal) launch() {
	s.Helper()
	host, port, _ := net.SplitHostPort(s.address)
	// The shell waits for its input to close, which it does however the test process ends.
	const watchdog = `"$@" </dev/null & trap '' INT TERM HUP; read -r _; kill -9 $!; wait`
	cmd := s.command("/bin/sh", "-c", watchdog, "sh", s.program, "server", "start-dev", "--headless",
		"--ip", host, "--port", port, "--namespace", namespace, "--log-level", "error",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	said := new(output)
	cmd.Stdout = said
	cmd.Stderr = said
	lifeline, err := cmd.StdinPipe()
	must(s, err)
	must(s, cmd.Start())
	s.stop = func() {
		// Both fail if the server was stopped before, which is no fault.
		_ = lifeline.Close()
		_ = cmd.Wait()
	}
	s.Cleanup(s.stop)
	trackertest.Eventually(s, "Temporal", func() bool { return strings.Contains(said.String(), "Metrics:") })
}

func (s *temporal) ask(args ...string) []byte {
	s.Helper()
	out, err := s.command(s.program, append(args, "--address", s.address, "--namespace", namespace, "--output", "json")...).Output()
	must(s, err)
	return out
}

// histories returns all that the server holds of every workflow, with the payloads decoded.
func (s *temporal) histories() (all string) {
	s.Helper()
	var listed []struct {
		Execution struct{ WorkflowID, RunID string }
	}
	must(s, json.Unmarshal(s.ask("workflow", "list"), &listed))
	for _, each := range listed {
		run := each.Execution
		all += run.WorkflowID + string(s.ask("workflow", "show", "--workflow-id", run.WorkflowID, "--run-id", run.RunID))
	}
	return regexp.MustCompile(`"data": "[^"]*"`).ReplaceAllStringFunc(all, func(field string) string {
		var payload struct{ Data []byte }
		must(s, json.Unmarshal([]byte("{"+field+"}"), &payload))
		return string(payload.Data)
	})
}

// dispatcher starts serve on a machine that has neither agent nor sandbox.
func (w *world) dispatcher() server {
	w.Helper()
	bare := w.otherMachine()
	bare.project = maps.Clone(w.project)
	return bare.set("agent", "{command: [no-such-agent]}").set("sandbox", "{kind: wrapper, command: [no-such-sandbox]}").serve(often)
}

// worker starts a worker on a machine of its own.
func (w *world) worker(args ...string) *process {
	return w.otherMachine().start(append([]string{"worker"}, args...)...)
}

func (p *process) logs(text string) {
	p.Helper()
	trackertest.Eventually(p, "the line "+text, func() bool { return strings.Contains(p.said(), text) })
}

func (p *process) drain() {
	p.Helper()
	must(p, p.cmd.Process.Signal(syscall.SIGTERM))
	p.logs("finishing the running jobs")
}

func (s server) answersHealth(want int) {
	s.Helper()
	trackertest.Eventually(s, fmt.Sprint("the health ", want), func() bool {
		status, _ := s.get("/healthz")
		return status == want
	})
}

// offers waits until status shows that a ticket is the next for a worker.
func (w *world) offers(k ticket) {
	w.Helper()
	trackertest.Eventually(w, "the offer of "+k.id, func() bool {
		type fleet struct{ Offered []struct{ ID string } }
		offered := decode[struct{ Fleet fleet }](w, "status").Fleet.Offered
		return len(offered) == 1 && offered[0].ID == k.id
	})
}

// began waits for a run to start.
func (a *agent) began(job, ticket string, n int) {
	a.Helper()
	trackertest.Eventually(a, "the "+job+" agent of "+ticket, func() bool {
		_, err := os.Stat(a.runFile(job, ticket, n, "prompt"))
		return err == nil
	})
}

// forgedOnce checks that each ticket came to one report of a forge, and that the host has no pull requests but theirs.
func (w *world) forgedOnce(tickets ...ticket) {
	w.Helper()
	for _, k := range tickets {
		w.agent.began("review", k.id, 1)
		k.comesTo("FORGED REVIEW")
	}
	equal(w, "pull requests", len(strings.Fields(w.git("for-each-ref", "--format=%(refname)", "refs/pull"))), len(tickets))
}
