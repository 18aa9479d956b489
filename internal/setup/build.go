package setup

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"threadsmith/config"
	"threadsmith/internal/textfile"
)

// Build is how a repository is likely to be prepared and checked.
type Build struct {
	Setup string
	// SetupInputs is empty unless they are known for all of Setup.
	SetupInputs []string
	Gates       []config.Gate
}

// root is the top folder of a clone.
type root struct{ files fs.FS }

func (r root) has(globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		found, _ := fs.Glob(r.files, glob)
		return len(found) > 0
	})
}

// text is empty for a file that cannot be read, which then suggests nothing.
func (r root) text(name string) string {
	file, err := r.files.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := textfile.Decode(file, name, 1<<20)
	return text
}

// GuessBuild looks at the top folder of a clone. If a Makefile runs the tests, it takes the place of the languages' usual gates.
func GuessBuild(top fs.FS) Build {
	r := root{top}
	var setups, commands, inputs []string
	inputsAreKnown := true
	for _, language := range []func() (string, []string){r.golang, r.node, r.python, r.rust} {
		if setup, gates := language(); setup != "" {
			setups = append(setups, setup)
			commands = append(commands, gates...)
			known := r.inputsOf(setup)
			inputs = append(inputs, known...)
			inputsAreKnown = inputsAreKnown && len(known) > 0
		}
	}
	if targets := r.make(); len(targets) > 0 {
		commands = targets
	}
	build := Build{Setup: strings.Join(setups, " && ")}
	if inputsAreKnown {
		build.SetupInputs = inputs
	}
	slices.SortStableFunc(commands, func(a, b string) int { return cost(a) - cost(b) })
	for _, command := range commands {
		build.Gates = append(build.Gates, config.Gate{Run: command})
	}
	return build
}

// cost ranks the gates, since they run in the written order: those that only read, then builds, then tests, which may need those.
func cost(gate string) int {
	switch {
	case strings.Contains(gate, "test"):
		return 2
	case strings.Contains(gate, "build"):
		return 1
	}
	return 0
}

func (r root) golang() (setup string, gates []string) {
	if !r.has("go.mod") {
		return "", nil
	}
	return "go mod download", []string{"go vet ./...", "go test ./..."}
}

func (r root) rust() (setup string, gates []string) {
	if !r.has("Cargo.toml") {
		return "", nil
	}
	return "cargo fetch", []string{"cargo test --workspace"}
}

func (r root) node() (setup string, gates []string) {
	var manifest struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(r.text("package.json")), &manifest) != nil {
		return "", nil
	}
	switch {
	case r.has("pnpm-lock.yaml"):
		setup = "pnpm install --frozen-lockfile"
	case r.has("yarn.lock") && r.has(".yarnrc.yml"):
		setup = "yarn install --immutable"
	case r.has("yarn.lock"):
		setup = "yarn install --frozen-lockfile"
	case r.has("bun.lock", "bun.lockb"):
		setup = "bun install --frozen-lockfile"
	case r.has("package-lock.json", "npm-shrinkwrap.json"):
		setup = "npm ci"
	default:
		setup = "npm install --no-package-lock"
	}
	for _, name := range []string{"lint", "typecheck", "build", "test"} {
		// npm init writes a test script that only fails.
		if script := manifest.Scripts[name]; script != "" && !strings.Contains(script, "no test specified") {
			gates = append(gates, strings.Fields(setup)[0]+" run "+name)
		}
	}
	return setup, gates
}

func (r root) python() (setup string, gates []string) {
	const venv = "python3 -m venv .venv && .venv/bin/pip install --quiet pytest"
	test := ".venv/bin/python -m pytest"
	switch project := r.text("pyproject.toml"); {
	case r.has("uv.lock"):
		setup = "uv sync --locked"
		test = "uv run --with pytest python -m pytest"
	case r.has("poetry.lock"):
		setup = "poetry install"
		test = "poetry run python -m pytest"
	case r.has("requirements.txt", "setup.py", "pyproject.toml"):
		setup = venv
		for _, name := range []string{"requirements.txt", "requirements-dev.txt"} {
			if r.has(name) {
				setup += " -r " + name
			}
		}
		if r.has("setup.py") || strings.Contains(project, "[project]") || strings.Contains(project, "[build-system]") {
			setup += " -e ."
		}
	}
	if r.has("test_*.py", "*/test_*.py", "*/*/test_*.py", "*_test.py", "*/*_test.py", "conftest.py", "pytest.ini") {
		gates = []string{test}
	}
	return setup, gates
}

// rule finds the targets of a rule, and not the name in NAME := value.
var rule = regexp.MustCompile(`(?m)^([\w][\w ./-]*)::?(?:[^:=]|$)`)

func (r root) make() []string {
	var targets []string
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		for _, match := range rule.FindAllStringSubmatch(r.text(name), -1) {
			targets = append(targets, strings.Fields(match[1])...)
		}
	}
	switch has := func(name string) bool { return slices.Contains(targets, name) }; {
	case has("test") && has("lint"):
		return []string{"make lint", "make test"}
	case has("test"):
		return []string{"make test"}
	case has("check"):
		return []string{"make check"}
	}
	return nil
}
