package recipe

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// machine knows which programs a job would have here, at one point of that job.
type machine struct {
	tree      tree
	installed func(string) bool
	// installs are the job's commands so far that install packages, and tools are those that install a program.
	installs, tools []command
}

const needsDocker = "it needs Docker, which the sandbox does not offer"

var (
	docker       = regexp.MustCompile(`(?m)(^|[\s@;&|("])(docker|docker-compose|podman)\s`)
	systemPython = regexp.MustCompile(`^(python|pip)[\d.]*$`)
)

// admit says why a command cannot run here, if so. Otherwise it notes in the command what that needs.
func (m machine) admit(c *command) (why string) {
	isUnknown := func(name string) bool {
		return !c.passes(name) && !slices.Contains([]string{"HOME", "PWD", "PATH", "TMPDIR"}, name)
	}
	if slices.ContainsFunc(c.reads, isUnknown) || strings.Contains(c.text+c.dir, unknownValue) {
		return "it uses a value that only CI has"
	}
	if !m.tree.has(c.dir, "*") && c.dir != "." {
		return "the folder " + c.dir + " is not in the repository"
	}
	if _, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(c.text), ""); err != nil || c.needsBash() {
		return "it needs bash, and gates run in sh"
	}
	for _, call := range c.calls {
		inner := m.tree.scriptBehind(c.dir, call)
		if docker.MatchString(strings.Join(call, " ") + "\n" + inner) {
			return needsDocker
		}
		programs := []string{call[0]}
		if call[0] == "make" {
			programs = append(programs, recipePrograms(inner)...)
		}
		for _, program := range programs {
			if why := m.provide(c, program); why != "" {
				return why
			}
		}
	}
	return ""
}

// needsBash finds what sh would take for the name of a program.
func (c command) needsBash() bool { return strings.Contains(c.text, "[[ ") }

func (m machine) provide(c *command, program string) (why string) {
	mentions := func(text string) bool {
		return regexp.MustCompile(`(?im)(^|[\s"'/])` + regexp.QuoteMeta(program) + `($|[^\w./])`).MatchString(text)
	}
	installsIt := slices.IndexFunc(m.tools, func(tool command) bool { return mentions(strings.Join(tool.calls[0][1:], " ")) })
	switch {
	case interp.IsBuiltin(program), program == unknownValue:
	case path.Base(program) == "mvnw" || path.Base(program) == "gradlew":
		if !m.installed("java") {
			return "java is not installed"
		}
	case strings.Contains(program, "/"):
		// What is not in the repository may be made by the setup, or by the build.
		isMade := regexp.MustCompile(`^(\./)?(\.?venv|node_modules|vendor|build|target)/`).MatchString(program)
		if !isMade && !m.tree.has(c.dir, path.Clean(program)) {
			return program + " is not in the repository"
		}
	case systemPython.MatchString(program) && c.text != makeVenv, mentions(m.pythonPackages()):
		// CI's Python is the job's own. Here a virtual environment takes its place, since pip may not write to the system's.
		if !m.installed("python3") {
			return "python3 is not installed"
		}
		c.inVenv = true
		c.tools = append(c.tools, step{script: makeVenv}.split(c.from)...)
	case m.installed(program):
	case installsIt >= 0:
		tool := m.tools[installsIt]
		m.tools = nil
		why = m.admit(&tool)
		c.tools = slices.Concat(c.tools, tool.tools, []command{tool})
	default:
		return program + " is not installed"
	}
	return why
}

const makeVenv = "python3 -m venv .venv"

// pythonPackages is a text that names what pip has installed: its arguments, and the files that those lead to.
func (m machine) pythonPackages() (text string) {
	for _, c := range m.installs {
		if !c.inVenv {
			continue
		}
		for _, arg := range c.calls[0][1:] {
			text += arg + "\n" + m.tree.text(c.dir, arg)
			if strings.HasPrefix(arg, ".") || arg == "--group" {
				text += m.tree.text(c.dir, "pyproject.toml") + m.tree.text(c.dir, "setup.py") + m.tree.text(c.dir, "setup.cfg")
			}
		}
	}
	// These are common words in such files, and no package gives them.
	return regexp.MustCompile(`\b(make|git|go|sh|bash|node|npm|cargo|find)\b`).ReplaceAllString(text, "")
}

// scriptBehind returns what a call runs, if that is a target of make, a script of package.json or a script in the repository.
func (t tree) scriptBehind(dir string, call []string) (script string) {
	switch {
	case call[0] == "make":
		return t.makefile(dir).commands(call[1:], 0)
	case slices.Contains(nodeManagers, call[0]):
		scripts := t.manifest(dir).Scripts
		for _, arg := range call[1:] {
			script += scripts[arg] + "\n"
		}
	case strings.Contains(call[0], "/") && !slices.Contains(selfBuilding, path.Base(call[0])):
		return t.text(dir, call[0])
	}
	return script
}

// recipePrograms lists the programs that start the lines of a Makefile's recipe, where no variable hides them.
func recipePrograms(lines string) (programs []string) {
	start := regexp.MustCompile(`(?m)^\t[@+ ]*([a-z][\w.-]*)(?: |$)`)
	for _, match := range start.FindAllStringSubmatch(strings.ReplaceAll(lines, "\\\n", " "), -1) {
		if !syntax.IsKeyword(match[1]) && !systemPython.MatchString(match[1]) {
			programs = append(programs, match[1])
		}
	}
	return programs
}
