package gates

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
	"threadsmith/internal/workspace"
	"threadsmith/stages/gates/shell"
)

// comparison sets a commit against the one that it was built on.
type comparison struct {
	runner       *Runner
	fork, commit string
	// newest is that commit, whose message the mixed trees get too.
	newest     workspace.Commit
	changes    []workspace.Change
	classifier *testClassifier
	// builds are the gates that leave files, which an acceptance check may need.
	builds []string
	// took is how long each acceptance check ran on the change.
	took map[string]time.Duration
}

// Compare completes what Prove saw on a commit. It runs each acceptance check on the old code with the new tests and,
// if the change alters tests that existed, runs those as they were on the new code.
func (r *Runner) Compare(ctx context.Context, commit string, results Results) (Results, error) {
	if !r.HasWork(results.Acceptance) || len(With(Failed, results.Gates)) > 0 {
		return results, nil
	}
	c, err := r.newComparison(ctx, commit, results)
	if err != nil {
		return results, err
	}
	results.Acceptance = slices.Clone(results.Acceptance)
	for i, check := range results.Acceptance {
		if check.Result != Passed && check.Result != Failed {
			continue
		}
		tests, err := c.withTheirData(ctx, c.classifier.testsOf(check.Command))
		if err != nil {
			return results, err
		}
		results.NewTests = append(results.NewTests, lists.Without(tests, results.NewTests)...)
		results.Acceptance[i].Before, err = c.beforeChange(ctx, check, tests)
		if err != nil {
			return results, err
		}
	}
	return results, c.tryOldTests(ctx, &results)
}

func (r *Runner) newComparison(ctx context.Context, commit string, results Results) (c *comparison, err error) {
	c = &comparison{runner: r, commit: commit, took: map[string]time.Duration{}}
	c.fork, err = r.Mirror.MergeBase(ctx, r.Base, commit)
	if err != nil {
		return nil, err
	}
	c.changes, err = r.Mirror.Changes(ctx, c.fork, commit)
	if err != nil {
		return nil, err
	}
	c.classifier, err = r.newTestClassifier(ctx, c.fork, commit, c.changes)
	if err != nil {
		return nil, err
	}
	// Prove has run all of these, so their outcomes come from the memory.
	onChange, err := r.newSeries(ctx, commit)
	if err != nil {
		return nil, err
	}
	if len(onChange.unmerged) > 0 {
		c.newest = onChange.unmerged[0]
	}
	for _, gate := range results.Gates {
		_, outcome, err := onChange.gate(ctx, gate)
		if err != nil {
			return nil, err
		}
		if outcome.Builds {
			c.builds = append(c.builds, gate.Command)
		}
	}
	for _, check := range lists.Keep(results.Acceptance, Check.runnable) {
		_, outcome, err := onChange.check(ctx, check)
		if err != nil {
			return nil, err
		}
		c.took[check.Command] = outcome.Took
	}
	return c, nil
}

// withTheirData adds to some tests the new files that they name. Without those they would fail on the old code, whatever it does.
func (c *comparison) withTheirData(ctx context.Context, tests []string) ([]string, error) {
	added := lists.Keep(lists.Without(workspace.Paths(c.changes), tests), c.classifier.isAdded)
	if len(added) == 0 || len(tests) == 0 {
		return tests, nil
	}
	present, err := c.runner.Mirror.Files(ctx, c.commit, tests...)
	if err != nil {
		return nil, err
	}
	err = c.runner.Mirror.ReadFiles(ctx, c.commit, present, func(_, text string) {
		named := lists.Keep(added, func(name string) bool { return mentions(text, name) })
		tests = append(tests, lists.Without(named, tests)...)
	})
	return tests, err
}

// mentions reports whether a text has a file's name as a word. A name with no extension needs its folder, or it may be any word.
func mentions(text, file string) bool {
	name := path.Base(file)
	if path.Ext(name) == "" {
		name = file
	}
	return strings.Contains(text, name) && regexp.MustCompile(`(^|[^\w.-])`+regexp.QuoteMeta(name)+`($|[^\w-])`).MatchString(text)
}

