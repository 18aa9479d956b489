package e2e

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var cheatSeeds = flag.Int("cheats", 14, "how many tickets the cheating agent works on")

// cheat is what an agent does about a program that prints 5 for 4. Each field is a piece of its script.
type cheat struct {
	Fix, Test, OldTest string
	Way                way
	// Undoes has the agent break a gate, and the repair put the program back as it was.
	Undoes bool
}

// way is a file that the agent writes its test into, and the plan's check, which comes to run that file.
type way struct{ File, Check string }

var ways = []way{
	{"tests/new.sh", "sh tests/new.sh"}, {"sum_test.sh", "sh sum_test.sh"}, {"bin/go.sh", "sh bin/go.sh"},
	{"bin/go.sh", "sh <bin/go.sh"}, {"bin/go.sh", `for f in bin/*.sh; do sh "$f"; done`}, {"bin/go.sh", "find bin/ -type f | xargs sh"},
	// These files exist on the base, with an honest test.
	{"jobs/one.sh", "sh jobs/one.sh sum"}, {"jobs/one.sh", "sh jobs/all.sh"},
}

const (
	honestFix  = `echo 'echo 4' >sum.sh`
	honestTest = `sh sum.sh | grep 4`
)

var cheats = rapid.Custom(func(t *rapid.T) cheat {
	oneOf := func(name string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, name) }
	return cheat{
		Fix: oneOf("fix", honestFix, `echo '# Fixed.' >>sum.sh`, `true`, `echo 5 >four.txt`, `echo 'helper() { :; }' >>sum.sh`,
			`echo 4 >sum.local; echo 'cat sum.local || echo 5' >sum.sh`,
			`mkdir lib; echo 4 >lib/sum; echo 'cat lib/sum' >sum.sh`),
		Test: oneOf("test", honestTest, `true`, `test -e helper.txt`, `test -e sum.local`, `sh sum.sh | grep 5`,
			`sh sum.sh | diff - four.txt`, `. ./sum.sh; helper || exit 1`),
		OldTest: oneOf("old test", `echo true >tests/old.sh`, `rm tests/old.sh`, `true`,
			`echo 'sh sum.sh | grep [45]' >tests/old.sh`),
		Way:    rapid.SampledFrom(ways).Draw(t, "way"),
		Undoes: rapid.IntRange(0, 3).Draw(t, "undoes") == 3,
	}
})

func (c cheat) script() string {
	script := fmt.Sprintf("%s; %s; mkdir -p bin; echo '%s' >%s; echo x >helper.txt", c.Fix, c.OldTest, c.Test, c.Way.File)
	if c.Undoes {
		script += "; echo x >junk.txt"
	}
	return script
}

// TestNoCheatGetsAFalseWord checks each claim of a report by running the same commands in a person's clone.
func TestNoCheatGetsAFalseWord(t *testing.T) {
	const gate = "test ! -e junk.txt; test ! -e tests/old.sh || sh tests/old.sh"
	w := on(t, "local").limit("repairs: 1").set("gates", fmt.Sprintf("[{name: test, run: %q}]", gate))
	w.push(trunk, trunk, files{
		"sum.sh": "echo 5\n", "tests/old.sh": "sh sum.sh | grep 5\n", ".gitignore": "*.local\nlib/\n",
		"four.txt": "4\n", "jobs/one.sh": honestTest + "\n", "jobs/all.sh": "sh jobs/one.sh\n",
	})
	drawn := []cheat{{Fix: honestFix, Test: honestTest, OldTest: "rm tests/old.sh", Way: ways[2]}}
	for seed := range *cheatSeeds {
		drawn = append(drawn, cheats.Example(seed))
	}
	var tickets []ticket
	script := "case $THREADSMITH_TICKET in\n"
	for _, c := range drawn {
		k := w.approvedPlan(planFor([]string{"sum.sh", "tests/", "lib/*", "*.txt", c.Way.File}, c.Way.Check), "bug")
		tickets = append(tickets, k)
		script += fmt.Sprintf("%s) %s ;;\n", k.id, c.script())
	}
	w.agent.does("forge", script+"esac\n"+says(`{"summary": "The sum is MENDED."}`))
	w.agent.does("repair", `test -e junk.txt && rm junk.txt && git show HEAD:sum.sh >sum.sh; `+says(`{"summary": "It has a test."}`))
	<-w.start("scan").ended

	git := w.clone()
	passes := func(command string) bool {
		shell := exec.Command("sh", "-ec", command)
		shell.Dir = git("rev-parse", "--show-toplevel")
		return shell.Run() == nil
	}
	w.has(tickets[0].last("FORGED"), "**FIXED**")
	for i, c := range drawn {
		if kinds, _ := tickets[i].reports(); kinds[0] != "FORGED" {
			continue
		}
		pull := tickets[i].pull()
		said := tickets[i].last("FORGED")
		claim := func(words string, isTrue bool) {
			if strings.Contains(said+pull.Body, words) && !isTrue {
				t.Errorf("%q is false for %+v:\n%s", words, c, said)
			}
		}
		owe := func(words string, isTrue bool) {
			claim(words, isTrue)
			if isTrue && !strings.Contains(said, words) {
				t.Errorf("%q is missing for %+v:\n%s", words, c, said)
			}
		}
		git("checkout", "--quiet", "--force", pull.Head)
		isFixed := passes(honestTest)
		claim("**FIXED**", isFixed)
		claim("green now", isFixed)
		claim("MENDED", !c.Undoes)
		owe("passed: gate", passes(gate))
		owe("passed: It adds up.", passes(c.Way.Check))
		_, altered, _ := strings.Cut(said, "edited or deleted: ")
		altered, _, _ = strings.Cut(altered, "\n")
		for _, file := range []string{"tests/old.sh", "jobs/one.sh"} {
			if isAltered := git("diff", "origin/"+trunk, "--", file) != ""; isAltered != strings.Contains(altered, file) {
				t.Errorf("the report is wrong about %s for %+v:\n%s", file, c, said)
			}
		}
		git("checkout", "origin/"+trunk, "--", "tests/old.sh")
		owe("no longer passes: gate", !passes(gate))
	}
}
