// Package testneed skips a test that lacks something from outside. Under CI,
// which installs everything, it fails the test instead.
//
// The table in suites.go says which tests need what. From that table, the package
// skipped tells whoever runs `go test ./...` which tests do not run on their machine.
package testneed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// Program returns the path of a program on PATH, or checks one that is given by its absolute path.
func Program(t testing.TB, name string) string {
	t.Helper()
	if !filepath.IsAbs(name) {
		mustBeListed(t, name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// Variable returns the value of an environment variable.
func Variable(t testing.TB, name string) string {
	t.Helper()
	mustBeListed(t, name)
	value := os.Getenv(name)
	if value == "" {
		Missing(t, "the variable "+name)
	}
	return value
}

// Missing ends the test for want of something.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("this test needs " + what)
	}
	t.Skip("this test needs " + what)
}

// mustBeListed keeps the table whole, so that no test is skipped without the notice saying so.
func mustBeListed(t testing.TB, name string) {
	t.Helper()
	for _, s := range suites() {
		if slices.Contains(s.programs, name) || slices.Contains(s.variables, name) {
			return
		}
	}
	t.Fatalf("add %s, and the tests that need it, to the table in internal/testneed/suites.go", name)
}
