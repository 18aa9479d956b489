package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"threadsmith/internal/egress"
)

// policy is everything that one command may see.
type policy struct {
	workspace Workspace
	home      Home
	// grants holds the paths of the job and those that the operator named.
	grants []grant
	// hidden holds the bridge's own files.
	hidden []string
	// program is the path of the command's program.
	program string
	// env means the same on any machine, and so also inside a container.
	env Env
	// folderEnv points tools at the job's folders, where env does not say otherwise.
	folderEnv Env
	// bins holds the folders where setup installs programs.
	bins  []string
	cache cacheView
	// network is the job's, and rules name the hosts that this command is known to be allowed.
	network *network
	rules   egress.Rules
	// sockets is the folder through which a wrapper's command reaches the gateway, if it can.
	sockets string
}

type grant struct {
	path   string
	access access
}

func (s *Sandbox) policy(ws Workspace, cmd Command, program string, cache cacheView) (policy, error) {
	if !filepath.IsAbs(ws.Dir) || !filepath.IsAbs(ws.Scratch) {
		return policy{}, fmt.Errorf("the workspace %q and its scratch folder %q must be absolute", ws.Dir, ws.Scratch)
	}
	shared := sharedHome(ws)
	p := policy{workspace: ws, home: cmd.Home, hidden: s.opts.Hidden, program: program, cache: cache, network: new(network)}
	if p.home == (Home{}) {
		p.home = shared
	}
	if err := shared.create(); err != nil {
		return policy{}, err
	}

	p.bins = []string{filepath.Join(shared.Dir(), ".local", "bin"), filepath.Join(shared.Dir(), "go", "bin")}
	p.env = s.jobEnv()
	maps.Copy(p.env, ParseEnv(cmd.Env))
	cachePath := mountedCache
	if s.cfg.Kind != Bubblewrap {
		cachePath = cache.dir
		p.allow(writable, cache.dir)
		p.allow(readable, cache.copyOf)
	}
	p.folderEnv = folderEnv(p.home, shared, cachePath)
	maps.DeleteFunc(p.folderEnv, func(name, _ string) bool { return p.env[name] != "" })
	p.env.Teach(s.opts.Secrets)

	for _, name := range certificateVariables {
		p.allow(readable, filepath.SplitList(p.env[name])...)
	}
	for _, file := range cmd.Files {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			p.allow(readable, file)
		}
	}
	if err := p.mount(slices.Concat(s.cfg.Mounts, cmd.Mounts)); err != nil {
		return policy{}, err
	}
	if versions := inOperatorHome(".tool-versions"); exists(versions) {
		p.allow(readable, versions)
		p.home.linkFromOperatorHome(versions)
	}
	// An agent may use what setup installed, but not change what the gates will use.
	p.allow(readable, shared.Dir(), ws.Dir, filepath.Join(ws.Dir, ".git"))
	p.allow(readable, ws.ReadOnly...)
	p.allow(writable, p.home.Dir(), p.home.tmp())
	if ws.Writable {
		p.allow(writable, ws.Dir)
	}
	if ws.GitWritable {
		p.allow(writable, filepath.Join(ws.Dir, ".git"))
	}
	return p, nil
}

// allow grants access to paths that exist and are not themselves hidden. A later grant of a path replaces an earlier one.
func (p *policy) allow(a access, paths ...string) {
	for _, path := range paths {
		isHidden := func(other string) bool { return within(path, other) && within(other, path) }
		_, found := realPath(path)
		if found && !slices.ContainsFunc(p.hidden, isHidden) {
			p.grants = slices.DeleteFunc(p.grants, func(g grant) bool { return g.path == path })
			p.grants = append(p.grants, grant{path, a})
		}
	}
}

func (p *policy) mount(mounts []string) error {
	for _, mount := range mounts {
		a := readable
		path, rw := strings.CutSuffix(mount, ":rw")
		if rw {
			a = writable
		}
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("fix or remove an entry of mounts: %w", err)
		}
		p.allow(a, path)
		p.home.linkFromOperatorHome(path)
	}
	return nil
}

// view adds this machine's system folders and toolchains to the grants.
func (p policy) view(system []string) view {
	v := newView()
	home := operatorHome()
	isRoot := home == filepath.Dir(home)
	if !isRoot {
		v.set(hidden, home) // It may lie inside a system folder.
	}
	for _, pattern := range system {
		matches, _ := filepath.Glob(pattern)
		v.set(readable, matches...)
	}
	for _, path := range toolchains(p.searchPath(), p.program) {
		isHidden := func(dir string) bool { return within(path, dir) }
		if !within(operatorHome(), path) && !slices.ContainsFunc(p.hidden, isHidden) {
			v.set(readable, path)
		}
	}
	v.set(hidden, p.hidden...)
	for _, g := range p.grants {
		v.set(g.access, g.path)
	}
	return v
}

// searchPath is PATH without its relative entries, which would find programs in the workspace.
func (p policy) searchPath() []string {
	path, set := p.env["PATH"]
	if !set {
		path = os.Getenv("PATH")
	}
	return slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// localEnv is the environment of a command that uses this machine's toolchains.
func (p policy) localEnv() Env {
	env := ParseEnv(machineVariables)
	maps.Copy(env, toolchainRoots())
	maps.Copy(env, p.env)
	maps.Copy(env, p.folderEnv)
	env["PATH"] = strings.Join(slices.Concat(p.bins, p.searchPath()), string(os.PathListSeparator))
	return env
}
