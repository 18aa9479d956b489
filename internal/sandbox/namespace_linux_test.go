package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// The shell stands for a bubblewrap that has made its child, and has yet to let it go on.
func TestAFounderThatIsCancelledLeavesNoChildToWaitFor(t *testing.T) {
	started := filepath.Join(t.TempDir(), "started")
	if err := unix.Mkfifo(started, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_, _ = os.ReadFile(started)
	}()
	if _, _, err := runFounder(ctx, []string{"/bin/sh", "-c", `/bin/sleep 1000 & echo >"$0"; wait`, started}, nil); err == nil {
		t.Error("a namespace was made")
	}
}
