package recipe

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

var nodeManagers = []string{"npm", "pnpm", "yarn", "bun"}

var nodeInputs = map[string][]string{
	"npm":  {"**/package.json", "**/.npmrc", "**/package-lock.json", "**/npm-shrinkwrap.json"},
	"pnpm": {"**/package.json", "**/.npmrc", "**/pnpm-*.yaml", "**/.pnpmfile.*", "**/*.patch"},
	"yarn": {"**/package.json", "**/.npmrc", "**/yarn.lock", "**/.yarnrc*", "**/.yarn/{patches,plugins,releases}/**"},
	"bun":  {"**/package.json", "**/.npmrc", "**/bun.lock*", "**/bunfig.toml", "**/*.patch"},
}

// manifest is a package.json.
type manifest struct {
	Scripts        map[string]string
	PackageManager string
	// Workspaces is a list of patterns, or an object that holds one.
	Workspaces json.RawMessage
	isValid    bool
}

func (t tree) manifest(dir string) (m manifest) {
	m.isValid = json.Unmarshal([]byte(t.text(dir, "package.json")), &m) == nil
	return m
}

// has overlooks the test script that npm init writes, which only fails.
func (m manifest) has(script string) bool {
	return m.Scripts[script] != "" && !strings.Contains(m.Scripts[script], "no test specified")
}

// members lists the folders of a workspace's packages.
func (t tree) members(dir string) (folders []string) {
	type listing struct{ Packages []string }
	// JSON is YAML, and either shape leaves the other's result empty.
	declared := string(t.manifest(dir).Workspaces)
	patterns := slices.Concat(
		decodeYAML[[]string](declared), decodeYAML[listing](declared).Packages,
		decodeYAML[listing](t.text(dir, "pnpm-workspace.yaml")).Packages,
	)
	for _, pattern := range patterns {
		// A pattern that excludes, or is not well formed, finds nothing.
		manifests, _ := doublestar.Glob(t.files, path.Join(dir, pattern, "package.json"), doublestar.WithNoFollow())
		for _, file := range manifests {
			if !strings.Contains(file, "node_modules/") && path.Dir(file) != dir {
				folders = append(folders, path.Dir(file))
			}
		}
	}
	return sorted(folders)
}

var onlyHooks = regexp.MustCompile(`^(npx )?(husky|simple-git-hooks|lefthook|only-allow)( \w+)?( \|\| true)?$|^$`)

var (
	installScripts  = []string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"}
	localDependency = regexp.MustCompile(`"(workspaces"\s*:|(file|link|portal|workspace):|\.\.?/[^"]*\.tgz")`)
)

// installReadsSources reports whether installing may run a script of the project's, or copy one of its packages.
func (t tree) installReadsSources(dir string) bool {
	// A workspace is installed whole, from any of its folders.
	for _, folder := range []string{dir, path.Dir(dir), "."} {
		scripts := t.manifest(folder).Scripts
		builds := slices.ContainsFunc(installScripts, func(name string) bool { return !onlyHooks.MatchString(scripts[name]) })
		if builds || localDependency.MatchString(t.text(folder, "package.json")) || t.has(folder, "binding.gyp", "pnpm-workspace.yaml") {
			return true
		}
	}
	return false
}

func (t tree) node(dir string) (b build, found bool) {
	m := t.manifest(dir)
	declared, version, _ := strings.Cut(m.PackageManager, "@")
	// inEach runs a script in every package of a workspace that has it. The first Yarn has no such command.
	var inEach string
	switch {
	case t.has(dir, "pnpm-lock.yaml"):
		b.setup, inEach = "pnpm install --frozen-lockfile", "pnpm --recursive run "
	case t.has(dir, "yarn.lock") && (t.has(dir, ".yarnrc.yml") || declared == "yarn" && !strings.HasPrefix(version, "1.")):
		b.setup, inEach = "yarn install --immutable", "yarn workspaces foreach --all --topological run "
	case t.has(dir, "yarn.lock"):
		b.setup = "yarn install --frozen-lockfile"
	case t.has(dir, "bun.lock", "bun.lockb"):
		b.setup, inEach = "bun install --frozen-lockfile", "bun run --filter '*' "
	case t.has(dir, "package-lock.json", "npm-shrinkwrap.json"):
		b.setup = "npm ci"
	default:
		b.setup = "npm install --no-package-lock"
	}
	manager := strings.Fields(b.setup)[0]
	if manager == "npm" {
		inEach = "npm run --workspaces --if-present "
	}
	members := t.members(dir)
	run := func(script string) string {
		var each []string
		for _, member := range members {
			if t.manifest(member).has(script) {
				each = append(each, "yarn --cwd "+quote(strings.TrimPrefix(member, dir+"/"))+" run "+script)
			}
		}
		switch {
		case m.has(script):
			return manager + " run " + script
		case len(each) > 0 && inEach != "":
			return inEach + script
		}
		return strings.Join(each, " && ")
	}
	// The tests may need what the build makes.
	b.gates = []string{run("lint"), cmp.Or(run("typecheck"), run("type-check")), run("check"), run("build") + "\n" + run("test")}
	b.file, b.tools = "package.json", slices.Concat(nodeManagers, []string{"npx", "node"})
	b.ownsBelow = len(members) > 0
	return b, m.isValid
}

// installsNodePackages reports whether a command installs what package.json lists, and no package by name.
func (c command) installsNodePackages() bool {
	return c.purpose() == installs && slices.Contains(nodeManagers, c.calls[0][0]) && len(c.words()) <= 2
}
