package gates

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
	"threadsmith/stages/gates/shell"
)

// testName matches what may name a test in a command: an identifier, or the words of a title.
var testName = regexp.MustCompile(`[\pL_][\pL\pN_ ]{2,}[\pL\pN]`)

// dropChecksOfNewTests leaves out of the results with the old tests each check that fails for want of the new test that it names.
// Such a failure says nothing of the old tests. One that names no new test stays, since its test may have been bent to fit the code.
func (c *comparison) dropChecksOfNewTests(ctx context.Context, results *Results, tests []string) error {
	isCandidate := func(old Check) bool {
		if old.Item == 0 || old.Result != Failed || old.Before != Failed {
			return false
		}
		// A test that is green on the old code may have been put there to make the check pass.
		withNewTests := results.Acceptance[old.Item-1].Before
		return withNewTests == Failed || withNewTests == NotRunnable
	}
	if !slices.ContainsFunc(results.OldTests, isCandidate) {
		return nil
	}
	were, err := c.textOf(ctx, c.fork, tests)
	if err != nil {
		return err
	}
	are, err := c.textOf(ctx, c.commit, tests)
	if err != nil {
		return err
	}
	isNew := func(name string) bool { return strings.Contains(are, name) && !strings.Contains(were, name) }
	results.OldTests = slices.DeleteFunc(results.OldTests, func(old Check) bool {
		return isCandidate(old) && slices.ContainsFunc(c.testNamesIn(old.Command), isNew)
	})
	return nil
}

// testNamesIn lists what a command's arguments may call a test. The names of its programs and of changed files are not among that.
func (c *comparison) testNamesIn(text string) (found []string) {
	parsed := shell.Parse(text)
	for _, argument := range lists.Without(parsed.Arguments, parsed.Programs) {
		for _, change := range c.changes {
			argument = strings.ReplaceAll(argument, change.Path, "")
		}
		found = append(found, testName.FindAllString(argument, -1)...)
	}
	return found
}

// textOf joins the texts of those files that a commit has.
func (c *comparison) textOf(ctx context.Context, commit string, files []string) (string, error) {
	present, err := c.runner.Mirror.Files(ctx, commit, files...)
	if err != nil {
		return "", err
	}
	var texts []string
	err = c.runner.Mirror.ReadFiles(ctx, commit, present, func(_, text string) { texts = append(texts, text) })
	return strings.Join(texts, "\n"), err
}