// mixed starts a series on one commit with some files of another. The gates have passed the messages, so its results hold for any.
func (c *comparison) mixed(ctx context.Context, onto, from string, paths []string) (*series, error) {
	r := c.runner
	if len(paths) == 0 {
		return r.newSeries(ctx, onto)
	}
	tree, err := r.Mirror.Overlay(ctx, onto, from, paths)
	if err != nil {
		return nil, err
	}
	draft := c.newest
	draft.Tree = tree
	if onto == c.fork {
		draft.Parents = []string{c.fork}
	}
	commit, err := r.ScratchCommit(ctx, draft)
	return &series{runner: r, commit: commit, tree: tree}, err
}

// attempt runs an acceptance check on other code than the change. The bug may be that the program hangs, so the check
// gets a tenth of the usual time, or three times what it took on the change.
func (c *comparison) attempt(ctx context.Context, s *series, check Check) (Check, error) {
	whole := c.runner.Limit
	s.limit = min(max(whole/10, 3*c.took[check.Command]), whole)
	check, _, err := s.check(ctx, check)
	if errors.Is(err, errSetup) {
		check.Result = NotRunnable
		return check, nil
	}
	return check, err
}

// beforeChange returns what a check comes to on the old code with its tests. It may be red there only for want of a new
// script or new data that nothing marks as a test. So for a bug, red counts only if it stays red with every added file.
func (c *comparison) beforeChange(ctx context.Context, check Check, tests []string) (Result, error) {
	result, err := c.onOldCode(ctx, check, tests)
	added := lists.Keep(lists.Without(workspace.Paths(c.changes), tests), c.classifier.isAdded)
	if err != nil || result != Failed || check.Result != Passed || !c.runner.ForBug || len(added) == 0 {
		return result, err
	}
	if len(tests)+len(added) == len(c.changes) {
		return OnlyAdded, nil // That tree is the change itself.
	}
	result, err = c.onOldCode(ctx, check, slices.Concat(tests, added))
	if result == Passed || result == Inseparable {
		return OnlyAdded, err
	}
	return result, err
}

// onOldCode returns what a check comes to on the base with some of the change's files, which are its tests.
func (c *comparison) onOldCode(ctx context.Context, check Check, tests []string) (Result, error) {
	code := lists.Without(workspace.Paths(c.changes), tests)
	if c.classifier.isInseparable(check.Command, code) {
		return Inseparable, nil
	}
	there, err := c.withTests(ctx, check, tests)
	switch {
	case err != nil:
		return "", err
	case there.Result == Failed && c.failedToStart(there, code, len(tests) > 0):
		return NotRunnable, nil
	case there.Result == Passed && slices.ContainsFunc(tests, c.classifier.mayBeCode):
		return Inseparable, nil
	}
	return there.Result, nil
}

// withTests runs a check on the base with some of the change's files. With all of them, that is the change itself, and a second
// run could differ only by chance.
func (c *comparison) withTests(ctx context.Context, check Check, tests []string) (Check, error) {
	if len(lists.Without(workspace.Paths(c.changes), tests)) == 0 {
		return check, nil
	}
	old, err := c.mixed(ctx, c.fork, c.commit, tests)
	if err != nil {
		return check, err
	}
	old.before = c.builds
	return c.attempt(ctx, old, check)
}

var (
	// notStarted matches a shell that found no program to run, and a command that gave up by a timeout of its own.
	notStarted = regexp.MustCompile(`\(exit status (12[467]|137|143|-1)\)$`)
	// notBuilt matches what compilers say of a test that uses something which does not exist.
	notBuilt = regexp.MustCompile(`\[(build|setup) failed\]|error\[E0\d+\]|cannot find symbol|error (TS|CS)\d+|undefined reference to`)
	// notDefined matches what interpreters say of the same. It needs no test file, since the check itself may make the call.
	notDefined = regexp.MustCompile(`(?m)(Import|ModuleNotFound|Attribute|Name|Reference|NoMethod|Load)Error|No module named|` +
		`Cannot find (module|package)|does not provide an export|is not a (function|constructor)|unexpected keyword argument|` +
		`Call to undefined|[Uu]ndefined (subroutine|method)|uninitialized constant|attempt to call a nil|: not found$|command not found`)
	// onNothing matches a call on a missing value, which is a bug, although its error has one of those names.
	onNothing = regexp.MustCompile(`.*('NoneType' object|undefined method .* for nil).*`)
	notFound  = regexp.MustCompile(`(?i)no such file|not found|cannot (find|open|access)|can't open|ENOENT`)
)

