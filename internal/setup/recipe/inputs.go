package recipe

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// inputsOf lists the files that a setup reads. A list that lacked one would let a stale setup be reused, so
// there is none unless each command is known.
func (t tree) inputsOf(setup []command) (globs []string) {
	for _, c := range setup {
		inputs, known := t.inputsOfOne(c)
		if !known {
			return nil
		}
		globs = append(globs, inputs...)
	}
	return sorted(globs)
}

var pipInstall = regexp.MustCompile(`^(?:\S*pip[\d.]*|\S*python[\d.]* -m pip) install `)

func (t tree) inputsOfOne(c command) (globs []string, known bool) {
	if !c.isSimple {
		return nil, false
	}
	call := c.calls[0]
	switch line := strings.Join(call, " "); {
	case line == makeVenv:
		return nil, true
	case c.purpose() == installsTool:
		// A tool with no version may come from the repository itself, and then depends on its sources.
		return nil, strings.Contains(line, "@")
	case strings.HasPrefix(line, "go mod download"):
		return []string{"**/go.mod", "**/go.sum", "**/go.work", "**/go.work.sum"}, true
	case strings.HasPrefix(line, "cargo fetch"):
		return []string{"**/Cargo.toml", "**/Cargo.lock", "**/.cargo/*", "**/rust-toolchain*"}, true
	case c.installsNodePackages():
		return nodeInputs[call[0]], !t.installReadsSources(c.dir)
	case strings.HasPrefix(line, "uv sync"):
		globs = []string{"**/pyproject.toml", "**/uv.lock", "**/uv.toml", "**/.python-version"}
		return globs, !slices.Contains(call, "--no-editable") && t.isPurePython(c.dir)
	case pipInstall.MatchString(line):
		return t.pipInputs(c.dir, call[slices.Index(call, "install")+1:], 0)
	}
	return nil, false
}

// pipInputs follows pip's arguments. Each line of a requirements file holds more of them.
func (t tree) pipInputs(dir string, args []string, depth int) (globs []string, known bool) {
	known = depth < deepest
	for i := 0; i < len(args) && known; i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"-r", "--requirement", "-c", "--constraint"}, arg) && i+1 < len(args):
			i++
			file := path.Join(dir, args[i])
			listed := regexp.MustCompile(`#.*`).ReplaceAllString(t.text(file), "")
			var more []string
			more, known = t.pipInputs(path.Dir(file), strings.Fields(listed), depth+1)
			globs = slices.Concat(globs, more, []string{"**/" + path.Base(file)})
		case strings.HasPrefix(arg, "-"):
			known = slices.Contains([]string{"-q", "--quiet", "-U", "--upgrade"}, arg) || strings.HasPrefix(arg, "--hash")
		default:
			// A path leads to a project whose sources are read.
			known = !strings.HasPrefix(arg, ".") && !strings.Contains(arg, "/")
		}
	}
	return globs, known
}

// isPurePython reports whether an editable install of a project reads only its settings.
func (t tree) isPurePython(dir string) bool {
	settings := t.text(dir, "pyproject.toml")
	readsMore := regexp.MustCompile(
		`(?i)maturin|scikit.build|meson|cython|ext.modules|build\.hooks|\bbuild *=|dynamic *=[^\]]*dependencies`)
	return settings != "" && !t.has(dir, "setup.py") && !readsMore.MatchString(settings)
}
