package setup

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"threadsmith/internal/lists"
)

// inputsOf lists the files that the result of a usual setup depends on. It lists none where that may be any file,
// as when installing builds the project itself.
func (r root) inputsOf(setup string) []string {
	switch program, _, _ := strings.Cut(setup, " "); program {
	case "go":
		return []string{"**/go.mod", "**/go.sum", "go.work", "go.work.sum"}
	case "cargo":
		return []string{"**/Cargo.toml", "Cargo.lock", ".cargo/**", "rust-toolchain*"}
	case "npm", "pnpm", "yarn", "bun":
		return r.nodeInputs(program)
	case "python3":
		return r.pipInputs(setup)
	}
	return nil
}

// nodeFiles are the files that each package manager reads besides package.json and .npmrc.
var nodeFiles = map[string][]string{
	"npm":  {"package-lock.json", "npm-shrinkwrap.json"},
	"pnpm": {"pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.cjs", "patches/**"},
	"yarn": {"yarn.lock", ".yarnrc*", ".yarn/**"},
	"bun":  {"bun.lock*", "bunfig.toml", "patches/**"},
}

var (
	installScripts  = []string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"}
	onlyGitHooks    = regexp.MustCompile(`^(husky( install)?)?$`)
	localDependency = regexp.MustCompile(`"(workspaces"\s*:|(file|link|portal|workspace):|\.\.?/[^"]*\.tgz")`)
)

func (r root) nodeInputs(program string) []string {
	text := r.text("package.json")
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(text), &manifest) // The setup was guessed from it, so it can be read.
	builds := slices.ContainsFunc(installScripts, func(name string) bool { return !onlyGitHooks.MatchString(manifest.Scripts[name]) })
	if builds || localDependency.MatchString(text) || r.has("binding.gyp", "pnpm-workspace.yaml") {
		return nil
	}
	return append([]string{"package.json", ".npmrc"}, nodeFiles[program]...)
}

// otherRequirement matches a line of a requirements file that leads to another file or folder.
var otherRequirement = regexp.MustCompile(`(?m)^\s*(-[ercf]|--(editable|requirement|constraint|find-links)|[./]|[\w-]+/)|file:`)

func (r root) pipInputs(setup string) []string {
	files := lists.Keep(strings.Fields(setup), func(word string) bool { return strings.HasSuffix(word, ".txt") })
	leadsOn := slices.ContainsFunc(files, func(name string) bool { return otherRequirement.MatchString(r.text(name)) })
	if leadsOn || strings.Contains(setup, " -e ") {
		return nil
	}
	return files
}