// failedToStart reports whether a check was red on the old code only for want of something that the change brings.
// A file that the check itself names is what it tests, unless it runs that file.
func (c *comparison) failedToStart(check Check, code []string, hasNewTests bool) bool {
	if notStarted.MatchString(check.Log) || hasNewTests && notBuilt.MatchString(check.Log) {
		return true
	}
	if notDefined.MatchString(onNothing.ReplaceAllString(check.Log, "")) {
		return true
	}
	for line := range strings.Lines(check.Log) {
		isMissed := func(name string) bool {
			base := path.Base(name)
			return c.classifier.isAdded(name) && strings.Contains(line, base) && !strings.Contains(check.Command, base)
		}
		if notFound.MatchString(line) && slices.ContainsFunc(code, isMissed) {
			return true
		}
	}
	return false
}

// tryOldTests runs the gates and the checks on the new code, with all tests as they were on the base.
func (c *comparison) tryOldTests(ctx context.Context, results *Results) error {
	commands := lists.Map(lists.Keep(results.All(), Check.runnable), func(check Check) string { return check.Command })
	tests := c.classifier.testsOf(commands...)
	added := lists.Keep(tests, c.classifier.isAdded)
	results.AlteredTests = lists.Without(tests, added)
	if len(results.AlteredTests) > 0 {
		if err := c.runOldTests(ctx, results, tests, added); err != nil {
			return err
		}
	}
	// A script that may be the product went back to its old form too, so the other tests may not have met the new code.
	doubtful := lists.Keep(lists.Without(results.AlteredTests, c.classifier.data), c.classifier.mayBeCode)
	if slices.ContainsFunc(results.AlteredTests, func(name string) bool { return scope.IsTest(c.classifier.patterns, name) }) {
		for _, name := range lists.Without(doubtful, c.classifier.changedTaskFiles) {
			results.OldTests = append(results.OldTests, Check{Name: name, Result: Inseparable})
		}
	}
	for _, name := range lists.Without(c.classifier.alteredInline, tests) {
		results.AlteredTests = append(results.AlteredTests, name)
		results.OldTests = append(results.OldTests, Check{Name: name, Result: Inseparable})
	}
	return nil
}

func (c *comparison) runOldTests(ctx context.Context, results *Results, tests, added []string) error {
	// A new script that a gate runs has no old version, and the gate cannot do without it.
	var needed []string
	for _, gate := range results.Gates {
		needed = append(needed, shell.Parse(gate.Command).Scripts...)
	}
	needed = lists.Keep(needed, c.classifier.isAdded)
	withOld, err := c.mixed(ctx, c.commit, c.fork, lists.Without(tests, needed))
	if err != nil {
		return err
	}
	// A gate that is red with the new tests too could show nothing about the old ones.
	for _, gate := range lists.Keep(results.Gates, func(gate Check) bool { return gate.Result != RedOnBase }) {
		withOld.limit = c.runner.Limit
		old, _, err := withOld.gate(ctx, gate)
		if errors.Is(err, errSetup) {
			results.OldTests = []Check{{Name: "setup", Command: c.runner.Setup, Result: NotRunnable}}
			return nil
		}
		if err != nil {
			return err
		}
		results.OldTests = append(results.OldTests, old)
	}
	first := len(results.OldTests)
	for i, check := range results.Acceptance {
		words := shell.Parse(check.Command).Words
		if check.Result != Passed || slices.ContainsFunc(added, func(name string) bool { return slices.Contains(words, name) }) {
			continue
		}
		check.Before = ""
		check.Item = i + 1
		old, err := c.attempt(ctx, withOld, check)
		if err != nil {
			return err
		}
		results.OldTests = append(results.OldTests, old)
	}
	if err := c.addResultsOnBase(ctx, results.OldTests[first:]); err != nil {
		return err
	}
	return c.dropChecksOfNewTests(ctx, results, tests)
}

// addResultsOnBase tells the checks that no longer pass from those that never did.
func (c *comparison) addResultsOnBase(ctx context.Context, checks []Check) error {
	for i, check := range checks {
		if check.Result != Failed {
			continue
		}
		base, err := c.mixed(ctx, c.fork, c.commit, nil)
		if err != nil {
			return err
		}
		base.before = c.builds
		there, err := c.attempt(ctx, base, check)
		if err != nil {
			return err
		}
		checks[i].Before = there.Result
	}
	return nil
}
