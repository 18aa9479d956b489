package recipe

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
)

// usualPrograms are what a test's machine has, unless it says otherwise.
const usualPrograms = "go gofmt golangci-lint node npm npx pnpm yarn python3 uv cargo java mvn make git bash " +
	"redis-server redis-cli initdb postgres pg_isready docker"

func find(files map[string]string, missing ...string) Recipe {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	installed := func(program string) bool {
		return slices.Contains(strings.Fields(usualPrograms), program) && !slices.Contains(missing, program)
	}
	return Find(Repository{Files: tree, DefaultBranch: "trunk", Installed: installed})
}

func describe(r Recipe) string {
	var text strings.Builder
	for _, entry := range r.Setup {
		fmt.Fprintf(&text, "setup: %s  # %s\n", entry.Run, entry.From)
	}
	if r.SetupInputs != nil {
		fmt.Fprintf(&text, "inputs: %s\n", strings.Join(r.SetupInputs, " "))
	}
	for _, service := range r.Services {
		fmt.Fprintf(&text, "service: %s  # %s\n", service.Run, service.From)
	}
	for _, entry := range r.Gates {
		fmt.Fprintf(&text, "gate: %s  # %s\n", entry.Run, entry.From)
	}
	for _, omission := range r.Omissions {
		fmt.Fprintf(&text, "left out: %s\n", omission)
	}
	return text.String()
}

// Each layout is laid out like the well-known project that it names, and its file "want" is the recipe.
func TestLayoutsGiveTheGatesThatTheirCIRuns(t *testing.T) {
	layouts, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(layouts) < 10 {
		t.Fatalf("found %d layouts: %v", len(layouts), err)
	}
	for _, layout := range layouts {
		archive, err := txtar.ParseFile(layout)
		if err != nil {
			t.Fatal(err)
		}
		files := map[string]string{}
		for _, file := range archive.Files {
			files[file.Name] = string(file.Data)
		}
		if got := describe(find(files)); got != files["want"] {
			t.Errorf("%s gives:\n%s\nand not:\n%s", layout, got, files["want"])
		}
	}
}

func commands(r Recipe) string {
	return strings.Join(Runs(r.Setup), "; ") + " | " + strings.Join(Runs(r.Gates), " | ")
}

