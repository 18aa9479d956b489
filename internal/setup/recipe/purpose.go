package recipe

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
)

// purpose is what a command is for. It is told from the command's words, and what has none of them is never a gate.
type purpose int

const (
	// other is all that the recipe has no use for: printing, uploading, and preparing CI's own machine.
	other purpose = iota
	installs
	// installsTool puts a program on the machine, and not into the checkout.
	installsTool
	// prepares makes something that the later commands of its job may need.
	prepares
	checks
	// summarises judges what the command before it has measured.
	summarises
)

var (
	shipWords = strings.Fields("deploy publish release upload push pages codecov coveralls goveralls sonar bench benchmark benchmarks")
	mendWords = strings.Fields("fix autofix")
	testWords = strings.Fields(`test tests pytest unittest tox nox jest vitest mocha rspec rake ctest phpunit
		nextest gotestsum verify cov`)
	checkWords = strings.Fields(`check checks lints linter vet fmt gofmt rustfmt format typecheck typing types tsc clippy mypy pyright
		ruff flake black isort prettier biome rubocop phpstan staticcheck shellcheck commit prek validate coverage doc ci`)
	prepareWords = strings.Fields("build compile generate gen codegen configure cmake migrate prepare prestart schema")

	// idlePrograms check nothing, whatever their arguments say.
	idlePrograms = strings.Fields(`echo printf cat ls pwd env set which mkdir cp mv rm chmod touch tar unzip curl wget
		sleep exit true source . git gh sudo apt apt-get apk yum dnf brew rustup corepack nvm kubectl helm aws gcloud tee grep head tail`)
	// selfBuilding programs build by themselves whatever a later command needs.
	selfBuilding = strings.Fields("go cargo mvn mvnw gradle gradlew")

	nonLetters  = regexp.MustCompile(`[^a-z]+`)
	camelHump   = regexp.MustCompile(`([a-z])([A-Z])`)
	toolInstall = regexp.MustCompile(`^(?:(?:go|cargo|pipx|gem|uv tool) install |(?:npm|pnpm|yarn) .*(?: -[a-z]*g\b|--global|global add))`)
	install     = regexp.MustCompile(
		`^(?:yarn(?: -\S+)*$|(?:npm|pnpm|bun)(?: -\S+)* (?:ci|i)\b|go mod download|cargo fetch|dotnet restore|` +
			`mix deps\.get|(?:uv|poetry|pdm) sync)|(?:^|[ /])(?:install|ensurepip)(?:\.sh)?(?: |$)`)
	summary = regexp.MustCompile(`\bcoverage (?:report|combine|xml|html|json)\b|/coverage(?:\.sh)?$`)
	// machineSetup is what only CI's machine needs. A virtual environment is among it, because the recipe makes its own.
	machineSetup = regexp.MustCompile(` (?:--version|-V|version)$|\bvenv(?: |$)|^virtualenv |^uv python |^\S+ (?:config|cache|env) |` +
		`install (?:-U |--upgrade )pip$|--with-deps`)
)

// wordsOf splits names such as "test:unit" and "spotlessCheck".
func wordsOf(text string) []string {
	return nonLetters.Split(strings.ToLower(camelHump.ReplaceAllString(text, "$1 $2")), -1)
}

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// namesLinter knows commitlint, stylelint and the rest of that family by their ending.
func namesLinter(word string) bool { return strings.HasSuffix(word, "lint") }

// ships reports whether a job of this name sends something out.
func ships(name string) bool {
	return hasAny(wordsOf(name), shipWords) && !hasAny(wordsOf(name), testWords)
}

// words lists those of the command's programs and arguments, without flags and without programs that check nothing.
func (c command) words() (words []string) {
	for _, call := range c.calls {
		if slices.Contains(idlePrograms, call[0]) || call[0] == "test" || call[0] == "[" {
			continue
		}
		words = append(words, wordsOf(path.Base(call[0]))...)
		for _, arg := range call[1:] {
			if !strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, " =") {
				words = append(words, wordsOf(path.Base(arg))...)
			}
		}
	}
	return words
}

func (c command) purpose() purpose {
	words := c.words()
	if len(words) == 0 || hasAny(words, shipWords) || c.isSimple && hasAny(words, mendWords) ||
		slices.Contains(idlePrograms, c.calls[0][0]) {
		return other
	}
	line := strings.Join(c.calls[0], " ")
	program := path.Base(c.calls[0][0])
	switch {
	case machineSetup.MatchString(line):
		return other
	case toolInstall.MatchString(line):
		return installsTool
	case strings.HasPrefix(program, "docker") && slices.Contains(words, "up"):
		return prepares
	case c.isJavaBuild():
		return checks
	case install.MatchString(line):
		return installs
	case summary.MatchString(line):
		return summarises
	case hasAny(words, prepareWords) && !hasAny(words, testWords) && !slices.Contains(selfBuilding, program), line == "make":
		return prepares
	case hasAny(words, slices.Concat(testWords, checkWords, prepareWords)), slices.ContainsFunc(words, namesLinter):
		return checks
	}
	return other
}

// isJavaBuild reports whether Maven or Gradle runs a whole build, whose name does not say that it includes the tests.
func (c command) isJavaBuild() bool {
	tools := lists.Map(c.programs(), path.Base)
	return hasAny(tools, []string{"mvn", "mvnw", "gradle", "gradlew"}) &&
		hasAny(c.words(), []string{"package", "install", "build", "check"})
}

func (c command) runsTests() bool {
	if len(c.calls) == 0 || hasAny(c.words(), []string{"ruff", "mypy", "black", "eslint", "typing"}) {
		return false
	}
	runsAll := (c.isOpaque() || c.calls[0][0] == "npm") && hasAny(c.words(), []string{"ci"}) ||
		strings.Join(c.calls[0], " ") == "make check"
	return hasAny(c.words(), testWords) || c.isJavaBuild() || runsAll
}

// isOpaque reports whether the command is a script or a target of the project's, which may use any tool.
func (c command) isOpaque() bool {
	return slices.ContainsFunc(c.programs(), func(program string) bool {
		isScript := strings.Contains(program, "/") && !strings.HasPrefix(program, ".venv/") &&
			!slices.Contains(selfBuilding, path.Base(program))
		return isScript || slices.Contains([]string{"make", "just", "task", "sh", "bash"}, program)
	})
}
