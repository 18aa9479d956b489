package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"threadsmith/internal/folder"
	"threadsmith/internal/git"
)

const maxNesting = 8

// resetModules gives each submodule a work tree of its own, from a mirror of its own.
func (w *workTree) resetModules(ctx context.Context, keep keeping) error {
	for name, file := range w.manifest.Files {
		if file.Mode != gitlinkMode {
			continue
		}
		if err := w.resetModule(ctx, name, file.ID, keep); err != nil {
			return fmt.Errorf("submodule %s: %w", name, err)
		}
	}
	return nil
}

func (w *workTree) resetModule(ctx context.Context, name, commit string, keep keeping) error {
	// A submodule keeps the address that it came with, so an agent's .gitmodules is never followed.
	if _, known := w.addresses[name]; !known {
		if err := w.readAddresses(ctx, w.manifest.Tree, false); err != nil {
			return err
		}
	}
	module := w.modules[name]
	if module == nil || w.addresses[name] == "" || !exists(module.path(".git")) {
		delete(w.modules, name)
		module = &workTree{dir: w.path(name), private: filepath.Join(w.private, digest(name)), depth: w.depth + 1}
		if w.addresses[name] == "" {
			return module.empty()
		}
		if err := module.open(); err != nil {
			return err
		}
	}
	if module.depth > maxNesting {
		return fmt.Errorf("submodules are nested more than %d deep", maxNesting)
	}
	var err error
	module.mirror, err = w.mirror.module(ctx, w.addresses[name])
	if err != nil {
		return err
	}
	_, tree, err := module.mirror.resolve(ctx, commit)
	if err != nil {
		return err
	}
	if w.modules == nil {
		w.modules = map[string]*workTree{}
	}
	w.modules[name] = module
	module.head = commit
	return module.reset(ctx, tree, keep)
}

// dropModules removes the submodules that a tree does not have, since git would leave their files behind.
func (w *workTree) dropModules(ctx context.Context, tree string) error {
	for name, file := range w.manifest.Files {
		if file.Mode != gitlinkMode {
			continue
		}
		entry, err := w.mirror.output(ctx, []string{tree}, "ls-tree", tree, "--", name)
		if err != nil {
			return err
		}
		if !strings.HasPrefix(entry, gitlinkMode) {
			delete(w.modules, name)
			if err := folder.Remove(w.path(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readAddresses reads the .gitmodules of a tree. A submodule that is not to be fetched has the address "".
func (w *workTree) readAddresses(ctx context.Context, treeish string, replace bool) error {
	out, err := w.mirror.git().Run(ctx, "config", "--no-includes", "--blob", treeish+":.gitmodules", "--list", "-z")
	failed, ok := errors.AsType[*git.Error](err)
	noSuchFile := ok && strings.Contains(failed.Stderr, "unable to resolve config blob")
	if err != nil && !noSuchFile {
		return err
	}
	settings := map[string]string{}
	for _, record := range records(out) {
		key, value, _ := strings.Cut(record, "\n")
		settings[key] = value
	}
	if w.addresses == nil {
		w.addresses = map[string]string{}
	}
	for key, value := range settings {
		section, isPath := strings.CutSuffix(key, ".path")
		name, _ := inTree(value)
		_, known := w.addresses[name]
		if !isPath || known && !replace {
			continue
		}
		w.addresses[name] = settings[section+".url"]
		if settings[section+".update"] == "none" {
			w.addresses[name] = ""
		}
	}
	return nil
}

// module opens a submodule's mirror, which has the credential only if it is on the same host.
func (m *Mirror) module(ctx context.Context, address string) (*Mirror, error) {
	parent, err := m.locate(ctx)
	if err != nil {
		return nil, err
	}
	address, err = moduleAddress(parent, address)
	if err != nil {
		return nil, fmt.Errorf("its address %w", err)
	}
	opts := m.opts
	opts.Dir = m.path("modules", digest(address))
	opts.CloneURL = func(context.Context) (string, error) { return address, nil }
	if parent.local || origin(address) != origin(parent.url) {
		opts.Credential = nil
	}
	module := Open(opts)
	module.operatorConfig = m.operatorConfig
	return module, nil
}

// sshAddress has three groups: the host of ssh://host/path, the host of user@host:path, and the path.
var sshAddress = regexp.MustCompile(`^(?:(?:ssh|git)://(?:[^@/]+@)?([\w.-]+)(?::\d+)?/|(?:[^@/:]+@)?([\w.-]{2,}):/?)([^/:].*)$`)

// moduleAddress returns an http(s) URL, or a path if the parent is local too.
// An ssh address becomes the web address of the same repository.
func moduleAddress(parent remote, address string) (string, error) {
	relative := strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../")
	if parent.local && relative {
		return filepath.Join(strings.TrimSuffix(parent.url, string(filepath.Separator)+".git"), address), nil
	}
	path := strings.TrimPrefix(address, "file://")
	if parent.local && filepath.IsAbs(path) {
		return path, nil
	}
	base, err := url.Parse(parent.url)
	if parent.local || err != nil {
		base = new(url.URL)
	}
	if relative {
		address = base.JoinPath(address).String()
	} else if match := sshAddress.FindStringSubmatch(address); match != nil {
		host := cmp.Or(match[1], match[2])
		repository := match[3]
		address = "https://" + host + "/" + repository
		if strings.EqualFold(host, base.Hostname()) {
			address = origin(parent.url) + "/" + repository
		}
	}
	parsed, err := parseHTTP(address)
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}
