// Package recipe works out how a repository is prepared and checked: its setup, its services and its gates.
//
// The project's CI comes first. actions.go, gitlab.go and circleci.go read its files into jobs, and expression.go
// evaluates the expressions of Actions. script.go splits a job's scripts into commands, and purpose.go tells what each
// is for. job.go turns those into setup and gates, keeping only what programs.go finds can run here. services.go
// replaces CI's containers, and inputs.go names the files that a setup reads. builds.go and node.go fill in from the
// build files whatever CI left open. All of them read the repository through tree.go, and nothing is run.
package recipe

import (
	"cmp"
	"io/fs"
	"slices"

	"go.yaml.in/yaml/v3"

	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
)

// Recipe is how a repository is likely to be prepared and checked.
type Recipe struct {
	Setup []Entry
	// SetupInputs is empty unless the inputs of every command of Setup are known.
	SetupInputs []string
	Services    []Service
	Gates       []Entry
	// Omissions are what the project runs but the recipe cannot.
	Omissions []Omission
}

// Entry is a shell command, and the place in the repository that it came from.
type Entry struct{ Run, From string }

// Omission is an entry that was left out.
type Omission struct {
	Entry
	Why string
}

// String says what was left out, and why.
func (o Omission) String() string { return o.Run + " (from " + o.From + "), because " + o.Why }

// Repository is a clone on this machine.
type Repository struct {
	Files         fs.FS
	DefaultBranch string
	// Installed reports whether a program is on PATH.
	Installed func(program string) bool
}

// finder collects a recipe.
type finder struct {
	tree      tree
	installed func(string) bool
	recipe    Recipe
	// setup and gates hold the commands that the recipe has so far.
	setup []command
	gates []gate
	// services holds those of every job that gave a gate, whether or not they can run here.
	services []Service
}

// Find reads a repository's CI files, and then its build files.
func Find(repository Repository) Recipe {
	f := &finder{tree: tree{repository.Files}, installed: repository.Installed}
	for _, job := range slices.Concat(f.tree.actionsJobs(repository.DefaultBranch), f.tree.gitlabJobs(), f.tree.circleJobs()) {
		f.addJob(job)
	}
	f.omitBrokenFiles()
	ofCI := slices.Clone(f.recipe.Omissions)
	f.addBuilds()
	// A guess that fails for the same reason as CI's own command tells the person nothing new.
	f.recipe.Omissions = append(ofCI, lists.Keep(f.recipe.Omissions[len(ofCI):], func(guess Omission) bool {
		return !slices.ContainsFunc(ofCI, func(known Omission) bool { return known.Why == guess.Why })
	})...)
	f.chooseServices()
	slices.SortStableFunc(f.gates, func(a, b gate) int { return a.cost() - b.cost() })
	f.recipe.Gates = lists.Map(f.gates, gate.entry)
	f.recipe.SetupInputs = f.tree.inputsOf(f.setup)
	return f.recipe
}

// omitBrokenFiles names the CI files that are not YAML, whose gates would otherwise be missing with no word.
func (f *finder) omitBrokenFiles() {
	for _, file := range append(f.tree.workflowFiles(), ".gitlab-ci.yml", circleFile) {
		if err := yaml.Unmarshal([]byte(f.tree.text(file)), new(yaml.Node)); err != nil {
			f.omit(Omission{Entry{Run: "every job", From: file}, "the file cannot be parsed (" + plaintext.OneLine(err.Error()) + ")"})
		}
	}
}

// addBuilds takes the build files' gates if CI runs no tests that can run here, and the setup that the gates still lack.
func (f *finder) addBuilds() {
	builds := f.tree.builds()
	if !f.hasGate(command.runsTests) {
		for _, job := range f.gateJobs(builds) {
			f.addJob(job)
		}
	}
	for _, b := range builds {
		uses := func(c command) bool { return slices.ContainsFunc(c.programs(), b.isTool) && within(c.dir, b.dir) }
		needed := f.hasGate(uses) || f.hasGate(command.isOpaque) || len(f.gates) == 0
		if b.setup == "" || !needed || slices.ContainsFunc(f.setup, uses) || slices.ContainsFunc(f.setup, command.isOpaque) {
			continue
		}
		f.addSetup(f.runnable(b.job(b.setup)))
	}
}

// gateJobs prefers a Makefile that runs the tests to the usual commands of each language.
func (f *finder) gateJobs(builds []build) (jobs []job) {
	makefile := f.tree.makeJob()
	if slices.ContainsFunc(f.runnable(makefile), command.runsTests) {
		return []job{makefile}
	}
	for _, b := range builds {
		// Each of these stands alone, so each is a job.
		for _, gate := range b.gates {
			jobs = append(jobs, b.job(b.setup, gate))
		}
	}
	return jobs
}

func (f *finder) addSetup(commands []command) {
	for _, c := range commands {
		f.addSetup(c.tools)
		// One install is enough for a Node project, however each job words it.
		repeats := func(earlier command) bool {
			return c.sameAs(earlier) || c.dir == earlier.dir && c.installsNodePackages() && earlier.installsNodePackages()
		}
		if !slices.ContainsFunc(f.setup, repeats) {
			f.setup = append(f.setup, c)
			f.recipe.Setup = append(f.recipe.Setup, Entry{Run: c.enclosed(), From: c.from})
		}
	}
}

func (f *finder) omit(omission Omission) {
	sameRun := func(other Omission) bool { return other.Run == omission.Run }
	if !slices.ContainsFunc(f.recipe.Omissions, sameRun) {
		f.recipe.Omissions = append(f.recipe.Omissions, omission)
	}
}

// Runs lists the commands of some entries.
func Runs(entries []Entry) []string { return lists.Map(entries, func(e Entry) string { return e.Run }) }

// sorted returns a list with no repeats.
func sorted[T cmp.Ordered](items []T) []T { return slices.Compact(slices.Sorted(slices.Values(items))) }
