package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// programVariable names a program that is built already.
const programVariable = "THREADSMITH_TEST_PROGRAM"

var buildDir string

func TestMain(m *testing.M) {
	m.Run()
	if buildDir != "" {
		_ = os.RemoveAll(buildDir)
	}
}

var build = sync.OnceValues(func() (path string, err error) {
	if path := os.Getenv(programVariable); path != "" {
		return path, nil
	}
	// Looking at the sources tells the test cache that they matter.
	_ = filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && path != ".." {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
	buildDir, err = os.MkdirTemp("", "threadsmith-e2e")
	if err != nil {
		return "", err
	}
	path = filepath.Join(buildDir, "threadsmith")
	// Leaving out the debugger's tables saves linking time. Stack traces do not need them.
	args := []string{"build", "-ldflags=-w", "-o", path}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "../cmd/threadsmith")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// program builds threadsmith once, with the race detector if the tests have it.
func program(t testing.TB) string {
	t.Helper()
	path, err := build()
	must(t, err)
	return path
}

// programPath leads only to git and the shell's tools.
func programPath(t testing.TB) string {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	return filepath.Dir(git) + ":/usr/bin:/bin"
}

// programEnv holds nothing of the developer's, so that no test can use their tokens, agents or settings.
func programEnv(t testing.TB, home string) []string {
	t.Helper()
	return []string{"HOME=" + home, "PATH=" + programPath(t), "GORACE=atexit_sleep_ms=0 halt_on_error=1", "TMPDIR=" + os.TempDir()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
