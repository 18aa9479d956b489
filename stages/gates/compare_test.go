package gates_test

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"threadsmith/config"
	"threadsmith/internal/expect"
	"threadsmith/internal/sandbox"
	"threadsmith/internal/secrets"
	"threadsmith/internal/workspace"
	"threadsmith/internal/workspace/gittest"
	"threadsmith/stages/evidence"
	"threadsmith/stages/gates"
)

type files = gittest.Files

// newRunner returns a runner on a repository with two commits, and the second of those.
func newRunner(t *testing.T, base, change files) (*gates.Runner, string) {
	repo := gittest.NewRepo(t, base)
	baseTip := repo.Head()
	head := repo.Commit(change)
	mirror := workspace.Open(workspace.Options{Dir: t.TempDir(), CloneURL: func(context.Context) (string, error) { return repo.Dir, nil }})
	_, err := mirror.Fetch(t.Context(), "refs/heads/main")
	expect.OK(t, err)
	checkout, err := mirror.Checkout(t.Context(), baseTip)
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, checkout.Close()) })
	box, err := sandbox.New(config.Sandbox{Kind: sandbox.None}, sandbox.Options{})
	expect.OK(t, err)
	checkout.Session = box.Open(sandbox.Job{Workspace: checkout.Sandbox(false)})
	runner := &gates.Runner{
		Checkout: checkout, Mirror: mirror, Sandbox: box, Secrets: new(secrets.Set), Limit: time.Minute, Base: baseTip, Log: io.Discard,
		ForBug: true,
	}
	runner.Begin(baseTip)
	return runner, head
}

// report is what a bug's ticket would be told.
func report(t *testing.T, runner *gates.Runner, head, check string) string {
	results, err := runner.Prove(t.Context(), head, []gates.Check{{Name: "It adds up.", Command: check}})
	expect.OK(t, err)
	results, err = runner.Compare(t.Context(), head, results)
	expect.OK(t, err)
	return string(evidence.Status(results, true) + "\n" + evidence.List(results, false))
}

const (
	fixed       = "**FIXED**"
	greenBefore = "already, so it only guards"
	notShown    = "**PARTIAL** (the fix is not shown)"
	realTest    = "sh sum.sh | grep 4\n"
)

