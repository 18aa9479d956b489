package testneed

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestTheNoticeNamesOnlyWhatIsMissing(t *testing.T) {
	bin := t.TempDir()
	for _, program := range []string{"gitea", "gh"} {
		if err := os.WriteFile(filepath.Join(bin, program), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	t.Setenv("THREADSMITH_TEST_OCTOKIT", "somewhere")
	t.Setenv("THREADSMITH_TEST_AGENTS", "")
	notice := Notice()
	for pattern, want := range map[string]bool{
		`the fleet +needs temporal on PATH\n`:                    true,
		`clients +needs glab on PATH\n`:                          true,
		`real agent programs +needs .*\$THREADSMITH_TEST_AGENTS`: true,
		`real Gitea`: false,
		`OCTOKIT`:    false,
	} {
		if regexp.MustCompile(pattern).MatchString(notice) != want {
			t.Errorf("a match of %q should be %v in:\n%s", pattern, want, notice)
		}
	}
}

// The notice rests on how the go command treats a test's output and result, which a new version of Go could change.
func TestAPlainRunShowsTheNoticeEveryTime(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere the notice goes only to a terminal")
	}
	for range 2 {
		cmd := exec.CommandContext(t.Context(), Program(t, "go"), "test", "./skipped")
		cmd.Env = append(os.Environ(), "THREADSMITH_TEST_SPECS=")
		out, err := cmd.CombinedOutput()
		if err != nil || strings.Count(string(out), "needs $THREADSMITH_TEST_SPECS") != 1 {
			t.Fatalf("go test (%v) printed:\n%s", err, out)
		}
	}
}
