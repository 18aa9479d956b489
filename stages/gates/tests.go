package gates

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/stages/gates/shell"
)

// testClassifier tells the tests among a change's files from its code.
type testClassifier struct {
	changes []workspace.Change
	added   map[string]bool
	// patterns hold the tests that the usual patterns miss.
	patterns []string
	// recipes has what the task files at the root say, by the programs that read them.
	recipes map[string]string
	// changedTaskFiles lacks each package.json in which only dependencies and the like changed.
	changedTaskFiles []string
	// inline are the files of code in which tests changed, and alteredInline those of them that lost a line of a test.
	inline, alteredInline []string
	// data are the edited files that hold no code, and testData those of them that some test names.
	data, testData []string
	// shellOf gives the commands of a script, as it was and as it is.
	shellOf func(script string) []shell.Command
}

// taskFiles are the files from which programs learn what to run.
var taskFiles = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile", "Justfile"}, "rake": {"Rakefile"},
	"task": {"Taskfile.yml", "Taskfile.yaml"},
	"npm":  {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
}

func isTaskFile(name string) bool {
	return slices.Contains(slices.Concat(slices.Collect(maps.Values(taskFiles))...), path.Base(name))
}

func (r *Runner) newTestClassifier(ctx context.Context, fork, commit string, changes []workspace.Change) (*testClassifier, error) {
	patterns := slices.Concat(r.Tests, r.plannedTests)
	tc := &testClassifier{changes: changes, added: map[string]bool{}, patterns: patterns, recipes: map[string]string{}}
	// A file that is missing, or too large to read, says nothing.
	read := func(commit, name string) string {
		text, _ := r.Mirror.File(ctx, commit, name)
		return text
	}
	tc.shellOf = shellReader(func(name string) []string {
		if slices.Contains(workspace.Paths(changes), name) {
			return []string{read(fork, name), read(commit, name)}
		}
		return []string{read(commit, name)}
	})
	for _, change := range changes {
		name := change.Path
		tc.added[name] = change.Kind == workspace.Added
		switch {
		case path.Base(name) == "package.json" && reflect.DeepEqual(testSettings(read(fork, name)), testSettings(read(commit, name))):
		case isTaskFile(name):
			tc.changedTaskFiles = append(tc.changedTaskFiles, name)
		case inlineTests[path.Ext(name)] != nil && !scope.IsTest(tc.patterns, name):
			tc.compareInline(name, read(fork, name), read(commit, name))
		case change.Kind != workspace.Added && isData(name) && !scope.IsTest(tc.patterns, name):
			tc.data = append(tc.data, name)
		}
	}
	if err := tc.findTestData(ctx, r.Mirror, commit); err != nil {
		return nil, err
	}
	atRoot, err := r.Mirror.Files(ctx, commit, "package.json", "Makefile")
	for _, name := range atRoot {
		tc.recipes[name] = recipesIn(name, read(commit, name))
	}
	return tc, err
}

// packageTests are the parts of a package.json that say how it is tested.
type packageTests struct {
	Scripts          map[string]string
	Jest, Mocha, Ava json.RawMessage
}

func testSettings(packageJSON string) (settings packageTests) {
	_ = json.Unmarshal([]byte(packageJSON), &settings) // What npm cannot read has no settings.
	return settings
}

var (
	recipeLine   = regexp.MustCompile(`(?m)^\t[@+-]*(.*)$`)
	makeVariable = regexp.MustCompile(`(?m)^(\w+)[ \t]*[:?]*=[ \t]*(.*)$`)
)

// recipesIn returns the commands of a task file, one to a line.
func recipesIn(name, text string) string {
	if name == "package.json" {
		return strings.Join(slices.Collect(maps.Values(testSettings(text).Scripts)), "\n")
	}
	text = strings.NewReplacer("\\\n", " ", "$$", "$").Replace(text)
	for _, set := range slices.Backward(makeVariable.FindAllStringSubmatch(text, -1)) {
		// A value that holds variables is left alone, since such values can multiply without bound.
		if !strings.Contains(set[2], "$") {
			text = strings.NewReplacer("$("+set[1]+")", set[2], "${"+set[1]+"}", set[2]).Replace(text)
		}
	}
	return strings.Join(lists.Map(recipeLine.FindAllStringSubmatch(text, -1), func(match []string) string { return match[1] }), "\n")
}

// inlineTests match the tests that a language lets stand in a file of code. Rust's test module is by custom the end of its file.
var inlineTests = map[string]*regexp.Regexp{
	".rs":  regexp.MustCompile("(?s)#\\[(cfg\\(test\\)\\]\\s*(pub )?mod \\w+\\s*\\{|(\\w+::)?test\\b).*|(?m:^\\s*//[/!] *```.*?```)"),
	".zig": regexp.MustCompile(`(?ms)^test .*?^}`),
	".py":  regexp.MustCompile(`(?m)^[ \t]*>>> .*\n.*`),
	".js":  vitestInline, ".ts": vitestInline,
}

var vitestInline = regexp.MustCompile(`(?s)import\.meta\.vitest.*`)

func (tc *testClassifier) compareInline(name, before, after string) {
	lines := func(text string) []string {
		return strings.Split(strings.Join(inlineTests[path.Ext(name)].FindAllString(text, -1), "\n"), "\n")
	}
	was, is := lines(before), lines(after)
	if !slices.Equal(was, is) {
		tc.inline = append(tc.inline, name)
	}
	if strings.Join(lists.Without(was, is), "") != "" {
		tc.alteredInline = append(tc.alteredInline, name)
	}
}

func (tc *testClassifier) isAdded(name string) bool { return tc.added[name] }

// testsOf lists the changed files that are tests, their data, or the own scripts and data of some commands.
func (tc *testClassifier) testsOf(commands ...string) []string {
	own := map[string]bool{}
	for _, text := range commands {
		tc.addOwn(own, shell.Parse(text))
	}
	return lists.Keep(workspace.Paths(tc.changes), func(name string) bool {
		return scope.IsTest(tc.patterns, name) || own[name] || slices.Contains(tc.testData, name)
	})
}

// mayBeCode is true of a file that counts as a test only because a check runs it.
func (tc *testClassifier) mayBeCode(name string) bool {
	return !scope.IsTest(tc.patterns, name) && !checkerName.MatchString(path.Base(name))
}

// isInseparable reports whether a check may run tests that stand inside the code. One that names a test file of its own does not.
func (tc *testClassifier) isInseparable(check string, code []string) bool {
	if !slices.ContainsFunc(tc.inline, func(name string) bool { return slices.Contains(code, name) }) {
		return false
	}
	words := shell.Parse(check).Words
	return !slices.ContainsFunc(lists.Without(workspace.Paths(tc.changes), code), func(test string) bool {
		stem := strings.TrimSuffix(path.Base(test), path.Ext(test))
		return scope.IsTest(tc.patterns, test) &&
			(slices.Contains(words, test) || slices.Contains(words, "--test") && slices.Contains(words, stem))
	})
}