func TestBuildFilesStandInForCI(t *testing.T) {
	const venv = "python3 -m venv .venv; (. .venv/bin/activate && pip install --quiet pytest"
	type files = map[string]string
	const tested = `{"scripts": {"test": "vitest"}}`
	for want, tree := range map[string]files{
		" | ": {"package.json": "{", "Makefile": "test := 1\n.PHONY: check\n\techo check: x"},
		"go mod download | go vet ./... | go test ./...": {"go.mod": "", "Makefile": "test: image\nimage:\n\tdocker build ."},
		"go mod download | make lint | make test":        {"go.mod": "", "Makefile": "\ufefflint:\r\nunit test: build\r\n"},
		" | make check": {"GNUmakefile": "check:"},
		" | make test":  {"Makefile": "lint:\n\t@ruff check\ntest:\n\t./run"},
		"npm ci | npm run lint | npm run check | npm run build && npm run test": {
			"package.json": "\ufeff" + `{"scripts": {"test": "a", "lint": "b", "check": "c", "build": "d"}}`, "package-lock.json": "",
		},
		"npm install --no-package-lock | ": {"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`},
		"pnpm install --frozen-lockfile | pnpm --recursive run test": {
			"package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: ['libs/*']", "libs/a/package.json": tested,
		},
		"yarn install --immutable | yarn workspaces foreach --all --topological run test": {
			"package.json": `{"workspaces": ["a"]}`, "yarn.lock": "", ".yarnrc.yml": "", "a/package.json": tested,
		},
		"yarn install --frozen-lockfile | yarn --cwd libs/a run test": {
			"package.json": `{"workspaces": {"packages": ["libs/*"]}}`, "yarn.lock": "", "libs/a/package.json": tested,
			"libs/b/package.json": "{}",
		},
		"cargo fetch | cargo test --workspace":                     {"Cargo.toml": "", "crates/a/Cargo.toml": ""},
		"uv sync --locked | uv run --with pytest python -m pytest": {"uv.lock": "", "tests/test_a.py": ""},
		venv + " -r requirements.txt) | ":                          {"requirements.txt": "", "pyproject.toml": "[tool.ruff]"},
		venv + " -e .) | . .venv/bin/activate && python -m pytest": {"pyproject.toml": "[project]", "test_a.py": ""},
		" | mvn --batch-mode verify":                               {"pom.xml": "", "core/pom.xml": ""},
		" | ./gradlew check":                                       {"settings.gradle.kts": "", "gradlew": "", "app/build.gradle.kts": ""},
		"(cd 'my api' && go mod download); (cd apps/web && npm ci) | cd 'my api' && go vet ./... | cd 'my api' && go test ./... | " +
			"cd apps/web && npm run test": {
			"my api/go.mod": "", "apps/web/package.json": tested, "apps/web/package-lock.json": "",
			"examples/a/go.mod": "", "node_modules/a/package.json": tested,
		},
	} {
		if got := commands(find(tree)); got != want {
			t.Errorf("%v gives %q, want %q", tree, got, want)
		}
	}
}

func TestOnlyProgramsThatExistAreOffered(t *testing.T) {
	tree := map[string]string{"package.json": `{"scripts": {"test": "a"}}`, "pnpm-lock.yaml": "", "gradlew": "", "build.gradle": ""}
	r := find(tree, "pnpm", "java")
	said := describe(r)
	if commands(r) != " | " || !strings.Contains(said, "pnpm is not installed") || !strings.Contains(said, "java is not installed") {
		t.Errorf("got:\n%s", said)
	}
}

func TestWhatIsLeftOutIsSaidOnceAndOfTheJobThatMatters(t *testing.T) {
	const workflow = "on: push\njobs: {a: {steps: [{run: pnpm install}, {run: pnpm %s}]}}"
	r := find(map[string]string{
		".github/workflows/autofix.yml": fmt.Sprintf(workflow, "lint:fix"), ".github/workflows/ci.yml": fmt.Sprintf(workflow, "vitest"),
		"package.json": `{"scripts": {"test": "a", "lint": "b"}}`, "pnpm-lock.yaml": "",
	}, "pnpm")
	const rest = " (from .github/workflows/ci.yml, job a), because pnpm is not installed\n"
	if got := describe(r); got != "left out: pnpm install"+rest+"left out: pnpm vitest"+rest {
		t.Errorf("got:\n%s", got)
	}
}

func TestWhatAScriptComesTo(t *testing.T) {
	for script, want := range map[string]string{
		"npx stylelint src; npx markdownlint-cli2 docs":          " | npx stylelint src | npx markdownlint-cli2 docs",
		"npm ci && npm test && npm publish":                      "npm ci | npm test",
		"export A=b\ncd web\ngo test ./... # why":                " | cd web && A=b go test ./...",
		"FLAGS='-a -b'\ngo test $FLAGS":                          " | export FLAGS='-a -b' && go test $FLAGS",
		`test -z "$(gofmt -l .)"`:                                ` | test -z "$(gofmt -l .)"`,
		"go test \\\n  -race ./...":                              " | go test -race ./...",
		"go install a.test/lint@v1\nlint ./...":                  "go install a.test/lint@v1 | lint ./...",
		"go install a.test/unused@v1\ngo vet":                    " | go vet",
		"go test $GITHUB_SHA\ngo test ${{ secrets.A }}":          " | ",
		"cd ../other && go test\ncd /tmp && go vet":              " | ",
		"if [[ -e a ]]; then go test; fi":                        " | ",
		"echo test\nsudo apt-get install -y lint\ngo version":    " | ",
		"./missing-test.sh\nnpm run lint:fix\nmake deploy-check": " | ",
		"go test 'unclosed":                                      " | ",
	} {
		workflow := fmt.Sprintf("on: push\njobs: {a: {steps: [{run: %q}]}}", script)
		if got := commands(find(map[string]string{".gitea/workflows/a.yaml": workflow, "web/a": ""})); got != want {
			t.Errorf("%q gives %q, want %q", script, got, want)
		}
	}
}

func TestSetupInputsAreWholeOrAbsent(t *testing.T) {
	type files = map[string]string
	for _, c := range []struct {
		tree files
		want string
	}{
		{files{"package.json": `{"scripts": {"prepare": "husky"}}`, "package-lock.json": ""}, "**/package-lock.json"},
		{files{"package.json": `{"scripts": {"prepare": "tsc"}}`, "package-lock.json": ""}, ""},
		{files{"package.json": `{"workspaces": ["a/b/*"]}`, "a/b/c/package.json": `{"scripts": {"postinstall": "node x"}}`}, ""},
		{files{"requirements.txt": "flask # web\n-r deps/base.in", "deps/base.in": "redis"}, "**/base.in"},
		{files{"package.json": `{"dependencies": {"a": "file:../a"}}`}, ""},
		{files{"pyproject.toml": "[project]"}, ""},
		{files{"requirements.txt": "./libs/own"}, ""},
		{files{"uv.lock": "", "pyproject.toml": "[project]"}, "**/uv.lock"},
		{files{"uv.lock": "", "pyproject.toml": `build-backend = "maturin"`}, ""},
		{files{"go.mod": "", "setup.py": "", "test_a.py": ""}, ""},
	} {
		r := find(c.tree)
		if len(r.Setup) == 0 || (r.SetupInputs == nil) != (c.want == "") || c.want != "" && !slices.Contains(r.SetupInputs, c.want) {
			t.Errorf("%v gives:\n%s", c.tree, describe(r))
		}
	}
}

func TestFilesThatLoopOrMakeNoSenseGiveNothing(t *testing.T) {
	for _, tree := range []map[string]string{
		{".gitlab-ci.yml": "include: .gitlab-ci.yml\na: {extends: a, script: !reference [a, script]}"},
		{".gitlab-ci.yml": "a: {script: &x [*x], extends: &y [*y], only: *y}"},
		{".gitlab-ci.yml": "- 1", ".circleci/config.yml": "jobs: 1", ".github/workflows/a.yml": "on: push\njobs: {a: 1, b: {steps: 2}}"},
		{".github/workflows/a.yml": "on: push\njobs: {a: {uses: ./.github/workflows/a.yml, strategy: {matrix: {os: [], x: {a: b}}}}}"},
		{
			".github/workflows/a.yml": "on: push\njobs: {a: {steps: [{uses: ./b}, {run: '>x'}]}}",
			"b/action.yml":            "runs: {steps: [{uses: ./b}]}",
		},
	} {
		if got := describe(find(tree)); got != "" {
			t.Errorf("%v gives:\n%s", tree, got)
		}
	}
}

func TestACIFileThatCannotBeParsedIsNamed(t *testing.T) {
	for _, file := range []string{".github/workflows/a.yml", ".gitlab-ci.yml", ".circleci/config.yml"} {
		got := describe(find(map[string]string{file: "jobs: ["}))
		if !strings.HasPrefix(got, "left out: every job (from "+file+"), because the file cannot be parsed (yaml: line 1") {
			t.Errorf("%s gives:\n%s", file, got)
		}
	}
}

func TestExpressions(t *testing.T) {
	known := contexts{"matrix.go-version": "1.20", "github.event_name": "pull_request"}
	for expression, want := range map[string]string{
		"matrix.go-version":                        "1.20",
		"matrix.type || format('go{0}', 'it''s')":  "goit's",
		"matrix.go-version == '1.20' && '-race'":   "-race",
		"!startsWith(github.event_name, 'PULL')":   "false",
		"steps.a.outcome == 'x' &&\n (failure())":  "false",
		"steps.a.outcome == 'x' || matrix.missing": unknownValue,
		"fromJSON(needs.a.outputs.b)[0]":           unknownValue,
	} {
		if got := known.expand("${{ " + expression + " }}"); got != want {
			t.Errorf("%s is %q, not %q", expression, got, want)
		}
	}
}
