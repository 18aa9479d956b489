package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// wrapper is the operator's command prefix, with placeholders for what a container needs.
type wrapper []string

// engineVariables let a container engine's client find its own settings.
var engineVariables = []string{"HOME", "XDG_RUNTIME_DIR", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "CONTAINER_HOST"}

// enterJob runs inside the wrapper, where PATH may be an image's own. Its arguments are
// the workspace, the folders to add to PATH, any NAME=value entries, "--" and the command.
const enterJob = `cd "$1" || exit; PATH="$2:$PATH"; shift 2; while [ "$1" != -- ]; do export "$1"; shift; done; shift; exec "$@"`

func (w wrapper) confine(p policy, command []string) (launch, error) {
	var args []string
	for _, word := range w {
		switch word {
		case "{mounts}":
			args = append(args, volumeArgs(p)...)
		case "{env}":
			// Names alone, since anyone can read a command line.
			for _, name := range slices.Sorted(maps.Keys(p.env)) {
				args = append(args, "--env="+name)
			}
		default:
			args = append(args, strings.ReplaceAll(word, "{workspace}", p.workspace.Dir))
		}
	}
	if p.sockets != "" {
		args = append(args, relayProgram(), relayRole, p.sockets)
	}
	args = append(args, "sh", "-c", enterJob, "sh", p.workspace.Dir, strings.Join(p.bins, ":"))
	args = slices.Concat(args, p.folderEnv.List(), []string{"--"}, command)

	// The wrapper runs unconfined, so it must not be pointed at anything that a job wrote.
	p.bins = nil
	p.folderEnv = nil
	env := p.localEnv()
	maps.Copy(env, ParseEnv(engineVariables))
	return launch{args, env}, nil
}

func volumeArgs(p policy) []string {
	var args []string
	// A folder comes before what it holds.
	for _, g := range slices.SortedFunc(slices.Values(p.grants), func(a, b grant) int { return cmp.Compare(a.path, b.path) }) {
		mode := ":ro"
		if g.access == writable {
			mode = ":rw"
		}
		args = append(args, "--volume="+g.path+":"+g.path+mode)
	}
	return args
}
