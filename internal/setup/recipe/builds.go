package recipe

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// build is one project of the repository, with the commands that are usual for its kind.
type build struct {
	// file is the one in dir that it was recognised by.
	dir, file string
	setup     string
	gates     []string
	// tools are the programs that need the setup.
	tools []string
	// ownsBelow is set if its commands cover the projects of its kind in the folders below.
	ownsBelow bool
}

func (b build) isTool(program string) bool { return slices.Contains(b.tools, path.Base(program)) }

func (b build) job(scripts ...string) job {
	return job{from: path.Join(b.dir, b.file), steps: []step{{script: strings.Join(scripts, "\n"), dir: b.dir}}, isGuess: true}
}

// builds finds the projects at the top and in the folders near it.
func (t tree) builds() (builds []build) {
	folders := t.folders()
	for _, recognise := range []func(string) (build, bool){t.golang, t.node, t.python, t.rust, t.java} {
		var owners []string
		for _, dir := range folders {
			b, found := recognise(dir)
			if !found || slices.ContainsFunc(owners, func(owner string) bool { return within(dir, owner) }) {
				continue
			}
			b.dir = dir
			builds = append(builds, b)
			if b.ownsBelow {
				owners = append(owners, dir)
			}
		}
	}
	return builds
}

func (t tree) golang(dir string) (build, bool) {
	b := build{file: "go.mod", setup: "go mod download", gates: []string{"go vet ./...", "go test ./..."}}
	b.tools = []string{"go", "golangci-lint", "staticcheck", "gotestsum"}
	return b, t.has(dir, b.file)
}

func (t tree) rust(dir string) (build, bool) {
	b := build{
		file: "Cargo.toml", setup: "cargo fetch", gates: []string{"cargo test --workspace"}, tools: []string{"cargo"}, ownsBelow: true,
	}
	return b, t.has(dir, b.file)
}

// java has no setup, since Maven and Gradle fetch what they need as they go.
func (t tree) java(dir string) (b build, found bool) {
	wrapped := func(program, wrapper string) string {
		if t.has(dir, wrapper) {
			return "./" + wrapper
		}
		return program
	}
	for _, file := range []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"} {
		if t.has(dir, file) {
			b = build{file: file, gates: []string{wrapped("gradle", "gradlew") + " check"}, ownsBelow: true}
		}
	}
	if t.has(dir, "pom.xml") {
		b = build{file: "pom.xml", gates: []string{wrapped("mvn", "mvnw") + " --batch-mode verify"}, ownsBelow: true}
	}
	return b, b.file != ""
}

func (t tree) python(dir string) (b build, found bool) {
	test := "python -m pytest"
	switch project := t.text(dir, "pyproject.toml"); {
	case t.has(dir, "uv.lock"):
		b = build{file: "uv.lock", setup: "uv sync --locked", tools: []string{"uv"}, ownsBelow: true}
		if strings.Contains(project, "[tool.uv.workspace]") {
			b.setup += " --all-packages"
		}
		test = "uv run --with pytest python -m pytest"
	case t.has(dir, "poetry.lock"):
		b = build{file: "poetry.lock", setup: "poetry install", tools: []string{"poetry"}, ownsBelow: true}
		test = "poetry run python -m pytest"
	default:
		b = build{setup: "pip install --quiet pytest", tools: []string{"python", "python3", "pip", "pytest"}}
		for _, name := range []string{"requirements.txt", "requirements-dev.txt"} {
			if t.has(dir, name) {
				b.setup += " -r " + name
				b.file = cmp.Or(b.file, name)
			}
		}
		if t.has(dir, "setup.py") {
			b.file = "setup.py"
		}
		if strings.Contains(project, "[project]") || strings.Contains(project, "[build-system]") {
			b.file = "pyproject.toml"
		}
		if b.file == "setup.py" || b.file == "pyproject.toml" {
			b.setup += " -e ."
			b.ownsBelow = true
		}
	}
	if t.has(dir, "test_*.py", "*/test_*.py", "*/*/test_*.py", "*/*/*/test_*.py", "*_test.py", "*/*_test.py", "conftest.py", "pytest.ini") {
		b.gates = []string{test}
	}
	return b, b.file != ""
}

// makefile holds each target's rule.
type makefile map[string]rule

type rule struct {
	prerequisites []string
	commands      string
}

// ruleForm finds a rule with its commands, and not the name in NAME := value.
var ruleForm = regexp.MustCompile(`(?m)^(\w[\w ./-]*)::?([^:=\n][^\n]*)?$((?:\n\t.*)*)`)

func (t tree) makefile(dir string) makefile {
	text := cmp.Or(t.text(dir, "GNUmakefile"), t.text(dir, "makefile"), t.text(dir, "Makefile"))
	rules := makefile{}
	for _, match := range ruleForm.FindAllStringSubmatch(strings.ReplaceAll(text, "\r", ""), -1) {
		prerequisites, _, _ := strings.Cut(match[2], "#")
		for _, target := range strings.Fields(match[1]) {
			rules[target] = rule{strings.Fields(prerequisites), match[3]}
		}
	}
	return rules
}

// commands gathers what some targets run, with their prerequisites.
func (m makefile) commands(targets []string, depth int) (lines string) {
	for _, target := range targets {
		if r, found := m[target]; found && depth < deepest {
			lines += m.commands(r.prerequisites, depth+1) + r.commands
		}
	}
	return lines
}

// makeJob runs the usual targets of the Makefile at the top.
func (t tree) makeJob() job {
	rules := t.makefile(".")
	targets := []string{"check"}
	if _, found := rules["test"]; found {
		targets = []string{"lint", "test"}
	}
	j := job{from: "Makefile"}
	for _, target := range targets {
		if _, found := rules[target]; found {
			j.steps = append(j.steps, step{script: "make " + target})
		}
	}
	return j
}