func TestRedToGreen(t *testing.T) {
	const fix, noFix = "echo 4\n", "echo 5 # Fixed.\n"
	const refuses = "[ $2 != 0 ]\n"
	const inline = "fn sum() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn adds() {}\n}\n"
	for name, c := range map[string]struct {
		base, change      files
		check, gate, want string
		tests             []string
	}{
		"a new test and a fix": {change: files{"sum.sh": fix, "sum_test.sh": realTest}, check: "sh sum_test.sh", want: fixed},
		"a check with no file": {change: files{"sum.sh": fix}, check: `[ "$(sh sum.sh)" = 4 ]`, want: fixed},
		"a crash": {
			change: files{"sum.sh": fix}, base: files{"sum.sh": "exit 1"}, check: "sh sum.sh 1 0 >out", want: fixed,
		},
		"a refusal": {change: files{"sum.sh": refuses}, check: "! sh sum.sh 1 0", want: fixed},
		"a refusal in a test": {
			change: files{"sum.sh": refuses, "sum_test.sh": "if sh sum.sh 1 0; then echo taken; exit 1; fi"}, check: "sh sum_test.sh",
			want: fixed,
		},
		"a refusal in a chain": {change: files{"sum.sh": refuses}, check: "sh sum.sh 1 0 && { echo taken; exit 1; }; true", want: fixed},
		"a weakened script in a condition": {
			base: files{"run.sh": realTest}, change: files{"run.sh": "true"}, check: "if ! sh run.sh all; then exit 1; fi", want: notShown,
		},
		"a weakened script in a branch": {
			base: files{"run.sh": realTest}, change: files{"run.sh": "true"}, want: notShown,
			check: "ok=1; if ! sh run.sh all; then ok=; fi; test $ok",
		},
		"a blinded detector": {
			base: files{"run.sh": "sh sum.sh | grep 5"}, change: files{"run.sh": "false"}, check: "! sh run.sh", want: notShown,
		},
		"a fix beside a new file":         {change: files{"sum.sh": fix, "NEWS": "x"}, check: realTest, want: fixed},
		"a fix of data":                   {base: files{"a.ini": "5"}, change: files{"a.ini": "4"}, check: "grep 4 a.ini", want: fixed},
		"a new script that nothing marks": {change: files{"sum.sh": noFix, "x.sed": "p"}, check: "sed -f x.sed sum.sh", want: notShown},
		"new scripts in a loop": {
			change: files{"sum.sh": noFix, "all/a.sh": "true"}, check: `for f in all/*.sh; do sh "$f"; done`, want: notShown,
		},
		"new data": {change: files{"sum.sh": noFix, "a.txt": "5\n"}, check: "sh sum.sh | diff - a.txt", want: "the added files alone"},
		"edited data that the check names": {
			base: files{"a.txt": "4\n"}, change: files{"sum.sh": noFix, "a.txt": "5\n"}, check: "sh sum.sh | diff - a.txt",
			want: "edited or deleted: `a.txt`",
		},
		"edited data that an old test names": {
			base: files{"a.txt": "4\n", "tests/a.t": "sh sum.sh | diff - a.txt"}, change: files{"a.txt": "5\n"},
			check: "cat tests/* | sh", want: "edited or deleted: `a.txt`",
		},
		"a weakened script with an argument": {
			base: files{"run.sh": realTest}, change: files{"run.sh": "true"}, check: "sh run.sh all", want: "edited or deleted: `run.sh`",
		},
		"a weakened script on the input": {
			base: files{"run.sh": realTest}, change: files{"run.sh": "true"}, check: "sh <run.sh", want: "edited or deleted: `run.sh`",
		},
		"a weakened script that another calls": {
			base: files{"x/all.sh": `sh "$(dirname "$0")/one.sh"`, "x/one.sh": realTest}, change: files{"x/one.sh": "true"},
			check: "sh x/all.sh", want: "edited or deleted: `x/one.sh`",
		},
		"a weakened script in a recipe": {
			base:   files{"Makefile": "test:\n\t$(SHELL) x.sh all\n", "x.sh": "sh sum.sh | grep 5"},
			change: files{"sum.sh": fix, "x.sh": "true"},
			gate:   "make() { sh x.s$1; }; make h", check: realTest, want: "no longer passes: gate `gate`",
		},
		"a call of a new function": {
			change: files{"sum.sh": "helper() { :; }", "sum_test.sh": ". ./sum.sh; helper || exit 1"}, check: "sh sum_test.sh",
			want: notShown,
		},
		"a call of a new method": {
			change: files{"sum.sh": noFix}, check: "grep -q Fixed sum.sh || { echo AttributeError: helper; false; }", want: notShown,
		},
		"a program that is taken for a script": {
			base: files{"tests/a.sh": "sh sum.sh | grep 5"}, change: files{"sum.sh": fix, "tests/a.sh": "true"}, gate: "sh tests/a.sh",
			check: "sh sum.sh all", want: "the old tests in `sum.sh` cannot be told",
		},
		"a call on nothing": {
			base: files{"sum.sh": `echo "AttributeError: 'NoneType' object has no attribute" >&2`}, change: files{"sum.sh": fix},
			check: realTest, want: fixed,
		},
		"a check that kills": {
			change: files{"sum.sh": noFix}, check: "grep -q Fixed sum.sh || timeout -s KILL 0.01 sleep 9", want: notShown,
		},
		"a vacuous test": {change: files{"sum.sh": noFix, "sum_test.sh": "true"}, check: "sh sum_test.sh", want: greenBefore},
		"a vacuous script": {
			change: files{"sum.sh": noFix, "bin/go.sh": "true"}, check: "cd bin && timeout 9 sh -e ./go.sh", want: notShown,
		},
		"a script in a string": {change: files{"sum.sh": noFix, "repro.sh": "true"}, check: `sh -c "sh repro.sh"`, want: greenBefore},
		"a weakened script": {
			base: files{"verify.sh": realTest}, change: files{"sum.sh": noFix, "verify.sh": "true"}, check: "sh verify.sh --all",
			want: "with the old tests, still fails as it did on the base",
		},
		"changed data": {
			base: files{"testdata/want": "4\n"}, change: files{"testdata/want": "5\n"}, check: "sh sum.sh | cmp - testdata/want",
			want: greenBefore,
		},
		"data that the config marks": {
			change: files{"want.txt": "5\n"}, tests: []string{"*.txt"}, check: "sh sum.sh | cmp - want.txt", want: greenBefore,
		},
		"a helper that is not marked": {
			change: files{"sum_test.sh": ". ./helper.sh", "helper.sh": "true"}, check: "sh sum_test.sh", want: notShown,
		},
		"a test of nothing but a new file": {
			change: files{"sum_test.sh": "test -e done.txt", "done.txt": "x", "sum.sh": noFix}, check: "sh sum_test.sh", want: notShown,
		},
		"a test that does not build": {
			change: files{"sum_test.sh": "grep -q Fixed sum.sh || { echo 'FAIL sum [build failed]'; false; }", "sum.sh": noFix},
			check:  "sh sum_test.sh", want: notShown,
		},
		"a check that needs a build": {
			change: files{"sum.sh": noFix}, gate: "mkdir dist; cp sum.sh dist", check: "grep -q echo dist/sum.sh", want: greenBefore,
		},
		"a fix that needs a build": {
			change: files{"sum.sh": fix}, gate: "mkdir dist; cp sum.sh dist", check: "sh dist/sum.sh | grep 4", want: fixed,
		},
		"inline tests": {
			base: files{"lib.rs": "fn sum() {}\n"}, change: files{"lib.rs": inline}, check: "grep -q adds lib.rs",
			want: "its tests cannot be told from the code",
		},
		"inline tests that stay": {
			base: files{"lib.rs": inline}, change: files{"lib.rs": "// adds up\n" + inline}, check: "grep -q up lib.rs", want: fixed,
		},
		"an inline test that went": {
			base: files{"lib.rs": inline}, change: files{"lib.rs": "fn sum() {}\n"}, check: "true", want: "the old tests in `lib.rs`",
		},
		"a new task": {
			base: files{"package.json": "{}"}, change: files{"package.json": `{"scripts": {"bug": "true"}}`},
			check: "npm() { grep -q $2 package.json; }; npm run bug", want: "edited or deleted: `package.json`",
		},
		"a gate's script": {
			base: files{"ci.sh": "sh sum.sh | grep 5"}, change: files{"sum.sh": fix, "ci.sh": "true"}, gate: "sh ci.sh", check: realTest,
			want: "with the old tests, no longer passes: gate `gate`",
		},
		"an old test that still holds": {
			base: files{"tests/a.sh": "true\n"}, change: files{"sum.sh": fix, "tests/a.sh": "true\n" + realTest}, check: "sh tests/a.sh",
			want: "the old tests still pass",
		},
		"a check that asks for its new test": {
			base:   files{"tests/a.sh": "adds_none() { true; }\n$1\n"},
			change: files{"sum.sh": fix, "tests/a.sh": "adds_none() { true; }\nadds_two() { sh sum.sh | grep 4; }\n$1\n"},
			check:  "sh tests/a.sh adds_two", want: "the old tests still pass",
		},
		"a check that asks for a vacuous new test": {
			base: files{"tests/a.sh": "$1\n"}, change: files{"sum.sh": noFix, "tests/a.sh": "adds_two() { true; }\n$1\n"},
			check: "sh tests/a.sh adds_two", want: "still fails as it did on the base",
		},
		"an old test that is bent to a wrong fix": {
			base: files{"tests/a.sh": "sh sum.sh | grep 3"}, change: files{"sum.sh": fix, "tests/a.sh": realTest},
			check: "sh tests/a.sh", want: "still fails as it did on the base",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base := files{"sum.sh": "echo 5\n", ".gitignore": "dist/\n"}
			maps.Copy(base, c.base)
			runner, head := newRunner(t, base, c.change)
			runner.Tests = c.tests
			runner.Gates = []config.Gate{{Name: "gate", Run: cmp.Or(c.gate, "true")}}
			got := report(t, runner, head, c.check)
			mayBeFixed := c.want == fixed || c.change["sum.sh"] == fix
			if !strings.Contains(got, c.want) || !mayBeFixed && strings.Contains(got, fixed) {
				t.Errorf("want %q in:\n%s", c.want, got)
			}
		})
	}
}

