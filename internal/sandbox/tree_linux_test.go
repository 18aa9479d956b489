package sandbox_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"threadsmith/internal/sandbox"
)

// stubborn leaves behind a child, and a grandchild in a session of its own. All
// ignore SIGTERM, and hold the command's output and the pipe "alive" open.
const stubborn = `trap '' TERM; exec 3> alive; mkfifo left
sleep 1000 &
(setsid sh -c 'echo > left; exec sleep 1000' &)
read -r _ < left; echo started; `

// watch returns a function that blocks until every holder of the pipe "alive" has ended.
func watch(t *testing.T, f *fixture) (awaitEnd func()) {
	t.Helper()
	path := filepath.Join(f.ws.Dir, "alive")
	must(t, syscall.Mkfifo(path, 0o600))
	ended := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(path)
		ended <- err
	}()
	return func() { must(t, <-ended) }
}

func TestChildrenDoNotOutliveTheCommand(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		awaitEnd := watch(t, f)
		f.want(stubborn, "started")
		awaitEnd()
	}, sandbox.Bubblewrap, sandbox.Wrapper, sandbox.None)
}

func TestCancelEndsTheTree(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		awaitEnd := watch(t, f)
		cause := errors.New("the lease was lost")
		ctx, cancel := context.WithCancelCause(t.Context())
		if err := f.box().Shell(ctx, f.ws, stubborn+"wait", onWrite(func() { cancel(cause) })); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
		awaitEnd()
	}, sandbox.Bubblewrap, sandbox.Wrapper, sandbox.None)
}

func TestKillingTheBridgeEndsTheTree(t *testing.T) {
	if kind := os.Getenv("BRIDGE_SANDBOX"); kind != "" {
		f := fixtureIn(t, os.Getenv("HOME"), kind)
		t.Fatal(f.box().Shell(t.Context(), f.ws, stubborn+"wait", os.Stdout))
	}
	eachKind(t, func(t *testing.T, f *fixture) {
		awaitEnd := watch(t, f)
		bridge := exec.Command(os.Args[0], "-test.run=^TestKillingTheBridgeEndsTheTree$")
		bridge.Env = append(os.Environ(), "BRIDGE_SANDBOX="+f.cfg.Kind)
		stdout, err := bridge.StdoutPipe()
		must(t, err)
		must(t, bridge.Start())
		output := bufio.NewReader(stdout)
		if line, _ := output.ReadString('\n'); line != "started\n" {
			rest, _ := io.ReadAll(output)
			t.Fatalf("the bridge said %s%s", line, rest)
		}
		must(t, bridge.Process.Kill())
		_ = bridge.Wait()
		awaitEnd()
	}, sandbox.Bubblewrap, sandbox.Wrapper, sandbox.None)
}
