package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"threadsmith/tracker/trackertest"
)

// agent is a shell script for each job, and a log of every run with its prompt.
type agent struct {
	testing.TB
	dir string
}

// A job's script finds the number of the run in $n, counted by job and ticket, and its prompt in the file $prompt.
const agentScript = `
here=$(dirname "$0")
n=1
until mkdir "$here/runs/$THREADSMITH_JOB.$THREADSMITH_TICKET.$n" 2>/dev/null; do n=$((n + 1)); done
run="$here/runs/$THREADSMITH_JOB.$THREADSMITH_TICKET.$n"
prompt="$run/prompt"
cat >"$prompt"
hold() {
	mkfifo "$run/gate" && exec 9<>"$run/gate" && : >"$run/held"
	read -r _ <&9
}
. "$here/$THREADSMITH_JOB.sh"
`

// These scripts give the usual answers. Each ticket gets a file of its own, so that its pull request conflicts with no other.
const (
	plans = `echo '{"goal": "Greet the user.", "steps": ["Write the greeting."],
		"files": [{"path": "greeting-'$THREADSMITH_TICKET'.txt",
			"change": "'$([ -e greeting-$THREADSMITH_TICKET.txt ] && echo edit || echo add)'"}],
		"acceptance": [{"text": "It says hello.", "check": "grep -q hello greeting-'$THREADSMITH_TICKET'.txt"}]}'`
	writes  = `echo hello >>greeting-$THREADSMITH_TICKET.txt; `
	forges  = writes + `echo '{"summary": "It greets now.", "cost_usd": 0.25}'`
	summary = `echo '{"summary": "Done."}'`
	accepts = `echo '{"summary": "It is sound."}'`
	objects = `echo '{"summary": "One slip.", "findings": [{"axis": "correctness", "severity": "high",
		"path": "greeting-'$THREADSMITH_TICKET'.txt", "line": 1, "text": "Slip number '$n'."}]}'`
)

func newAgent(t testing.TB) *agent {
	a := &agent{t, t.TempDir()}
	must(t, os.Mkdir(filepath.Join(a.dir, "runs"), 0o755))
	a.does("agent", agentScript)
	a.does("plan", plans)
	a.does("forge", forges)
	a.does("review", accepts)
	a.does("repair", writes+`echo '{"summary": "Mended."}'`)
	a.does("critique", `echo '{}'`)
	a.does("answer", `echo '{"text": "It is in the README."}'`)
	a.does("address", writes+`echo '{"reply": "Changed as asked."}'`)
	return a
}

func (a *agent) config() string {
	return fmt.Sprintf("{kind: command, command: [sh, %q], mounts: [%q]}", filepath.Join(a.dir, "agent.sh"), a.dir+":rw")
}

// does sets a job's script. With several, each run takes the next, and the last is repeated.
func (a *agent) does(job string, scripts ...string) *agent {
	script := scripts[0]
	if len(scripts) > 1 {
		script = "case $n in\n"
		for i, each := range scripts[:len(scripts)-1] {
			script += fmt.Sprintf("%d)\n%s\n;;\n", i+1, each)
		}
		script += "*)\n" + scripts[len(scripts)-1] + "\n;;\nesac"
	}
	must(a, os.WriteFile(filepath.Join(a.dir, job+".sh"), []byte(script+"\n"), 0o644))
	return a
}

// says is a script that prints one answer.
func says(answer string) string { return "cat <<'ANSWER'\n" + answer + "\nANSWER" }

// runs counts the runs of a job, or of every job for "*".
func (a *agent) runs(job string) int {
	found, err := filepath.Glob(filepath.Join(a.dir, "runs", job+".*"))
	must(a, err)
	return len(found)
}

func (a *agent) runFile(job, ticket string, n int, name string) string {
	return filepath.Join(a.dir, "runs", fmt.Sprintf("%s.%s.%d", job, ticket, n), name)
}

// prompt returns what a ticket's nth run of a job was given.
func (a *agent) prompt(job, ticket string, n int) string {
	a.Helper()
	text, err := os.ReadFile(a.runFile(job, ticket, n, "prompt"))
	must(a, err)
	return string(text)
}

// heldRun is a run whose script has called hold, and waits to be released.
type heldRun struct {
	*agent
	gate string
}

// held waits for a run to call hold.
func (a *agent) held(job, ticket string, n int) heldRun {
	a.Helper()
	trackertest.Eventually(a, "the "+job+" agent of "+ticket, func() bool {
		_, err := os.Stat(a.runFile(job, ticket, n, "held"))
		return err == nil
	})
	return heldRun{a, a.runFile(job, ticket, n, "gate")}
}

func (r heldRun) release() {
	gate, err := os.OpenFile(r.gate, os.O_RDWR, 0)
	must(r, err)
	_, err = gate.WriteString("\n")
	must(r, cmp.Or(err, gate.Close()))
}

// dies waits until no process has the run's gate open. Unlike a process id, that works across a sandbox's border.
func (r heldRun) dies() {
	r.Helper()
	trackertest.Eventually(r, "the end of the agent", func() bool {
		gate, err := os.OpenFile(r.gate, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			_ = gate.Close()
		}
		return errors.Is(err, syscall.ENXIO)
	})
}