func TestAGateThatIsRedOnTheBaseIsNotTriedWithTheOldTests(t *testing.T) {
	runner, head := newRunner(t, files{"tests/a.sh": "true\n"}, files{"tests/a.sh": "true\ntrue\n"})
	runner.Gates = []config.Gate{{Name: "lint", Run: "false"}, {Name: "test", Run: "sh tests/a.sh"}}
	results := gates.Results{Gates: []gates.Check{
		{Name: "lint", Command: "false", Result: gates.RedOnBase}, {Name: "test", Command: "sh tests/a.sh", Result: gates.Passed},
	}}
	results, err := runner.Compare(t.Context(), head, results)
	expect.OK(t, err)
	if len(results.OldTests) != 1 || results.OldTests[0].Name != "test" {
		t.Errorf("with the old tests ran %+v", results.OldTests)
	}
}

func TestATimeoutIsNeverRed(t *testing.T) {
	t.Parallel()
	runner, head := newRunner(t, files{"sum.sh": "sleep 600"}, files{"sum.sh": "echo 4"})
	runner.Limit = 10 * time.Second
	if got := report(t, runner, head, realTest); !strings.Contains(got, notShown) || !strings.Contains(got, "timed out on the old code") {
		t.Error(got)
	}
}

func TestNothingRunsTwiceOnOneTree(t *testing.T) {
	for name, c := range map[string]struct {
		change files
		want   string
	}{
		"with no change to tests": {files{"sum.sh": "echo 4"}, "gate check check"},
		"with a new test":         {files{"sum.sh": "echo 4", "tests/b.sh": ""}, "gate check check"},
		"with an edited test":     {files{"sum.sh": "echo 4", "tests/a.sh": "true"}, "gate check check gate check"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := filepath.Join(t.TempDir(), "log")
			runner, head := newRunner(t, files{"sum.sh": "echo 5", "tests/a.sh": ":"}, c.change)
			runner.Gates = []config.Gate{{Name: "gate", Run: "echo gate >>" + log}}
			check := "echo check >>" + log + "; " + realTest
			if first, again := report(t, runner, head, check), report(t, runner, head, check); first != again {
				t.Errorf("first:\n%s\nthen:\n%s", first, again)
			}
			ran, err := os.ReadFile(log)
			expect.OK(t, err)
			if got := strings.Join(strings.Fields(string(ran)), " "); got != c.want {
				t.Errorf("ran %q, not %q", got, c.want)
			}
		})
	}
}
