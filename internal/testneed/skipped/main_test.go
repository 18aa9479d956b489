package skipped

import (
	"flag"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"

	"threadsmith/internal/testneed"
)

// TestMain must not call Run, or the next `go test` would take the result from its cache and print no notice.
func TestMain(*testing.M) {
	flag.Parse()
	// Someone who picks tests by name expects the others not to run.
	if flag.Lookup("test.run").Value.String() != "" || flag.Lookup("test.list").Value.String() != "" {
		return
	}
	out := destination()
	defer out.Close()
	_, _ = io.WriteString(out, testneed.Notice()) // A notice that cannot be shown is no reason to fail the tests.
}

// destination is a place where the person who ran the tests will see the notice.
func destination() *os.File {
	if testing.Verbose() {
		return os.Stdout
	}
	if stderr := goCommandStderr(); stderr != nil {
		return stderr
	}
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		return terminal
	}
	return os.Stdout
}

// goCommandStderr opens the standard error of the go command that started this test. It works on Linux, and is nil elsewhere.
func goCommandStderr() *os.File {
	parent := fmt.Sprint("/proc/", os.Getppid())
	if name, _ := os.ReadFile(parent + "/comm"); string(name) != "go\n" {
		return nil
	}
	stdout, _ := os.Stat(parent + "/fd/1")
	stderr, err := os.Stat(parent + "/fd/2")
	// After `>log 2>&1`, the go command keeps its own place in the file, and would write its next lines over the notice.
	if err != nil || stderr.Mode().IsRegular() && os.SameFile(stdout, stderr) {
		return nil
	}
	// Without O_NONBLOCK, opening a pipe whose reader has gone would wait for ever.
	file, err := os.OpenFile(parent+"/fd/2", os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	return file
}
