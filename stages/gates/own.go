package gates

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/stages/gates/shell"
)

// This file finds the scripts and the data by which a command judges, where no pattern marks them as tests.

var (
	checkerName = regexp.MustCompile(`(?i)test|check|verif|repro|accept|assert|smoke|lint|gate|^ci\b`)
	// checkerPath is stricter, since it is for files that a command may merely read.
	checkerPath = regexp.MustCompile(`(?i)(^|[/_.-])(checks?|verify|repro|smoke)[/_.-]|^\.?ci/`)
	toolPath    = regexp.MustCompile(`(^|/)(scripts?|tools|hack|\.github)/|\.(ba)?sh$`)
)

func isChecker(script string) bool {
	return checkerName.MatchString(path.Base(script)) || checkerPath.MatchString(script)
}

// addOwn adds what a command uses in order to judge, and what those scripts use in turn.
// A program that it runs in order to look at it is code.
func (tc *testClassifier) addOwn(own map[string]bool, c shell.Command) {
	found := slices.Concat(c.Verdicts, lists.Keep(c.Scripts, tc.isAdded), lists.Keep(c.Scripts, isChecker))
	for _, name := range lists.Without(workspace.Paths(tc.changes), c.Scripts) {
		// A runner may be given a module, which is a file's name without its extension.
		isNamed := c.Names(name) || c.Names(strings.TrimSuffix(name, ".py"))
		if isNamed && !c.OnlyReads() && (c.RunsUnnamed || checkerPath.MatchString(name) || slices.Contains(tc.data, name)) {
			found = append(found, name)
		}
	}
	for _, program := range c.Programs {
		for _, file := range taskFiles[program] {
			found = append(found, tc.scriptsOfTasks(file)...)
		}
	}
	for _, name := range found {
		if own[name] {
			continue
		}
		own[name] = true
		for _, inner := range tc.shellOf(name) {
			tc.addOwn(own, inner)
		}
	}
}

// scriptsOfTasks goes by names, since a task file also has tasks that start the product.
func (tc *testClassifier) scriptsOfTasks(file string) []string {
	scripts := lists.Keep(tc.changedTaskFiles, func(name string) bool { return path.Base(name) == file })
	for line := range strings.Lines(tc.recipes[file]) {
		recipe := shell.Parse(line)
		scripts = slices.Concat(scripts, lists.Keep(recipe.Scripts, isChecker), lists.Keep(recipe.Verdicts, toolPath.MatchString))
	}
	return scripts
}

// shellReader returns a function that parses each version of a shell script, and reads no script twice.
// A script may name files from the root or from its own folder, so it is taken both ways.
func shellReader(versions func(name string) []string) func(string) []shell.Command {
	known := map[string][]shell.Command{}
	return func(script string) []shell.Command {
		commands, isKnown := known[script]
		if isKnown || !slices.Contains([]string{".sh", ".bash", ".zsh", ""}, path.Ext(script)) {
			return commands
		}
		for _, text := range versions(script) {
			commands = append(commands, shell.Parse(text), shell.Parse("cd '"+path.Dir(script)+"'\n"+text))
		}
		known[script] = commands
		return commands
	}
}

var (
	expectation = regexp.MustCompile(`(?i)(^|[/_.-])(expected|want|golden|baseline)($|[/_.-])`)
	// notData matches source code, prose, and the files that list dependencies.
	notData = regexp.MustCompile(`\.(go|rs|zig|py|rb|php|pl|pm|lua|[cm]?[jt]sx?|vue|svelte|java|kts?|scala|groovy|cs|fs|swift|dart|` +
		`[ch](c|pp|xx)?|mm?|exs?|erl|hs|ml|clj|jl|[rR]|(ba|z)?sh|ps1|awk|s?css|md|rst|toml|lock|mod|sum)$|` +
		`(^|/)(requirements[^/]*\.txt|package-lock\.json|pom\.xml|Gemfile|Dockerfile)$`)
)

func isData(name string) bool { return !notData.MatchString(name) || expectation.MatchString(name) }

// findTestData reads all tests, since a command such as pytest does not say which it runs.
func (tc *testClassifier) findTestData(ctx context.Context, mirror *workspace.Mirror, commit string) error {
	if len(tc.data) == 0 {
		return nil
	}
	tc.testData = lists.Keep(tc.data, expectation.MatchString)
	files, err := mirror.Files(ctx, commit)
	tests := lists.Keep(files, func(name string) bool { return scope.IsTest(tc.patterns, name) || checkerPath.MatchString(name) })
	if err != nil || len(tests) == 0 {
		return err
	}
	return mirror.ReadFiles(ctx, commit, tests, func(_, text string) {
		for _, name := range lists.Without(tc.data, tc.testData) {
			// A file with no extension may be a program, which a test names in order to run it.
			if path.Ext(name) != "" && (mentions(text, name) || mentionsFolder(text, name)) {
				tc.testData = append(tc.testData, name)
			}
		}
	})
}

// mentionsFolder reports whether a text has a glob for the files of that kind in a file's folder.
func mentionsFolder(text, file string) bool {
	return path.Dir(file) != "." && strings.Contains(text, path.Base(path.Dir(file))+"/*"+path.Ext(file))
}
